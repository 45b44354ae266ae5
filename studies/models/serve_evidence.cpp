#include "studies/models/serve_evidence.hpp"

#include <cmath>

#include <fmt/core.h>

#include "studies/accuracy/record.hpp"
#include "studies/evidence_text.hpp"
#include "studies/wording.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

struct PublishedRuns {
  std::string group;
  Count runs = 0;
  double tpot_error = 0;  ///< median absolute relative error
  double ttft_error = 0;  ///< the same; in the steady state, the median signed error
  ErrorInterval ratios;   ///< measured over predicted TPOT
  std::vector<SizeRange> sizes;
};

std::string steady_group(std::string_view model, std::string_view hw, std::string_view dtype) {
  return fmt::format("{} {} {}", model, hw, dtype);
}

std::span<const PublishedRuns> published_runs() {
  static const std::vector<PublishedRuns> all = [] {
    std::vector<PublishedRuns> groups;
    for (const bool is_steady : {true, false}) {
      const Record record(is_steady ? "serving.csv" : "serving_runs.csv");
      for (std::size_t row = 0; row < record.size(); ++row) {
        const auto text = [&](std::string_view column) { return record.text(row, column); };
        groups.push_back({is_steady ? steady_group(text("model"), text("hw"), text("dtype"))
                                    : std::string(text("group")),
                          record.count(row, "runs"),
                          record.share(row, "tpot_median_pct"),
                          record.share(row, is_steady ? "ttft_bias_pct" : "ttft_median_pct"),
                          {recorded_number(text("ratio_low")), recorded_number(text("ratio_high"))},
                          parse_ranges(text("sizes"))});
      }
    }
    return groups;
  }();
  return all;
}

const PublishedRuns* runs_like(const ServeRequest& request, const Serving& point,
                               const Model& model, const Platform& platform) {
  if (!platform.is_stock()) return nullptr;
  const std::string group = point.run ? group_of_run(point, model, platform)
                                      : steady_group(model_shelf().builtin_name(request.run.model),
                                                     platform.name(), name(point.dtype));
  const auto found = std::ranges::find(published_runs(), group, &PublishedRuns::group);
  return found == published_runs().end() ? nullptr : &*found;
}

/// How the point differs from the runs, as phrases that complete "no published run has".
std::vector<std::string> unpublished_traits(const ServeRequest& request, const Serving& point,
                                            const PublishedRuns& runs) {
  const auto sizes = sizes_of_run(request, point);
  std::vector<std::string> lacks;
  if (!point.run && point.kv_dtype != DataType::fp8)
    lacks.push_back(fmt::format("kv_dtype {} (only fp8)", name(point.kv_dtype)));
  for (const SizeRange& range : runs.sizes) {
    const double value =
        real(std::ranges::find(sizes, range.name, [](auto& size) { return size.first; })->second);
    if (range.name == "concurrency" && value == 0) continue;  // its arrival_rate or trace is named
    if (!range.holds(value) && (range.name != "tokens" || lacks.empty()))
      lacks.push_back(range.describe_miss(value));
  }
  // These were compared above, or do not change how a server runs.
  static const Names others{"model",    "dtype",    "kv_dtype",    "gpus",      "tp",
                            "dp",       "ep",       "concurrency", "input_len", "output_len",
                            "max_tpot", "max_ttft", "price",       "seed",      "draws"};
  // The published runs of engines vary in these, so the request queue may take any value.
  static const Names varied{"engine",        "chunk",           "max_batch",       "poll_steps",
                            "length_spread", "prefill_workers", "decode_workers",  "prefill_tp",
                            "prefill_dp",    "prefill_ep",      "slo_ttft",        "slo_tpot",
                            "percentile",    "disaggregate",    "max_draft_tokens"};
  static const ServeRequest usual;
  ServeRequest used = request;  // with what a search chose
  used.queue = point.queue;
  if (point.deployment.replication > 1) used.run.replication = point.deployment.replication;
  for (const auto& field : ServeRequest::schema().fields()) {
    if (field.get(used) != field.get(usual) && !contains(others, field.name) &&
        !(point.run && contains(varied, field.name)))
      lacks.push_back(fmt::format("{} {}", field.name, field.format(field.get(used))));
  }
  return lacks;
}

}  // namespace

std::string group_of_run(const Serving& point, const Model& model, const Platform& platform) {
  return fmt::format("{:.1f}B {} {} {} {} {}", model.parameters() / kGiga, platform.name(),
                     name(point.dtype), name(point.kv_dtype), point.deployment.engine,
                     point.queue.workers.prefill_workers > 0 ? "disaggregated" : "aggregated");
}

std::vector<std::pair<std::string_view, Count>> sizes_of_run(const ServeRequest& request,
                                                             const Serving& point) {
  const Deployment& used = point.deployment;
  return {{"tp", used.tp},
          {"dp", used.dp},
          {"ep", std::max<Count>(used.ep, 1)},
          {"concurrency", point.concurrency},
          {"input_len", request.input_len},
          {"output_len", request.output_len},
          {"tokens", request.input_len + request.output_len}};
}

std::optional<ErrorInterval> published_interval(const ServeRequest& request, const Serving& point,
                                                const Model& model, const Platform& platform) {
  const PublishedRuns* runs = runs_like(request, point, model, platform);
  if (runs == nullptr || !unpublished_traits(request, point, *runs).empty()) return std::nullopt;
  return ErrorInterval{runs->ratios.low * point.tpot(), runs->ratios.high * point.tpot()};
}

std::string serving_evidence(const ServeRequest& request, const Serving& point, const Model& model,
                             const Platform& platform) {
  if (std::string text = unmeasured_hardware(platform); !text.empty()) return text;
  const PublishedRuns* runs = runs_like(request, point, model, platform);
  const std::string setup =
      fmt::format("{} in {} on {}{}{}", runs == nullptr ? "this model" : file_label(model.name),
                  name(point.dtype), platform.name(),
                  point.run ? " by " + file_label(point.deployment.engine) : "",
                  point.queue.workers.prefill_workers > 0 ? ", disaggregated" : "");
  const std::vector<std::string> lacks =
      runs == nullptr ? std::vector{setup} : unpublished_traits(request, point, *runs);
  if (!lacks.empty() && runs != nullptr) {
    return fmt::format(
        "Measured error: none, and so no interval, since no published run has {}. On the {} runs "
        "of {}, the median error of TPOT is {:.0f}%.",
        alternatives(lacks), runs->runs, setup, kPercent * runs->tpot_error);
  }
  if (!lacks.empty()) {
    return fmt::format(
        "Measured error: none, and so no interval, since no published run has {}. docs/accuracy.md "
        "lists the runs.",
        alternatives(lacks));
  }
  if (point.run) {
    return fmt::format(
        "Measured error: a median {:.0f}% in TPOT and {:.0f}% in TTFT, over {} published runs of "
        "{}. "
        "docs/accuracy.md says which runs the engine's host costs are fitted to.",
        kPercent * runs->tpot_error, kPercent * runs->ttft_error, runs->runs, setup);
  }
  return fmt::format(
      "Measured error: a median {:.0f}% in TPOT, over {} published runs of {}. TTFT is typically "
      "{:.0f}% "
      "too {} there; --engine models it better. Two host overheads are fitted to the Llama runs, "
      "and none is held out.",
      kPercent * runs->tpot_error, runs->runs, setup, kPercent * std::abs(runs->ttft_error),
      runs->ttft_error < 0 ? "short" : "long");
}

}  // namespace warpline
