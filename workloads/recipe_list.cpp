#include "workloads/recipe_list.hpp"

#include <array>

#include "workloads/kernels/attention/recipe.hpp"
#include "workloads/kernels/collective/recipe.hpp"
#include "workloads/kernels/elementwise/kernel.hpp"
#include "workloads/kernels/exchange/kernel.hpp"
#include "workloads/kernels/experts/recipe.hpp"
#include "workloads/kernels/gemm/recipe.hpp"
#include "workloads/kernels/linear_attention/recipe.hpp"
#include "workloads/kernels/quantize/kernel.hpp"
#include "workloads/kernels/rng/philox.hpp"
#include "workloads/kernels/scan/kernel.hpp"
#include "workloads/kernels/sparse_attention/recipe.hpp"
#include "workloads/kernels/tensor/recipe.hpp"
#include "workloads/kernels/user/constants.hpp"
#include "workloads/plan/engine.hpp"
#include "workloads/plan/training_recipe.hpp"
#include "workloads/training/framework.hpp"

namespace warpline {
namespace {

template <class... Recipe>
auto kinds_of() {
  return std::array{RecipeKind{&Recipe::family(), std::make_unique<RecipesOf<Recipe>>()}...};
}

}  // namespace

std::span<const RecipeKind> recipe_kinds() {
  static const auto all =
      kinds_of<GemmRecipe, AttentionRecipe, ElementwiseRecipe, RngRecipe, ExpertsRecipe,
               CollectiveRecipe, ExchangeRecipe, EngineRecipe, QuantizeRecipe, ScanRecipe,
               TrainingRecipe, LinearAttentionRecipe, SparseRecipe, KernelConstants, TensorRecipe,
               Framework>();
  return all;
}

}  // namespace warpline
