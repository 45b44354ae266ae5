// A mixture of experts, whose tokens pick their experts evenly and independently. plan/routing.hpp
// replaces that with a real load and a policy. Latent experts work in a narrower width than the
// residual stream's, between two projections that are whole on every GPU.
#include "workloads/transformer/checks.hpp"
#include "workloads/transformer/layers/builder.hpp"

namespace warpline {
namespace {

void complete_mixture(LayerSpec& layer, const Model& model) {
  require_key(model.experts, "experts");
  require_key(layer.expert_ffn, "expert_ffn");
}

std::string describe_mixture(const LayerSpec& layer, const Model& model) {
  std::string text =
      fmt::format("{} of {}, each {} wide", model.topk, model.experts, layer.expert_ffn);
  if (layer.expert_latent > 0) text += fmt::format(", in a latent of {}", layer.expert_latent);
  if (model.topk_groups < model.expert_groups)
    text += fmt::format(", from {} of {} groups", model.topk_groups, model.expert_groups);
  if (layer.shared_ffn > 0) text += fmt::format("; shared ones {} wide", layer.shared_ffn);
  return text + (layer.gated ? "; gated" : "; not gated");
}

Experts experts_of_one_gpu(LayerBuilder& layer) {
  const Model& model = layer.model;
  const LayerSpec& spec = layer.spec;
  const auto [tp, dp, ep, expert_tp, slots] = layer.job.parallelism;
  const MatrixType type = layer.type_of(Matrix::experts);
  Experts share{
      .tokens = layer.tokens,
      .hidden = or_else(spec.expert_latent, model.hidden),
      .ffn = layer.divided(spec.expert_ffn, "expert_ffn", expert_tp, ep > 1 ? "tp / ep" : "tp"),
      .topk = model.topk,
      .experts = model.experts,
      .local_experts = layer.divided(or_else(slots, model.experts), "experts", ep, "ep"),
      .dtype = type.inputs(),
      .gated = spec.gated,
      .wide_cast = true,
      .weight_dtype = type.weight_dtype,
      .zero_points = type.zero_points};
  if (is_integer(type.stored())) share.weight_group = or_else(type.weight_group, share.hidden);
  if (const std::string fault = layer.split_scales(type, share.ffn, expert_tp, "expert_ffn");
      !fault.empty()) {
    layer.plan.warn(fault + "; most engines refuse that, or pad the experts, so try a larger ep");
  }
  return share;
}

/// The GPU keeps all of its experts, and not only those that this batch uses.
Kept weights_of(const Experts& share) {
  const auto bytes = [&](Count n, Count k) {
    Gemm matrix{1, n, k, share.dtype};
    matrix.weight_dtype = share.weight_dtype;
    matrix.weight_group = share.weight_group;
    matrix.zero_points = share.zero_points;
    return GemmShape(matrix).weight_bytes();
  };
  const double matrices = share.gated ? 3 : 2;
  const double parameters = real(share.local_experts) * matrices * real(share.ffn * share.hidden);
  return {.parameters = parameters,
          .weight_bytes =
              real(share.local_experts) *
              ((matrices - 1) * bytes(share.ffn, share.hidden) + bytes(share.hidden, share.ffn)),
          .idle_parameters = parameters / real(share.experts) * real(share.experts - share.topk)};
}

/// Training, and FP32, have no fused kernels: each step is an operation of its own.
void add_separate_experts(LayerBuilder& layer, const Experts& share) {
  const Count own_tokens = ceil_div(layer.tokens, layer.job.parallelism.ep);
  layer.elementwise("route", ElementwiseKind::route, layer.tokens, share.experts);
  layer.elementwise("scatter", ElementwiseKind::scatter, own_tokens, share.hidden, share.topk);
  add_feed_forward(
      layer, "experts",
      {Matrix::experts, Matrix::experts, share.ffn, share.hidden, share.active_experts},
      share.routed_tokens);
  layer.elementwise("combine", ElementwiseKind::combine, own_tokens, share.hidden, share.topk);
}

void add_routed_experts(LayerBuilder& layer) {
  const Experts share = experts_of_one_gpu(layer);
  layer.in_mixture = true;
  layer.part = StepPart::routing;
  layer.project_wide("router", layer.model.experts, layer.model.hidden);

  layer.part = StepPart::experts;
  OperationGraph& graph = layer.segment.graph;
  const TaskId first = graph.size();
  if (layer.batch.training || share.dtype == DataType::fp32) {
    add_separate_experts(layer, share.completed());
  } else {
    // The operation's first kernel picks the experts.
    layer.add("experts", {share}).fused = layer.job.switches.fuse_routing.value_or(false);
  }
  for (Node& node : std::span(graph).subspan(first)) node.kept = {};
  graph[first].kept = weights_of(share);
  layer.in_mixture = false;
  layer.part = StepPart::ffn;
}

/// Each GPU can project its partial sum of the experts back to the hidden size, unless a norm or a
/// cast needs the all-reduced sum first.
void add_latent_output(LayerBuilder& layer) {
  const LayerSpec& spec = layer.spec;
  if (spec.expert_latent_norm ||
      format_of(layer.type_of(Matrix::expert_latent).inputs()).quantized()) {
    layer.segment.graph.back().partial = {
        "latent", CollectiveKind::all_reduce,
        layer.tokens * spec.expert_latent * static_cast<Count>(kHalfBytes)};
  }
  if (spec.expert_latent_norm)
    layer.elementwise("expert latent norm", ElementwiseKind::norm, layer.tokens,
                      spec.expert_latent);
  layer.project("expert latent up", Matrix::expert_latent, layer.model.hidden, spec.expert_latent);
}

void add_shared_experts(LayerBuilder& layer, const std::vector<TaskId>& normed) {
  const Count hidden = layer.model.hidden;
  const TaskId routed = std::exchange(layer.inputs, normed).front();
  const Count width = shard_width(layer, layer.spec.shared_ffn, "shared_ffn", Matrix::shared_down);
  layer.in_mixture = true;
  layer.stream = layer.job.switches.overlap_shared.value_or(false)
                     ? 1
                     : layer.job.libraries.shared_experts_stream;
  add_feed_forward(layer, "shared", {Matrix::shared_up, Matrix::shared_down, width, hidden},
                   layer.tokens);
  layer.in_mixture = false;
  layer.part = StepPart::attention;
  layer.stream = 0;
  layer.inputs.push_back(routed);
  // The kernel that adds the two also works out the gate, a dot product for each token.
  Node& sum = layer.elementwise(
      "shared sum",
      layer.spec.shared_gate ? ElementwiseKind::residual_norm : ElementwiseKind::residual,
      layer.tokens, hidden);
  if (layer.spec.shared_gate) sum.kept = {real(hidden), real(hidden) * kHalfBytes};
}

void lower_mixture(LayerBuilder& layer) {
  const LayerSpec& spec = layer.spec;
  const std::vector<TaskId> normed = layer.inputs;
  layer.part = StepPart::ffn;
  if (spec.expert_latent > 0)
    layer.project("expert latent down", Matrix::expert_latent, spec.expert_latent,
                  layer.model.hidden);
  add_routed_experts(layer);
  if (spec.expert_latent > 0) add_latent_output(layer);
  if (spec.shared_ffn > 0) add_shared_experts(layer, normed);
}

}  // namespace

SublayerInfo experts_sublayer() {
  return {"experts", "ffn", false, complete_mixture, describe_mixture, lower_mixture};
}

}  // namespace warpline
