// Lowers one attention call to its kernels.
#pragma once

#include "sim/breakdown.hpp"
#include "workloads/kernels/attention/recipe.hpp"

namespace warpline {

struct LoweredAttention {
  AttentionVariant variant;  ///< with every setting filled in
  std::size_t main = 0;      ///< index of the fused kernel
  bool spills = false;
  Roofline roofline;
  double memory_bytes = 0;  ///< footprint of one copy of the operation
};

/// Whether the recipe first casts this problem's whole cache to BF16.
bool widens_cache(const AttentionShape& shape, const AttentionRecipe& recipe);

/// The shape that the fused kernel sees, after any cast of the KV cache.
AttentionShape kernel_shape(AttentionShape shape, const AttentionRecipe& recipe);

/// The recipe's variant for the problem, with `settings` in place of its own.
AttentionVariant usual_variant(const AttentionShape& shape, const VariantSettings& settings,
                               const AttentionRecipe& recipe, const GpuSpec& gpu);

/// One attention call on one GPU, whatever its variant.
struct AttentionCall {
  const AttentionShape& shape;
  const AttentionRecipe& recipe;
  const GpuSpec& gpu;
  const Machine& machine;
  Count replay_copies = 0;
  /// If set, the combine kernel runs whenever the library's split rule would launch it, even if the
  /// variant's split_kv is 1.
  bool launches_by_rule = false;
};

/// Appends every kernel of the call. Throws InputError.
LoweredAttention lower_variant(Kernels& kernels, const AttentionVariant& variant,
                               const AttentionCall& call);

/// Appends every kernel of the operation, with `settings` in place of the recipe's own. The GPU and
/// the recipe must have the type. Throws InputError.
LoweredAttention lower_attention(Kernels& kernels, const AttentionShape& shape,
                                 const VariantSettings& settings, Count replay_copies,
                                 const AttentionRecipe& recipe, const GpuSpec& gpu,
                                 const Machine& machine);

}  // namespace warpline
