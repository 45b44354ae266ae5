// Helpers for the training passes, which treat a graph as a plain list of nodes that run in order.
// A transfer marked by beside_next() overlaps the next unmarked node, and the node after that waits
// for both. Finally, link() turns this order into explicit dependencies.
#pragma once

#include "workloads/kernels/tensor/vocabulary.hpp"
#include "workloads/plan/operation_graph.hpp"

namespace warpline {

inline constexpr Count kMaskStream = 2;
inline constexpr Count kReplicaStream = 3;

Node beside_next(Node transfer);
void link(OperationGraph& list);

/// Rebuilds the list. `replace` appends the nodes that take each node's place.
void expand(OperationGraph& list, const std::function<void(Node&, OperationGraph& out)>& replace);

/// A helper node named after `origin`, with the same direction (forward or backward) and StepPart.
Node node_for(const Node& origin, std::string_view suffix, Case item);

/// A collective among every `stride`-th GPU. `bytes` are those of the whole tensor.
Case collective_of(CollectiveKind kind, Count gpus, double bytes, Count stride = 1);
/// Sends `bytes` to a neighbour while receiving as many, inside or across NVLink domains.
Case send_of(double bytes, bool leaves_domain);

/// One of PyTorch's own kernels. `reads` and `writes` are types, as in "bf16+fp32".
Case eager_kernel(Count rows, Count columns, std::string reads, std::string writes,
                  Functor functor = Functor::add, TensorFunction function = TensorFunction::map);
/// A multi-tensor PyTorch kernel, over `elements` elements in all.
Case list_kernel(double elements, std::string reads, std::string writes);

/// Divides the node's tokens by `ways`, rounding up.
void divide_tokens(Node& node, Count ways);

}  // namespace warpline
