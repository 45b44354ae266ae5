// The pass that gives a training plan's quantised GEMMs their casts.
#pragma once

#include "workloads/plan/plan.hpp"
#include "workloads/plan/training_recipe.hpp"

namespace warpline {

/// It follows add_backward(). A layer's input and its output's gradient are each quantised once,
/// along both axes, for the two GEMMs that read them. The weights are quantised once in a step, in
/// segments that this appends. `impl` is the recipe of the casts.
void add_casts(Plan& plan, const TrainingRecipe& recipe, const std::string& impl);

}  // namespace warpline
