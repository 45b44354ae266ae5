// The small kernels that a library runs around its tiled one.
#pragma once

#include "sim/kernel.hpp"
#include "workloads/kernels/gemm/context.hpp"

namespace warpline {

/// Sums the FP32 partial results of a split-K GEMM.
void add_split_sum(Kernels& kernels, Count parts, const GemmContext& context);

/// Where the recipe does so, copies each block's weight scales to every row, and packs them.
void add_scale_layout(Kernels& kernels, const GemmContext& context);

}  // namespace warpline
