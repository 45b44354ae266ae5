#include "workloads/plan/micro_batches.hpp"

#include <algorithm>

namespace warpline {
namespace {

/// One micro-batch's way through a layer.
struct Stages {
  OperationGraph attention;  ///< and whatever else comes before the dispatch
  OperationGraph dispatch;
  OperationGraph shared;  ///< the shared experts, which wait for no transfer
  OperationGraph experts;
  OperationGraph combine;

  /// Nodes come in the order in which they run.
  void take(const Node& node) {
    OperationGraph& stage = node.part == StepPart::dispatch                 ? dispatch
                            : node.part == StepPart::combine                ? combine
                            : node.in_mixture && node.part == StepPart::ffn ? shared
                            : dispatch.empty()                              ? attention
                                                                            : experts;
    stage.push_back(node);
  }
};

/// Appends a stage to a stream, and returns its last node.
TaskId append_stage(OperationGraph& graph, const OperationGraph& stage, Count stream,
                    std::vector<TaskId> after = {}) {
  for (const Node& original : stage) {
    Node& node = graph.emplace_back(original);
    node.after = std::exchange(after, {});
    node.stream = stream;
    node.priority = stream == kTransferStream ? 1 : 0;
  }
  return graph.size() - 1;
}

/// The second micro-batch trails the first by half a layer. So the first's attention overlaps the
/// second's combine from the previous layer. Layers repeat, so this layer's combine stands in for
/// that one.
OperationGraph interleaved(const Stages& stages) {
  OperationGraph graph;
  const auto compute = [&](const OperationGraph& stage, std::vector<TaskId> after = {}) {
    return append_stage(graph, stage, 0, std::move(after));
  };
  const auto transfer = [&](const OperationGraph& stage, std::vector<TaskId> after = {}) {
    return append_stage(graph, stage, kTransferStream, std::move(after));
  };
  const TaskId first_attention = compute(stages.attention);
  const TaskId second_combine = transfer(stages.combine);
  const TaskId first_dispatch = transfer(stages.dispatch, {first_attention});
  const TaskId second_attention = compute(stages.attention, {second_combine});
  const TaskId second_dispatch = transfer(stages.dispatch, {second_attention});
  compute(stages.shared);
  const TaskId first_experts = compute(stages.experts, {first_dispatch});
  transfer(stages.combine, {first_experts});
  compute(stages.shared);
  compute(stages.experts, {second_dispatch});
  return graph;
}

}  // namespace

void overlap_micro_batches(Plan& mixtures, const Plan& layers) {
  for (Segment& mixture : mixtures.segments) {
    Stages fixed;
    fixed.attention = std::ranges::find(layers.segments, mixture.kind, &Segment::kind)->graph;
    for (const Node& node : std::exchange(mixture.graph, {})) fixed.take(node);
    mixture.draw = [fixed = std::move(fixed), inner = std::move(mixture.draw)](Count sample) {
      Draw draw = inner(sample);
      Stages stages = fixed;
      for (const Node& node : draw.nodes) stages.take(node);
      draw.nodes = interleaved(stages);
      return draw;
    };
  }
}

}  // namespace warpline
