// The pass that gives a training plan's quantised GEMMs their casts.
#pragma once

#include "workloads/plan/plan.hpp"
#include "workloads/plan/training_recipe.hpp"

namespace warpline {

struct CastOptions {
  TrainingRecipe recipe;
  std::string impl;  ///< the recipe of the casts' kernels
  /// The GEMMs read `fp8` along either axis, as Blackwell's do, so it needs no transposed copy.
  /// Block scales run along one axis, and so the other narrow types always need one.
  bool one_fp8_copy = false;
  /// The kernel that wrote an `fp8` cast's input has found its largest value already.
  bool fuse_amax = false;
};

/// It follows add_backward(). A layer's input and its output's gradient are each quantised once,
/// for the two GEMMs that read them. Returns the casts of the weights, which run once in a step.
OperationGraph add_casts(OperationGraph& graph, const CastOptions& options);

/// The same for each segment. The weights' casts become segments of their own.
void add_casts(Plan& plan, const TrainingRecipe& recipe, const std::string& impl);

}  // namespace warpline
