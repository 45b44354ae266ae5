#include "studies/models/serve_evidence.hpp"

#include <cmath>

#include <fmt/core.h>

#include "studies/accuracy/record.hpp"
#include "studies/evidence_text.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

/// The runs of one model in one type on one GPU.
struct PublishedRuns {
  std::string_view model;
  std::string_view hw;
  std::string_view dtype;
  Count runs = 0;
  double tpot_error = 0;  ///< median absolute relative error
  double ttft_bias = 0;   ///< median signed relative error
  ErrorInterval ratios;   ///< measured over predicted TPOT
  std::vector<SizeRange> sizes;
};

std::span<const PublishedRuns> published_runs() {
  static const std::vector<PublishedRuns> all = [] {
    const Record record("serving.csv");
    std::vector<PublishedRuns> groups;
    groups.reserve(record.size());
    for (std::size_t row = 0; row < record.size(); ++row) {
      groups.push_back({record.text(row, "model"),
                        record.text(row, "hw"),
                        record.text(row, "dtype"),
                        record.count(row, "runs"),
                        record.share(row, "tpot_median_pct"),
                        record.share(row, "ttft_bias_pct"),
                        {recorded_number(record.text(row, "ratio_low")),
                         recorded_number(record.text(row, "ratio_high"))},
                        parse_ranges(record.text(row, "sizes"))});
    }
    return groups;
  }();
  return all;
}

const PublishedRuns* runs_like(const ServeRequest& request, const Serving& point,
                               const Platform& platform) {
  if (!platform.is_stock()) return nullptr;
  const std::string_view model = model_shelf().builtin_name(request.run.model);
  for (const PublishedRuns& runs : published_runs()) {
    if (runs.model == model && runs.hw == platform.name() && runs.dtype == name(point.dtype))
      return &runs;
  }
  return nullptr;
}

/// What the point has and the runs lack, each to follow "no published run has".
std::vector<std::string> unpublished_traits(const ServeRequest& request, const Serving& point,
                                            const PublishedRuns& runs) {
  const Deployment& used = point.deployment;
  const std::map<std::string_view, Count> sizes{{"tp", used.tp},
                                                {"dp", used.dp},
                                                {"ep", std::max<Count>(used.ep, 1)},
                                                {"concurrency", point.concurrency},
                                                {"input_len", request.input_len},
                                                {"output_len", request.output_len},
                                                {"tokens", request.input_len + request.output_len}};
  std::vector<std::string> lacks;
  if (point.kv_dtype != DataType::fp8)
    lacks.push_back(fmt::format("kv_dtype {} (only fp8)", name(point.kv_dtype)));
  for (const SizeRange& range : runs.sizes) {
    const double value = real(sizes.at(range.name));
    if (!range.holds(value) && (range.name != "tokens" || lacks.empty()))
      lacks.push_back(range.describe_miss(value));
  }
  // These were compared above, or do not change how a server runs.
  static const Names others{"model",    "dtype", "kv_dtype", "gpus", "max_tpot",
                            "max_ttft", "price", "seed",     "draws"};
  static const ServeRequest usual;
  for (const auto& field : ServeRequest::schema().fields()) {
    if (!sizes.contains(field.name) && !contains(others, field.name) &&
        field.get(request) != field.get(usual))
      lacks.push_back(fmt::format("{} {}", field.name, field.format(field.get(request))));
  }
  return lacks;
}

}  // namespace

std::optional<ErrorInterval> published_interval(const ServeRequest& request, const Serving& point,
                                                const Platform& platform) {
  const PublishedRuns* runs = runs_like(request, point, platform);
  if (runs == nullptr || !unpublished_traits(request, point, *runs).empty()) return std::nullopt;
  return ErrorInterval{runs->ratios.low * point.tpot(), runs->ratios.high * point.tpot()};
}

std::string serving_evidence(const ServeRequest& request, const Serving& point,
                             const Platform& platform) {
  if (std::string text = unmeasured_hardware(platform); !text.empty()) return text;
  const PublishedRuns* runs = runs_like(request, point, platform);
  const std::vector<std::string> lacks =
      runs == nullptr
          ? std::vector{fmt::format("this model in {} on {}", name(point.dtype), platform.name())}
          : unpublished_traits(request, point, *runs);
  if (!lacks.empty()) {
    return fmt::format(
        "Measured error: none, and so no interval, since no published run has {}. docs/serving.md "
        "lists the runs.",
        alternatives(lacks));
  }
  return fmt::format(
      "Measured error: a median {:.0f}% in TPOT, over {} published runs of {} in {} on {}. TTFT is "
      "typically {:.0f}% too {} there. Two host overheads are fitted to the Llama runs, and none "
      "is held out.",
      kPercent * runs->tpot_error, runs->runs, runs->model, runs->dtype, runs->hw,
      kPercent * std::abs(runs->ttft_bias), runs->ttft_bias < 0 ? "short" : "long");
}

}  // namespace warpline
