// A dense feed-forward network. Tensor parallelism splits its width.
#include "workloads/transformer/checks.hpp"
#include "workloads/transformer/layers/builder.hpp"

namespace warpline {
namespace {

void lower_dense(LayerBuilder& layer) {
  layer.part = StepPart::ffn;
  const Count width = shard_width(layer, layer.spec.ffn, "ffn", Matrix::ffn_down);
  add_feed_forward(layer, "ffn", {Matrix::ffn_up, Matrix::ffn_down, width, layer.model.hidden},
                   layer.tokens);
}

}  // namespace

void add_feed_forward(LayerBuilder& layer, const std::string& name, const FeedForward& network,
                      Count rows) {
  const auto [up, down, width, hidden, groups] = network;
  const bool gated = layer.spec.gated;
  layer.linear(name + " up", layer.type_of(up), rows, (gated ? 2 : 1) * width, hidden, groups);
  layer.elementwise(name + " activation",
                    gated ? ElementwiseKind::gated_activation : ElementwiseKind::activation, rows,
                    width);
  layer.linear(name + " down", layer.type_of(down), rows, hidden, width, groups);
}

Count shard_width(const LayerBuilder& layer, Count width, std::string_view key, Matrix down) {
  const Count share = layer.shard(width, key);
  const Count tp = layer.job.parallelism.tp;
  const std::string fault = layer.split_scales(layer.type_of(down), share, tp, key);
  if (fault.empty()) return share;
  throw InputError(fmt::format("engines refuse tp '{}': {}", tp, fault), "tp");
}

SublayerInfo dense_sublayer() {
  return {"feed-forward",
          "ffn",
          false,
          [](LayerSpec& layer, const Model&) { require_key(layer.ffn, "ffn"); },
          [](const LayerSpec& layer, const Model&) {
            return fmt::format("{} wide, {}", layer.ffn, layer.gated ? "gated" : "not gated");
          },
          lower_dense};
}

}  // namespace warpline
