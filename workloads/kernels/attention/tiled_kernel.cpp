#include "workloads/kernels/attention/tiled_kernel.hpp"

#include <cmath>
#include <numeric>

#include "models/sm.hpp"
#include "sim/occupancy.hpp"
#include "workloads/kernels/attention/products.hpp"
#include "workloads/kernels/attention/softmax.hpp"

namespace warpline {
namespace {

constexpr Count kLineBytes = 128;
constexpr double kTransposeInstructions = 6;  // for 16 bytes: a load, four permutes and a store

/// A CTA's set-up and first load: once in a persistent kernel, and for each tile in any other.
Latency start_up(const AttentionContext& context) {
  return copy_latency(context.cold) + Latency{{Wait::cycle, context.recipe.setup}};
}

Count sorted_run(const TileGrid& grid, double stream_bytes, TileOrder order, const L2Spec& l2) {
  const Count head = grid.tiles * grid.parts;
  switch (order) {
    case TileOrder::natural:
      return grid.falling ? head : 1;
    case TileOrder::longest_in_head:
      return head;
    case TileOrder::longest_in_l2: {
      // FlashAttention takes a power of two, so that its last run is seldom a short one.
      const double held = std::exp2(std::floor(std::log2(l2.size * l2.usable / stream_bytes)));
      return static_cast<Count>(std::clamp(held, 1.0, real(grid.streams))) * grid.heads * head;
    }
    case TileOrder::longest_first:
      break;
  }
  return grid.ctas();
}

/// Bytes that are read from DRAM again. Tiles that run at once share one read. Later tiles hit in
/// L2 only if it holds every stream that is in use.
double reread_bytes(const TileGrid& grid, double stream_bytes, double loaded_bytes, double run,
                    double wave, const L2Spec& l2) {
  const double sharers = real(grid.heads * grid.tiles * grid.parts);
  const double open = std::clamp(std::max(run, wave) / sharers, 1.0, real(grid.streams));
  const double together = std::max(1.0, wave / (open * real(grid.parts)));
  const double once = stream_bytes * real(grid.streams);
  const double again =
      std::max(0.0, std::min(loaded_bytes, once * real(grid.heads * grid.tiles)) / together - once);
  return again * eviction_chance(open * stream_bytes / (l2.size * l2.reuse_reach));
}

/// A streamed tile that does not fit whole is fetched in column slices, at different times.
double dram_cost(const AttentionPlan& plan, const DramSpec& dram) {
  const double tiles_in_stage = plan.variant.swap_operands ? real(plan.groups) : 1;
  return plan.variant.stages * tiles_in_stage < 1 ? dram.strided_cost : 1;
}

/// Without the copy engine, threads work out addresses and issue the copies.
void add_copy_work(Phase& loop, const AttentionPlan& plan, const AttentionContext& context) {
  Demand work;
  if (!plan.variant.tma) {
    const double vectors = plan.stage_bytes / kVectorBytes;
    work = demand_of({.alu = plan.transposes_v ? vectors * context.recipe.fp8_copy_instructions : 0,
                      .other = vectors * context.recipe.copy_instructions});
  }
  if (plan.transposes_v) {
    const double bytes = real(plan.variant.tile_n * plan.v_head_dim);
    work += demand_of({.alu = bytes / kVectorBytes * kTransposeInstructions});
    work[Resource::smem] += 2 * bytes;
  }
  loop.steps.add({plan.variant.producer ? kProducerLane : kSoftmaxLane, work});
}

/// Dropout runs in the softmax warps' own instruction stream.
void add_dropout(Phase& loop, const AttentionPlan& plan, const AttentionContext& context) {
  const Instructions& mix = context.shape.dropout.instructions;
  if (mix.alu + mix.wide_imul == 0) return;
  const auto [busiest, others] = in_order(mix * plan.scores, context.gpu.sm);
  add_turn(loop, busiest, {}, plan);
  add_turn(loop, others, {}, plan);
}

}  // namespace

double request_cost(const AttentionPlan& plan, const AttentionShape& shape, const L2Spec& l2) {
  const Count width = shape.latent() ? plan.v_head_dim : std::gcd(plan.head_dim, plan.v_head_dim);
  const auto row = static_cast<Count>(real(width) * shape.element_bytes());
  const Count request = std::gcd(row, kLineBytes);
  if (!plan.variant.tma || request == kLineBytes) return 1;
  return std::max(1.0, l2.narrow_request / real(request));
}

TileGrid tile_grid(const Band& band, Count tile_rows, Count tile_columns, Count repeats,
                   Count cta_group) {
  // CTAs of a group run the same trips, as one taller tile would.
  const BandTiling tiling = tile_band(band, tile_rows * cta_group, tile_columns, repeats);
  const double row_tiles = real(tiling.row_tiles);
  TileGrid grid{.tiles = tiling.row_tiles * cta_group,
                .trips = tiling.trips / row_tiles,
                .longest = tiling.longest};

  const bool cut_above = band.last < band.columns - 1;
  const bool cut_below = band.first + band.rows > 1;
  const double tokens = std::min(real(tile_rows * cta_group) / real(repeats), real(band.rows));
  const double diagonal = std::ceil(tokens / real(tile_columns));
  const double cut = (cut_above ? diagonal : 1) + (cut_below ? diagonal : 0);
  grid.masked = std::min(1.0, cut / grid.trips) * (cut_above && cut_below ? 2 : 1);
  grid.falling = cut_below && !cut_above;

  const double past_end = real(round_up(band.columns, tile_columns) - band.columns);
  const double reach_end =
      cut_above ? std::min(1.0, std::max(1.0, real(tile_columns) / tokens) / row_tiles) : 1;
  grid.filled = 1 - std::min(1.0, reach_end / grid.trips) * past_end / real(tile_columns);
  return grid;
}

Phase& start_tiled_kernel(Kernel& kernel, const TileGrid& grid, const TileTraffic& traffic,
                          const AttentionPlan& plan, const AttentionContext& context) {
  const AttentionVariant& variant = plan.variant;
  const AttentionShape& shape = context.shape;
  const GpuSpec& gpu = context.gpu;
  kernel.name = "attention";
  kernel.ctas = grid.ctas();
  kernel.cluster = variant.cta_group;
  kernel.footprint = plan.footprint;
  kernel.one_per_sm = variant.persistent && variant.producer;  // or else as many as fit
  kernel.hidden_launch = context.recipe.setup_has_launch ? 1 : 0;
  kernel.loop = {.contenders = plan.turns() + (variant.overlap_softmax ? 1 : 0),
                 .longest = grid.longest / grid.trips,
                 .sorted_run = sorted_run(grid, traffic.stream_bytes, variant.order, gpu.l2)};

  const double trips = real(kernel.ctas) * grid.trips;
  const double unpadded =
      real(shape.head_dim + shape.v_head_dim) / real(plan.head_dim + plan.v_head_dim);
  const double port = plan.stage_bytes * unpadded * grid.filled;
  const double l2 = port / (plan.paired ? 1 : real(variant.cta_group));
  const double wave =
      real(std::clamp<Count>(occupancy(kernel, context.machine).wave, 1, kernel.ctas));
  const double dram = traffic.stream_bytes * real(grid.streams) * traffic.stream_cold +
                      reread_bytes(grid, traffic.stream_bytes, l2 * trips * real(variant.cta_group),
                                   real(kernel.loop.sorted_run), wave, gpu.l2);

  Step& prologue = kernel.add_phase("prologue", Cadence::once).steps.add();
  if (variant.persistent) prologue.chain = start_up(context);

  Phase& loop = kernel.add_phase("main loop", Cadence::every_wave, grid.trips);
  Step& load = loop.steps.add();
  load.lane = kLoadLane;
  load.work = demand_of(Traffic{
                  port * request_cost(plan, shape, gpu.l2),
                  after_coalescing(l2, traffic.stream_bytes * real(grid.streams) / trips, gpu.l2),
                  dram * dram_cost(plan, gpu.dram) / trips}) +
              demand_of(traffic.other) * (1 / trips);
  // No arithmetic can start until the first stage has arrived, and all CTAs request theirs at once.
  prologue.work = load.work;
  prologue.counted = false;
  load.work[Resource::smem] = plan.stage_bytes * gpu.smem.fill_share;
  const double pieces = plan.stage_bytes / piece_bytes(plan.stage_bytes);
  load.chain = copy_latency(std::min(1.0, dram / (l2 * trips))) * pieces;
  // A piece is held until every group that shares it has read it, and groups run out of step.
  const double sharers = variant.swap_operands ? 1 : plan.turns();
  const double held = std::clamp(pieces * (1 - 1 / sharers), 1.0, pieces / 2);
  load.in_flight = std::max(variant.stages * pieces - held, 1.0);
  if (variant.stages * pieces < held + 1) load.lane = kSoftmaxLane;  // too few stages to overlap
  const double mask_bytes = plan.scores * shape.dropout.mask_bytes;
  load.work += demand_of(Traffic{mask_bytes, mask_bytes, mask_bytes * context.cold});
  add_copy_work(loop, plan, context);
  add_dropout(loop, plan, context);
  if (plan.spilled_bytes > 0) add_turn(loop, Softmax(plan, context).spill(gpu.l2), {}, plan);
  return loop;
}

Step& add_turn(Phase& phase, const Demand& work, const Latency& chain, const AttentionPlan& plan) {
  return phase.steps.add({kSoftmaxLane, work, chain * plan.turns(), plan.turns()});
}

void finish_tiled_kernel(Kernel& kernel, Count parts, double exposed, const AttentionPlan& plan,
                         const AttentionContext& context) {
  const AttentionRecipe& recipe = context.recipe;
  const Phase& loop = kernel.phases[kernel.phases.size() - 1];
  double issued = 0;
  for (const Step& step : loop.steps) issued += step.work[Resource::tensor];
  // Padding multiplies zeros, which switch few transistors.
  const DataType type = tensor_core_type(context.shape.math_type());
  kernel.tensor_activity = tensor_activity(context.gpu, type) * recipe.tensor_activity *
                           pipe_work(context.shape.flop(), context.gpu.tensor, type) /
                           (issued * loop.trips * real(kernel.ctas));

  Step& change = kernel.add_phase("tile changes", Cadence::between).steps.add();
  change.work = Softmax(plan, context).drain();
  if (!plan.variant.persistent) change.chain = start_up(context);
  const AttentionShape& shape = context.shape;
  double drain = recipe.epilogue * plan.outputs;
  if (shape.varlen) {  // padding rows are not stored
    const double outputs = shape.query_rows() * real(shape.v_head_dim) * real(parts);
    drain += recipe.ragged_store * (shape.backward() ? plan.outputs : outputs / real(kernel.ctas));
  }
  change.chain[Wait::cycle] += (shape.backward() ? recipe.backward_tile : recipe.tile) +
                               exposed * drain / real(kWarpgroupThreads);
}

}  // namespace warpline
