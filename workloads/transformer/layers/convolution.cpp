// The short causal convolution that recurrent mixers begin with, and LFM2's mixer, which is that
// convolution between two gates. Tensor parallelism splits the channels.
#include <fmt/core.h>

#include "workloads/transformer/layers/builder.hpp"

namespace warpline {
namespace {

void lower_gated_convolution(LayerBuilder& layer) {
  const Count hidden = layer.model.hidden;
  const Count channels = layer.shard(hidden, "hidden");
  layer.project("convolution in", Matrix::qkv, 3 * channels, hidden);
  layer.elementwise("input gate", ElementwiseKind::residual, layer.tokens, channels);
  add_convolution(layer, channels, layer.spec.linear.convolution);
  layer.elementwise("output gate", ElementwiseKind::residual, layer.tokens, channels);
  layer.project("convolution out", Matrix::attention_out, hidden, channels);
}

}  // namespace

void add_convolution(LayerBuilder& layer, Count channels, Count taps) {
  const double weights = real(channels * taps);
  layer.elementwise("convolution", ElementwiseKind::convolution, layer.tokens, channels).kept = {
      .parameters = weights,
      .weight_bytes = weights * kHalfBytes,
      .state_bytes = real(channels * (taps - 1)) * kHalfBytes};
}

SublayerInfo convolution_sublayer() {
  return {.label = "short convolution",
          .stem = "convolution",
          .describe = [](const LayerSpec& layer,
                         const Model&) { return fmt::format("{} taps", layer.linear.convolution); },
          .lower = lower_gated_convolution};
}

}  // namespace warpline
