// `warpline dropout`: where attention dropout's random numbers are best made.
#include "studies/models/dropout.hpp"

#include <cmath>

#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/scenario.hpp"
#include "cli/views/answer.hpp"
#include "cli/views/corun.hpp"
#include "cli/views/timeline.hpp"

namespace warpline {
namespace {

const Columns& dropout_columns() {
  static const Columns columns{"none_us",
                               "sequential_us",
                               "fused_us",
                               "overlap_us",
                               "speedup_over_sequential",
                               "speedup_over_fused",
                               "recommendation",
                               "rng_us",
                               "exposed_rng_us",
                               "gemm_slowdown",
                               "rng_slowdown",
                               "stored_attention_slowdown",
                               "fused_attention_slowdown",
                               "contended",
                               "mask_bytes",
                               "held_bytes",
                               "chunks",
                               "used_carve_out",
                               "used_dtype",
                               "used_kv_dtype",
                               "validated"};
  return columns;
}

Cells result_cells(const DropoutResult& result) {
  return {microseconds(result.none.seconds()),
          microseconds(result.sequential.seconds()),
          microseconds(result.fused.seconds()),
          microseconds(result.overlap_seconds),
          ratio(result.sequential.seconds() / result.overlap_seconds),
          ratio(result.fused.seconds() / result.overlap_seconds),
          result.recommendation(),
          microseconds(result.rng_seconds),
          microseconds(result.exposed_seconds),
          ratio(result.gemm_slowdown),
          result.rng_slowdown > 0 ? Cell(ratio(result.rng_slowdown)) : Cell(),
          ratio(result.stored_attention_slowdown),
          ratio(result.fused_attention_slowdown),
          result.contended,
          rounded(result.mask_bytes),
          Number{std::round(result.held_bytes)},
          result.chunks,
          result.carve_out,
          name(result.block.dtype),
          name(result.block.attention_type),
          false};
}

Cells fill(const DropoutRequest& request, const Model& model, const Platform& platform) {
  return result_cells(predict_dropout(model, request, platform));
}

std::string schedules(const DropoutResult& result) {
  std::string text;
  const auto line = [&](std::string_view name, double seconds, const std::string& remark) {
    text += fmt::format("  {:<12}{:>10} us  {:.2f}x  {}\n", name, shown(seconds / kMicro),
                        seconds / result.none.seconds(), remark);
  };
  text += fmt::format("  {:<12}{:>10} us\n", "no dropout", shown(result.none.seconds() / kMicro));
  line("sequential", result.sequential.seconds(),
       fmt::format("{} us of RNG; reading the mask makes attention {:.2f}x as long",
                   shown(result.rng_seconds / kMicro), result.stored_attention_slowdown));
  line("fused", result.fused.seconds(),
       fmt::format("RNG makes attention {:.2f}x as long", result.fused_attention_slowdown));
  line("overlap", result.overlap_seconds,
       fmt::format("{} us of RNG is exposed; the GEMMs take {:.2f}x as long{}",
                   shown(result.exposed_seconds / kMicro), result.gemm_slowdown,
                   result.contended.empty() ? "" : fmt::format(" ({})", result.contended)));
  return text;
}

std::string mask_line(const DropoutRequest& request, const DropoutResult& result) {
  const auto size = [](double bytes) { return format_quantity(bytes, Dimension::bytes, 3); };
  std::string text = size(result.mask_bytes) + " for each block";
  if (result.chunks > 1)
    text += fmt::format(", in {} chunks of up to {}", result.chunks, size(result.held_bytes));
  if (request.training && request.backward_mask == BackwardMask::reread) {
    text += fmt::format("; {} for all, kept until backward reads them", size(result.held_bytes));
  }
  return result.mask_fits ? text : text + ". That is over --mask-memory, which leaves only fused";
}

std::string for_people(const ScenarioInput<DropoutRequest>& input, const DropoutResult& result) {
  const auto& [request, model, platform, settings] = input;
  const ModelRun& run = request.run;
  return fmt::format(
      "Attention dropout in one block of {}{}{}, on {}\n{}"
      "{}, {} x {} tokens, {} mask ({}), {} with {} attention; Philox4x32 with {} and {} bits an "
      "element\n\n{}\n"
      "  speed-up    overlap runs at {:.2f}x the speed of sequential, and {:.2f}x that of fused\n"
      "  mask        {}\n"
      "  choose      {}\n\n"
      "The overlap{}, with room on each SM for {} of the generator\n{}\n{}",
      printable(model.name),
      request.heads > 0 ? fmt::format(" scaled to {} heads", request.heads) : "",
      run.tp > 1 ? fmt::format(", one GPU of {}", run.tp) : "", printable(platform.name()),
      changed_hardware_lines(platform), request.training ? "Forward and backward" : "Forward",
      run.batch, run.seq_len, request.causal ? "causal" : "full",
      describe(result.block.kind, model), name(result.block.dtype),
      name(result.block.attention_type), counted(request.philox.rounds, "round"),
      request.philox.bits, schedules(result), result.sequential.seconds() / result.overlap_seconds,
      result.fused.seconds() / result.overlap_seconds, mask_line(request, result),
      result.recommendation(), result.chunks > 1 ? " of one chunk" : "",
      counted(result.carve_out, "CTA"), corun_rows(result.overlap, Style::table),
      kInterferenceCaveat);
}

std::string as_data(const ScenarioInput<DropoutRequest>& input, const DropoutResult& result,
                    Style style) {
  ScenarioPoint<DropoutRequest> row(dropout_columns(), fill, input.settings);
  row.show_inputs(input.request, input.platform);
  row.show_results(result_cells(result));
  return one_row(style, row.columns(), row.cells());
}

int run_dropout(const Arguments& arguments, const Console& console) {
  const Style style = style_of(arguments, Style::table);
  const auto input = read_scenario<DropoutRequest>(arguments, console);
  const DropoutResult result = predict_dropout(input.model, input.request, input.platform);
  emit_with_timeline(
      style == Style::table ? for_people(input, result) : as_data(input, result, style),
      result.overlap.graph, result.overlap.together, arguments, console);
  return 0;
}

}  // namespace

Subject dropout_subject() {
  Subject subject = scenario_subject<DropoutRequest>(
      {.name = "dropout",
       .summary =
           "Compare attention dropout made in turn, fused into attention, and beside the GEMMs",
       .examples =
           {"dropout --hw h100 --model llama3-70b --seq-len 32768 --dtype fp8",
            "dropout --hw b200 --model gpt3-175b --seq-len 8192 --causal --bits 8 --training"},
       .run = run_dropout},
      dropout_columns(), fill,
      {"none_us", "sequential_us", "fused_us", "overlap_us", "speedup_over_sequential",
       "speedup_over_fused", "exposed_rng_us", "recommendation"});
  add_output_options(subject.command, Style::table);
  add_timeline_options(subject.command);
  return subject;
}

}  // namespace warpline
