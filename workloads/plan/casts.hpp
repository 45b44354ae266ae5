// The pass that gives a training plan's quantised GEMMs their casts.
#pragma once

#include "workloads/plan/plan.hpp"
#include "workloads/plan/training_recipe.hpp"

namespace warpline {

struct CastOptions {
  TrainingRecipe recipe;
  std::string impl;  ///< the recipe of the casts' kernels
  /// True if FP8 GEMMs accept either layout, as on Blackwell, and so need no transposed copy.
  /// Block-scaled types always need one, since their scales run along one axis.
  bool one_fp8_copy = false;
  /// The kernel that wrote an `fp8` cast's input has already computed its amax.
  bool fuse_amax = false;
};

/// Call it after add_backward(). A layer's input and its output's gradient are each quantised once,
/// for the two GEMMs that read them. Returns the casts of the weights, which run once in a step.
OperationGraph add_casts(OperationGraph& graph, const CastOptions& options);

/// The same for each segment. The weights' casts become segments of their own.
void add_casts(Plan& plan, const TrainingRecipe& recipe, const std::string& impl);

}  // namespace warpline
