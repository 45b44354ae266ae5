// The pass that appends the backward pass, from the gradient that each operation declares.
#pragma once

#include "workloads/plan/plan.hpp"

namespace warpline {

/// Appends the gradients of a graph whose nodes are in order, from its last node to its first, and
/// notes what each forward node saves for them. `wide` is the model's 16-bit type. Weight gradients
/// run on `weight_stream`.
void add_backward(OperationGraph& graph, DataType wide, Count weight_stream);

void add_backward(Plan& plan, Count weight_stream = 0);

}  // namespace warpline
