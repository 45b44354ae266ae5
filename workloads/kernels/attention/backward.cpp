#include "workloads/kernels/attention/backward.hpp"

#include "models/sm.hpp"
#include "workloads/kernels/attention/products.hpp"
#include "workloads/kernels/attention/softmax.hpp"

namespace warpline {
namespace {

constexpr double kGradientOperations = 2;  // dS = P (dP - D)

/// A GEMM in whichever orientation pads less. Only its first operand can be outside shared memory,
/// and only when it is not transposed.
Demand product(MmaTile tile, const AttentionPlan& plan, DataType type) {
  tile.warps = plan.score_warps;
  tile.paired = plan.paired;
  const Demand straight = product_demand(tile, plan.tensor, type);
  if (tile.m % plan.tensor.shape_m == 0) return straight;
  std::swap(tile.m, tile.n);
  tile.a_in_smem = true;
  const Demand swapped = product_demand(tile, plan.tensor, type);
  return swapped[Resource::tensor] < straight[Resource::tensor] ? swapped : straight;
}

double dq_bytes(const AttentionPlan& plan) {
  return real(plan.variant.tile_m * plan.head_dim) * kFloatBytes / (plan.paired ? 2 : 1);
}

TileTraffic backward_traffic(const TileGrid& grid, const AttentionPlan& plan,
                             const AttentionContext& context) {
  const AttentionShape& shape = context.shape;
  const L2Spec& l2 = context.gpu.l2;
  // Query heads that share a KV head each add to its gradients, in FP32.
  const double copies = real(shape.group());
  const double gradient_bytes =
      shape.cache_elements(shape.kv_len) * copies * (copies > 1 ? kFloatBytes : kHalfBytes);
  const double dq_sum_bytes = shape.query_rows() * real(shape.head_dim) * kFloatBytes;
  const double dq_adds = dq_bytes(plan) * grid.filled * grid.trips * real(grid.ctas());
  Traffic other = writes(gradient_bytes + dq_adds, 0, l2);
  other.port += shape.kv_bytes() * copies;
  other.l2 += shape.kv_bytes() * copies;
  other.dram = (shape.kv_bytes() + gradient_bytes / copies + dq_sum_bytes) * context.cold;
  const double streamed = shape.q_bytes() + shape.output_bytes() + dq_sum_bytes;
  return {streamed / real(grid.streams), context.cold, other};
}

/// One trip computes S and P, then dP and dS, and then dV, dK and dQ. With overlap_softmax, the dP
/// GEMM overlaps the exponentials. If the accumulators are also in tensor memory, so do the
/// previous trip's dK and dQ GEMMs, and the dV GEMM overlaps dS.
void add_backward_trip(Phase& loop, double masked, const AttentionPlan& plan,
                       const AttentionContext& context) {
  const AttentionVariant& variant = plan.variant;
  const BackwardTrip trip = backward_trip(plan, context.shape.type);
  const Softmax softmax(plan, context);
  const Latency mma{{Wait::mma, 1}};
  const Latency barrier{{Wait::cycle, context.recipe.backward_trip}};
  const Demand p = softmax.fetch(masked) + softmax.bookkeeping() + softmax.exponentials();
  const Storage ds_place = variant.p_in == Storage::smem ? Storage::registers : variant.p_in;
  const Demand ds = softmax.fetch(0) + softmax.bookkeeping() +
                    softmax.per_score(kGradientOperations) + softmax.hand_over(ds_place) +
                    trip.ds_store + trip.ds_exchange;

  if (!variant.overlap_softmax) {
    add_turn(loop, trip.scores + trip.dp, mma, plan);
    add_turn(loop, p + ds, barrier, plan);
    add_turn(loop, trip.dv + trip.dk + trip.dq, mma, plan);
  } else if (plan.in_tmem()) {
    add_turn(loop, trip.scores, mma, plan);
    add_turn(loop, p + trip.dk + trip.dq + trip.dp, barrier, plan);
    add_turn(loop, ds + trip.dv, mma, plan);
  } else {
    add_turn(loop, trip.scores, mma, plan);
    add_turn(loop, p + trip.dp, {}, plan);
    add_turn(loop, ds, barrier, plan);
    add_turn(loop, trip.dv + trip.dk + trip.dq, mma, plan);
  }
  if (variant.correction_warps) {
    loop.steps.add({kCorrectionLane, trip.dq_drain});
  } else {
    add_turn(loop, trip.dq_drain, {}, plan);
  }
}

}  // namespace

BackwardTrip backward_trip(const AttentionPlan& plan, DataType type) {
  const AttentionVariant& variant = plan.variant;
  const Count queries = variant.tile_m;
  const Count keys = variant.tile_n;
  const Count pair = plan.paired ? 2 : 1;
  const bool in_smem = variant.p_in == Storage::smem;
  const double ds_bytes = plan.scores * format_of(type).element_bytes;
  BackwardTrip trip{
      .scores = product({keys, queries, plan.head_dim}, plan, type),
      .dp = product({keys, queries, plan.v_head_dim}, plan, type),
      .dv = product({.m = keys, .n = plan.v_head_dim, .k = queries, .a_in_smem = in_smem}, plan,
                    type),
      .dk =
          product({.m = keys, .n = plan.head_dim, .k = queries, .a_in_smem = in_smem}, plan, type),
      .dq = product({ceil_div(queries, pair), plan.head_dim, keys * pair}, plan, type),
      .ds_store = through_smem(ds_bytes)};
  // Half of dS is staged, read by the copy engine, and written into the other CTA.
  if (plan.paired) trip.ds_exchange[Resource::smem] = 3 * ds_bytes / 2;

  const double bytes = dq_bytes(plan);
  if (variant.tma) {  // dQ is staged in shared memory, and TMA adds it to the global sum
    trip.dq_drain = through_smem(bytes);
    trip.dq_drain[Resource::smem] += bytes;
  } else {
    trip.dq_drain = demand_of({.other = bytes / kFloatBytes});
  }
  if (plan.in_tmem()) trip.dq_drain[Resource::tmem] = bytes;
  return trip;
}

void add_backward_kernel(Kernels& kernels, const AttentionPlan& plan,
                         const AttentionContext& context) {
  const AttentionVariant& variant = plan.variant;
  const AttentionShape& shape = context.shape;
  TileGrid grid =
      tile_grid(shape.band().transposed(), variant.tile_n, variant.tile_m, 1, variant.cta_group);
  grid.streams = shape.batch * shape.heads;
  Kernel& kernel = kernels.add();
  add_backward_trip(
      start_tiled_kernel(kernel, grid, backward_traffic(grid, plan, context), plan, context),
      grid.masked, plan, context);
  finish_tiled_kernel(kernel, 1, 1, plan, context);
}

}  // namespace warpline
