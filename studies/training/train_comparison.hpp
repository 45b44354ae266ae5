// What a training step gains over BF16 and FP8, and what its recipe costs. All throw InputError.
#pragma once

#include "studies/training/train_step.hpp"

namespace warpline {

struct TrainComparison {
  TrainComparison(const TrainRequest& request, const Model& model, const Platform& platform);

  TrainStep own;
  TrainStep bf16;
  std::optional<TrainStep> fp8;  ///< if the GPU has it

  /// The BF16 step, any FP8 step, and `own` if it has another type.
  [[nodiscard]] std::vector<const TrainStep*> distinct() const;
};

struct RecipePrice {
  std::string part;
  std::string_view off_with;  ///< the flags that turn the part off
  double seconds = 0;
};

/// For each enabled part of the recipe, the time saved by turning it off. `step` is the request's
/// own step.
std::vector<RecipePrice> recipe_prices(const Model& model, const TrainRequest& request,
                                       const Platform& platform, const TrainStep& step);

}  // namespace warpline
