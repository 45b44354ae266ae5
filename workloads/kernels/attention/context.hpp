#pragma once

#include "sim/machine.hpp"
#include "workloads/kernels/attention/recipe.hpp"

namespace warpline {

/// What all of an attention operation's kernels are built from.
struct AttentionContext {
  const AttentionShape& shape;
  const AttentionRecipe& recipe;
  const GpuSpec& gpu;
  const Machine& machine;
  double cold = 1;     ///< the share of the operands that comes from or goes to DRAM
  double kv_cold = 1;  ///< as `cold`, for K and V, which an earlier kernel may have left in L2
};

}  // namespace warpline
