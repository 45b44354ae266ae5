// The demand of a collective on one of its GPUs, under one mapping.
#pragma once

#include "models/interconnect.hpp"
#include "sim/kernel.hpp"
#include "workloads/kernels/collective/recipe.hpp"

namespace warpline {

/// The group's topology. The mapping may ask for smaller domains than the hardware has.
Topology layout_of(const Collective& problem, const GpuSpec& gpu);

/// What stays the same from one mapping of a collective to the next.
struct CollectiveContext {
  const Collective& problem;
  const CollectiveRecipe& recipe;
  const GpuSpec& gpu;
  Topology topology = layout_of(problem, gpu);

  /// Levels of a binary tree over the domains.
  [[nodiscard]] double tree_levels() const;
};

/// `mapping` names an algorithm and a protocol. If it has no channels, it gets the library's count.
void add_collective_kernel(Kernels& kernels, CollectiveMapping& mapping,
                           const CollectiveContext& context);

}  // namespace warpline
