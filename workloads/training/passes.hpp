// The passes that lower_step() applies, in the order in which they are declared here.
#pragma once

#include "workloads/training/step_plan.hpp"

namespace warpline {

// On a segment's forward graph.

/// Leaves each context-parallel GPU its share of the tokens, with any all-to-alls around attention.
void split_context(OperationGraph& graph, const TrainingJob& job);
/// Leaves each GPU its own experts, between a dispatch and a combine.
void split_experts(OperationGraph& graph, const TrainingJob& job);
/// Sequence parallelism: leaves each GPU its share of the residual stream's tokens.
void split_sequence(OperationGraph& graph, const TrainingJob& job);

// On the forward graph, once add_backward() has noted what each node saves.

void choose_recomputed(OperationGraph& graph, const TrainingJob& job);

// On a unit, whose graphs are lists in the form that chain.hpp describes.

/// Repeats the chosen nodes at the start of the backward pass, which then keeps what they save.
void add_recomputation(Unit& unit, const TrainingJob& job);
void add_ring_attention(OperationGraph& list, const TrainingJob& job);
void unfuse_attention(OperationGraph& list, const TrainingJob& job);
/// Replaces what the framework does not fuse by the kernels that PyTorch runs in its place.
void unfuse_elementwise(Unit& unit, const TrainingJob& job);
void add_tensor_transfers(OperationGraph& list, const TrainingJob& job);
/// Gives the unit its `gather` and its `reduce`.
void add_replica_transfers(Unit& unit, const TrainingJob& job);
/// It also links the list into a graph. The backward pass reads the forward pass's stored mask.
void link_with_dropout(OperationGraph& list, const TrainingJob& job);

// For a pipeline stage.

OperationGraph weight_update(std::span<const Unit* const> units, const TrainingJob& job);

}  // namespace warpline
