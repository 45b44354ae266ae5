// The residual and the norm that follow an all-reduce.
#pragma once

#include "workloads/kernels/collective/problem.hpp"
#include "workloads/kernels/elementwise/kernel.hpp"

namespace warpline {

/// Throws InputError if the collective cannot have the norm that it asks for.
void check_norm(const Collective& problem);

/// Adds the residual to the sum, stores that, and stores its norm. If `fused`, this is the end of
/// the all-reduce's own kernel; otherwise it is a kernel that reads the sum back.
void add_norm_kernel(Kernels& kernels, const Collective& problem, bool fused,
                     const ElementwiseRecipe& recipe, const GpuSpec& gpu);

}  // namespace warpline
