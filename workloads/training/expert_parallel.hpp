// How unevenly a load falls on expert-parallel GPUs.
#pragma once

#include "workloads/routing/load.hpp"
#include "workloads/training/layout.hpp"

namespace warpline {

/// The ratio of the busiest GPU's tokens to the mean, averaged over up to 8 layers. Each GPU holds
/// consecutive experts. One micro-batch is drawn from each layer's load.
double expert_imbalance(const ExpertLoad& load, const Model& model, const TrainingLayout& layout,
                        Count seed);

}  // namespace warpline
