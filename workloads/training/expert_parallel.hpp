// How unevenly a load falls on expert-parallel GPUs.
#pragma once

#include "workloads/routing/load.hpp"
#include "workloads/training/layout.hpp"

namespace warpline {

/// The tokens of the fullest GPU over the mean GPU's, averaged over some layers. Each GPU holds a
/// run of neighbouring experts, and each layer draws one pass's tokens from its load.
double expert_imbalance(const ExpertLoad& load, const Model& model, const TrainingLayout& layout,
                        Count seed);

}  // namespace warpline
