// While the training passes work on it, a graph is a plain list whose nodes run in turn. A transfer
// that beside_next() has marked runs with the next other node, and the node after that waits for
// both. link() then writes those dependencies down.
#pragma once

#include "workloads/kernels/tensor/vocabulary.hpp"
#include "workloads/plan/operation_graph.hpp"

namespace warpline {

inline constexpr Count kTransferStream = 1;
inline constexpr Count kMaskStream = 2;
inline constexpr Count kReplicaStream = 3;

Node beside_next(Node transfer);
void link(OperationGraph& list);

/// Builds the list anew. `replace` appends whatever stands for each node.
void expand(OperationGraph& list, const std::function<void(Node&, OperationGraph& out)>& replace);

/// A node that a pass adds for `origin`, in the same pass and the same part of the step.
Node node_for(const Node& origin, std::string_view suffix, Case item);

/// A collective among every `stride`-th GPU. `bytes` are those of the whole tensor.
Case collective_of(CollectiveKind kind, Count gpus, double bytes, Count stride = 1);
/// Sends `bytes` to a neighbour while as many come in, within an NVLink domain or out of it.
Case send_of(double bytes, bool leaves_domain);

/// One of PyTorch's own kernels. `reads` and `writes` are types, as in "bf16+fp32".
Case eager_kernel(Count rows, Count columns, std::string reads, std::string writes,
                  Functor functor = Functor::add, TensorFunction function = TensorFunction::map);
/// The same, over a list of tensors that have `elements` in all.
Case list_kernel(double elements, std::string reads, std::string writes);

/// Leaves the node one of `ways` equal shares of its tokens.
void divide_tokens(Node& node, Count ways);

}  // namespace warpline
