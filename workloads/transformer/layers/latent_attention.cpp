// Multi-head latent attention (MLA). Tensor parallelism splits the heads, and every GPU works out
// and caches the same latents.
#include <algorithm>

#include "workloads/transformer/layers/builder.hpp"

namespace warpline {
namespace {

/// Decode reads the latents as they are, and absorbs their expansion into the query and the output.
void add_absorbed_attention(LayerBuilder& layer, std::string name, Count heads) {
  const Model& model = layer.model;
  const LayerTypes& types = layer.segment.types;
  const auto [count, q_len, kv_len] = layer.batch.decoding;
  const Count seen = layer.segment.kind.local ? std::min(kv_len, model.window) : kv_len;
  layer.linear("q absorb", types.wide, count, model.latent_dim, model.head_dim - model.rope_dim, 1,
               heads);
  layer.add(std::move(name), {MlaDecode{count, q_len, seen, heads, model.latent_dim, model.rope_dim,
                                        types.attention},
                              "", layer.job.libraries.attention_impl});
  layer.linear("v expand", types.wide, count, model.v_head_dim, model.latent_dim, 1, heads);
}

}  // namespace

void lower_latent_attention_layer(LayerBuilder& layer) {
  const Model& model = layer.model;
  const auto& [prompts, decoding, training, causal, busy] = layer.batch;
  const DataType type = layer.type_of(Part::qkv);
  const Count heads = layer.shard(model.heads, "heads");
  const Count queries = heads * model.head_dim;
  layer.elementwise("attention norm", ElementwiseKind::norm, layer.tokens, model.hidden);
  layer.linear("qkv down", type, layer.tokens,
               or_else(model.q_latent_dim, queries) + model.latent_dim + model.rope_dim,
               model.hidden);
  layer
      .elementwise("latent norm", ElementwiseKind::norm, layer.tokens,
                   model.q_latent_dim + model.latent_dim)
      .kept = kv_cache(layer, model.latent_dim + model.rope_dim);
  const TaskId latents = layer.inputs.front();
  if (model.q_latent_dim > 0) layer.linear("q up", type, layer.tokens, queries, model.q_latent_dim);
  if (model.rope_dim > 0)
    layer.elementwise("rope", ElementwiseKind::rope, layer.tokens, (heads + 1) * model.rope_dim);
  if (decoding.count > 0)
    add_absorbed_attention(layer, prompts.count > 0 ? "decode attention" : "attention", heads);
  if (prompts.count > 0) {
    // Prefill expands the latents of the whole context to 16-bit keys and values.
    const TaskId query = std::exchange(layer.inputs, {latents}).front();
    layer.linear("kv up", type, training ? layer.tokens : prompts.count * prompts.kv_len,
                 heads * (model.head_dim - model.rope_dim + model.v_head_dim), model.latent_dim);
    if (query != latents) layer.inputs.push_back(query);
    if (!training) layer.segment.types.attention = layer.segment.types.wide;
    add_attention(layer, "attention", prompts, heads, false);
  }
  layer.linear("attention out", layer.type_of(Part::attention_out), layer.tokens, model.hidden,
               heads * model.v_head_dim);
  layer.add_residual("attention residual", "attention all-reduce");
}

}  // namespace warpline
