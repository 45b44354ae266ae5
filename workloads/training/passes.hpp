// The graph transformations that lower_step() applies, roughly in the order declared here.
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

/// Repeats the chosen nodes at the start of the backward pass. Their results then count as the
/// backward pass's memory, and no longer as saved activations.
void add_recomputation(Unit& unit, const TrainingJob& job);
void add_ring_attention(OperationGraph& list, const TrainingJob& job);
void unfuse_attention(OperationGraph& list, const TrainingJob& job);
/// Replaces what the framework does not fuse by the kernels that PyTorch runs in its place.
void unfuse_elementwise(Unit& unit, const TrainingJob& job);
void add_tensor_transfers(OperationGraph& list, const TrainingJob& job);
/// Whether the unit's weights are gathered in FP8, and so need no cast afterwards.
bool gathers_fp8(const Unit& unit, const TrainingJob& job);
/// Gives the unit its `gather` and its `reduce`.
void add_replica_transfers(Unit& unit, const TrainingJob& job);
/// Adds any attention dropout, and calls link(). The backward pass reuses the forward pass's mask.
void link_with_dropout(OperationGraph& list, const TrainingJob& job);

// For a pipeline stage.

OperationGraph weight_update(std::span<const Unit* const> units, const TrainingJob& job);

}  // namespace warpline
