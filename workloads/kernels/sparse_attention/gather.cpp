// Attention in which each query has its own keys. So a query's heads are the rows of the products,
// and no tile of keys serves two queries: every query gathers its entries from L2 or DRAM.
#include <cmath>

#include "models/memory.hpp"
#include "models/peaks.hpp"
#include "models/tensor_core.hpp"
#include "workloads/kernels/sparse_attention/kernels.hpp"
#include "workloads/kernels/stream.hpp"

namespace warpline {
namespace {

constexpr double kCacheLineBytes = 128;
constexpr double kMostGatherStages = 4;
/// For a score: a scale and shift, a maximum, an exponential, a sum and a rounding.
constexpr Instructions kGatherSoftmax{.fma = 2, .alu = 1.5, .sfu = 1};

DataType gather_math_type(const GatherRecipe& recipe, const SparseContext& context) {
  const DataType type = context.shape.cache_type();
  const bool widens = recipe.widening_instructions > 0 || !supports(context.gpu, type);
  return type == DataType::fp8 && widens ? DataType::bf16 : type;
}

/// A kernel with FP8 products keeps the whole entry in FP8.
double stored_entry_bytes(const GatherRecipe& recipe, const SparseContext& context) {
  return gather_math_type(recipe, context) == DataType::fp8 ? real(context.shape.entry_elements())
                                                            : context.shape.entry_bytes();
}

/// Entries and recent tokens of one sequence and KV head that some query reads. Each query is taken
/// to pick at random, which is colder than a trained model's picks.
double distinct_entries(const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const double entries = real(shape.kv_len) / real(shape.compression);
  const double picked = smaller(real(shape.topk) / entries, 1);
  const double draws = context.same_picks ? 1 : real(shape.q_len);
  const Count recent =
      shape.window > 0 ? std::min(shape.window + shape.q_len - 1, shape.kv_len) : 0;
  return entries * (1 - std::pow(1 - picked, draws)) + real(recent);
}

/// How the work is divided among CTAs.
struct GatherPlan {
  Count rows = 0;       ///< heads of a CTA, with padding
  Count row_tiles = 0;  ///< CTAs that read the same entries
  Count pair = 1;       ///< of those, the ones that load half each and share it
  Count entries = 0;    ///< of a trip
  Count parts = 1;      ///< of a query's entries, each in its own CTA
  Count ctas = 0;
  double trips = 0;
  double stages = 0;
  double smem_bytes = 0;
};

GatherPlan plan_gather(const GatherRecipe& recipe, const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const GpuSpec& gpu = context.gpu;
  const double element = format_of(gather_math_type(recipe, context)).element_bytes;
  const auto room = real(gpu.smem.size - gpu.smem.reserved);
  GatherPlan plan{.rows = std::min(round_up(shape.group(), recipe.row_step), recipe.rows),
                  .entries = recipe.entries};
  // The queries may take half of shared memory, and the output half of the registers.
  const auto query_bytes = [&] { return real(plan.rows * shape.head_dim) * element; };
  while (plan.rows > recipe.row_step &&
         (query_bytes() > room / 2 || plan.rows * shape.v_head_dim > gpu.sm.registers / 2))
    plan.rows = round_up(plan.rows / 2, recipe.row_step);
  plan.row_tiles = ceil_div(shape.group(), plan.rows);

  const bool prompt = !shape.is_decode() && shape.picks_tokens();
  if (prompt) plan.row_tiles = round_up(plan.row_tiles, recipe.prompt_group);
  const bool widens = shape.cache_type() != gather_math_type(recipe, context);
  const bool shares = recipe.prompt_group > 1 || (widens && recipe.overlap_softmax);
  if (shares && plan.row_tiles % 2 == 0 && gpu.sm.max_cluster > 1) plan.pair = 2;

  const auto stage_bytes = [&] { return real(plan.entries * shape.entry_elements()) * element; };
  while (plan.entries > 1 && query_bytes() + 2 * stage_bytes() > room) plan.entries /= 2;
  const double most = recipe.overlap_softmax ? kMostGatherStages : 2;
  plan.stages = std::clamp(std::floor((room - query_bytes()) / stage_bytes()), 1.0, most);
  plan.smem_bytes = query_bytes() + plan.stages * stage_bytes() + real(gpu.smem.reserved);

  const bool full = recipe.walks_all_slots && shape.picks_tokens();
  const double longest = real(ceil_div(full ? shape.topk : shape.most_attended(), plan.entries));
  const double spare = (real(shape.most_attended()) - shape.mean_attended()) / real(plan.entries);
  plan.trips = full ? longest : larger(longest - spare, 1);
  plan.ctas = shape.queries() * shape.kv_heads * plan.row_tiles;
  if (!shape.is_decode() && !(recipe.splits_prompts && !shape.backward())) return plan;

  // The entries are split until every SM has a CTA.
  const auto whole = static_cast<Count>(longest);
  const Count each = ceil_div(whole, std::clamp<Count>(gpu.sm.count / plan.ctas, 1, whole));
  plan.parts = ceil_div(whole, each);
  plan.ctas *= plan.parts;
  if (plan.parts > 1) plan.trips = real(each);
  return plan;
}

/// The FP32 results of all parts, if the entries are split.
double partial_bytes(const GatherPlan& plan, const SparseShape& shape) {
  return real(shape.queries()) * real(shape.heads * shape.v_head_dim * plan.parts) * kFloatBytes;
}

/// The entries that all CTAs gather. Backward also adds their FP32 gradients to sums in L2.
Traffic gather_traffic(const GatherPlan& plan, const GatherRecipe& recipe,
                       const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const GpuSpec& gpu = context.gpu;
  const double bytes = stored_entry_bytes(recipe, context);
  const double gathered = real(shape.queries() * shape.kv_heads) * shape.mean_attended();
  const double distinct =
      smaller(real(shape.batch * shape.kv_heads) * distinct_entries(context), gathered);
  const double asked = gathered * real(plan.row_tiles / plan.pair);
  const double miss = gather_miss(context);
  const bool scattered = shape.block == 1 && shape.entries() > shape.topk && !context.same_picks;

  const double sums = asked * real(shape.entry_elements()) * kFloatBytes;
  Traffic traffic = writes(shape.backward() ? sums : 0, miss, gpu.l2);
  traffic.port += asked * bytes;
  traffic.l2 += after_coalescing(asked, scattered ? gathered : distinct, gpu.l2) * bytes;
  traffic.dram += (distinct * context.cold + (gathered - distinct) * miss) * bytes *
                  (scattered ? gpu.dram.strided_cost : 1);
  return traffic;
}

/// Scores and output for one trip. Backward has the scores again, and four gradients.
Demand gather_products(const GatherPlan& plan, const GatherRecipe& recipe,
                       const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const TensorSpec& tensor = context.gpu.tensor;
  const DataType type = gather_math_type(recipe, context);
  const Count warps = recipe.threads / kWarpThreads;
  const auto product = [&](Count n, Count k) {
    if (plan.rows % tensor.shape_m == 0) return mma_demand({plan.rows, n, k, warps}, tensor, type);
    // Too few heads for an instruction's rows lie along its columns, and trips share instructions.
    const Count side = round_up(n, tensor.shape_m);
    return mma_demand({side, plan.rows, k, warps}, tensor, type) * (real(n) / real(side));
  };
  const Demand scores = product(plan.entries, shape.head_dim);
  const Demand output = product(shape.v_head_dim, plan.entries);
  Demand work = shape.backward() ? scores * 3 + output * 2 : scores + output;
  // A pair of CTAs in tensor memory issues together, and each reads half of the entries.
  if (plan.pair > 1 && tensor.instruction == MmaKind::tcgen05) work[Resource::smem] /= 2;
  return work;
}

void add_gather_trip(Phase& loop, const GatherPlan& plan, const GatherRecipe& recipe,
                     const SparseContext& context) {
  constexpr Lane kLoads = 0;
  constexpr Lane kProducts = 1;
  const Lane softmax_lane = recipe.overlap_softmax ? 2 : kProducts;
  const Lane producer_lane = recipe.overlap_softmax ? 3 : kProducts;
  const SparseShape& shape = context.shape;
  const GpuSpec& gpu = context.gpu;
  const double own_entries = real(plan.entries) / real(plan.pair);
  const double own_bytes = own_entries * stored_entry_bytes(recipe, context);

  const Traffic traffic = gather_traffic(plan, recipe, context);
  Step& load = loop.add_step(kLoads);
  add_traffic(load.work, traffic, 1 / (real(plan.ctas) * plan.trips));
  load.work[Resource::smem] = own_bytes * gpu.smem.fill_share;
  load.chain = load_latency(smaller(traffic.dram / traffic.port, 1));
  load.chain[Wait::async_copy] = 1;
  load.in_flight = plan.stages;

  Step& producer = loop.add_step(producer_lane);
  producer.chain[Wait::cycle] = recipe.line * own_bytes / kCacheLineBytes;
  if (shape.cache_type() != gather_math_type(recipe, context)) {
    producer.work = demand_of(
        {.alu = own_entries * real(shape.entry_elements()) * recipe.widening_instructions});
  }

  loop.steps.add({kProducts,
                  gather_products(plan, recipe, context),
                  {{Wait::mma, recipe.overlap_softmax ? 0 : 2}, {Wait::cycle, recipe.trip}}});
  // In registers, the output is scaled to the new maxima in every trip.
  Instructions softmax =
      kGatherSoftmax * real(plan.rows * plan.entries * (shape.backward() ? 2 : 1));
  if (gpu.tensor.instruction != MmaKind::tcgen05) softmax.fma += real(plan.rows * shape.v_head_dim);
  loop.steps.add({softmax_lane, demand_of(softmax)});
}

/// Sums the parts of each head's output.
void add_gather_combine(Kernels& kernels, const GatherPlan& plan, const SparseContext& context) {
  constexpr Count kThreads = 128;
  constexpr double kPartsInFlight = 8;
  const SparseShape& shape = context.shape;
  const double bytes = partial_bytes(plan, shape);
  add_pass(add_stream_kernel(kernels, "combine", shape.queries() * shape.heads, kThreads),
           {.name = "sum parts",
            .trips = std::ceil(real(plan.parts) / kPartsInFlight),
            .read_bytes = bytes,
            .read_miss = miss_ratio(bytes, context.gpu.l2),
            .write_bytes = bytes / real(plan.parts) / kFloatBytes * kHalfBytes,
            .write_miss = context.cold,
            .arithmetic = {.fma = bytes / kFloatBytes}},
           context.gpu.l2);
}

}  // namespace

double gather_miss(const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const L2Spec& l2 = context.gpu.l2;
  // Reads fall at random in the entries of the open sequences, of which L2 keeps what fits.
  const double open = std::clamp(real(context.gpu.sm.count) / real(shape.q_len * shape.kv_heads),
                                 1.0, real(shape.batch));
  const double seen = smaller(distinct_entries(context), shape.mean_entries(shape.kv_len));
  const double bytes = open * real(shape.kv_heads) * seen * shape.entry_bytes();
  return shape.q_len == 1 ? 0 : larger(1 - l2.size * l2.reuse_reach / bytes, 0);
}

Roofline gather_roofline(const GatherRecipe& recipe, const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const DataType type = gather_math_type(recipe, context);
  const double rows = real(shape.queries()) * real(shape.heads);
  const Count width = shape.head_dim + shape.v_head_dim;
  const double flop = 2 * rows * shape.mean_attended() *
                      real(shape.backward() ? 2 * width + shape.head_dim : width);
  const double entries =
      real(shape.batch * shape.kv_heads) *
      smaller(distinct_entries(context), real(shape.q_len) * shape.mean_attended());
  return {.flop = flop,
          .pipe_work = pipe_work(flop, context.gpu.tensor, type),
          .bytes = rows * real(width) * kHalfBytes + entries * stored_entry_bytes(recipe, context),
          .peak_flops = peak_flops(context.gpu, type),
          .peak_bytes = context.gpu.dram.bandwidth};
}

std::size_t add_gather(Kernels& kernels, const GatherRecipe& recipe, const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const GpuSpec& gpu = context.gpu;
  const GatherPlan plan = plan_gather(recipe, context);
  const std::size_t main = kernels.size();
  Kernel& kernel = kernels.add();
  kernel.name = "attention";
  kernel.ctas = plan.ctas;
  kernel.cluster = plan.pair;
  // Warps with special roles share all of an SM's registers.
  const Count registers =
      recipe.overlap_softmax ? gpu.sm.registers : recipe.threads * gpu.sm.thread_registers;
  kernel.footprint = {recipe.threads, std::min(registers, gpu.sm.registers),
                      rounded(plan.smem_bytes)};
  kernel.add_phase("prologue", Cadence::once).add_step(0).chain[Wait::cycle] =
      shape.is_decode() ? recipe.decode_setup : 0;
  Phase& loop = kernel.add_phase("main loop", Cadence::every_wave, plan.trips);
  add_gather_trip(loop, plan, recipe, context);

  // Padding and empty slots multiply zeros, which switch few transistors.
  const double issued =
      gather_products(plan, recipe, context)[Resource::tensor] * plan.trips * real(plan.ctas);
  kernel.tensor_activity = tensor_activity(gpu, gather_math_type(recipe, context)) *
                           recipe.tensor_activity * gather_roofline(recipe, context).pipe_work /
                           issued;

  // The queries and their picks come first, and the output last.
  const double rows = real(shape.queries()) * real(shape.heads) * (shape.backward() ? 2 : 1);
  const double query_bytes = rows * real(shape.head_dim) * kHalfBytes;
  const double parts = real(plan.parts);
  const double partial = partial_bytes(plan, shape);
  Traffic ends = plan.parts > 1
                     ? writes(partial, miss_ratio(partial, gpu.l2), gpu.l2)
                     : writes(rows * real(shape.v_head_dim) * kHalfBytes, context.cold, gpu.l2);
  ends.port += query_bytes * parts;
  ends.l2 += query_bytes * parts;
  ends.dram += query_bytes * context.cold;
  Step& change = kernel.add_phase("query changes", Cadence::between).add_step(0);
  add_traffic(change.work, ends, 1 / real(plan.ctas));
  change.chain = load_latency(context.cold) + Latency{{Wait::cycle, recipe.tile}};

  if (plan.parts > 1) add_gather_combine(kernels, plan, context);
  return main;
}

}  // namespace warpline
