// A Block: one segment of a plan, with the places of its feed-forward parts.
#pragma once

#include "studies/models/block_request.hpp"

namespace warpline {

/// From `first` up to, but without, `end`.
struct NodeRange {
  TaskId first = 0;
  TaskId end = 0;

  [[nodiscard]] bool holds(TaskId node) const { return first <= node && node < end; }
};

struct Block {
  OperationGraph graph;  ///< forward in order, and then backward
  std::size_t forward_nodes = 0;
  NodeRange dense;         ///< a feed-forward layer that has no experts
  NodeRange routed;        ///< the router and the routed experts
  NodeRange shared;        ///< the shared experts
  Count cache_width = 0;   ///< elements that this GPU caches for a token
  double state_bytes = 0;  ///< that it keeps for a sequence of any length
  Count layer = 0;
  LayerKind kind;
  DataType dtype = DataType::bf16;  ///< of the feed-forward layer
  DataType attention_type = DataType::bf16;
  DataType wide_type = DataType::bf16;  ///< of what is not quantised
};

/// Throws InputError if the model cannot be sharded so.
inline Block build_block(const Model& model, const BlockRequest& request) {
  Segment segment = std::move(plan_block(model, request).segments.front());
  Block block{.graph = std::move(segment.graph),
              .layer = segment.layers.front(),
              .kind = segment.kind,
              .dtype = segment.types.dtype,
              .attention_type = segment.types.attention,
              .wide_type = segment.types.wide};
  for (const Node& node : block.graph) {
    if (node.backward) break;
    const TaskId id = block.forward_nodes++;
    const auto extend = [id](NodeRange& range) {
      range = {range.end > 0 ? range.first : id, id + 1};
    };
    if (node.part == StepPart::routing || node.part == StepPart::experts) extend(block.routed);
    if (node.part == StepPart::ffn) extend(block.kind.has_experts ? block.shared : block.dense);
    block.cache_width += node.kept.cache_width;
    block.state_bytes += node.kept.state_bytes;
  }
  return block;
}

}  // namespace warpline
