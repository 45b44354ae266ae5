// Gives a description's names their values, for one case on one GPU.
#pragma once

#include "workloads/kernels/user/description.hpp"
#include "workloads/kernels/user/problem.hpp"

namespace warpline {

/// Throws MissingInput if the case names no file.
const KernelDescription& description_of(const UserKernel& kernel);

/// Sets the GPU's values, the constants, the sizes and the derived values. Throws InputError.
void assign_values(Calculator& values, const UserKernel& kernel, const Platform& platform);

}  // namespace warpline
