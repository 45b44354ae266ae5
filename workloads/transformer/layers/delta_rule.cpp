// Linear attention by the delta rule: Gated DeltaNet, and KDA, which differs in how it projects its
// decays and its gate. Tensor parallelism splits the heads, and their states with them.
#include "workloads/transformer/checks.hpp"
#include "workloads/transformer/layers/builder.hpp"

namespace warpline {
namespace {

void complete_delta_rule(LayerSpec& layer, const Model& /*model*/) {
  DeltaRule& sizes = layer.linear;
  require_key(sizes.heads, "linear_heads");
  sizes.key_heads = or_else(sizes.key_heads, sizes.heads);
  sizes.v_head_dim = or_else(sizes.v_head_dim, sizes.head_dim);
  require_multiple(sizes.heads, "linear_heads", sizes.key_heads, "linear_key_heads");
}

std::string describe_delta_rule(const LayerSpec& layer, const Model& /*model*/) {
  const DeltaRule& sizes = layer.linear;
  return fmt::format("{} of {}, {} of {}, convolution of {}", counted(sizes.heads, "value head"),
                     sizes.v_head_dim, counted(sizes.key_heads, "key head"), sizes.head_dim,
                     sizes.convolution);
}

/// One GPU's heads.
struct DeltaShard : DeltaRule {
  explicit DeltaShard(const LayerBuilder& layer) : DeltaRule(layer.spec.linear) {
    heads = layer.shard(heads, "linear_heads");
    key_heads = layer.shard(key_heads, "linear_key_heads");
  }
  [[nodiscard]] Count values() const { return heads * v_head_dim; }
  /// Queries, keys and values, which all pass through the convolution.
  [[nodiscard]] Count channels() const { return 2 * key_heads * head_dim + values(); }
};

/// Everything after the input projections.
void add_recurrence(LayerBuilder& layer, const DeltaShard& own, bool channel_decay) {
  add_convolution(layer, own.channels(), own.convolution);
  Node& recurrence =
      layer.for_each_phase("recurrence", [&](const std::string& name, const Sequences& sequences) {
        layer.add(name, {LinearAttention{sequences.count, sequences.q_len, own.heads, own.key_heads,
                                         own.head_dim, own.v_head_dim, channel_decay},
                         "", layer.batch.training ? "fla" : ""});
      });
  recurrence.kept.state_bytes = real(own.values() * own.head_dim) * kFloatBytes;
  // KDA decodes with one kernel for the convolution, the recurrence and the norm.
  const bool fused = channel_decay && layer.batch.prompts.count == 0;
  recurrence.fused = fused;
  layer.elementwise("gated norm", ElementwiseKind::gated_activation, layer.tokens, own.values())
      .fused = fused;
  layer.project("linear attention out", Matrix::attention_out, layer.model.hidden, own.values());
}

void lower_gated_delta(LayerBuilder& layer) {
  const DeltaShard own(layer);
  layer.project("qkv and gate", Matrix::qkv, own.channels() + own.values(), layer.model.hidden);
  layer.project_wide("decay and beta", 2 * own.heads, layer.model.hidden);
  add_recurrence(layer, own, false);
}

void lower_kda(LayerBuilder& layer) {
  const DeltaShard own(layer);
  // The decay, and perhaps the gate, pass through head_dim channels that every GPU works out.
  const Count gate = own.low_rank_gate ? own.head_dim : own.values();
  layer.project("qkv and gate", Matrix::qkv, own.channels() + gate + own.heads + own.head_dim,
                layer.model.hidden);
  layer.project_wide("decay", own.heads * own.head_dim, own.head_dim);
  if (own.low_rank_gate) layer.project_wide("gate", own.values(), own.head_dim);
  add_recurrence(layer, own, true);
}

}  // namespace

SublayerInfo gated_delta_sublayer() {
  return {"Gated DeltaNet",    "linear attention",  false,
          complete_delta_rule, describe_delta_rule, lower_gated_delta};
}

SublayerInfo kda_sublayer() {
  return {"KDA", "linear attention", false, complete_delta_rule, describe_delta_rule, lower_kda};
}

}  // namespace warpline
