#include "studies/timeline.hpp"

#include <cmath>

namespace warpline {
namespace {

constexpr int kTimelineWidth = 32;

/// When the task runs, on a line that stands for the whole timeline. Dots mark its wait for room.
std::string timeline_bar(const TaskTimes& task, const Timeline& timeline) {
  const auto place = [&](double seconds) {
    return std::lround(seconds / timeline.seconds * kTimelineWidth);
  };
  const long start = std::min<long>(place(task.start), kTimelineWidth - 1);
  std::string bar = "|";
  for (long i = 0; i < kTimelineWidth; ++i) {
    if (i >= start && i < place(task.end)) {
      bar += "█";
    } else {
      bar += i == start ? "▏" : i >= place(task.ready) && i < start ? "·" : " ";
    }
  }
  return bar + "|";
}

}  // namespace

Rows corun_table(const Corun& corun) {
  const Timeline& timeline = corun.together.timeline;
  Rows rows(
      {"operation", "alone_us", "together_us", "slowdown", "limiter", "contended", "timeline"});
  for (TaskId id = 0; id < corun.graph.size(); ++id) {
    const TaskTimes& times = timeline.tasks[id];
    rows.add({corun.graph[id].name, microseconds(corun.alone_seconds[id]),
              microseconds(times.seconds()), ratio(corun.slowdown(id)), name(times.alone.limiter()),
              corun.contended(id), timeline_bar(times, timeline)});
  }
  return rows;
}

void add_spans(Rows& rows, std::string_view schedule, const OperationGraph& graph,
               const Timeline& timeline, bool in_turn, double runs) {
  if (rows.empty()) {
    rows = Rows({"schedule", "name", "stream", "start_us", "end_us", "time_us", "alone_us",
                 "limiter", "op", "problem"});
  }
  for (TaskId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const TaskTimes& times = timeline.tasks[id];
    const Operation& operation = operation_of(node.item);
    rows.add({schedule, node.name, in_turn ? 0 : node.stream, microseconds(runs * times.start),
              microseconds(runs * times.end), microseconds(runs * (times.end - times.start)),
              microseconds(runs * times.alone.seconds), name(times.alone.limiter()), operation.name,
              operation.describe_problem(node.item)});
  }
}

}  // namespace warpline
