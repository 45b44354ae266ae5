#pragma once

#include "workloads/plan/operation_graph.hpp"

namespace warpline {

/// Appends the gradients of a graph whose nodes are in order, from its last to its first. Attention
/// goes backward in `wide` whatever its forward type, and weight gradients run on `weight_stream`.
void add_backward(OperationGraph& graph, DataType wide, Count weight_stream);

}  // namespace warpline
