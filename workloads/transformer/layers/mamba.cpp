// Mamba-2, alone or beside attention. Tensor parallelism splits the heads.
#include "workloads/transformer/checks.hpp"
#include "workloads/transformer/layers/builder.hpp"

namespace warpline {
namespace {

void complete_mamba(LayerSpec& layer, const Model& /*model*/) {
  require_key(layer.mamba.heads, "mamba_heads");
  require_multiple(layer.mamba.heads, "mamba_heads", layer.mamba.groups, "mamba_groups");
}

std::string describe_mamba(const LayerSpec& layer, const Model& /*model*/) {
  const Mamba& mamba = layer.mamba;
  return fmt::format("{} of {} in {}, state {}, convolution of {}", counted(mamba.heads, "head"),
                     mamba.head_dim, counted(mamba.groups, "group"), mamba.state,
                     mamba.convolution);
}

void lower_mamba(LayerBuilder& layer) {
  const Count hidden = layer.model.hidden;
  Mamba own = layer.spec.mamba;
  own.heads = layer.shard(own.heads, "mamba_heads");
  own.groups = layer.shard_or_copy(own.groups, "mamba_groups");
  const auto scan = [&](const Sequences& sequences) {
    return Scan{sequences.count, sequences.q_len, own.heads, own.head_dim,
                own.state,       own.groups,      own.chunk};
  };
  layer.project("mamba in", Matrix::qkv, own.projected(), hidden);
  add_convolution(layer, own.channels(), own.convolution);
  Node& first =
      layer.for_each_phase("scan", [&](const std::string& name, const Sequences& sequences) {
        layer.add(name, {scan(sequences)});
      });
  first.kept.state_bytes = scan({1, 1, 1}).state_bytes();
  layer.elementwise("gated norm", ElementwiseKind::gated_activation, layer.tokens, own.inner());
  layer.project("mamba out", Matrix::attention_out, hidden, own.inner());
}

void lower_attention_and_mamba(LayerBuilder& layer) {
  const std::vector<TaskId> normed = layer.inputs;
  lower_mamba(layer);
  const TaskId scanned = std::exchange(layer.inputs, normed).front();
  info(MixerKind::attention).lower(layer);
  layer.inputs.push_back(scanned);
  layer.elementwise("mixer sum", ElementwiseKind::residual, layer.tokens, layer.model.hidden);
}

}  // namespace

SublayerInfo mamba_sublayer() {
  return {"Mamba-2", "mamba", false, complete_mamba, describe_mamba, lower_mamba};
}

SublayerInfo attention_and_mamba_sublayer() {
  return {"attention and Mamba-2",
          "attention",
          true,
          [](LayerSpec& layer, const Model& model) {
            info(MixerKind::attention).complete(layer, model);
            complete_mamba(layer, model);
          },
          [](const LayerSpec& layer, const Model& model) {
            return info(MixerKind::attention).describe(layer, model) + "; " +
                   describe_mamba(layer, model);
          },
          lower_attention_and_mamba};
}

}  // namespace warpline
