// `warpline block`: one transformer block, operation by operation.
#include "studies/models/block.hpp"

#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/scenario.hpp"
#include "cli/views/answer.hpp"
#include "cli/views/timeline.hpp"
#include "studies/evidence.hpp"

namespace warpline {
namespace {

const Columns& sweep_columns() {
  static const Columns columns{
      "time_us",        "limiter",    "critical_path_us", "gemm_us",    "attention_us",
      "elementwise_us", "used_layer", "layers_like_it",   "used_dtype", "used_kv_dtype",
      "validated",      "experts_us", "communication_us"};
  return columns;
}

/// Of the operations' times alone.
struct Totals {
  double gemm = 0;
  double attention = 0;
  double elementwise = 0;
  double experts = 0;
  double communication = 0;
  Amounts<Limiter> attributed;

  Totals(const OperationGraph& graph, const Timeline& timeline) {
    for (TaskId id = 0; id < graph.size(); ++id) {
      const auto& problem = graph[id].item.problem;
      const Estimate& alone = timeline.tasks[id].alone;
      (std::holds_alternative<Gemm>(problem) ? gemm
       : std::holds_alternative<Elementwise>(problem) || std::holds_alternative<Scan>(problem)
           ? elementwise
       : std::holds_alternative<Experts>(problem)    ? experts
       : std::holds_alternative<Collective>(problem) ? communication
                                                     : attention) += alone.seconds;
      attributed += alone.attributed;
    }
  }
};

Cells fill(const BlockRequest& request, const Model& model, const Platform& platform) {
  const Block block = build_block(model, request);
  const Timeline timeline = predict(block.graph, platform, request.run.conditions()).timeline;
  const Totals totals(block.graph, timeline);
  return {microseconds(timeline.seconds),
          name(totals.attributed.largest()),
          microseconds(timeline.critical_seconds),
          microseconds(totals.gemm),
          microseconds(totals.attention),
          microseconds(totals.elementwise),
          block.layer,
          model.layers_like(block.kind),
          name(block.dtype),
          name(block.attention_type),
          false,
          microseconds(totals.experts),
          microseconds(totals.communication)};
}

std::string operation_rows(const Block& block, const GraphPrediction& prediction,
                           const Platform& platform, Style style) {
  const Timeline& timeline = prediction.timeline;
  const bool for_people = style == Style::table;
  Rows rows(style, for_people ? Columns{"operation", "time_us", "share_pct", "limiter", "contended",
                                        "critical", "impl", "problem"}
                              : Columns{"name", "op", "impl", "problem", "stream", "time_us",
                                        "limiter", "tflops", "clock_mhz", "start_us", "end_us",
                                        "critical", "contended", "validated"});
  for (TaskId id = 0; id < block.graph.size(); ++id) {
    const Node& node = block.graph[id];
    const Case& item = node.item;
    const TaskTimes& times = timeline.tasks[id];
    const double seconds = times.end - times.start;
    const Operation& operation = operation_of(item);
    Lowered lowered;
    operation.lower(item, platform, lowered);
    const std::string problem = operation.describe_problem(item);
    const bool critical = contains(timeline.critical_path, id);
    const std::string_view limiter = name(times.alone.limiter());
    if (for_people) {
      rows.add({node.name, microseconds(seconds), percent(seconds / timeline.seconds), limiter,
                prediction.contended(id), critical ? "*" : "", lowered.impl, problem});
      continue;
    }
    rows.add({node.name, operation.name, lowered.impl, problem, node.stream, microseconds(seconds),
              limiter, Number{lowered.roofline.flop / seconds / kTera, 5},
              Number{times.alone.clock_hz / kMega, 4}, microseconds(times.start),
              microseconds(times.end), critical, prediction.contended(id),
              evidence_for(item, lowered, platform).applies});
  }
  return rows.text();
}

std::string for_people(const ScenarioInput<BlockRequest>& input, const Block& block,
                       const GraphPrediction& prediction) {
  const auto& [request, model, platform, settings] = input;
  const ModelRun& run = request.run;
  const Timeline& timeline = prediction.timeline;
  const Totals totals(block.graph, timeline);
  const auto share = [&](double seconds) { return kPercent * seconds / totals.attributed.sum(); };
  return fmt::format(
      "{}, layer {} ({}; {} of its {} are like it), on {}\n{}"
      "{} of {} x {} tokens in {}, with {} attention{}\n\n{}\n"
      "  time           {} us: {:.0f}% {}, {:.0f}% attention, {:.0f}% the rest\n"
      "  limiter        {}\n"
      "  critical path  {} us, through the operations marked *\n\n"
      "Measured error: none for a whole block{}. GEMMs and attention are measured alone; the "
      "kernels between them are not.\n",
      printable(model.name), block.layer, describe(block.kind, model),
      model.layers_like(block.kind), model.layers, printable(platform.name()),
      changed_hardware_lines(platform), name(request.phase), run.batch, run.seq_len,
      name(block.dtype), name(block.attention_type),
      run.tp > 1 ? fmt::format("; one GPU of {}, {} its communication", run.tp,
                               request.communicate ? "with" : "without")
                 : "",
      operation_rows(block, prediction, platform, Style::table), shown(timeline.seconds / kMicro),
      share(totals.gemm + totals.experts), totals.experts > 0 ? "GEMMs and experts" : "GEMMs",
      share(totals.attention), share(totals.elementwise + totals.communication),
      name(totals.attributed.largest()), shown(timeline.critical_seconds / kMicro),
      request.streams > 1 ? ", or for kernels that run together" : "");
}

int run_block(const Arguments& arguments, const Console& console) {
  const Style style = style_of(arguments, Style::table);
  const auto input = read_scenario<BlockRequest>(arguments, console);
  const Block block = build_block(input.model, input.request);
  const GraphPrediction prediction =
      predict(block.graph, input.platform, input.request.run.conditions());
  emit_with_timeline(style == Style::table
                         ? for_people(input, block, prediction)
                         : operation_rows(block, prediction, input.platform, style),
                     block.graph, prediction, arguments, console);
  return 0;
}

}  // namespace

Subject block_subject() {
  Subject subject = scenario_subject<BlockRequest>(
      {.name = "block",
       .summary = "Predict one transformer block of a model, operation by operation",
       .examples = {"block --hw h100 --model llama3-70b --seq-len 8192 --tp 8 --dtype fp8",
                    "block --hw b200 --model deepseek-v3 --phase decode --batch 64 --seq-len 4096 "
                    "--tp 8 --trace block.json"},
       .run = run_block},
      sweep_columns(), fill, {"time_us", "limiter", "gemm_us", "attention_us", "elementwise_us"});
  add_output_options(subject.command, Style::table);
  add_timeline_options(subject.command);
  return subject;
}

}  // namespace warpline
