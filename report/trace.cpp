#include "report/trace.hpp"

#include <cmath>
#include <set>

#include <fmt/core.h>

#include "base/json.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

constexpr double kNanosecondsInMicro = 1000;

/// Builds a Chrome trace. Each stream is a thread, and kernels nest inside their operations.
class Trace {
 public:
  void name_stream(Count stream, std::string_view name) {
    add(fmt::format(R"("ph": "M", "name": "thread_name", "tid": {}, "args": {{"name": "{}"}})",
                    stream, name));
  }
  void span(std::string_view category, std::string_view name, Count stream, double start,
            double end, std::string_view arguments = "") {
    std::string quoted;
    append_json(quoted, name);
    add(fmt::format(
        R"("ph": "X", "cat": "{}", "name": {}, "tid": {}, "ts": {:.3f}, "dur": {:.3f}, "args": {{{}}})",
        category, quoted, stream, micro(start), micro(end) - micro(start), arguments));
  }
  void counter(std::string_view name, double at, double value) {
    add(fmt::format(R"("ph": "C", "name": "{}", "ts": {:.3f}, "args": {{"value": {:.0f}}})", name,
                    micro(at), value));
  }
  [[nodiscard]] std::string text() const {
    return R"({"displayTimeUnit": "ns", "traceEvents": [)" + events_ + "\n]}\n";
  }

 private:
  /// Microseconds, rounded to whole nanoseconds so that adjacent spans do not overlap.
  static double micro(double seconds) {
    return std::round(seconds / kMicro * kNanosecondsInMicro) / kNanosecondsInMicro;
  }

  void add(std::string_view members) {
    events_ += fmt::format("{}\n{{\"pid\": 1, {}}}", events_.empty() ? "" : ",", members);
  }

  std::string events_;
};

std::string trace_of(const ScheduledGraph& scheduled) {
  const OperationGraph& graph = scheduled.graph;
  const GraphPrediction& prediction = scheduled.prediction;
  const Timeline& timeline = prediction.timeline;
  const auto thread = [&](TaskId id) { return graph[id].stream + 1; };  // 0 is the idle thread
  Trace trace;
  std::set<Count> named;
  for (TaskId id = 0; id < graph.size(); ++id) {
    if (named.insert(thread(id)).second)
      trace.name_stream(thread(id), fmt::format("stream {}", thread(id)));
    const TaskTimes& times = timeline.tasks[id];
    const std::string problem = operation_of(graph[id].item).describe_problem(graph[id].item);
    std::string arguments;
    append_json_members(arguments, Columns{"problem", "limiter", "contended", "critical"},
                        Cells{problem, name(times.alone.limiter()), prediction.contended(id),
                              contains(timeline.critical_path, id)});
    trace.span("operation", graph[id].name, thread(id), times.start, times.end, arguments);
  }
  for (const KernelSpan& kernel : timeline.kernels) {
    trace.span("kernel", kernel.name, thread(kernel.task), kernel.start, kernel.end);
  }
  for (const Interval& interval : timeline.intervals) {
    trace.counter("clock (MHz)", interval.start, interval.clock_hz / kMega);
    trace.counter("power (W)", interval.start, interval.watts);
  }
  return trace.text();
}

/// Each `schedule` is a thread.
std::string trace_of(const Rows& spans) {
  Trace trace;
  std::string lane;
  Count thread = 0;
  for (std::size_t row = 0; row < spans.size(); ++row) {
    const auto text = [&](std::string_view column) { return text_in(spans.at(row, column)); };
    const auto seconds = [&](std::string_view column) {
      return number_in(spans.at(row, column)) * kMicro;
    };
    if (std::exchange(lane, text("schedule")) != text("schedule"))
      trace.name_stream(++thread, lane);
    std::string arguments;
    append_json_members(arguments, Columns{"limiter"}, Cells{spans.at(row, "limiter")});
    trace.span(text("op"), text("name"), thread, seconds("start_us"), seconds("end_us"), arguments);
  }
  return trace.text();
}

}  // namespace

std::string chrome_trace(const Answer& answer) {
  if (answer.timeline) return trace_of(*answer.timeline);
  if (const Rows spans = answer.spans(); !spans.empty()) return trace_of(spans);
  throw InputError("this result has no timeline; block, corun, dropout and train have one");
}

std::string dot_graph(const ScheduledGraph& scheduled) {
  const auto& [graph, prediction] = scheduled;
  std::vector<std::string> labels;
  for (TaskId id = 0; id < graph.size(); ++id) {
    const TaskTimes& times = prediction.timeline.tasks[id];
    labels.push_back(fmt::format("{}\n{} us, {}", printable(graph[id].name),
                                 shown(times.seconds() / kMicro), name(times.alone.limiter())));
  }
  return graphviz(prediction.tasks, labels, prediction.timeline.critical_path);
}

}  // namespace warpline
