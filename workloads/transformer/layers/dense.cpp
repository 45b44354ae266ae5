// A dense feed-forward network. Tensor parallelism splits its width.
#include "workloads/transformer/layers/builder.hpp"

namespace warpline {

void add_feed_forward(LayerBuilder& layer, const std::string& name, DataType type, Count rows,
                      Count width, Count groups) {
  const Model& model = layer.model;
  layer.linear(name + " up", type, rows, (model.gated ? 2 : 1) * width, model.hidden, groups);
  layer.elementwise(name + " activation",
                    model.gated ? ElementwiseKind::gated_activation : ElementwiseKind::activation,
                    rows, width);
  layer.linear(name + " down", type, rows, model.hidden, width, groups);
}

void lower_dense_layer(LayerBuilder& layer) {
  layer.part = StepPart::ffn;
  add_feed_forward(layer, "ffn", layer.type_of(Part::ffn), layer.tokens,
                   layer.shard(layer.model.ffn, "ffn"));
}

}  // namespace warpline
