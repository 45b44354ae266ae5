// add_casts() for a single graph.
#pragma once

#include "workloads/plan/casts.hpp"

namespace warpline {

struct CastGraph {
  OperationGraph graph;    ///< of every pass
  OperationGraph weights;  ///< once in a step
};

/// `graph` has `forward_nodes`, and then their backward pass as add_backward() orders it.
inline CastGraph with_casts(const OperationGraph& graph, std::size_t forward_nodes,
                            const TrainingRecipe& recipe, const std::string& impl) {
  Plan plan{{{graph}}};
  for (TaskId id = 0; id < graph.size(); ++id)
    plan.segments.front().graph[id].backward = id >= forward_nodes;
  add_casts(plan, recipe, impl);
  plan.segments.resize(2);
  return {std::move(plan.segments[0].graph), std::move(plan.segments[1].graph)};
}

}  // namespace warpline
