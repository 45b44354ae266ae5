// The parameters of `block` and `dropout`: one transformer block, as one GPU's shard of it.
#pragma once

#include "workloads/transformer/lower.hpp"

namespace warpline {

enum class BlockPhase : std::uint8_t { prefill, decode, training };
const Choices& choices_of(BlockPhase);

struct ModelRun {
  std::string model;
  std::optional<DataType> dtype;     ///< of the linear layers; by default the model's own
  std::optional<DataType> kv_dtype;  ///< of attention and its KV cache
  Count batch = 1;                   ///< sequences
  Count seq_len = 0;
  Count tp = 1;
  Count ep = 1;                ///< expert-parallel degree, within the tp GPUs
  std::optional<Count> layer;  ///< by default, one of the commonest kind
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
  Count kv_len = 0;  ///< including tokens already in the KV cache; 0 for seq_len
  bool causal = true;
  Count streams = 1;                     ///< 2 moves shared experts and wgrad to a side stream
  bool communicate = false;              ///< count the tensor-parallel all-reduces
  Count decode_batch = 0;                ///< other sequences that decode beside a prefill
  Count decode_len = 0;                  ///< their context; 0 for kv_len
  std::optional<DataType> weight_dtype;  ///< of the linear layers' weights, if not `dtype`
  Switches switches;

  static const Schema<BlockRequest>& schema();
};

/// The plan of the request's layer, and the plan of all layers and the head. Both throw InputError.
Plan plan_block(const Model& model, const BlockRequest& request);
Plan plan_whole_model(const Model& model, const BlockRequest& request);

/// As plan_block(), with the types and the kernels that the GPU would run it in.
Plan plan_block(const Model& model, BlockRequest request, const Platform& platform);

/// Such as "one GPU of 8, without its communication".
std::string describe_shard(const BlockRequest& request);
/// Such as "llama3-70b in fp8: 1 x 8192 tokens", and then the shard.
std::string describe_run(const Model& model, const BlockRequest& request);

}  // namespace warpline
