// The gated delta rule as kernels. Prefill uses the chunked form of Yang, Kautz and Hatamizadeh
// (arXiv 2412.06464): a triangular system gives a chunk's corrections at once, so that the state
// changes once a chunk, by matrix products.
#pragma once

#include "workloads/kernels/linear_attention/recipe.hpp"
#include "workloads/kernels/linear_attention/shape.hpp"

namespace warpline {

struct LoweredRecurrence {
  std::size_t main = 0;     ///< index of the kernel that updates the state
  double memory_bytes = 0;  ///< footprint of one copy of the operation
  double least_bytes = 0;   ///< that any kernel would have to move
};

/// Appends every kernel of the operation. A fused recipe cannot take the backward pass.
LoweredRecurrence lower_linear_attention(Kernels& kernels, const LinearAttentionShape& shape,
                                         Count replay_copies, const LinearAttentionRecipe& recipe,
                                         const GpuSpec& gpu);

}  // namespace warpline
