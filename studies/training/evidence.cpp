#include "studies/training/evidence.hpp"

#include <cmath>

#include <fmt/core.h>

#include "studies/accuracy/record.hpp"
#include "studies/evidence_text.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

const Record& published_steps() {
  static const Record record("training_runs.csv");
  return record;
}

/// The group's row, or published_steps().size() if there is no such group.
std::size_t row_of_steps(std::string_view group) {
  std::size_t row = 0;
  while (row < published_steps().size() && published_steps().text(row, "group") != group) ++row;
  return row;
}

std::string error_of_framework(const TrainingJob& job) {
  const Record& record = published_steps();
  const std::size_t row = row_of_steps(job.framework.name);
  if (row == record.size()) return "docs/accuracy.md gives the error on the others.";
  return fmt::format("On all {} by {}, the median error is {:.0f}%.", record.count(row, "runs"),
                     job.framework.name, kPercent * record.share(row, "median_pct"));
}

/// How the request differs from that row's steps, as phrases for the evidence sentence.
std::vector<std::string> traits_beyond(std::size_t row, const TrainRequest& request,
                                       const TrainingJob& job) {
  std::vector<std::string> lacks;
  const auto sizes = sizes_of_step(job);
  for (const SizeRange& range : parse_ranges(published_steps().text(row, "sizes"))) {
    const double value =
        std::ranges::find(sizes, range.name, [](auto& size) { return size.first; })->second;
    if (range.holds(value)) continue;
    lacks.push_back(range.name == "recompute"
                        ? fmt::format("recompute {}", name(job.layout.recompute))
                        : range.describe_miss(value));
  }
  static const Names left_alone{
      "shard_group", "schedule",       "stage_layers", "hadamard",  "fused",
      "stochastic",  "square_weights", "first_bf16",   "last_bf16", "recipe",
      "gemm_impl",   "quantize_impl",  "dropout",      "load",      "skew"};
  static const TrainRequest usual;
  for (const std::string_view parameter : left_alone) {
    const auto& field = TrainRequest::schema().at(parameter);
    if (field.get(request) != field.get(usual))
      lacks.push_back(fmt::format("{} {}", parameter, field.format(field.get(request))));
  }
  return lacks;
}

}  // namespace

std::string group_of_step(const TrainingJob& job) {
  const std::string exchange =
      job.layout.cp > 1 ? fmt::format(" cp_comm {}", name(job.layout.cp_comm)) : "";
  const auto is_plain = [&](Count layer) {
    return has_dense_attention(job.model.spec_of(job.model.kind_of(layer)));
  };
  const std::string_view kind = !std::ranges::all_of(job.model.distinct_layers(), is_plain)
                                    ? "hybrid"
                                : job.model.experts > 0 ? "MoE"
                                                        : "dense";
  return fmt::format("a {} model in {} on {} by {} with {} attention{}", kind,
                     name(linear_type(job.model, job.precision)), job.platform.name(),
                     job.framework.name, lowercase(job.libraries.attention_impl),
                     exchange.empty() ? "" : " and" + exchange);
}

std::vector<std::pair<std::string_view, double>> sizes_of_step(const TrainingJob& job) {
  const TrainingLayout& layout = job.layout;
  return {{"hidden", job.model.hidden},
          {"seq_len", layout.seq_len},
          {"micro_batch", layout.micro_batch},
          {"tp", layout.tp},
          {"pp", layout.pp},
          {"vpp", layout.vpp},
          {"cp", layout.cp},
          {"ep", layout.ep},
          {"dp", layout.dp},
          {"zero", layout.zero},
          {"recompute", static_cast<int>(layout.recompute)}};
}

StepEvidence step_evidence(const TrainRequest& request, const TrainingJob& job) {
  const Platform& platform = job.platform;
  if (job.framework.name == kIdealFramework) {
    return {no_evidence_for("a step with no framework", platform) +
            " It is a best case; --framework gives a step that measurements back."};
  }
  if (!platform.is_stock()) {
    const std::string text = unmeasured_hardware(platform);
    return {text.empty() ? no_evidence_for("a step on changed hardware", platform) : text};
  }
  const Record& record = published_steps();
  const std::string group = group_of_step(job);
  const std::size_t row = row_of_steps(group);
  const std::vector<std::string> lacks =
      row == record.size() ? std::vector{group} : traits_beyond(row, request, job);
  if (!lacks.empty()) {
    return {fmt::format(
        "Measured error: none, and so no interval, since too few published steps have {}. {}",
        alternatives(lacks), error_of_framework(job))};
  }
  return {fmt::format("Measured error: a median {:.0f}% over {} published steps of {}. No "
                      "measurement backs the energy, or the division of the time.",
                      kPercent * record.share(row, "median_pct"), record.count(row, "runs"), group),
          ErrorInterval{recorded_number(record.text(row, "ratio_low")),
                        recorded_number(record.text(row, "ratio_high"))}};
}

}  // namespace warpline
