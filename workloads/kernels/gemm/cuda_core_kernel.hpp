// The kernel with which a library multiplies a few rows without tensor cores (a batched GEMV).
// Threads load the weights straight into registers, and the CTA sums their results at the end.
#pragma once

#include "workloads/kernels/gemm/main_kernel.hpp"

namespace warpline {

inline constexpr std::string_view kCudaCoreKernelName = "GEMV";

inline bool runs_on_cuda_cores(const GemmMapping& mapping, const GemmRecipe& recipe) {
  return mapping.tile_m <= recipe.cuda_cores.max_rows;
}

/// As add_gemm_kernels(). The kernel has no stages, clusters or split-K, so those fields of
/// `mapping` are reset to 1.
[[gnu::noinline]] TileFit add_cuda_core_kernel(Kernels& kernels, GemmMapping& mapping,
                                               const GemmContext& context);

}  // namespace warpline
