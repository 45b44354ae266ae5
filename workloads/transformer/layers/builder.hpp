// What the lowerings of the layer kinds share. Each kind has a file in this folder, which says how
// its weights are split over GPUs, what it keeps, and which kernels it runs.
#pragma once

#include "workloads/transformer/lower.hpp"

namespace warpline {

/// Appends operations to a segment, each after the one before.
class LayerBuilder {
 public:
  /// The segment has its kind and its types.
  LayerBuilder(const Model& of, const Job& asked, Segment& into)
      : model(of), job(asked), batch(asked.batch), segment(into), tokens(batch.tokens()) {}

  const Model& model;
  const Job& job;
  const Batch& batch;
  Segment& segment;
  Count tokens;
  // These three hold for the next node. Each node becomes the only input of the one after it.
  std::vector<TaskId> inputs;
  StepPart part = StepPart::attention;
  Count stream = 0;

  /// Each returns the new node, which lasts until the next is added.
  Node& add(std::string name, Case item);
  Node& elementwise(std::string name, ElementwiseKind kind, Count rows, Count columns,
                    Count topk = 1);
  /// A GEMM of m rows with its own n x k weights, for each of `groups` x `heads`.
  Node& linear(std::string name, DataType type, Count m, Count n, Count k, Count groups = 1,
               Count heads = 1);

  /// Ends a half of a layer: notes that `all_reduce` completes the last node's result, and adds it
  /// to the residual stream.
  void add_residual(std::string name, std::string_view all_reduce);

  [[nodiscard]] DataType type_of(Part weights) const;
  /// One tensor-parallel GPU's share of the model's `key`. Throws InputError if it does not divide.
  [[nodiscard]] Count shard(Count size, std::string_view key) const {
    return divided(size, key, job.parallelism.tp, "tp");
  }
  /// As shard(), but with more GPUs than `size`, each keeps a copy of one.
  [[nodiscard]] Count shard_or_copy(Count size, std::string_view key) const {
    return job.parallelism.tp % size == 0 ? 1 : shard(size, key);
  }
  [[nodiscard]] Count divided(Count size, std::string_view key, Count ways,
                              std::string_view by) const;
};

void lower_attention_layer(LayerBuilder& layer);
void lower_latent_attention_layer(LayerBuilder& layer);
void lower_mamba_layer(LayerBuilder& layer);
void lower_dense_layer(LayerBuilder& layer);
void lower_experts_layer(LayerBuilder& layer);
void lower_embedding(LayerBuilder& layer);
void lower_head(LayerBuilder& layer);

/// The attention kernel itself. With `caches` it writes and reads a paged KV cache.
Node& add_attention(LayerBuilder& layer, std::string name, const Sequences& sequences,
                    Count kv_heads, bool caches);
/// What a layer keeps of each token, if it has `width` elements in the KV cache.
Kept kv_cache(const LayerBuilder& layer, Count width);
/// Sends `rows` tokens through `groups` feed-forward networks of that width.
void add_feed_forward(LayerBuilder& layer, const std::string& name, DataType type, Count rows,
                      Count width, Count groups = 1);

}  // namespace warpline
