// A Mamba-2 layer. Tensor parallelism splits the heads.
#include "workloads/transformer/layers/builder.hpp"

namespace warpline {

void lower_mamba_layer(LayerBuilder& layer) {
  const Model& model = layer.model;
  const auto& [prompts, decoding, training, causal, busy] = layer.batch;
  Mamba own = model.mamba;
  own.heads = layer.shard(own.heads, "mamba_heads");
  own.groups = layer.shard_or_copy(own.groups, "mamba_groups");
  const auto scan = [&](const Sequences& sequences) {
    return Scan{sequences.count, sequences.q_len, own.heads, own.head_dim,
                own.state,       own.groups,      own.chunk};
  };
  layer.elementwise("mamba norm", ElementwiseKind::norm, layer.tokens, model.hidden);
  layer.linear("mamba in", layer.type_of(Part::qkv), layer.tokens, own.projected(), model.hidden);
  const double taps = real(own.channels() * own.convolution);
  layer.elementwise("convolution", ElementwiseKind::convolution, layer.tokens, own.channels())
      .kept = {.parameters = taps,
               .weight_bytes = taps * kHalfBytes,
               .state_bytes = (taps - real(own.channels())) * kHalfBytes};
  layer.add("scan", {scan(prompts.count > 0 ? prompts : decoding)}).kept.state_bytes =
      scan({1, 1, 1}).state_bytes();
  if (prompts.count > 0 && decoding.count > 0) layer.add("decode scan", {scan(decoding)});
  layer.elementwise("gated norm", ElementwiseKind::gated_activation, layer.tokens, own.inner());
  layer.linear("mamba out", layer.type_of(Part::attention_out), layer.tokens, model.hidden,
               own.inner());
  layer.add_residual("mamba residual", "mamba all-reduce");
}

}  // namespace warpline
