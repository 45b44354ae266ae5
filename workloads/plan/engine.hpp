// What a serving engine adds to a model's own kernels.
#pragma once

#include "workloads/recipe_file.hpp"
#include "workloads/routing/kernel.hpp"

namespace warpline {

class Platform;
struct Plan;

struct EngineRecipe {
  std::string name;
  bool builtin = false;
  double step = 0;          ///< host seconds in a step that the GPU's work does not hide
  double request = 0;       ///< further such seconds, for each request of a replica's batch
  double memory_share = 0;  ///< of dram.size, that the engine takes
  double reserved = 0;      ///< bytes of that share for graphs, activations and libraries
  RoutingRecipe routing;

  static const Schema<EngineRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("engine", "engine"); }
  static EngineRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<EngineRecipe>(reference, gpu);
  }
};

/// The pass that runs a plan as the engine would: each collective by the faster of NCCL and the
/// engine's own kernel, and then the host's work for a batch of `requests`.
void run_by_engine(Plan& plan, const EngineRecipe& engine, Count requests,
                   const Platform& platform);

}  // namespace warpline
