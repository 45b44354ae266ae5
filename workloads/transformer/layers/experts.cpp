// A mixture of experts, whose tokens pick their experts evenly and independently. plan/routing.hpp
// replaces that with a real load and a policy.
#include "workloads/transformer/layers/builder.hpp"

namespace warpline {
namespace {

/// Training, and FP32, have no fused kernels: each step is an operation of its own.
void add_separate_experts(LayerBuilder& layer, const Experts& share) {
  const Count own_tokens = ceil_div(layer.tokens, layer.job.parallelism.ep);
  layer.elementwise("route", ElementwiseKind::route, layer.tokens, share.experts);
  layer.elementwise("scatter", ElementwiseKind::scatter, own_tokens, share.hidden, share.topk);
  add_feed_forward(layer, "experts", share.dtype, share.routed_tokens, share.ffn,
                   share.active_experts);
  layer.elementwise("combine", ElementwiseKind::combine, own_tokens, share.hidden, share.topk);
}

}  // namespace

void lower_experts_layer(LayerBuilder& layer) {
  const Model& model = layer.model;
  const auto [tp, dp, ep, expert_tp, slots] = layer.job.parallelism;
  const Experts share{
      .tokens = layer.tokens,
      .hidden = model.hidden,
      .ffn = layer.divided(model.expert_ffn, "expert_ffn", expert_tp, ep > 1 ? "tp / ep" : "tp"),
      .topk = model.topk,
      .experts = model.experts,
      .local_experts = layer.divided(or_else(slots, model.experts), "experts", ep, "ep"),
      .dtype = layer.type_of(Part::experts),
      .gated = model.gated,
      .wide_cast = true};
  const std::vector<TaskId> normed = layer.inputs;
  layer.part = StepPart::routing;
  layer.linear("router", layer.segment.types.wide, layer.tokens, model.experts, model.hidden);

  layer.part = StepPart::experts;
  OperationGraph& graph = layer.segment.graph;
  const TaskId first = graph.size();
  if (layer.batch.training || share.dtype == DataType::fp32) {
    add_separate_experts(layer, share.completed());
  } else {
    layer.add("experts", {share});
  }
  // The GPU keeps all of its experts, and not only those that this batch uses.
  for (Node& node : std::span(graph).subspan(first)) node.kept = {};
  const Gemm matrix{1, share.ffn, model.hidden, share.dtype};
  const double matrices = real(share.local_experts) * (model.gated ? 3 : 2);
  graph[first].kept = {matrices * real(matrix.n * matrix.k),
                       matrices * GemmShape(matrix).weight_bytes()};
  if (model.shared_ffn == 0) return;

  const TaskId routed = std::exchange(layer.inputs, normed).front();
  layer.part = StepPart::ffn;
  layer.stream = layer.job.libraries.shared_experts_stream;
  add_feed_forward(layer, "shared", layer.type_of(Part::shared_experts), layer.tokens,
                   layer.shard(model.shared_ffn, "shared_ffn"));
  layer.part = StepPart::attention;
  layer.stream = 0;
  layer.inputs.push_back(routed);
  layer.elementwise("shared sum", ElementwiseKind::residual, layer.tokens, model.hidden);
}

}  // namespace warpline
