#include "workloads/kernels/gemm/recipe_choice.hpp"

#include <fmt/core.h>

#include "workloads/kernels/gemm/operands.hpp"

namespace warpline {
namespace {

bool widens(const GemmRecipe& recipe, DataType inputs, DataType stored) {
  return contains(recipe.types, inputs) && contains(recipe.widening.inputs, inputs) &&
         contains(recipe.widening.weights, stored);
}

const GemmRecipe& widening_recipe(const Gemm& gemm, std::string_view impl,
                                  const Platform& platform) {
  platform.require(gemm.dtype);
  const DataType stored = *gemm.weight_dtype;
  const auto is_able = [&](const GemmRecipe& recipe) { return widens(recipe, gemm.dtype, stored); };
  const auto* recipe = impl.empty() ? platform.find_recipe<GemmRecipe>([&](const GemmRecipe& r) {
    return is_able(r) && contains(r.widening.default_for, stored);
  })
                                    : &platform.recipe_named<GemmRecipe>(impl);
  if (recipe != nullptr && is_able(*recipe)) return *recipe;

  Names able;
  for (const std::string_view builtin : GemmRecipe::family().shelf.names()) {
    if (is_able(platform.recipe_named<GemmRecipe>(builtin))) able.push_back(builtin);
  }
  throw InputError(
      fmt::format("{} for weight_dtype '{}' with dtype '{}' on {}; {}",
                  impl.empty() ? "no recipe is the usual one"
                               : fmt::format("impl '{}' has no kernel", impl),
                  name(stored), name(gemm.dtype), platform.name(),
                  able.empty() ? "give dtype bf16 or fp16" : "give impl " + join(able)),
      "weight_dtype");
}

[[noreturn]] void refuse_plain_weights(const GemmRecipe& recipe, DataType type) {
  Names stored;
  for (const DataType weights : recipe.widening.weights) {
    if (can_widen(weights, type)) stored.push_back(name(weights));
  }
  throw InputError(
      fmt::format("impl '{}' multiplies dtype '{}' only by weights that it widens; give "
                  "weight_dtype, one of {}",
                  recipe.name, name(type), join(stored)),
      "impl");
}

}  // namespace

const GemmRecipe& gemm_recipe_for(const Gemm& gemm, std::string_view impl,
                                  const Platform& platform) {
  check_gemm(gemm);
  if (gemm.epilogue == GemmEpilogue::cast) platform.require(DataType::fp8, "the cast epilogue's");
  if (weights_to_widen(gemm, platform.gpu().tensor)) return widening_recipe(gemm, impl, platform);

  const auto& recipe = platform.recipe_for<GemmRecipe>(impl, gemm.dtype);
  if (contains(recipe.widening.inputs, gemm.dtype)) refuse_plain_weights(recipe, gemm.dtype);
  // Only the fast kernels have clusters, so a request for one implies that the rows are padded.
  if (recipe.unaligned_impl.empty() || row_alignment_bytes(gemm) == kVectorBytes ||
      std::max(gemm.mapping.cluster_m, gemm.mapping.cluster_n) > 1)
    return recipe;
  const auto& fallback = platform.recipe_named<GemmRecipe>(recipe.unaligned_impl);
  return has_narrow_kernels(fallback, platform.gpu(), gemm.dtype) ? fallback : recipe;
}

}  // namespace warpline
