// The embedding and the output head. Tensor parallelism splits the vocabulary.
#include "workloads/transformer/layers/builder.hpp"

namespace warpline {

void lower_embedding(LayerBuilder& layer) {
  const Model& model = layer.model;
  layer.part = StepPart::head;
  // Its rows come from DRAM, and not from a kernel that has just written them.
  Node& node =
      layer.add("embedding", {Elementwise{ElementwiseKind::scatter, layer.tokens, model.hidden}});
  if (model.tied_embeddings) return;
  node.kept.parameters = real(ceil_div(model.vocab, layer.job.parallelism.tp) * model.hidden);
  node.kept.weight_bytes = node.kept.parameters * kHalfBytes;
}

void lower_head(LayerBuilder& layer) {
  const Model& model = layer.model;
  const Batch& batch = layer.batch;
  // Inference wants the logits of each sequence's last token alone.
  const Count rows = batch.training ? layer.tokens : batch.prompts.count + batch.decoding.count;
  const Count vocab = ceil_div(model.vocab, layer.job.parallelism.tp);
  // The head stays in 16 bits, unless it is served from a checkpoint that has quantised it.
  const bool wide = batch.training || layer.job.precision.dtype;
  layer.part = StepPart::head;
  layer.elementwise("final norm", ElementwiseKind::norm, rows, model.hidden);
  Node& head =
      layer.linear("output head", wide ? layer.segment.types.wide : layer.type_of(Part::head), rows,
                   vocab, model.hidden);
  if (batch.training) {
    layer.elementwise("loss", ElementwiseKind::route, rows, vocab);
    return;
  }
  head.partial = {"gather logits", CollectiveKind::all_gather,
                  rows * model.vocab * static_cast<Count>(kHalfBytes)};
  layer.elementwise("sample", ElementwiseKind::route, rows, model.vocab);
}

}  // namespace warpline
