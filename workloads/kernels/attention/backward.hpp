// The backward kernel. A CTA keeps a tile of K and V with their gradients, and streams the queries
// past it. It adds its part of each dQ to a sum in global memory.
#pragma once

#include "workloads/kernels/attention/tiled_kernel.hpp"

namespace warpline {

/// One CTA's demand in one main-loop trip, excluding the softmax's arithmetic.
struct BackwardTrip {
  Demand scores;  ///< the five GEMMs: S, dP, dV, dK and dQ
  Demand dp;
  Demand dv;
  Demand dk;
  Demand dq;
  Demand ds_store;     ///< storing dS in shared memory, for the dQ GEMM
  Demand ds_exchange;  ///< swapping dS within a CTA pair, so that each makes half of dQ
  Demand dq_drain;     ///< moving dQ out of the accumulators, towards global memory
};
BackwardTrip backward_trip(const AttentionPlan& plan, DataType type);

void add_backward_kernel(Kernels& kernels, const AttentionPlan& plan,
                         const AttentionContext& context);

}  // namespace warpline
