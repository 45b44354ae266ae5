// DeepSeek-V3.2's attention layer, from the latents that its down-projection gives to its output.
#pragma once

#include "workloads/catalogue.hpp"
#include "workloads/kernels/sparse_attention/kernels.hpp"

namespace warpline {

/// Fills in the kernels, the main kernel's index, the roofline and the footprint. `attention` is
/// the recipe of the attention kernel. All other kernels use the GPU's defaults. Throws InputError.
void lower_sparse_module(const SparseShape& shape, const SparseRecipe& attention,
                         Count replay_copies, const Platform& platform, Lowered& lowered);

}  // namespace warpline
