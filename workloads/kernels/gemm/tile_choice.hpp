#pragma once

#include "workloads/kernels/gemm/context.hpp"

namespace warpline {

/// Completes `request` as the recipe's library would. If nothing fits the GPU, the result is a
/// mapping that does not, so that lowering it gives the reason.
GemmMapping choose_mapping(const GemmMapping& request, const GemmContext& context);

}  // namespace warpline
