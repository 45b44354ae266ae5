// `warpline serve`: latency and throughput under continuous batching, or the best ways to a target.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/scenario.hpp"
#include "cli/views/answer.hpp"
#include "cli/views/serving.hpp"
#include "studies/models/pareto.hpp"

namespace warpline {
namespace {

const Columns& serve_columns() {
  static const Columns columns = [] {
    Columns all{"ttft_ms",
                "tpot_ms",
                "output_tokens_per_s",
                "total_tokens_per_s",
                "output_tokens_per_s_per_gpu",
                "running",
                "batch_limit",
                "weights_gb",
                "cache_gb",
                "prefill_ms"};
    add_part_columns(all);
    all.insert(all.end(),
               {"used_gpus", "used_tp", "used_dp", "used_ep", "used_concurrency",
                "used_replication", "used_policy", "used_dispatch", "used_dtype", "used_kv_dtype"});
    return all;
  }();
  return columns;
}

double output_rate(const ServeRequest& request, const Serving& result) {
  return result.requests_per_second * real(request.output_len);
}

Cells result_cells(const ServeRequest& request, const Model& model, const Serving& result) {
  const Deployment& used = result.deployment;
  const double rate = output_rate(request, result);
  Cells cells{milliseconds(result.ttft),
              milliseconds(result.tpot()),
              figure(rate),
              figure(rate + result.requests_per_second * real(request.input_len)),
              figure(rate / real(used.gpus)),
              result.running,
              name(result.limit),
              gigabytes(result.weight_bytes),
              gigabytes(result.cache_bytes),
              milliseconds(result.prefill)};
  add_part_cells(cells, result.parts);
  const auto with_experts = [&](const Cell& cell) { return model.experts > 0 ? cell : Cell(); };
  cells.insert(cells.end(),
               {used.gpus, used.tp, used.dp, with_experts(used.ep), result.concurrency,
                with_experts(figure(used.replication)), with_experts(name(*used.policy)),
                dispatch_cell(result.dispatch), name(result.dtype), name(result.kv_dtype)});
  return cells;
}

Cells fill(const ServeRequest& request, const Model& model, const Platform& platform) {
  return result_cells(request, model, serve_or_search(request, model, platform).points.back());
}

std::string title(const ScenarioInput<ServeRequest>& input, const Serving& result) {
  const ServeRequest& request = input.request;
  return fmt::format("{} in {} with {} cache, on {}\n{}{} tokens in and {} out{}",
                     printable(input.model.name), name(result.dtype), name(result.kv_dtype),
                     describe_gpus(result.deployment.gpus, input.platform),
                     changed_hardware_lines(input.platform), request.input_len, request.output_len,
                     request.prefill ? "" : ", with prefill elsewhere");
}

std::string one_for_people(const ScenarioInput<ServeRequest>& input, const Serving& result) {
  const double rate = output_rate(input.request, result);
  Rows parts(Style::table, {"part of TPOT", "time_ms", "share_pct"});
  const auto add = [&](std::string_view part, double seconds) {
    if (seconds > 0)
      parts.add({part, Number{milliseconds(seconds).value, 3}, percent(seconds / result.tpot())});
  };
  for (const StepPart part : kEvery<StepPart>) add(name(part), result.parts[part]);
  add("of these, others' prompts", result.prefill);
  return fmt::format(
      "{}, for {}; {}\n\n"
      "  TTFT        {} ms\n"
      "  TPOT        {} ms\n"
      "  throughput  {:.0f} output tokens/s, {:.0f} for each GPU\n"
      "  batch       {}{}\n"
      "  memory      {:.1f} GB of weights and {:.1f} GB of cache on a GPU, of {:.0f} GB\n\n{}\n{}",
      title(input, result), counted(result.concurrency, "user"),
      describe_layout(result.deployment, input.model), shown(milliseconds(result.ttft).value),
      shown(milliseconds(result.tpot()).value), rate, rate / real(result.deployment.gpus),
      result.running,
      result.running < result.concurrency
          ? fmt::format(", as {} allows; the others queue", name(result.limit))
          : "",
      result.weight_bytes / kGiga, result.cache_bytes / kGiga,
      input.platform.gpu().dram.size / kGiga, parts.text(), kServeEvidence);
}

std::string front_for_people(const ScenarioInput<ServeRequest>& input, const ParetoFront& front) {
  Rows rows(Style::table, {"tpot_ms", "ttft_ms", "tokens/s/GPU", "concurrency", "tp", "dp", "ep",
                           "replication", "policy"});
  for (const Serving& point : front.points) {
    const Deployment& used = point.deployment;
    const bool routes = used.ep > 1;
    rows.add({Number{milliseconds(point.tpot()).value, 4},
              Number{milliseconds(point.ttft).value, 4},
              Number{output_rate(input.request, point) / real(used.gpus), 4}, point.concurrency,
              used.tp, used.dp, input.model.experts > 0 ? Cell(used.ep) : Cell(),
              routes ? Cell(figure(used.replication)) : Cell(),
              routes ? Cell(name(*used.policy)) : Cell()});
  }
  return fmt::format(
      "{}\nOf {} tried, these meet the target, and none has both a lower TPOT and more "
      "output\n\n{}\n{}",
      title(input, front.points.back()), counted(front.tried, "way"), rows.text(), kServeEvidence);
}

std::string as_data(const ScenarioInput<ServeRequest>& input, const ParetoFront& front,
                    Style style) {
  ScenarioPoint<ServeRequest> row(serve_columns(), fill, input.settings);
  row.show_inputs(input.request, input.platform);
  Rows rows(style, row.columns());
  for (const Serving& point : front.points) {
    row.show_results(result_cells(input.request, input.model, point));
    rows.add(row.cells());
  }
  return input.request.has_target() ? rows.text() : one_row(style, row.columns(), row.cells());
}

int run_serve(const Arguments& arguments, const Console& console) {
  const Style style = style_of(arguments, Style::table);
  const auto input = read_scenario<ServeRequest>(arguments, console);
  const ParetoFront front = serve_or_search(input.request, input.model, input.platform);
  for (const std::string& warning : front.warnings) console.warn(warning);
  const Serving& last = front.points.back();
  if (last.running < last.concurrency) {
    console.warn(
        fmt::format("{} lets only {} of concurrency '{}' run at once; TTFT counts the wait",
                    name(last.limit), last.running, last.concurrency));
  }
  const Policy policy = *last.deployment.policy;
  if (input.model.experts > 0 && info(policy).decode_only && last.routed_as != policy) {
    console.warn(fmt::format(
        "every step holds prefill, so policy '{}' is never used; see --prefill", name(policy)));
  }
  emit(style != Style::table        ? as_data(input, front, style)
       : input.request.has_target() ? front_for_people(input, front)
                                    : one_for_people(input, front.points.back()),
       arguments, console);
  return 0;
}

}  // namespace

Subject serve_subject() {
  Subject subject = scenario_subject<ServeRequest>(
      {.name = "serve",
       .summary = "Predict TTFT, TPOT and throughput of a server, or search for a latency target",
       .examples =
           {"serve --hw h200 --model llama3-70b --tp 4 --dtype fp8 --input-len 1024 "
            "--output-len 1024 --concurrency 64",
            "serve --hw b200 --model qwen3-235b-a22b --gpus 8 --input-len 1024 --output-len "
            "2048 --max-tpot 30ms"},
       .run = run_serve},
      serve_columns(), fill,
      {"ttft_ms", "tpot_ms", "output_tokens_per_s_per_gpu", "running", "batch_limit"});
  add_output_options(subject.command, Style::table);
  return subject;
}

}  // namespace warpline
