#pragma once

#include "workloads/kernels/gemm/main_kernel.hpp"

namespace warpline {

/// Completes `mapping` as the recipe's library would, and then acts as add_gemm_kernels(). If no
/// tile fits the GPU, it takes the library's first choice.
TileFit add_chosen_gemm_kernels(Kernels& kernels, GemmMapping& mapping, const GemmContext& context);

/// The mappings that the library weighs for this request and, with `wide`, those of its others that
/// are fastest in outline. They may not fit.
std::vector<GemmMapping> promising_mappings(const GemmMapping& request, const GemmContext& context,
                                            bool wide);

}  // namespace warpline
