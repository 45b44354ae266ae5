// What a training step gains over BF16 and FP8, and what its recipe costs. All throw InputError.
#pragma once

#include "studies/training/train_step.hpp"

namespace warpline {

struct TrainComparison {
  TrainComparison(const TrainRequest& request, const Model& model, const Platform& platform);

  TrainStep own;
  TrainStep bf16;
  std::optional<TrainStep> fp8;  ///< if the GPU has it

  /// BF16's, FP8's, and its own if that is neither.
  [[nodiscard]] std::vector<const TrainStep*> distinct() const;
};

struct RecipePrice {
  std::string part;
  std::string_view off_with;  ///< flags
  double seconds = 0;
};

/// What `step`, which the request gives, would save without each part that is on.
std::vector<RecipePrice> recipe_prices(const Model& model, const TrainRequest& request,
                                       const Platform& platform, const TrainStep& step);

}  // namespace warpline
