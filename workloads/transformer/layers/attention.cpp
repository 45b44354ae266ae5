// Grouped-query attention: full, windowed, chunked, or over the blocks that an indexer picks, as in
// MiniMax-M3. Tensor parallelism splits the heads.
#include <algorithm>

#include "workloads/transformer/checks.hpp"
#include "workloads/transformer/layers/builder.hpp"

namespace warpline {
namespace {

/// Models chunked attention as the sliding window with the same number of scores.
void as_sliding(Attention& problem, Count chunk) {
  const auto scores_before = [&](Count token) {
    const Count whole_chunks = token / chunk;
    const double rest = real(token % chunk);
    if (problem.causal)
      return real(whole_chunks) * real(chunk) * real(chunk + 1) / 2 + rest * (rest + 1) / 2;
    return real(whole_chunks) * square(real(chunk)) +
           rest * real(std::min(chunk, problem.kv_len - whole_chunks * chunk));
  };
  problem.window =
      rounded((scores_before(problem.kv_len) - scores_before(problem.kv_len - problem.q_len)) /
              real(problem.q_len));
  problem.kv_len = problem.q_len + problem.window - 1;
  problem.causal = true;
}

void complete_grouped_attention(LayerSpec& layer, const Model& /*model*/) {
  require_key(layer.heads, "heads");
  require_key(layer.head_dim, "head_dim");
  layer.kv_heads = or_else(layer.kv_heads, layer.heads);
  layer.v_head_dim = or_else(layer.v_head_dim, layer.head_dim);
  require_multiple(layer.heads, "heads", layer.kv_heads, "kv_heads");
  complete_indexer(layer);
}

std::string describe_grouped_attention(const LayerSpec& layer, const Model& /*model*/) {
  std::string text = fmt::format("{} of {}, {}", counted(layer.heads, "head"), layer.head_dim,
                                 counted(layer.kv_heads, "KV head"));
  if (layer.v_head_dim != layer.head_dim) text += fmt::format(", values of {}", layer.v_head_dim);
  for (const auto& [has, words] : {std::pair(layer.rope, ", RoPE"),
                                   {layer.qk_norm, ", QK norm"},
                                   {layer.output_gate != OutputGate::none, ", an output gate"},
                                   {layer.sinks, ", sinks"},
                                   {layer.keys_are_values, ", one matrix for K and V"},
                                   {layer.shares_cache, ", an earlier layer's cache"}}) {
    if (has) text += words;
  }
  return text + describe_indexer(layer);
}

/// One GEMM gives the queries, keys and values, the gate, and the indexer's queries and key.
void add_qkv(LayerBuilder& layer, Count heads, Count kv_heads, Count index_heads) {
  const LayerSpec& spec = layer.spec;
  const Count own_kv_heads = spec.shares_cache ? 0 : kv_heads;
  const Count rotated = (heads + own_kv_heads) * spec.head_dim;
  const Count values = own_kv_heads * spec.v_head_dim;
  const Count index = index_heads > 0 ? (index_heads + 1) * spec.index.dim : 0;
  const Count width = rotated + values + gate_width(spec, heads) + index;
  Kept& weights = layer.project("qkv", Matrix::qkv, width, layer.model.hidden).kept;
  if (spec.keys_are_values) {  // the GEMM reads the keys' matrix a second time
    weights.parameters -= real(values * layer.model.hidden);
    weights.weight_bytes *= 1 - real(values) / real(width);
  }
  if (spec.qk_norm) {
    Node& norm = layer.elementwise("qk norm", ElementwiseKind::norm, layer.tokens, rotated);
    // The GPUs add up a sum of squares for each token's queries, and one for its keys.
    if (spec.qk_norm_spans_heads) {
      norm.partial = {"qk norm", CollectiveKind::all_reduce,
                      2 * layer.tokens * static_cast<Count>(kFloatBytes)};
    }
    // An engine's fused QK norm also applies RoPE, unless an all-reduce comes between.
    if (layer.fuses_norms() && !spec.qk_norm_spans_heads) return;
  }
  if (spec.rope) layer.elementwise("rope", ElementwiseKind::rope, layer.tokens, rotated);
}

void lower_grouped_attention(LayerBuilder& layer) {
  const LayerSpec& spec = layer.spec;
  const Count heads = layer.shard(spec.heads, "heads");
  const Count kv_heads = layer.shard_or_copy(spec.kv_heads, "kv_heads");
  const bool indexes = spec.index.topk > 0 && !spec.index.shared;
  const Count index_heads = indexes ? layer.shard_or_copy(spec.index.heads, "index_heads") : 0;
  const DataType wide = layer.segment.types.wide;
  add_qkv(layer, heads, kv_heads, index_heads);
  if (indexes) {
    layer
        .elementwise("index norm", ElementwiseKind::norm, layer.tokens,
                     (index_heads + 1) * spec.index.dim)
        .kept = index_cache(layer, wide);
  }
  Node& attention =
      layer.for_each_phase("attention", [&](const std::string& name, const Sequences& sequences) {
        if (!attends_sparsely(layer, sequences)) {
          Node& node = add_attention(layer, name, sequences, kv_heads, layer.caches());
          if (spec.shares_cache) std::get<Attention>(node.item.problem).write_kv = false;
          return;
        }
        SparseAttention problem = sparse_problem(layer, sequences);
        problem.index_heads = std::max<Count>(index_heads, 1);
        problem.index_dtype = wide;
        problem.values_in_keys = false;
        problem.kv_heads = kv_heads;
        add_selection(layer, name, problem);
        layer.add(name, {problem});
      });
  if (!spec.shares_cache && !layer.model.encoder)
    attention.kept = kv_cache(layer, kv_heads * (spec.head_dim + spec.v_head_dim));
  add_output_gate(layer, heads);
  layer.project("attention out", Matrix::attention_out, layer.model.hidden,
                heads * spec.v_head_dim);
}

}  // namespace

Kept kv_cache(const LayerBuilder& layer, Count width) {
  return {.cache_width = width,
          .cache_type = layer.segment.types.attention,
          .cache_window = layer.spec.window};
}

Count gate_width(const LayerSpec& layer, Count heads) {
  if (layer.output_gate == OutputGate::none) return 0;
  return layer.output_gate == OutputGate::head ? heads : heads * layer.v_head_dim;
}

void add_output_gate(LayerBuilder& layer, Count heads) {
  if (layer.spec.output_gate == OutputGate::none) return;
  // A gate for each head is too small to count as a second input.
  layer.elementwise("output gate",
                    layer.spec.output_gate == OutputGate::head ? ElementwiseKind::activation
                                                               : ElementwiseKind::gated_activation,
                    layer.tokens, heads * layer.spec.v_head_dim);
}

Node& add_attention(LayerBuilder& layer, std::string name, const Sequences& sequences,
                    Count kv_heads, bool caches) {
  const LayerSpec& spec = layer.spec;
  const LayerTypes& types = layer.segment.types;
  const bool training = layer.batch.training;
  Attention problem{.batch = sequences.count,
                    .q_len = sequences.q_len,
                    .kv_len = sequences.kv_len,
                    .heads = layer.shard(spec.heads, "heads"),
                    .kv_heads = kv_heads,
                    .head_dim = spec.head_dim,
                    .v_head_dim = spec.v_head_dim,
                    .dtype = training ? types.attention : types.wide,
                    .causal = layer.batch.causal && !layer.model.encoder,
                    .write_kv = caches,
                    .varlen = !training};
  if (caches) problem.kv_dtype = types.attention;
  if (format_of(problem.dtype).quantized()) {  // there is no cache write to do the cast
    layer.elementwise("cast qkv", ElementwiseKind::cast, layer.tokens,
                      problem.heads * spec.head_dim + kv_heads * (spec.head_dim + spec.v_head_dim));
  }
  if (!spec.chunked) problem.window = spec.window;
  if (spec.chunked && spec.window > 0 && sequences.kv_len > spec.window)
    as_sliding(problem, spec.window);
  return layer.add(std::move(name), {problem, "", layer.job.libraries.attention_impl});
}

SublayerInfo attention_sublayer() {
  return {"attention",
          "attention",
          true,
          complete_grouped_attention,
          describe_grouped_attention,
          lower_grouped_attention};
}

}  // namespace warpline
