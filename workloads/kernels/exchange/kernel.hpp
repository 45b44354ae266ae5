// The all-to-all that takes tokens to their experts' GPUs, and the one that brings results back.
#pragma once

#include "models/data_type.hpp"
#include "models/interconnect.hpp"
#include "sim/kernel.hpp"
#include "workloads/kernels/exchange/problem.hpp"
#include "workloads/recipe_file.hpp"

namespace warpline {

struct ExchangePhaseRecipe {
  double setup = 0;         ///< cycles
  double message = 0;       ///< cycles for a warp to copy one KiB
  double network_hops = 0;  ///< network latencies per phase
  double nvlink_cost = 0;   ///< NVLink time per byte, relative to a ring
};

struct ExchangeRecipe {
  std::string name;
  bool builtin = false;
  Count threads = 0;
  Count thread_registers = 0;
  double header = 0;  ///< bytes sent with each token
  double cast_instructions = 0;
  ExchangePhaseRecipe dispatch;
  ExchangePhaseRecipe combine;

  static const Schema<ExchangeRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("exchange"); }
  static ExchangeRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<ExchangeRecipe>(reference, gpu);
  }
};

/// `links` counts the messages of the dispatch, which the combine sends back.
void add_exchange_kernel(Kernels& kernels, const Exchange& problem, const LinkLoad& links,
                         const ExchangeRecipe& recipe, const GpuSpec& gpu);

}  // namespace warpline
