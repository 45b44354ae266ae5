// Full, windowed and chunked attention. Tensor parallelism splits the heads.
#include <algorithm>

#include "workloads/transformer/layers/builder.hpp"

namespace warpline {
namespace {

/// Attention within fixed chunks, as the sliding window that leaves as many scores.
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

}  // namespace

Kept kv_cache(const LayerBuilder& layer, Count width) {
  return {.cache_width = width,
          .cache_type = layer.segment.types.attention,
          .cache_window = layer.segment.kind.local ? layer.model.window : 0};
}

Node& add_attention(LayerBuilder& layer, std::string name, const Sequences& sequences,
                    Count kv_heads, bool caches) {
  const Model& model = layer.model;
  const LayerTypes& types = layer.segment.types;
  const bool training = layer.batch.training;
  Attention problem{.batch = sequences.count,
                    .q_len = sequences.q_len,
                    .kv_len = sequences.kv_len,
                    .heads = layer.shard(model.heads, "heads"),
                    .kv_heads = kv_heads,
                    .head_dim = model.head_dim,
                    .v_head_dim = model.v_head_dim,
                    .dtype = training ? types.attention : types.wide,
                    .causal = layer.batch.causal,
                    .write_kv = caches,
                    .varlen = !training};
  if (caches) problem.kv_dtype = types.attention;
  if (format_of(problem.dtype).quantized()) {  // there is no cache write to do the cast
    layer.elementwise(
        "cast qkv", ElementwiseKind::cast, layer.tokens,
        problem.heads * model.head_dim + kv_heads * (model.head_dim + model.v_head_dim));
  }
  if (layer.segment.kind.local && !model.chunked) problem.window = model.window;
  if (layer.segment.kind.local && model.chunked && sequences.kv_len > model.window)
    as_sliding(problem, model.window);
  return layer.add(std::move(name), {problem, "", layer.job.libraries.attention_impl});
}

void lower_attention_layer(LayerBuilder& layer) {
  const Model& model = layer.model;
  const auto& [prompts, decoding, training, causal, busy] = layer.batch;
  const Count heads = layer.shard(model.heads, "heads");
  const Count kv_heads = layer.shard_or_copy(model.kv_heads, "kv_heads");
  const Count rotated = (heads + kv_heads) * model.head_dim;
  layer.elementwise("attention norm", ElementwiseKind::norm, layer.tokens, model.hidden);
  layer.linear("qkv", layer.type_of(Part::qkv), layer.tokens, rotated + kv_heads * model.v_head_dim,
               model.hidden);
  if (model.qk_norm) layer.elementwise("qk norm", ElementwiseKind::norm, layer.tokens, rotated);
  // Llama 4 does not rotate in the global layers between its chunked ones.
  if (model.rope && (!model.chunked || layer.segment.kind.local))
    layer.elementwise("rope", ElementwiseKind::rope, layer.tokens, rotated);
  add_attention(layer, "attention", prompts.count > 0 ? prompts : decoding, kv_heads, !training)
      .kept = kv_cache(layer, kv_heads * (model.head_dim + model.v_head_dim));
  if (prompts.count > 0 && decoding.count > 0)
    add_attention(layer, "decode attention", decoding, kv_heads, true);
  layer.linear("attention out", layer.type_of(Part::attention_out), layer.tokens, model.hidden,
               heads * model.v_head_dim);
  layer.add_residual("attention residual", "attention all-reduce");
}

}  // namespace warpline
