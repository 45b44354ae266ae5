// The residual and the norm that follow an all-reduce.
#pragma once

#include "workloads/kernels/collective/problem.hpp"
#include "workloads/kernels/elementwise/kernel.hpp"

namespace warpline {

/// Throws InputError if the collective cannot have the norm that it asks for.
void check_norm(const Collective& problem);

/// Adds the residual to the all-reduce's result, and stores both that sum and its norm. If `fused`,
/// this runs at the end of the all-reduce's kernel. Otherwise a separate kernel reads the result
/// back.
void add_norm_kernel(Kernels& kernels, const Collective& problem, bool fused,
                     const ElementwiseRecipe& recipe, const GpuSpec& gpu);

}  // namespace warpline
