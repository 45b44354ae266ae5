// How a training run quantises.
#pragma once

#include "workloads/recipe_file.hpp"

namespace warpline {

/// Each field's meaning is in recipe.cpp.
struct TrainingRecipe {
  std::string name;
  bool builtin = false;
  bool hadamard = false;
  bool square_weights = false;
  bool stochastic = false;
  Count rounds = 10;
  bool fused = false;

  static const Schema<TrainingRecipe>& schema();
  static const RecipeFamily& family();
  static TrainingRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<TrainingRecipe>(reference, gpu);
  }
};

}  // namespace warpline
