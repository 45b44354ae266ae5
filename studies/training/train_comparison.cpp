#include "studies/training/train_comparison.hpp"

#include <fmt/core.h>

#include "models/tensor_core.hpp"

namespace warpline {

TrainComparison::TrainComparison(const TrainRequest& request, const Model& model,
                                 const Platform& platform)
    : own(train(model, request, platform)) {
  const auto in = [&](DataType type) {
    TrainRequest other = request;
    other.run.dtype = type;
    other.run.gemm_impl.clear();
    other.first_bf16 = other.last_bf16 = std::nullopt;
    return type == own.dtype ? own : train(model, other, platform);
  };
  bf16 = in(DataType::bf16);
  if (supports(platform.gpu(), DataType::fp8)) fp8 = in(DataType::fp8);
}

std::vector<const TrainStep*> TrainComparison::distinct() const {
  std::vector<const TrainStep*> steps{&bf16};
  if (fp8) steps.push_back(&*fp8);
  if (own.dtype != DataType::bf16 && own.dtype != DataType::fp8) steps.push_back(&own);
  return steps;
}

std::vector<RecipePrice> recipe_prices(const Model& model, const TrainRequest& request,
                                       const Platform& platform, const TrainStep& step) {
  std::vector<RecipePrice> prices;
  const auto price = [&](bool on, std::string part, std::string_view flags, auto switch_off) {
    if (!on) return;
    TrainRequest without = request;
    switch_off(without);
    prices.push_back(
        {std::move(part), flags, step.seconds() - train(model, without, platform).seconds()});
  };
  const bool fp4 = is_fp4(step.dtype);
  price(fp4 && step.recipe.hadamard, "Hadamard transform", "--hadamard false",
        [](TrainRequest& other) { other.hadamard = false; });
  price(fp4 && step.recipe.square_weights, "2D weight scales", "--square-weights false",
        [](TrainRequest& other) { other.square_weights = false; });
  price(fp4 && step.recipe.stochastic, "stochastic rounding", "--stochastic false",
        [](TrainRequest& other) { other.stochastic = false; });
  price(step.first_bf16 + step.last_bf16 > 0,
        fmt::format("first {} and last {} layers in BF16", step.first_bf16, step.last_bf16),
        "--first-bf16 0 --last-bf16 0",
        [](TrainRequest& other) { other.first_bf16 = other.last_bf16 = 0; });
  return prices;
}

}  // namespace warpline
