// `train`'s answer as people read it.
#pragma once

#include "studies/explanation.hpp"
#include "studies/training/train_comparison.hpp"

namespace warpline {

struct TrainAnswer {
  TrainAnswer(const TrainRequest& asked, const Model& model, const Platform& platform);

  TrainRequest request;
  CompletedRequest completed;
  TrainComparison steps;
  double mfu;

  [[nodiscard]] Cell cost_of_million_tokens() const;
  /// For a run of total_tokens. Both are empty if that is not given; the cost also needs a price.
  [[nodiscard]] Cell days() const;
  [[nodiscard]] Cell total_cost() const;
};

/// The days that such steps take for that many tokens; empty for 0.
Cell days_for(double tokens, const TrainStep& step);

/// Such as "tp 4, pp 8, dp 16, zero 1". Unused kinds of parallelism are left out.
std::string describe(const TrainingLayout& layout);

void explain_training(const TrainAnswer& answer, const Platform& platform, Explanation& out);

}  // namespace warpline
