// The fastest layouts of a training job that fit on a count of GPUs.
#pragma once

#include "base/workers.hpp"
#include "studies/training/train_step.hpp"

namespace warpline {

struct LayoutQuestion {
  TrainRequest request;
  std::vector<std::string> held;  ///< the parameters that were given, and so are not searched
  Count gpus = 0;
  Count top = 0;
};

struct LayoutFindings {
  /// Those that fit and were scheduled, fastest first. The first `top` are the fastest of all.
  std::vector<TrainStep> timed;
  Count too_large = 0;
  std::optional<TrainStep> nearest_miss;  ///< the closest of the too_large layouts; not timed
  /// Layouts that were pruned: their lower bound is slower than the last of the `top` fastest.
  Count outpaced = 0;
};

/// Throws InputError if no layout divides the model and the batch, or none fits.
LayoutFindings search_layouts(const LayoutQuestion& question, const Model& model,
                              const Platform& platform, const Workers& workers);

}  // namespace warpline
