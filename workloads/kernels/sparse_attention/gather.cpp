// Attention in which each query has its own keys. The rows of the GEMMs are therefore one query's
// heads. No tile of keys serves two queries: every query gathers its entries from L2 or DRAM.
#include <cmath>

#include "models/memory.hpp"
#include "models/peaks.hpp"
#include "models/tensor_core.hpp"
#include "workloads/kernels/sparse_attention/gather_plan.hpp"
#include "workloads/kernels/stream.hpp"

namespace warpline {
namespace {

constexpr double kCacheLineBytes = 128;
/// For a score: a scale and shift, a maximum, an exponential, a sum and a rounding.
constexpr Instructions kScoreSoftmax{.fma = 2, .alu = 1.5, .sfu = 1};

constexpr Lane kGatherLoads = 0;
constexpr Lane kGatherProducts = 1;
constexpr Lane kGatherSoftmax = 2;
constexpr Lane kGatherProducer = 3;

/// Without warp specialisation, every role runs in the GEMMs' lane.
Lane lane_of(Lane role, const GatherRecipe& recipe) {
  return recipe.overlap_softmax ? role : kGatherProducts;
}

/// Distinct entries of one sequence and KV head that some query picks. Queries are assumed to pick
/// at random, which has less locality than a trained model's picks.
double distinct_picks(const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const double entries = real(shape.kv_len) / real(shape.compression);
  const double picked = smaller(real(shape.topk) / entries, 1);
  const double draws = context.same_picks ? 1 : real(shape.q_len);
  return smaller(entries * (1 - std::pow(1 - picked, draws)),
                 real(shape.q_len) * shape.mean_entries(shape.topk));
}

/// Distinct picks plus the sliding window's tokens, over all sequences and KV heads.
double distinct_entries(const SparseContext& context) {
  const SparseShape& shape = context.shape;
  return real(shape.batch * shape.kv_heads) *
         (distinct_picks(context) + real(shape.recent_tokens()));
}

/// The FP32 results of all parts, if the entries are split.
double partial_bytes(const GatherPlan& plan, const SparseShape& shape) {
  return real(shape.queries()) * real(plan.heads * shape.v_head_dim * plan.parts) * kFloatBytes;
}

/// The entries that all CTAs gather. Backward also adds their FP32 gradients to sums in L2.
Traffic gather_traffic(const GatherPlan& plan, const GatherRecipe& recipe,
                       const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const GpuSpec& gpu = context.gpu;
  const double bytes = stored_entry_bytes(recipe, context);
  const double gathered = real(shape.queries() * shape.kv_heads) * shape.mean_attended();
  const double distinct = distinct_entries(context);
  // Only picks can miss L2 when they are read again, since neighbouring queries share their window.
  const double repeats =
      real(shape.batch * shape.kv_heads) *
      (real(shape.q_len) * shape.mean_entries(shape.topk) - distinct_picks(context));
  const double asked = gathered * real(plan.row_tiles / plan.pair);
  const double miss = gather_miss(context);
  const bool in_pieces = shape.block == 1;  // each entry is a request of its own
  const bool scattered = shape.entries() > shape.topk && !context.same_picks;

  // A kernel may instead keep a whole block, and add to the gradients of the queries that pick it.
  const double sums = asked * kFloatBytes *
                      smaller(real(shape.entry_elements()),
                              real(shape.group() * shape.head_dim) / real(shape.block));
  Traffic traffic = writes(shape.backward() ? sums : 0, miss, gpu.l2);
  traffic.port += asked * bytes;
  traffic.l2 += after_coalescing(asked, scattered ? gathered : distinct, gpu.l2) * bytes;
  traffic.dram +=
      (distinct * context.cold + repeats * miss) * bytes * (in_pieces ? gpu.dram.strided_cost : 1);
  return traffic;
}

/// The queries that all CTAs read, and the outputs that they write.
Traffic query_traffic(const GatherPlan& plan, const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const double rows = real(shape.queries()) * real(plan.heads) * (shape.backward() ? 2 : 1);
  const double query_bytes = rows * real(shape.head_dim) * kHalfBytes;
  const double parts = real(plan.parts);
  const double partial = partial_bytes(plan, shape);
  Traffic ends =
      plan.parts > 1
          ? writes(partial, miss_ratio(partial, context.gpu.l2), context.gpu.l2)
          : writes(rows * real(shape.v_head_dim) * kHalfBytes, context.cold, context.gpu.l2);
  ends.port += query_bytes * parts;
  ends.l2 += query_bytes * parts;
  ends.dram += query_bytes * context.cold;
  return ends;
}

/// The score and output GEMMs of one trip. Backward recomputes the scores, and has four gradient
/// GEMMs.
Demand gather_products(const GatherPlan& plan, const GatherRecipe& recipe,
                       const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const TensorSpec& tensor = context.gpu.tensor;
  const DataType type = gather_math_type(recipe, context);
  const Count warps = recipe.threads / kWarpThreads;
  const auto product = [&](Count n, Count k) {
    if (plan.rows % tensor.shape_m == 0) return mma_demand({plan.rows, n, k, warps}, tensor, type);
    // If the heads do not fill the MMA's rows, they go along its columns, and several trips share
    // one instruction.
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

/// Asks for a trip's entries, and widens them if need be. `traffic` is that of one trip.
void add_gather_loads(Phase& loop, const Traffic& traffic, const GatherPlan& plan,
                      const GatherRecipe& recipe, const SparseContext& context) {
  const double own_bytes =
      real(plan.entries) / real(plan.pair) * stored_entry_bytes(recipe, context);

  Step& load = loop.add_step(kGatherLoads);
  load.work = demand_of(traffic);
  load.work[Resource::smem] = own_bytes * context.gpu.smem.fill_share;
  load.chain = copy_latency(smaller(traffic.dram / traffic.port, 1));
  load.in_flight = plan.stages;

  loop.add_step(lane_of(kGatherProducer, recipe)).chain[Wait::cycle] =
      recipe.line * traffic.port / kCacheLineBytes;
}

/// The arithmetic of one trip, which runs whether or not its top-k slots hold entries.
void add_gather_arithmetic(Phase& loop, const GatherPlan& plan, const GatherRecipe& recipe,
                           const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const GpuSpec& gpu = context.gpu;
  if (shape.cache_type() != gather_math_type(recipe, context)) {
    const double elements = real(plan.entries * shape.entry_elements()) / real(plan.pair);
    loop.steps.add({lane_of(kGatherProducer, recipe),
                    demand_of({.alu = elements * recipe.widening_instructions})});
  }

  loop.steps.add({kGatherProducts,
                  gather_products(plan, recipe, context),
                  {{Wait::mma, recipe.overlap_softmax ? 0 : 2}, {Wait::cycle, recipe.trip}}});
  // In registers, the output is scaled to the new maxima in every trip.
  Instructions softmax =
      kScoreSoftmax * real(plan.rows * plan.entries * (shape.backward() ? 2 : 1));
  if (gpu.tensor.instruction != MmaKind::tcgen05) softmax.fma += real(plan.rows * shape.v_head_dim);
  loop.steps.add({lane_of(kGatherSoftmax, recipe), demand_of(softmax)});
}

/// Copies the entries that the queries can see into a 16-bit buffer, a CTA for each.
void add_widened_copy(Kernels& kernels, const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const Count entries =
      shape.batch * shape.kv_heads *
      std::max<Count>((shape.topk > 0 ? shape.entries() : 0) + shape.recent_tokens(), 1);
  const double elements = real(entries) * real(shape.entry_elements());
  add_pass(add_stream_kernel(kernels, "widen cache", entries, kWarpgroupThreads),
           {.name = "copy",
            .read_bytes = real(entries) * shape.entry_bytes(),
            .read_miss = context.cold,
            .write_bytes = elements * kHalfBytes,
            .write_miss = context.cold,
            .arithmetic = {.fma = elements, .alu = elements}},
           context.gpu.l2);
}

/// Sums the parts of each head's output.
void add_gather_combine(Kernels& kernels, const GatherPlan& plan, const SparseContext& context) {
  constexpr Count kThreads = 128;
  constexpr double kPartsInFlight = 8;
  const SparseShape& shape = context.shape;
  const double bytes = partial_bytes(plan, shape);
  add_pass(add_stream_kernel(kernels, "combine", shape.queries() * plan.heads, kThreads),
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
  // Reads fall at random among the entries of the sequences in flight, of which L2 keeps what fits.
  const double open = std::clamp(real(context.gpu.sm.count) / real(shape.q_len * shape.kv_heads),
                                 1.0, real(shape.batch));
  const double seen = smaller(distinct_picks(context), shape.mean_entries(shape.kv_len));
  const double bytes = open * real(shape.kv_heads) * seen * shape.entry_bytes();
  const double kept = l2.size * l2.reuse_reach;
  return shape.q_len == 1 || bytes <= kept ? 0 : 1 - kept / bytes;
}

Roofline gather_roofline(const GatherRecipe& recipe, const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const DataType type = gather_math_type(recipe, context);
  const double rows = real(shape.queries()) * real(shape.heads);
  const Count width = shape.head_dim + shape.v_head_dim;
  const double flop = 2 * rows * shape.mean_attended() *
                      real(shape.backward() ? 2 * width + shape.head_dim : width);
  const double entries = distinct_entries(context);
  return {.flop = flop,
          .pipe_work = pipe_work(flop, context.gpu.tensor, type),
          .bytes = rows * real(width) * kHalfBytes + entries * stored_entry_bytes(recipe, context),
          .peak_flops = peak_flops(context.gpu, type),
          .peak_bytes = context.gpu.dram.bandwidth};
}

std::size_t add_gather(Kernels& kernels, const GatherRecipe& recipe, const SparseContext& context) {
  const SparseShape& shape = context.shape;
  const GpuSpec& gpu = context.gpu;
  if (recipe.prompt_kernel && !shape.is_decode() && shape.cache_type() == DataType::fp8) {
    SparseShape wide = shape;
    wide.kv_dtype = DataType::bf16;
    add_widened_copy(kernels, context);
    return add_gather(kernels, recipe,
                      {wide, gpu, context.machine, context.cold, context.same_picks});
  }
  const GatherPlan plan = plan_gather(recipe, context);
  const std::size_t main = kernels.size();
  Kernel& kernel = kernels.add();
  kernel.name = "attention";
  kernel.ctas = plan.ctas;
  kernel.cluster = plan.pair;
  // A warp-specialised kernel takes all of an SM's registers.
  const Count registers =
      recipe.overlap_softmax ? gpu.sm.registers : recipe.threads * gpu.sm.thread_registers;
  kernel.footprint = {recipe.threads, std::min(registers, gpu.sm.registers),
                      rounded(plan.smem_bytes)};
  kernel.add_phase("prologue", Cadence::once).add_step(0).chain[Wait::cycle] =
      shape.is_decode() ? recipe.decode_setup : recipe.setup;
  Phase& loop = kernel.add_phase("main loop", Cadence::every_wave, plan.trips);
  const double share = 1 / (real(plan.ctas) * plan.trips);
  const auto [port, l2, dram] = gather_traffic(plan, recipe, context);
  add_gather_loads(loop, {port * share, l2 * share, dram * share}, plan, recipe, context);
  add_gather_arithmetic(loop, plan, recipe, context);
  if (plan.empty_trips > 0)
    add_gather_arithmetic(kernel.add_phase("empty slots", Cadence::every_wave, plan.empty_trips),
                          plan, recipe, context);

  // Padding multiplies zeros, which switch few transistors. So do empty slots, if they are cleared.
  const double useful = gather_roofline(recipe, context).pipe_work * share /
                        gather_products(plan, recipe, context)[Resource::tensor];
  kernel.tensor_activity = tensor_activity(gpu, gather_math_type(recipe, context)) *
                           recipe.tensor_activity * useful *
                           (recipe.clears_slots ? plan.trips / (plan.trips + plan.empty_trips) : 1);

  // Loading the queries and storing the output both stall their own SM. But the SMs drift out of
  // step, so that L2 and DRAM traffic overlaps other SMs' main loops.
  const Traffic ends = query_traffic(plan, context);
  add_traffic(loop.steps[0].work, {0, ends.l2, ends.dram}, share);
  Step& change = kernel.add_phase("query changes", Cadence::every_wave).add_step(0);
  change.work[Resource::l2_port] = ends.port / real(plan.ctas);
  change.chain = load_latency(context.cold) + Latency{{Wait::cycle, recipe.tile}};

  if (plan.parts > 1) add_gather_combine(kernels, plan, context);
  return main;
}

}  // namespace warpline
