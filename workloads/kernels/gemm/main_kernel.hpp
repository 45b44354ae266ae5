// The demand of one mapping: the tiled kernel, and the one that sums a split k.
#pragma once

#include "sim/kernel.hpp"
#include "workloads/kernels/gemm/problem.hpp"
#include "workloads/kernels/gemm/recipe.hpp"

namespace warpline {

/// What stays the same from one mapping to the next.
struct GemmContext {
  const GemmShape& shape;
  const GemmRecipe& recipe;
  const GpuSpec& gpu;
  const Machine& machine;
  double input_bytes = 0;
  double weight_bytes = 0;
  double cold = 1;        ///< the share of W and C that comes from or goes to DRAM
  double input_cold = 1;  ///< the same for A, which a cast may have just left in L2
};

/// Appends the mapping's kernels. If `mapping.stages` is 0, it becomes as many as fit.
/// Returns false if the accumulators need more registers than a thread may have.
bool add_gemm_kernels(Kernels& kernels, GemmMapping& mapping, const GemmContext& context);

}  // namespace warpline
