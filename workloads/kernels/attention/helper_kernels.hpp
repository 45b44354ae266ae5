// The small kernels that run before and after attention's own.
#pragma once

#include "sim/kernel.hpp"
#include "workloads/kernels/attention/context.hpp"
#include "workloads/kernels/attention/split.hpp"

namespace warpline {

/// Casts of the inputs to the cache's type, and the cache write.
void add_input_kernels(Kernels& kernels, const AttentionContext& context);

/// Casts a whole FP8 cache to BF16.
void add_cache_widening(Kernels& kernels, const AttentionContext& context);

/// Copies Q into the order of packed heads, and O back.
void add_repacking(Kernels& kernels, const AttentionContext& context);

void add_planning(Kernels& kernels, const AttentionContext& context);

/// Sums the partial outputs of a KV split.
void add_combine(Kernels& kernels, const TileGrid& grid, const AttentionContext& context);

/// Takes the row sums of dO times O, and clears the FP32 sums of the gradients.
void add_backward_preparation(Kernels& kernels, const AttentionContext& context);

/// Rounds the gradients' FP32 sums to 16 bits.
void add_gradient_casts(Kernels& kernels, const AttentionContext& context);

}  // namespace warpline
