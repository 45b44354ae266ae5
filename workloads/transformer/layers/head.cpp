// The embedding, the output head, and the input of a multi-token prediction layer. Tensor
// parallelism splits the vocabulary.
#include "workloads/transformer/layers/builder.hpp"

namespace warpline {
namespace {

/// Its rows come from DRAM, and not from a kernel that has just written them.
Node& add_lookup(LayerBuilder& layer, std::string name, Count vocab, Count width) {
  Node& node =
      layer.add(std::move(name), {Elementwise{ElementwiseKind::scatter, layer.tokens, width}});
  node.kept.parameters = real(ceil_div(vocab, layer.job.parallelism.tp)) * real(width);
  node.kept.weight_bytes = node.kept.parameters * kHalfBytes;
  return node;
}

/// The head stays in 16 bits, unless it is served from a checkpoint that has quantised it.
MatrixType head_type(const LayerBuilder& layer) {
  const Model& model = layer.model;
  const Precision& asked = layer.job.precision;
  if (layer.batch.training || asked.dtype || asked.weight_dtype) return layer.wide();
  if (model.head_type.is_given()) return model.head_type;
  return matrix_type(model.type_of(Part::head, {}), layer.segment.types.wide);
}

}  // namespace

void lower_embedding(LayerBuilder& layer) {
  const Model& model = layer.model;
  layer.part = StepPart::head;
  Node& lookup = add_lookup(layer, "embedding", model.vocab, model.hidden);
  lookup.marks.role = Role::last;
  if (model.tied_embeddings) lookup.kept = {};
  if (model.layer_input == 0) return;
  const Count width = model.layers * model.layer_input;
  add_lookup(layer, "layer embeddings", or_else(model.layer_input_vocab, model.vocab), width);
  layer.project_wide("layer inputs", width, model.hidden);
  layer.elementwise("layer inputs norm", ElementwiseKind::residual_norm, layer.tokens, width);
}

void lower_head(LayerBuilder& layer) {
  const Model& model = layer.model;
  const Batch& batch = layer.batch;
  // Inference wants the logits of a prompt's last token alone.
  const Count rows = batch.training ? layer.tokens : batch.prompts.count + batch.decoding.tokens();
  const Count vocab = ceil_div(model.vocab, layer.job.parallelism.tp);
  layer.part = StepPart::head;
  layer.work_for = WorkFor::logits;
  layer.role = Role::residual_stream;
  add_final_mix(layer, rows);
  layer.role = Role::first_gemm;
  Node& head = layer.linear("output head", head_type(layer), rows, vocab, model.hidden);
  // Engines and frameworks pad the vocabulary, so that an odd one does not need narrow loads.
  constexpr Count kAligned = 8;
  if (vocab % kAligned != 0) std::get<Gemm>(head.item.problem).alignment = kAligned;
  if (batch.training) {
    layer.elementwise("loss", ElementwiseKind::route, rows, vocab);
    return;
  }
  head.partial = {"gather logits", CollectiveKind::all_gather,
                  rows * model.vocab * static_cast<Count>(kHalfBytes)};
  layer.elementwise("sample", ElementwiseKind::route, rows, model.vocab);
}

void lower_draft_input(LayerBuilder& layer) {
  const Count hidden = layer.model.hidden;
  layer.elementwise("embedding norm", ElementwiseKind::norm, layer.tokens, hidden);
  layer.elementwise("hidden norm", ElementwiseKind::norm, layer.tokens, hidden);
  layer.project_wide("draft in", hidden, 2 * hidden);
}

}  // namespace warpline
