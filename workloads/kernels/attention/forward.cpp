#include "workloads/kernels/attention/forward.hpp"

#include "workloads/kernels/attention/products.hpp"
#include "workloads/kernels/attention/softmax.hpp"

namespace warpline {
namespace {

TileTraffic forward_traffic(const TileGrid& grid, const AttentionContext& context) {
  const AttentionShape& shape = context.shape;
  const L2Spec& l2 = context.gpu.l2;
  const double parts = real(grid.parts);
  const double partial_bytes = shape.output_bytes() * parts * kFloatBytes / kHalfBytes;
  Traffic other = grid.parts > 1 ? writes(partial_bytes, miss_ratio(partial_bytes, l2), l2)
                                 : writes(shape.output_bytes(), context.cold, l2);
  other.port += shape.q_bytes() * parts;
  other.l2 += shape.q_bytes() * parts;
  other.dram += shape.q_bytes() * context.cold;
  return {shape.kv_bytes() / real(grid.streams), context.kv_cold, other};
}

/// The waits that a rescale adds to each trip.
double rescale_cycles(const AttentionVariant& variant, double masked,
                      const AttentionRecipe& recipe) {
  const double fence = variant.correction_warps ? recipe.fence : 0;
  if (variant.rescale == Rescale::conditional) return recipe.vote + fence;
  // A masked tile has branches anyway, and keeps the blocking fence.
  return variant.rescale == Rescale::always ? fence : std::min(masked, 1.0) * fence;
}

/// Each warp scheduler has one warp of each group, and that warp cannot issue other instructions
/// while it waits for the SFU. With accumulators in tensor memory, only one group runs this step at
/// a time.
void add_exponentials(Phase& loop, Demand work, const AttentionPlan& plan) {
  const Demand others{{Resource::issue, work[Resource::issue] - work[Resource::sfu]}};
  work[Resource::issue] = work[Resource::sfu];
  for (const Demand& part : {work, others}) {
    add_turn(loop, part, {}, plan).exclusive = plan.in_tmem();
  }
}

/// A warp group's trip is one dependent chain: Q K^T, row maxima, exponentials, rescale and P V.
/// With overlap_softmax, P V leaves the chain. So does the next Q K^T, if the accumulators are in
/// tensor memory.
void add_forward_trip(Phase& loop, double masked, const AttentionPlan& plan,
                      const AttentionContext& context) {
  const AttentionVariant& variant = plan.variant;
  const AttentionRecipe& recipe = context.recipe;
  const ForwardProducts products = forward_products(plan, context.shape.math_type());
  const Softmax softmax(plan, context);
  const Latency mma{{Wait::mma, 1}};

  if (context.shape.widens_tiles) {  // warps that split the queries each cast all of K and V
    const double casts = plan.stage_bytes * (variant.swap_operands ? 1 : real(plan.score_warps));
    add_turn(loop, demand_of({.alu = casts * recipe.widening_instructions}), {}, plan);
  }
  if (variant.overlap_softmax && plan.in_tmem()) {
    loop.steps.add({kMmaLane, products.scores});
  } else {
    add_turn(loop, products.scores, mma, plan);
  }
  add_turn(loop, softmax.fetch(masked) + softmax.row_maxima(), {{Wait::cycle, recipe.trip}}, plan);
  add_exponentials(loop, softmax.exponentials() + softmax.per_score(1) + softmax.bookkeeping(),
                   plan);

  // A maximum seldom grows by enough to need a conditional rescale.
  const Demand rescale = variant.rescale == Rescale::conditional ? Demand{} : softmax.rescale();
  const Latency rescale_wait{{Wait::cycle, rescale_cycles(variant, masked, recipe)}};
  if (variant.correction_warps) loop.steps.add({kCorrectionLane, rescale});
  add_turn(loop, variant.correction_warps ? Demand{} : rescale, rescale_wait, plan);

  if (variant.overlap_softmax) {
    loop.steps.add({kMmaLane, products.output});
    return;
  }
  // GEMMs in tensor memory queue behind each other, so only the scores are waited for.
  Step& output = add_turn(loop, products.output, plan.in_tmem() ? Latency{} : mma, plan);
  output.in_flight /= 1 - variant.early_p;
}

}  // namespace

ForwardProducts forward_products(const AttentionPlan& plan, DataType type) {
  const AttentionVariant& variant = plan.variant;
  MmaTile scores{.m = variant.tile_m,
                 .n = variant.tile_n,
                 .k = plan.head_dim,
                 .warps = plan.score_warps,
                 .paired = plan.paired,
                 .rows_only = true};
  MmaTile output = scores;
  output.n = plan.v_head_dim;
  output.k = variant.tile_n;
  output.a_in_smem = variant.p_in == Storage::smem;
  if (variant.swap_operands) {
    std::swap(scores.m, scores.n);
    std::swap(output.m, output.n);
  }
  return {product_demand(scores, plan.tensor, type), product_demand(output, plan.tensor, type)};
}

TileGrid forward_grid(const AttentionVariant& variant, const AttentionShape& shape) {
  const Count packed = variant.pack_heads ? shape.group() : 1;
  TileGrid grid =
      tile_grid(shape.band(), variant.tile_m, variant.tile_n, packed, variant.cta_group);
  grid.streams = shape.batch * shape.kv_heads;
  grid.heads = shape.group() / packed;
  return grid;
}

void add_forward_kernel(Kernels& kernels, const TileGrid& grid, const AttentionPlan& plan,
                        const AttentionContext& context) {
  Kernel& kernel = kernels.add();
  add_forward_trip(start_tiled_kernel(kernel, grid, forward_traffic(grid, context), plan, context),
                   grid.masked, plan, context);
  finish_tiled_kernel(kernel, grid.parts, plan.variant.overlap_correction ? 1 / plan.turns() : 1,
                      plan, context);
}

}  // namespace warpline
