#include "workloads/plan/corun.hpp"

#include <map>

namespace warpline {
namespace {

void carve(OperationGraph& graph, Count ctas, const Platform& platform) {
  std::vector<Count> streams;  // in the order in which they first appear
  std::map<Count, Footprint> rooms;
  for (const Node& node : graph) {
    if (!contains(streams, node.stream)) streams.push_back(node.stream);
    if (node.stream == streams.front()) continue;
    const Footprint room = at_place(node.name, [&] { return room_for(node.item, ctas, platform); });
    rooms[node.stream] = most(rooms[node.stream], room);
  }
  for (Node& node : graph) {
    for (auto later = std::ranges::find(streams, node.stream) + 1; later != streams.end();
         ++later) {
      node.leaves = node.leaves + rooms[*later];
    }
  }
}

}  // namespace

std::string_view Corun::contended(TaskId node) const {
  const TaskTimes& times = together.timeline.tasks[node];
  const double carved = times.alone.seconds - together.cache_loss[node] - alone_seconds[node];
  const double rest = times.seconds() - alone_seconds[node] - carved;
  return carved > std::max(rest, kLeastLoss * alone_seconds[node]) ? "carve_out"
                                                                   : together.contended(node);
}

Timeline in_turn(OperationGraph graph, const Platform& platform, const RunConditions& run) {
  for (Node& node : graph) {
    node.after.clear();
    node.stream = 0;
    node.leaves = {};
  }
  return predict(graph, platform, run).timeline;
}

Corun without_overlap(const OperationGraph& graph, const Platform& platform,
                      const RunConditions& run) {
  const Timeline sequential = in_turn(graph, platform, run);
  Corun result{.sequential_seconds = sequential.seconds};
  for (const TaskTimes& times : sequential.tasks)
    result.alone_seconds.push_back(times.alone.seconds);
  return result;
}

Corun corun(OperationGraph graph, Count carve_out, const Platform& platform,
            const RunConditions& run) {
  Corun result = without_overlap(graph, platform, run);
  if (carve_out > 0) carve(graph, carve_out, platform);
  result.together = predict(graph, platform, run);
  result.graph = std::move(graph);
  return result;
}

}  // namespace warpline
