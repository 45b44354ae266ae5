// DeepSeek-V4's attention. One vector is both key and value for all heads. Each query attends to a
// window of recent tokens, and to entries that are each pooled from `compression` earlier ones.
// Tensor parallelism splits the heads by output group, and splits no cache.
#include "workloads/transformer/checks.hpp"
#include "workloads/transformer/layers/builder.hpp"

namespace warpline {
namespace {

void complete_compressed_attention(LayerSpec& layer, const Model& /*model*/) {
  require_key(layer.heads, "heads");
  require_key(layer.head_dim, "head_dim");
  require_key(layer.window, "window");
  require_key(layer.q_latent_dim, "q_latent_dim");
  require_key(layer.output_rank, "output_rank");
  require_multiple(layer.heads, "heads", layer.output_groups, "output_groups");
  if (layer.index.topk > 0) require_key(layer.compression, "compression");
  layer.kv_heads = 1;
  layer.v_head_dim = layer.head_dim;
  complete_indexer(layer);
}

std::string describe_compressed_attention(const LayerSpec& layer, const Model& /*model*/) {
  return fmt::format(
      "{} of {} in {}{}{}", counted(layer.heads, "head"), layer.head_dim,
      counted(layer.output_groups, "output group"),
      layer.compression > 0 ? fmt::format(", an entry for each {} tokens", layer.compression) : "",
      describe_indexer(layer));
}

/// Projects each token to a value and a softmax weight for each channel, and pools them. In a layer
/// with an indexer, neighbouring entries overlap, so that each token goes into two.
void add_pooling(LayerBuilder& layer) {
  const LayerSpec& spec = layer.spec;
  const bool indexes = spec.index.topk > 0 && !spec.index.shared;
  const Count overlap = spec.index.topk > 0 ? 2 : 1;
  const Count width = 2 * overlap * (spec.head_dim + (indexes ? spec.index.dim : 0));
  layer.project_wide("pool weights", width + (indexes ? spec.index.heads : 0), layer.model.hidden);
  Kept& kept = layer.elementwise("pool", ElementwiseKind::route, layer.tokens, width).kept;
  kept = {.cache_width = spec.head_dim,
          .cache_type = layer.segment.types.attention,
          .cache_compression = spec.compression,
          .pooling_bytes = real(overlap * spec.compression * width) * kFloatBytes};
  if (indexes) add_index_queries(layer);
}

void add_window_and_entries(LayerBuilder& layer, const std::string& name,
                            const Sequences& sequences) {
  const LayerSpec& spec = layer.spec;
  SparseAttention problem = sparse_problem(layer, sequences);
  problem.window = spec.window;
  if (spec.compression > 0) {
    problem.compression = spec.compression;
    problem.topk = or_else(spec.index.topk, ceil_div(sequences.kv_len, spec.compression));
  }
  if (attends_sparsely(layer, sequences)) add_selection(layer, name, problem);
  layer.add(name, {problem});
}

void lower_compressed_attention(LayerBuilder& layer) {
  const LayerSpec& spec = layer.spec;
  const Count hidden = layer.model.hidden;
  const Count groups = layer.shard(spec.output_groups, "output_groups");
  const Count queries = layer.shard(spec.heads, "heads") * spec.head_dim;
  layer.project("qkv down", Matrix::qkv, spec.q_latent_dim + spec.head_dim, hidden);
  layer.elementwise("latent norm", ElementwiseKind::norm, layer.tokens,
                    spec.q_latent_dim + spec.head_dim);
  layer.project("q up", Matrix::q_up, queries, spec.q_latent_dim);
  layer.elementwise("rope", ElementwiseKind::rope, layer.tokens, queries + spec.head_dim).kept =
      kv_cache(layer, spec.head_dim);
  if (spec.compression > 0) add_pooling(layer);
  layer.for_each_phase("attention", [&](const std::string& name, const Sequences& sequences) {
    add_window_and_entries(layer, name, sequences);
  });
  layer.elementwise("inverse rope", ElementwiseKind::rope, layer.tokens, queries);
  layer.linear("group out", layer.type_of(Matrix::attention_out), layer.tokens, spec.output_rank,
               queries / groups, 1, groups);
  layer.project("attention out", Matrix::attention_out, hidden, groups * spec.output_rank);
}

}  // namespace

SublayerInfo compressed_attention_sublayer() {
  return {"compressed attention",
          "attention",
          true,
          complete_compressed_attention,
          describe_compressed_attention,
          lower_compressed_attention};
}

}  // namespace warpline
