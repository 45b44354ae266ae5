// Advice for a training step that runs out of memory.
#pragma once

#include "studies/training/train_step.hpp"

namespace warpline {

/// For a step that does not fit in memory: by how much, and which changes would make it fit.
std::string fit_advice(const TrainStep& step, const Model& model, const TrainRequest& request,
                       const Platform& platform);

}  // namespace warpline
