// The quantising that a training graph's linear layers need.
#pragma once

#include "workloads/plan/operation_graph.hpp"

namespace warpline {

struct CastGraph {
  OperationGraph graph;    ///< of every pass
  OperationGraph weights;  ///< once in a step
};

/// `graph` has `forward_nodes`, and then their backward pass as add_backward() orders it. A layer's
/// input and its output's gradient are each quantised once, both ways, for the two products that
/// take them; its weights are too. Weight gradients add to FP32 sums.
CastGraph with_casts(const OperationGraph& graph, std::size_t forward_nodes,
                     const TrainingRecipe& recipe, const std::string& impl);

}  // namespace warpline
