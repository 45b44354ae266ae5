// The backward kernel: a CTA keeps a tile of keys and values with their gradients, streams queries,
// and adds its part of each dQ to a sum in memory.
#pragma once

#include "workloads/kernels/attention/tiled_kernel.hpp"

namespace warpline {

/// One CTA's demand in one trip, besides the softmax's arithmetic.
struct BackwardTrip {
  Demand scores;  ///< the five GEMMs: S, dP, dV, dK and dQ
  Demand dp;
  Demand dv;
  Demand dk;
  Demand dq;
  Demand ds_store;     ///< to shared memory, for the dQ GEMM
  Demand ds_exchange;  ///< within a pair, so that each CTA makes half of dQ
  Demand dq_drain;     ///< from the accumulators, on its way to memory
};
BackwardTrip backward_trip(const AttentionPlan& plan, DataType type);

void add_backward_kernel(Kernels& kernels, const AttentionPlan& plan,
                         const AttentionContext& context);

}  // namespace warpline
