// The demand of a collective on one of its GPUs, under one mapping.
#pragma once

#include "models/interconnect.hpp"
#include "sim/kernel.hpp"
#include "workloads/kernels/collective/recipe.hpp"

namespace warpline {

/// What stays the same from one mapping of a collective to the next.
struct CollectiveContext {
  const Collective& problem;
  const CollectiveRecipe& recipe;
  const GpuSpec& gpu;
  Topology topology = topology_of(problem.gpus, gpu, problem.stride);

  /// Levels of a binary tree over the domains.
  [[nodiscard]] double tree_levels() const;
};

/// `mapping` names an algorithm and a protocol. If it has no channels, it gets the library's count.
void add_collective_kernel(Kernels& kernels, CollectiveMapping& mapping,
                           const CollectiveContext& context);

}  // namespace warpline
