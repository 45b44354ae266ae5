// The residual stream: the norm before each part of a layer, and the sum after it. DeepSeek-V4 has
// several streams (hyper-connections), and Kimi-K3 also reads saved ones (attention residuals).
#include "workloads/transformer/layers/builder.hpp"

namespace warpline {
namespace {

bool has_plain_residual(const Model& model) {
  return model.residual_streams == 1 && model.residual_saved_every == 0;
}

/// An FP32 matrix gives `weights` numbers for each token, and some of them weigh the streams.
void read_streams(LayerBuilder& layer, const std::string& stem, Count rows, Count weights) {
  const Model& model = layer.model;
  layer
      .linear(stem + " stream weights", layer.wide(), rows, weights,
              model.residual_streams * model.hidden)
      .kept.weight_bytes *= kFloatBytes / kHalfBytes;
  layer.elementwise(stem + " norm", ElementwiseKind::combine, rows, model.hidden,
                    model.residual_streams);
}

/// One kernel scores the saved residuals with a vector, and sums and normalises them.
void read_saved_residuals(LayerBuilder& layer, const std::string& stem, Count rows, Count saved) {
  const double vector = real(layer.model.hidden);
  layer.elementwise(stem + " norm", ElementwiseKind::combine, rows, layer.model.hidden, saved + 1)
      .kept = {vector, vector * kHalfBytes};
}

Count saved_residuals(const Model& model) {
  return ceil_div(model.layers, model.residual_saved_every);
}

void add_input_norm(LayerBuilder& layer, const std::string& stem) {
  const Model& model = layer.model;
  if (const Count streams = model.residual_streams; streams > 1) {
    // For each stream: a weight to read it, one to write it, and one for each stream to mix it in.
    read_streams(layer, stem, layer.tokens, streams * (streams + 2));
  } else if (model.residual_saved_every > 0) {
    // Identical layers share one segment, so each reads as many residuals as the middle layer does.
    read_saved_residuals(layer, stem, layer.tokens, ceil_div(saved_residuals(model), 2));
  } else if (!layer.fuses_norms()) {
    layer.elementwise(stem + " norm", ElementwiseKind::norm, layer.tokens, model.hidden);
  }
}

}  // namespace

void add_sublayer(LayerBuilder& layer, const SublayerInfo& sublayer) {
  const Model& model = layer.model;
  const std::string stem(sublayer.stem);
  const std::vector<TaskId> skip = layer.inputs;
  layer.role = Role::residual_stream;
  add_input_norm(layer, stem);
  layer.role = Role::first_gemm;
  sublayer.lower(layer);
  layer.segment.graph.back().marks.role = Role::last;
  layer.role = Role::residual_stream;

  // A fused kernel also does the norm of the next part, which add_input_norm() then leaves out.
  const bool fuses = layer.fuses_norms() && has_plain_residual(model);
  layer.segment.graph.back().partial = {
      sublayer.stem, CollectiveKind::all_reduce,
      layer.tokens * model.hidden * static_cast<Count>(kHalfBytes),
      fuses && !layer.spec.post_norms ? model.hidden : 0};
  layer.part = StepPart::attention;
  if (layer.spec.post_norms)
    layer.elementwise(stem + " post norm", ElementwiseKind::norm, layer.tokens, model.hidden);
  layer.inputs.insert(layer.inputs.end(), skip.begin(), skip.end());
  layer.elementwise(stem + (fuses ? " residual and norm" : " residual"),
                    fuses                        ? ElementwiseKind::residual_norm
                    : model.residual_streams > 1 ? ElementwiseKind::mix_streams
                                                 : ElementwiseKind::residual,
                    layer.tokens, model.hidden, model.residual_streams);
}

void add_layer_input(LayerBuilder& layer) {
  const Model& model = layer.model;
  if (model.layer_input == 0) return;
  layer.project_wide("layer input gate", model.layer_input, model.hidden);
  layer.elementwise("layer input", ElementwiseKind::gated_activation, layer.tokens,
                    model.layer_input);
  layer.project_wide("layer input out", model.hidden, model.layer_input);
  layer.elementwise("layer input residual", ElementwiseKind::residual_norm, layer.tokens,
                    model.hidden);
}

void add_final_mix(LayerBuilder& layer, Count rows) {
  const Model& model = layer.model;
  if (model.residual_streams > 1) {
    read_streams(layer, "final", rows, model.residual_streams);
  } else if (model.residual_saved_every > 0) {
    read_saved_residuals(layer, "final", rows, saved_residuals(model));
  } else {
    layer.elementwise("final norm", ElementwiseKind::norm, rows, model.hidden);
  }
}

}  // namespace warpline
