#include "workloads/plan/backward.hpp"

namespace warpline {

void add_backward(OperationGraph& graph, DataType wide, Count weight_stream) {
  const std::size_t forward_nodes = graph.size();
  graph.reserve(3 * forward_nodes);  // so that references to the forward nodes hold
  // For each forward node, the nodes that its output's gradient comes from.
  std::vector<std::vector<TaskId>> sources(forward_nodes);
  sources.back() = {forward_nodes - 1};
  std::vector<Node*> readers(forward_nodes);  // for each node, a user that saves its output as is
  for (TaskId id = forward_nodes; id-- > 0;) {
    Node& forward = graph[id];
    Gradient gradient = at_place(
        forward.name, [&] { return operation_of(forward.item).gradient(forward.item, wide); });
    forward.kept.activation_bytes = gradient.saved_bytes;
    if (gradient.saves_output && readers[id] != nullptr) readers[id]->kept.activation_bytes = 0;
    if (gradient.saves_input_as_is && !forward.after.empty())
      readers[forward.after.front()] = &forward;

    const auto add = [&](const char* suffix, Case& item, Count stream, bool of_weights) {
      graph.push_back({.name = forward.name + suffix,
                       .item = std::move(item),
                       .after = sources[id],
                       .stream = stream,
                       .part = forward.part,
                       .backward = true,
                       .in_mixture = forward.in_mixture,
                       .marks = {forward.marks.role, of_weights}});
    };
    const std::vector<TaskId> result = gradient.input ? std::vector{graph.size()} : sources[id];
    if (gradient.input)
      add(gradient.weights ? " dgrad" : " backward", *gradient.input, forward.stream, false);
    if (gradient.weights) add(" wgrad", *gradient.weights, weight_stream, true);
    for (const TaskId input : forward.after)
      sources[input].insert(sources[input].end(), result.begin(), result.end());
  }
}

void add_backward(Plan& plan, Count weight_stream) {
  for (Segment& segment : plan.segments)
    add_backward(segment.graph, segment.types.wide, weight_stream);
}

}  // namespace warpline
