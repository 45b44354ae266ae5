#pragma once

#include "workloads/kernels/gemm/main_kernel.hpp"

namespace warpline {

/// Completes `mapping` as the recipe's library would, and then acts as add_gemm_kernels(). If no
/// tile fits the GPU, it takes the library's first choice.
TileFit add_chosen_gemm_kernels(Kernels& kernels, GemmMapping& mapping, const GemmContext& context);

/// The mappings that the library considers for this request. `wide` adds the library's other
/// mappings that have the best rough times. The mappings may not fit the GPU.
std::vector<GemmMapping> promising_mappings(const GemmMapping& request, const GemmContext& context,
                                            bool wide);

}  // namespace warpline
