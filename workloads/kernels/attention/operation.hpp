#pragma once

#include "workloads/catalogue.hpp"
#include "workloads/kernels/attention/recipe.hpp"

namespace warpline {

/// The named recipe or, for an empty name, the usual one. Throws InputError if the GPU or the
/// recipe has no kernel for the problem.
const AttentionRecipe& attention_recipe(const Platform& platform, std::string_view impl,
                                        const AttentionShape& shape);

bool is_attention(const Case& item);
/// The case must satisfy is_attention().
AttentionShape attention_shape(const Case& item);
VariantSettings& variant_settings(Case& item);

}  // namespace warpline
