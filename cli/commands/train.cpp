// `warpline train`: a training step by part, beside BF16 and FP8.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/scenario.hpp"
#include "cli/views/answer.hpp"
#include "studies/models/train_comparison.hpp"

namespace warpline {
namespace {

const Columns& train_columns() {
  static const Columns columns = [] {
    Columns all{"step_ms"};
    for (const TrainPart part : kEvery<TrainPart>) all.push_back(fmt::format("{}_ms", name(part)));
    all.insert(all.end(), {"tokens_per_s", "tflops", "speedup_over_bf16", "speedup_over_fp8",
                           "memory_gb", "activations_gb", "fits", "used_dtype", "used_first_bf16",
                           "used_last_bf16", "validated"});
    return all;
  }();
  return columns;
}

bool fits(const TrainStep& step, const Platform& platform) {
  return step.memory_bytes() <= platform.gpu().dram.size;
}

Cells result_cells(const TrainComparison& steps, const Platform& platform) {
  const TrainStep& step = steps.own;
  const double seconds = step.seconds();
  Cells cells{milliseconds(seconds)};
  for (const TrainPart part : kEvery<TrainPart>) cells.emplace_back(milliseconds(step.parts[part]));
  cells.insert(cells.end(),
               {figure(real(step.tokens) / seconds), figure(step.flop / seconds / kTera),
                ratio(steps.bf16.seconds() / seconds),
                steps.fp8 ? Cell(ratio(steps.fp8->seconds() / seconds)) : Cell(),
                gigabytes(step.memory_bytes()), gigabytes(step.activation_bytes),
                fits(step, platform), name(step.dtype), step.first_bf16, step.last_bf16, false});
  return cells;
}

Cells fill(const TrainRequest& request, const Model& model, const Platform& platform) {
  return result_cells({request, model, platform}, platform);
}

/// A column for each type.
std::string by_part(const TrainComparison& steps) {
  const std::vector<const TrainStep*> shown_steps = steps.distinct();
  Columns columns{""};
  for (const TrainStep* step : shown_steps) columns.emplace_back(name(step->dtype));
  Rows rows(Style::table, columns);
  const auto add = [&](std::string_view label, int digits,
                       const std::function<double(const TrainStep&)>& value) {
    Cells cells{label};
    for (const TrainStep* step : shown_steps) cells.emplace_back(Number{value(*step), digits});
    rows.add(cells);
  };
  for (const TrainPart part : kEvery<TrainPart>) {
    if (std::ranges::all_of(shown_steps, [&](auto* step) { return step->parts[part] == 0; }))
      continue;
    add(fmt::format("  {} (ms)", name(part)), 4,
        [&](const TrainStep& step) { return milliseconds(step.parts[part]).value; });
  }
  add("step (ms)", 4, [](const TrainStep& step) { return milliseconds(step.seconds()).value; });
  add("tokens/s", 4, [](const TrainStep& step) { return real(step.tokens) / step.seconds(); });
  add("TFLOP/s of a GPU", 4,
      [](const TrainStep& step) { return step.flop / step.seconds() / kTera; });
  add("memory of a GPU (GB)", 4, [](const TrainStep& step) { return step.memory_bytes() / kGiga; });
  return rows.text();
}

std::string prices(const ScenarioInput<TrainRequest>& input, const TrainStep& step) {
  const std::vector<RecipePrice> parts =
      recipe_prices(input.model, input.request, input.platform, step);
  Rows rows(Style::table, {"part of the recipe", "costs_ms", "share_pct", "off with"});
  for (const auto& [part, off_with, seconds] : parts)
    rows.add({part, Number{milliseconds(seconds).value, 3}, percent(seconds / step.seconds()),
              off_with});
  return parts.empty() ? "" : rows.text() + '\n';
}

std::string for_people(const ScenarioInput<TrainRequest>& input, const TrainComparison& steps) {
  const auto& [request, model, platform, settings] = input;
  const TrainStep& step = steps.own;
  return fmt::format(
      "A training step of {} in {}, on {} {}: tp {}, dp {}\n{}{} of {} tokens, in {} for each "
      "replica\n\n{}\n"
      "  speed-up    {:.2f}x over bf16{}\n\n{}"
      "{}",
      printable(model.name), name(step.dtype), request.tp * request.dp, printable(platform.name()),
      request.tp, request.dp, changed_hardware_lines(platform),
      counted(step.tokens / request.seq_len, "sequence"), request.seq_len,
      step.passes == 1 ? "one pass" : fmt::format("{} passes", step.passes), by_part(steps),
      steps.bf16.seconds() / step.seconds(),
      steps.fp8 ? fmt::format(", and {:.2f}x over fp8", steps.fp8->seconds() / step.seconds()) : "",
      prices(input, step), kTrainEvidence);
}

int run_train(const Arguments& arguments, const Console& console) {
  const Style style = style_of(arguments, Style::table);
  const auto input = read_scenario<TrainRequest>(arguments, console);
  const TrainComparison steps(input.request, input.model, input.platform);
  if (!fits(steps.own, input.platform)) {
    console.warn(
        fmt::format("the step does not fit in memory: weights, gradients and optimiser take {:.1f} "
                    "GB and activations "
                    "{:.1f} GB, and {} has {:.0f} GB; raise --tp or --dp, or lower --micro-batch",
                    steps.own.state_bytes / kGiga, steps.own.activation_bytes / kGiga,
                    input.platform.name(), input.platform.gpu().dram.size / kGiga));
  }
  ScenarioPoint<TrainRequest> row(train_columns(), fill, input.settings);
  row.show_inputs(input.request, input.platform);
  row.show_results(result_cells(steps, input.platform));
  emit(
      style == Style::table ? for_people(input, steps) : one_row(style, row.columns(), row.cells()),
      arguments, console);
  return 0;
}

}  // namespace

Subject train_subject() {
  Subject subject = scenario_subject<TrainRequest>(
      {.name = "train",
       .summary = "Predict a training step by part, and what FP8 or FP4 gains over BF16",
       .examples =
           {"train --hw b200 --model llama3-8b --dtype nvfp4 --seq-len 8192 --batch 8 --dp 8",
            "train --hw gb300 --model nemotron-h-12b --dtype nvfp4 --seq-len 8192 --batch 736 --dp "
            "32 --micro-batch 1"},
       .run = run_train},
      train_columns(), fill,
      {"step_ms", "gemm_ms", "quantize_ms", "tokens_per_s", "speedup_over_bf16", "speedup_over_fp8",
       "fits"});
  add_output_options(subject.command, Style::table);
  return subject;
}

}  // namespace warpline
