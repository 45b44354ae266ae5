// What the lowerings of the layer kinds share; see kinds.hpp.
#pragma once

#include "workloads/transformer/layers/kinds.hpp"
#include "workloads/transformer/lower.hpp"

namespace warpline {

/// Appends operations to a segment, each after the one before.
class LayerBuilder {
 public:
  /// The segment has its kind and its types. The plan takes any warnings.
  LayerBuilder(const Model& of, const Job& asked, Segment& into, Plan& whole)
      : model(of),
        spec(of.spec_of(into.kind)),
        job(asked),
        batch(asked.batch),
        segment(into),
        plan(whole),
        tokens(batch.tokens()) {}

  const Model& model;
  const LayerSpec spec;
  const Job& job;
  const Batch& batch;
  Segment& segment;
  Plan& plan;
  Count tokens;
  // These six apply to the next node. By default, a node's only input is the node before it.
  std::vector<TaskId> inputs;
  StepPart part = StepPart::attention;
  Count stream = 0;
  bool in_mixture = false;
  WorkFor work_for = WorkFor::tokens;
  Role role = Role::other;  ///< first_gemm holds for the next GEMM alone

  /// Each returns the new node, which lasts until the next is added.
  Node& add(std::string name, Case item);
  Node& elementwise(std::string name, ElementwiseKind kind, Count rows, Count columns,
                    Count topk = 1);
  /// A GEMM of m rows with its own n x k weights, for each of `groups` x `heads`.
  Node& linear(std::string name, const MatrixType& type, Count m, Count n, Count k,
               Count groups = 1, Count heads = 1);
  /// Multiplies every token by one of the layer's matrices.
  Node& project(std::string name, Matrix matrix, Count n, Count k) {
    return linear(std::move(name), type_of(matrix), tokens, n, k);
  }
  /// The same, by a matrix that is never quantised.
  Node& project_wide(std::string name, Count n, Count k) {
    return linear(std::move(name), wide(), tokens, n, k);
  }

  /// Calls `add` for the prompts and for the decoding sequences, whichever there are, with a name
  /// for its node. Returns the first such node.
  template <class Add>
  Node& for_each_phase(const std::string& name, Add add) {
    std::optional<TaskId> first;
    for (const Sequences* sequences : {&batch.prompts, &batch.decoding}) {
      if (sequences->count == 0) continue;
      work_for = sequences == &batch.prompts ? WorkFor::prompts : WorkFor::decoding;
      add(first ? "decode " + name : name, *sequences);
      first = first.value_or(last());
    }
    work_for = WorkFor::tokens;
    return segment.graph[first.value_or(last())];
  }

  [[nodiscard]] TaskId last() const { return segment.graph.size() - 1; }
  [[nodiscard]] MatrixType wide() const { return {segment.types.wide}; }
  [[nodiscard]] MatrixType type_of(Matrix matrix) const;
  [[nodiscard]] bool fuses_norms() const { return job.switches.fuse_norms.value_or(false); }
  /// Whether the layer writes a KV cache, as it does in inference unless the model is an encoder.
  [[nodiscard]] bool caches() const { return !batch.training && !model.encoder; }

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
  /// Why engines reject a GPU's `share` of the width `key`; empty if they accept it. Weights that
  /// share a scale must stay on one GPU.
  [[nodiscard]] std::string split_scales(const MatrixType& type, Count share, Count ways,
                                         std::string_view key) const;

 private:
  [[nodiscard]] bool input_is_cast_already() const;
};

// What several kinds of layer use.

/// The attention kernel itself. With `caches` it writes and reads a paged KV cache.
Node& add_attention(LayerBuilder& layer, std::string name, const Sequences& sequences,
                    Count kv_heads, bool caches);
/// The columns that the gate of `heads` heads adds to attention's input projection.
Count gate_width(const LayerSpec& layer, Count heads);
/// Multiplies attention's output by its gate, if it has one.
void add_output_gate(LayerBuilder& layer, Count heads);
/// What a layer keeps of each token, if it has `width` elements in the KV cache.
Kept kv_cache(const LayerBuilder& layer, Count width);
/// A short causal convolution, which keeps its last inputs for each sequence.
void add_convolution(LayerBuilder& layer, Count channels, Count taps);

/// The matrices of a feed-forward network, and how many such networks share its rows.
struct FeedForward {
  Matrix up;
  Matrix down;
  Count width = 0;
  Count hidden = 0;
  Count groups = 1;
};
void add_feed_forward(LayerBuilder& layer, const std::string& name, const FeedForward& network,
                      Count rows);
/// One GPU's share of a dense network's width. Throws InputError if engines reject it.
Count shard_width(const LayerBuilder& layer, Count width, std::string_view key, Matrix down);

// Indexed sparse attention, in indexer.cpp.

void complete_indexer(const LayerSpec& layer);
std::string describe_indexer(const LayerSpec& layer);
/// Whether these sequences attend to picked entries only. Prompts that are short enough for every
/// entry to be picked run the usual kernel.
bool attends_sparsely(const LayerBuilder& layer, const Sequences& sequences);
/// The part of the problem that follows from the layer's indexer and its sequences.
SparseAttention sparse_problem(const LayerBuilder& layer, const Sequences& sequences);
/// What a layer keeps of each entry for its indexer.
Kept index_cache(const LayerBuilder& layer, DataType type);
/// Scores the entries and picks the best, unless the layer reuses an earlier layer's picks.
void add_selection(LayerBuilder& layer, const std::string& name, SparseAttention problem);
/// DeepSeek's indexer, which is whole on every GPU, takes its queries from the query's latent.
void add_index_queries(LayerBuilder& layer);

// The residual stream, in residual.cpp.

/// Appends a mixer or a feed-forward part, between its norm and its residual.
void add_sublayer(LayerBuilder& layer, const SublayerInfo& sublayer);
/// What the residual stream needs once in each layer, and once before the output head.
void add_layer_input(LayerBuilder& layer);
void add_final_mix(LayerBuilder& layer, Count rows);

// The two ends of a model, in head.cpp.

void lower_embedding(LayerBuilder& layer);
void lower_head(LayerBuilder& layer);
/// Joins the last hidden state and the next token's embedding, for multi-token prediction.
void lower_draft_input(LayerBuilder& layer);

}  // namespace warpline
