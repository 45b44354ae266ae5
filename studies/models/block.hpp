// One transformer block of one GPU's shard, as an operation graph.
#pragma once

#include "workloads/plan/operation_graph.hpp"
#include "workloads/transformer/model.hpp"

namespace warpline {

enum class BlockPhase : std::uint8_t { prefill, decode, training };
const Choices& choices_of(BlockPhase);

/// What every scenario on a model is told. Each field's meaning is in block.cpp.
struct ModelRun {
  std::string model;
  std::optional<DataType> dtype;
  std::optional<DataType> kv_dtype;
  Count batch = 1;
  Count seq_len = 0;
  Count tp = 1;
  Count ep = 1;
  std::optional<Count> layer;
  std::string gemm_impl;
  std::string attention_impl;
  bool sustained = true;

  /// Loads any recipe files that it names.
  void prepare(Platform& platform) const;
  [[nodiscard]] RunConditions conditions() const { return {.sustained = sustained}; }

  static const Schema<ModelRun>& schema();
};

struct BlockRequest {
  ModelRun run;
  BlockPhase phase = BlockPhase::prefill;
  Count kv_len = 0;
  bool causal = true;
  Count streams = 1;
  bool communicate = false;
  Count decode_batch = 0;
  Count decode_len = 0;

  static const Schema<BlockRequest>& schema();
};

/// From `first` up to `end`.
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
Block build_block(const Model& model, const BlockRequest& request);

}  // namespace warpline
