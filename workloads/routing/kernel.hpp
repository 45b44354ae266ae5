// The GPU kernel that picks a replica for each token-expert pair.
#pragma once

#include "hw/spec.hpp"
#include "sim/kernel.hpp"

namespace warpline {

struct PolicyInfo;
struct RoutingProblem;

struct RoutingRecipe {
  Count threads = 0;
  Count pairs = 0;        ///< token-expert pairs per thread
  double choice = 0;      ///< SM cycles to weigh one replica
  double host_solve = 0;  ///< seconds to solve the assignment on the host

  static Schema<RoutingRecipe> schema();
};

/// The kernel that turns `pairs` picks of experts into slots, as the policy does on one GPU.
void add_routing_kernel(Kernels& kernels, const PolicyInfo& policy, const RoutingProblem& problem,
                        Count pairs, const RoutingRecipe& recipe, const GpuSpec& gpu);

}  // namespace warpline
