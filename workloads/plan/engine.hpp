// What a serving engine adds to a model's own kernels.
#pragma once

#include "workloads/plan/scheduling_rules.hpp"
#include "workloads/plan/switches.hpp"
#include "workloads/recipe_file.hpp"
#include "workloads/routing/kernel.hpp"
#include "workloads/routing/policy.hpp"

namespace warpline {

struct Plan;

struct EngineRecipe {
  std::string name;
  bool builtin = false;
  double step = 0;          ///< host seconds in a step that the GPU's work does not hide
  double request = 0;       ///< extra host seconds for each request of a replica's batch
  double memory_share = 0;  ///< of dram.size, that the engine takes
  double reserved = 0;      ///< bytes of that share for graphs, activations and libraries
  RoutingRecipe routing;
  Switches switches;
  double launch_overlap = 0;         ///< the share of a launch that dependent launch hides
  std::string fp8_gemm_impl;         ///< the library of GEMMs in `fp8`; empty for the usual one
  std::optional<Dispatch> dispatch;  ///< for policies that leave it open
  SchedulingRules scheduling;
  double launch = 0;         ///< host seconds for each kernel of a step that has no graph
  double arrival = 0;        ///< seconds that the front end spends on a request, one at a time
  double arrival_token = 0;  ///< extra front-end seconds for each token of its prompt
  double reply = 0;          ///< seconds from the end of a step until the client has its token

  [[nodiscard]] bool has_queue() const { return scheduling.budget > 0; }

  static const Schema<EngineRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("engine", "engine"); }
  static EngineRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<EngineRecipe>(reference, gpu);
  }
};

/// Appends the host's work in a step, for a batch of `requests`.
void add_host_work(Plan& plan, const EngineRecipe& engine, Count requests);

}  // namespace warpline
