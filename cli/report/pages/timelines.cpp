// Operations that share a GPU: dropout's three schedules, and any that a user gives.
#include <fmt/core.h>

#include "cli/graph_input.hpp"
#include "cli/report/analysis_page.hpp"
#include "cli/report/bars.hpp"
#include "cli/report/pages/pages.hpp"
#include "cli/scenario.hpp"
#include "cli/views/answer.hpp"
#include "cli/views/corun.hpp"
#include "studies/models/dropout.hpp"

namespace warpline {
namespace {

class Timelines {
 public:
  explicit Timelines(double longest)
      : unit_(longest), chart_{fmt::format("time ({})", unit_.symbol)} {}

  /// A row for each stream. Every time is multiplied by `chunks`.
  void add(const std::string& schedule, const OperationGraph& graph, const Timeline& timeline,
           double chunks, bool in_turn) {
    std::vector<Count> streams;
    const std::size_t first = chart_.rows.size();
    for (TaskId id = 0; id < graph.size(); ++id) {
      const Node& node = graph[id];
      const Count stream = in_turn ? 0 : node.stream;
      if (!contains(streams, stream)) {
        streams.push_back(stream);
        chart_.rows.push_back(
            {streams.size() == 1 ? schedule : fmt::format("{}, stream {}", schedule, stream),
             {},
             streams.size() == 1 ? shown_time(chunks * timeline.seconds) : ""});
      }
      const Operation& operation = operation_of(node.item);
      const std::string hue = color(node.item.problem.index());
      if (std::ranges::find(chart_.legend, operation.name, &LegendEntry::label) ==
          chart_.legend.end())
        chart_.legend.push_back({std::string(operation.name), "bar " + hue});
      const TaskTimes& times = timeline.tasks[id];
      const double start = chunks * times.start;
      const double end = chunks * times.end;
      chart_.rows[first + as_size(std::ranges::find(streams, stream) - streams.begin())]
          .bars.push_back(
              {start / unit_.scale, end / unit_.scale, hue,
               fmt::format("{}\n{}\n{}; alone, {}\nLimited by {}", node.name,
                           operation.describe_problem(node.item), shown_time(end - start),
                           shown_time(chunks * times.alone.seconds), label(times.alone.limiter())),
               node.name});
      sheet_->add({schedule, node.name, stream, microseconds(start), microseconds(end),
                   microseconds(end - start), name(times.alone.limiter())});
    }
  }

  void add_to(Page& page, const std::string& note) const {
    page.add_chart("Timelines", note, sheet_, chart_);
    page.add_table("Operations", "", sheet_);
    page.add_caveat(kInterferenceCaveat);
  }

 private:
  TimeUnit unit_;
  BarChart chart_;
  std::shared_ptr<Sheet> sheet_ =
      new_sheet({"schedule", "name", "stream", "start_us", "end_us", "time_us", "limiter"});
};

}  // namespace

Page dropout_page(const Arguments& arguments, const Console& console) {
  const auto [request, model, platform, settings] =
      read_scenario<DropoutRequest>(arguments, console);
  const DropoutResult result = predict_dropout(model, request, platform);
  Page page{fmt::format("Attention dropout in one block of {}: {} x {} tokens",
                        file_label(model.name), request.run.batch, request.run.seq_len)};
  page.summary.push_back(fmt::format(
      "On {}, choose {}. The block takes {} with no dropout, {} with the mask made first, {} with "
      "it fused into attention, and {} with it made beside the GEMMs. "
      "The random numbers take {} alone. Overlapped, {} of that is still exposed, and the GEMMs "
      "take {:.2f}x as long{}.{}",
      file_label(platform.name()), result.recommendation(), shown_time(result.none.seconds()),
      shown_time(result.sequential.seconds()), shown_time(result.fused.seconds()),
      shown_time(result.overlap_seconds), shown_time(result.rng_seconds),
      result.exposed_seconds > 0 ? shown_time(result.exposed_seconds) : "none",
      result.gemm_slowdown,
      result.contended.empty() ? "" : fmt::format(", mostly for want of {}", result.contended),
      result.mask_fits ? "" : " A stored mask does not fit in memory, which leaves only fused."));
  Timelines timelines(
      std::max({result.sequential.seconds(), result.fused.seconds(), result.overlap_seconds}));
  for (const auto& [schedule, turn] : {std::pair("no dropout", &result.none),
                                       {"sequential", &result.sequential},
                                       {"fused", &result.fused}})
    timelines.add(schedule, turn->graph, turn->timeline, turn->chunks, true);
  timelines.add("overlap", result.overlap.graph, result.overlap.together.timeline,
                real(result.chunks), false);
  timelines.add_to(
      page, "From the end of one attention to the end of the next." +
                (result.chunks > 1
                     ? fmt::format(" The mask is made in {} chunks, whose times are drawn summed.",
                                   result.chunks)
                     : ""));
  page.add_hardware(platform);
  return page;
}

Page corun_page(const Arguments& arguments, const Console& console) {
  const GraphInput input =
      read_graph(arguments.all("operations"), overrides_of(arguments), console);
  const Corun result =
      corun(input.graph, carve_out_of(arguments), input.platform, input.conditions());
  const Timeline& together = result.together.timeline;
  Page page{"Operations that share a GPU"};
  std::string text =
      fmt::format("On {}, they take {} together and {} in turn.", file_label(input.platform.name()),
                  shown_time(together.seconds), shown_time(result.sequential_seconds));
  TaskId worst = 0;
  for (TaskId id = 0; id < result.graph.size(); ++id)
    worst = result.slowdown(id) > result.slowdown(worst) ? id : worst;
  if (!result.contended(worst).empty())
    text += fmt::format(" “{}” suffers most: it takes {:.2f}x as long, mostly for want of {}.",
                        result.graph[worst].name, result.slowdown(worst), result.contended(worst));
  page.summary.push_back(text);
  Timelines timelines(std::max(together.seconds, result.sequential_seconds));
  timelines.add("in turn", input.graph, in_turn(input.graph, input.platform, input.conditions()), 1,
                true);
  timelines.add("together", result.graph, together, 1, false);
  timelines.add_to(page, "");
  page.add_hardware(input.platform);
  return page;
}

}  // namespace warpline
