// The indexer of sparse attention, which the three kinds of attention share.
#include "workloads/transformer/checks.hpp"
#include "workloads/transformer/layers/builder.hpp"

namespace warpline {

void complete_indexer(const LayerSpec& layer) {
  if (layer.index.topk == 0) return;
  require_key(layer.index.heads, "index_heads");
  require_multiple(layer.index.topk, "index_topk", layer.index.block, "index_block");
}

std::string describe_indexer(const LayerSpec& layer) {
  const Indexer& index = layer.index;
  if (index.topk == 0) return "";
  const std::string picked =
      index.block > 1 ? fmt::format("{} blocks of {}", index.topk / index.block, index.block)
                      : fmt::format("{} entries", index.topk);
  if (index.shared) return fmt::format("; over the {} that an earlier layer picked", picked);
  return fmt::format("; over the {} that an indexer picks, with {} of {}", picked,
                     counted(index.heads, "head"), index.dim);
}

bool attends_sparsely(const LayerBuilder& layer, const Sequences& sequences) {
  const Count topk = layer.spec.index.topk;
  const Count entries = sequences.kv_len / std::max<Count>(layer.spec.compression, 1);
  // A decode step replays one CUDA graph, so it runs the sparse kernels even for short sequences.
  const bool decodes = layer.work_for == WorkFor::decoding;
  return topk > 0 && (entries > topk || (decodes && entries > 0));
}

SparseAttention sparse_problem(const LayerBuilder& layer, const Sequences& sequences) {
  const LayerSpec& spec = layer.spec;
  SparseAttention problem{.batch = sequences.count,
                          .q_len = sequences.q_len,
                          .kv_len = sequences.kv_len,
                          .heads = layer.shard(spec.heads, "heads"),
                          .index_heads = std::max<Count>(spec.index.heads, 1),
                          .index_dim = spec.index.dim,
                          .topk = spec.index.topk,
                          .head_dim = spec.head_dim,
                          .v_head_dim = spec.v_head_dim,
                          .block = spec.index.block};
  if (layer.caches() && format_of(layer.segment.types.attention).quantized())
    problem.kv_dtype = layer.segment.types.attention;
  return problem;
}

Kept index_cache(const LayerBuilder& layer, DataType type) {
  return {.cache_width = layer.spec.index.dim,
          .cache_type = type,
          .cache_compression = std::max<Count>(layer.spec.compression, 1),
          .cache_scale_bytes = format_of(type).quantized() ? kFloatBytes : 0};
}

void add_selection(LayerBuilder& layer, const std::string& name, SparseAttention problem) {
  if (layer.spec.index.shared) return;
  problem.part = SparsePart::indexer;
  layer.add(name + " scores", {problem});
  problem.part = SparsePart::select;
  layer.add(name + " select", {problem});
}

void add_index_queries(LayerBuilder& layer) {
  const LayerSpec& spec = layer.spec;
  const Count width = spec.index.heads * spec.index.dim;
  layer.project("index q", Matrix::indexer, width, or_else(spec.q_latent_dim, layer.model.hidden));
  layer
      .elementwise("index rope and cast", ElementwiseKind::rope, layer.tokens,
                   width + spec.index.dim)
      .kept = index_cache(layer, DataType::fp8);
}

}  // namespace warpline
