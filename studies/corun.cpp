// `corun`: operations that run concurrently on one GPU, compared with running them in sequence.
#include <sstream>

#include <fmt/core.h>

#include "studies/graph_input.hpp"
#include "studies/kernel_notes.hpp"
#include "studies/options.hpp"
#include "studies/study.hpp"
#include "studies/timeline.hpp"
#include "studies/wording.hpp"
#include "workloads/plan/schedule.hpp"

namespace warpline {
namespace {

struct CorunRequest {
  std::string operations;
  Count carve_out = 0;
  Partial<RunConditions> run;  ///< overrides each operation's own conditions

  static const Schema<CorunRequest>& schema() {
    static const auto schema =
        Schema<CorunRequest>()
            .add("operations", &CorunRequest::operations,
                 "operations with their flags and a ; between them, or a CSV file of cases",
                 required({}))
            .add("carve_out", &CorunRequest::carve_out,
                 "CTAs of each later stream that a stream leaves room for on each SM",
                 between(0, 32))
            .nest("", &CorunRequest::run, Partial<RunConditions>::schema());
    return schema;
  }
};

class CorunStudy final : public StudyOf<CorunRequest> {
 public:
  void take_options(Arguments& arguments, const Context& context) override {
    sources_ = arguments.take("operations");
    context_ = &context;
  }

  /// The command's operations may come from a file that names their GPU.
  std::shared_ptr<const Platform> load_platform(const Overrides& overrides) override {
    input_ = read_graph(sources_, overrides, *std::exchange(context_, nullptr));
    return std::make_shared<const Platform>(input_->platform);
  }

  void prepare(Platform& gpu) override {
    if (request.operations.empty()) return;
    for (const Node& node : read_operations(gpu).graph)
      operation_of(node.item).prepare(node.item, gpu);
  }

  std::optional<Rows> listed_rows(StudyRow& /*row*/) override {
    const Timeline& timeline = result_.together.timeline;
    Rows rows({"name", "op", "problem", "stream", "alone_us", "time_us", "slowdown", "limiter",
               "contended", "ready_us", "start_us", "end_us", "critical", "total_us",
               "sequential_us", "validated", "energy_j"});
    for (TaskId id = 0; id < result_.graph.size(); ++id) {
      const Node& node = result_.graph[id];
      const TaskTimes& times = timeline.tasks[id];
      const Operation& operation = operation_of(node.item);
      rows.add({node.name, operation.name, operation.describe_problem(node.item), node.stream,
                microseconds(result_.alone_seconds[id]), microseconds(times.seconds()),
                ratio(result_.slowdown(id)), name(times.alone.limiter()), result_.contended(id),
                microseconds(times.ready), microseconds(times.start), microseconds(times.end),
                contains(timeline.critical_path, id), microseconds(timeline.seconds),
                microseconds(result_.sequential_seconds), false, joules(times.alone.joules)});
    }
    return rows;
  }

  [[nodiscard]] Sentences notes() const override {
    Sentences notes;
    for (TaskId id = 0; id < result_.graph.size() && request.carve_out == 0; ++id) {
      const Node& node = result_.graph[id];
      const TaskTimes& times = result_.together.timeline.tasks[id];
      if (2 * times.crowded.sum() < times.alone.seconds) continue;
      const bool is_small = misfit_of(room_for(node.item, 2, platform()),
                                      platform().machine().sm_capacity) == Misfit::none;
      notes.push_back(fmt::format("'{}' is short of {} while others run.{}", node.name,
                                  name(times.crowded.largest()),
                                  is_small && id > 0 ? " --carve-out 1 leaves it room." : ""));
    }
    const Plan plan{{{result_.graph}}, 1, input_->conditions()};
    append(notes, kernel_notes(plan, verdict().seconds, platform()));
    return notes;
  }

  [[nodiscard]] std::string evidence() const override { return std::string(kInterferenceEvidence); }
  [[nodiscard]] std::shared_ptr<const ScheduledGraph> timeline() const override {
    return shared(ScheduledGraph{result_.graph, result_.together});
  }

  void explain(Explanation& out) const override {
    const double together = verdict().seconds;
    const double apart = result_.sequential_seconds;
    out.heading = "On " + platform().name();
    std::vector<Fact> problems;
    TaskId worst = 0;
    for (TaskId id = 0; id < result_.graph.size(); ++id) {
      const Node& node = result_.graph[id];
      problems.push_back({node.name, operation_of(node.item).describe_problem(node.item)});
      if (result_.slowdown(id) > result_.slowdown(worst)) worst = id;
    }
    out.add(problems);
    out.add("", corun_table(result_));
    out.add({{"together", shown(together / kMicro) + " us"},
             {"in turn",
              fmt::format("{} us, {:.2f}x as long", shown(apart / kMicro), apart / together)}});
    if (!out.for_page) return;

    out.title = "Operations that share a GPU";
    const std::string gpu = file_label(platform().name());
    out.answer =
        shown_time(together) == shown_time(apart)
            ? fmt::format(
                  "On {}, overlap gains nothing: the operations take {}, together or in turn.", gpu,
                  shown_time(apart))
            : fmt::format("On {}, the operations take {} together and {} in turn.", gpu,
                          shown_time(together), shown_time(apart));
    out.figures = {{"Time together", shown_time(together), "", 1 / together},
                   {"Time in turn", shown_time(apart)},
                   {"Gain from overlap", fmt::format("{:.2f}x", apart / together)}};
    if (!result_.contended(worst).empty()) {
      out.figures.push_back({"Worst slowdown", fmt::format("{:.2f}x", result_.slowdown(worst)),
                             fmt::format("“{}” is short of {}", result_.graph[worst].name,
                                         result_.contended(worst))});
    }
    Rows spans;
    add_spans(spans, "in turn", input_->graph,
              in_turn(input_->graph, platform(), input_->conditions()), true);
    add_spans(spans, "together", result_.graph, result_.together.timeline, false);
    const auto rows = shared(spans);
    out.exhibits = {{"Timelines", "", rows, Spans{}}, {"Operations", "", rows}};
  }

 private:
  /// In a sweep or a row of `predict`, the operations are a parameter and the GPU is given.
  [[nodiscard]] GraphInput read_operations(const Platform& gpu) const {
    if (request.operations.empty())
      throw MissingInput("operations is missing: give two or more, with a ; between them",
                         "operations");
    std::stringstream nothing;
    GraphInput input = read_graph({request.operations}, {.hw = gpu.name()},
                                  {nothing, nothing, [](std::string_view) {}});
    if (!input.platform.changes().empty())
      throw InputError(
          "operations: its file changes the hardware, which only --set or a row may do here",
          "operations");
    for (Node& node : input.graph) request.run.lay_over(node.item.run);
    return input;
  }

  Verdict solve(StudyRow& row) override {
    if (sources_.empty()) input_ = read_operations(platform());
    result_ = corun(input_->graph, request.carve_out, platform(), input_->conditions());
    const Cost cost = cost_of(result_.graph, result_.together, 1, platform().machine());
    row.put({microseconds(result_.sequential_seconds),
             ratio(result_.sequential_seconds / cost.seconds)});
    return {cost.seconds, cost.joules, cost.limiters};
  }

  std::vector<std::string> sources_;  ///< the command's positional arguments
  const Context* context_ = nullptr;
  std::optional<GraphInput> input_;
  Corun result_;
};

}  // namespace

StudyInfo corun_study() {
  return declare<CorunStudy>(
      {.name = "corun",
       .summary = "Run operations together on one GPU, and show what they fight over",
       .examples =
           {"corun --hw h100 'gemm --m 8192 --n 8192 --k 8192' 'rng --q-len 8192 --heads 32' "
            "--carve-out 1",
            "corun examples/graphs/overlap.csv --carve-out 2 --trace overlap.json",
            "sweep corun --hw h100 --operations examples/graphs/overlap.csv --carve-out 0:4"},
       .results = {"time_us", "sequential_us", "speedup_over_sequential"},
       .headline = {"time_us", "sequential_us", "speedup_over_sequential", "limiter"},
       .adjust = [](Command& command) {
         *command.option("operations") = {"operations",
                                          "each in quotes with its flags, or a CSV file of cases; "
                                          "either may add stream, priority and after",
                                          "OPERATION", Arity::positionals};
         command.option("hw")->help =
             "a built-in GPU or a TOML file, unless the file of cases names one";
         command.has_timeline = true;
       }});
}

}  // namespace warpline
