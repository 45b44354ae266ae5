#pragma once

#include "workloads/kernels/gemm/main_kernel.hpp"

namespace warpline {

/// Completes `mapping` as the recipe's library would, and then acts as add_gemm_kernels(). If no
/// tile fits the GPU, it takes the library's first choice.
TileFit add_chosen_gemm_kernels(Kernels& kernels, GemmMapping& mapping, const GemmContext& context);

}  // namespace warpline
