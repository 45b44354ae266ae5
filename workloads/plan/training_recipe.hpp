// How a training run quantises.
#pragma once

#include "workloads/recipe_file.hpp"

namespace warpline {

struct TrainingRecipe {
  std::string name;
  bool builtin = false;
  bool hadamard = false;        ///< FP4: a Hadamard transform on the inputs of weight gradients
  bool square_weights = false;  ///< FP4: weights have 2D scales
  bool stochastic = false;      ///< FP4: gradients are rounded stochastically
  Count rounds = 10;            ///< of Philox4x32, for stochastic rounding
  bool fused = false;  ///< one kernel transforms, casts both copies and swizzles the scales

  static const Schema<TrainingRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("training", "recipe"); }
  static TrainingRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<TrainingRecipe>(reference, gpu);
  }
};

}  // namespace warpline
