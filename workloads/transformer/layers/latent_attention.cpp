// Multi-head latent attention (MLA), with or without DeepSeek-V3.2's indexer. Tensor parallelism
// splits the heads, and every GPU works out and caches the same latents.
#include <algorithm>

#include "workloads/transformer/checks.hpp"
#include "workloads/transformer/layers/builder.hpp"

namespace warpline {
namespace {

void complete_latent_attention(LayerSpec& layer, const Model& /*model*/) {
  require_key(layer.heads, "heads");
  require_key(layer.latent_dim, "latent_dim");
  require_key(layer.head_dim, "head_dim");
  require_at_most(layer.rope_dim + 1, "rope_dim + 1", layer.head_dim, "head_dim");
  layer.v_head_dim = or_else(layer.v_head_dim, layer.head_dim - layer.rope_dim);
  complete_indexer(layer);
}

std::string describe_latent_attention(const LayerSpec& layer, const Model& /*model*/) {
  return fmt::format(
      "{} of {} ({} rotated) and values of {}, from a latent of {}{}{}{}",
      counted(layer.heads, "head"), layer.head_dim, layer.rope ? layer.rope_dim : 0,
      layer.v_head_dim, layer.latent_dim,
      layer.q_latent_dim > 0 ? fmt::format(" and a query latent of {}", layer.q_latent_dim) : "",
      layer.output_gate != OutputGate::none ? ", an output gate" : "", describe_indexer(layer));
}

/// Reads the latents as they are, and absorbs their expansion into the query and the output.
void add_absorbed_attention(LayerBuilder& layer, const std::string& name,
                            const Sequences& sequences, Count heads) {
  const LayerSpec& spec = layer.spec;
  const auto [count, q_len, kv_len] = sequences;
  const bool is_sparse = attends_sparsely(layer, sequences);
  SparseAttention sparse = sparse_problem(layer, sequences);
  sparse.head_dim = spec.latent_dim + spec.rope_dim;
  sparse.v_head_dim = spec.latent_dim;
  if (is_sparse) add_selection(layer, name, sparse);
  layer.linear("q absorb", layer.wide(), sequences.tokens(), spec.latent_dim,
               spec.head_dim - spec.rope_dim, 1, heads);
  if (is_sparse) {
    layer.add(name, {sparse});
  } else {
    layer.add(name, {MlaDecode{count, q_len, std::min(kv_len, or_else(spec.window, kv_len)), heads,
                               spec.latent_dim, spec.rope_dim, layer.segment.types.attention},
                     "", layer.job.libraries.attention_impl});
  }
  layer.linear("v expand", layer.wide(), sequences.tokens(), spec.v_head_dim, spec.latent_dim, 1,
               heads);
}

/// Expands the latents of the prompts' whole context to 16-bit keys and values.
void add_expanded_attention(LayerBuilder& layer, TaskId latents, Count heads) {
  const LayerSpec& spec = layer.spec;
  const Sequences& prompts = layer.batch.prompts;
  const bool training = layer.batch.training;
  const TaskId query = std::exchange(layer.inputs, {latents}).front();
  layer.linear("kv up", layer.type_of(Matrix::kv_up),
               training ? layer.tokens : prompts.count * prompts.kv_len,
               heads * (spec.head_dim - spec.rope_dim + spec.v_head_dim), spec.latent_dim);
  if (query != latents) layer.inputs.push_back(query);
  add_attention(layer, "attention", prompts, heads, false);
}

void lower_latent_attention(LayerBuilder& layer) {
  const LayerSpec& spec = layer.spec;
  const Count hidden = layer.model.hidden;
  const Count heads = layer.shard(spec.heads, "heads");
  const Count queries = heads * spec.head_dim;
  const bool indexes = spec.index.topk > 0 && !spec.index.shared;
  layer.project("qkv down", Matrix::qkv,
                or_else(spec.q_latent_dim, queries) + spec.latent_dim + spec.rope_dim +
                    gate_width(spec, heads),
                hidden);
  if (indexes)
    layer.project_wide("index key and weights", spec.index.dim + spec.index.heads, hidden);
  layer
      .elementwise("latent norm", ElementwiseKind::norm, layer.tokens,
                   spec.q_latent_dim + spec.latent_dim)
      .kept = kv_cache(layer, spec.latent_dim + spec.rope_dim);
  const TaskId latents = layer.last();
  if (spec.q_latent_dim > 0) layer.project("q up", Matrix::q_up, queries, spec.q_latent_dim);
  if (spec.rope && spec.rope_dim > 0)
    layer.elementwise("rope", ElementwiseKind::rope, layer.tokens, (heads + 1) * spec.rope_dim);
  if (indexes) add_index_queries(layer);

  layer.for_each_phase("attention", [&](const std::string& name, const Sequences& sequences) {
    const bool expands = layer.work_for == WorkFor::prompts && !attends_sparsely(layer, sequences);
    expands ? add_expanded_attention(layer, latents, heads)
            : add_absorbed_attention(layer, name, sequences, heads);
  });
  add_output_gate(layer, heads);
  layer.project("attention out", Matrix::attention_out, hidden, heads * spec.v_head_dim);
}

}  // namespace

SublayerInfo latent_attention_sublayer() {
  return {"MLA",
          "attention",
          true,
          complete_latent_attention,
          describe_latent_attention,
          lower_latent_attention};
}

}  // namespace warpline
