#pragma once

#include "sim/breakdown.hpp"
#include "workloads/kernels/attention/recipe.hpp"

namespace warpline {

struct LoweredAttention {
  AttentionVariant variant;  ///< complete
  std::size_t main = 0;      ///< the fused kernel's place among the kernels
  bool spills = false;
  Roofline roofline;
  double memory_bytes = 0;  ///< footprint of one copy of the operation
};

/// Whether the recipe first casts this problem's whole cache to BF16.
bool widens_cache(const AttentionShape& shape, const AttentionRecipe& recipe);

/// The problem as the fused kernel meets it.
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
  /// The library launches what its rule would, even if the variant has settled on no split.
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
