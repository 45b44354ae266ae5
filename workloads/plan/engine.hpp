// What a serving engine adds to a model's own kernels.
#pragma once

#include "workloads/recipe_file.hpp"
#include "workloads/routing/kernel.hpp"

namespace warpline {

/// Each field's meaning is in engine.cpp.
struct EngineRecipe {
  std::string name;
  bool builtin = false;
  double step = 0;
  double request = 0;
  double memory_share = 0;
  double reserved = 0;
  RoutingRecipe routing;

  static const Schema<EngineRecipe>& schema();
  static const RecipeFamily& family();
  static EngineRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<EngineRecipe>(reference, gpu);
  }
};

}  // namespace warpline
