#include "validation/runs/step_scores.hpp"

#include <cmath>

#include <fmt/core.h>

#include "base/statistics.hpp"
#include "studies/training/evidence.hpp"
#include "studies/wording.hpp"
#include "validation/runs/run_scores.hpp"

namespace warpline {
namespace {

struct StepScore {
  MeasuredStep measured;
  std::optional<TrainStep> step;  ///< none if `train` refused it
  std::string refusal;

  /// These two are relative, and above zero where the prediction is too high.
  [[nodiscard]] std::optional<double> time_error() const {
    return step ? std::optional(step->seconds() / measured.seconds - 1) : std::nullopt;
  }
  [[nodiscard]] std::optional<double> memory_error() const {
    if (!step || measured.memory_bytes == 0) return std::nullopt;
    return memory_like_measured(*step) / measured.memory_bytes - 1;
  }
  [[nodiscard]] double memory_like_measured(const TrainStep& predicted) const {
    return measured.memory_kind == "reserved" ? predicted.reserved_bytes : predicted.memory_bytes();
  }
};
using StepScores = std::vector<StepScore>;
using StepGroup = std::vector<const StepScore*>;

constexpr std::array<std::string_view, 6> kStepFacets{"op",    "hw",    "impl",
                                                      "dtype", "model", "source"};

/// `impl` is the framework.
std::string facet_of(const StepScore& score, std::string_view facet) {
  const MeasuredStep& step = score.measured;
  const std::string& framework = step.request.run.framework;
  if (facet == "op") return "train";
  if (facet == "hw") return step.platform->name();
  if (facet == "impl") return framework.empty() ? std::string(kIdealFramework) : framework;
  if (facet == "dtype") return score.step ? std::string(name(score.step->dtype)) : "";
  return facet == "model" ? file_label(step.model->name) : step.source;
}

ErrorSummary step_error(const StepGroup& group,
                        std::optional<double> (StepScore::*error_of)() const) {
  std::vector<double> errors;
  for (const StepScore* score : group) {
    if (const std::optional<double> error = (score->*error_of)()) errors.push_back(*error);
  }
  return summarise(std::move(errors));
}

Cell share_cell(const std::optional<double>& share) {
  return share ? Cell(percent(*share)) : Cell();
}

/// A facet that the steps are not grouped by says "all".
Rows step_group_rows(const StepScores& scores, const Names& by) {
  std::map<std::vector<std::string>, StepGroup> groups;
  for (const StepScore& score : scores) {
    std::vector<std::string> labels(kStepFacets.size());
    std::ranges::transform(kStepFacets, labels.begin(), [&](std::string_view facet) {
      return contains(by, facet) ? facet_of(score, facet) : "all";
    });
    groups[labels].push_back(&score);
  }
  Rows rows(
      words_of("op hw impl dtype model source rows answered mape_pct median_pct p90_pct bias_pct "
               "memory_rows memory_median_pct"));
  for (const auto& [labels, group] : groups) {
    const ErrorSummary time = step_error(group, &StepScore::time_error);
    const ErrorSummary memory = step_error(group, &StepScore::memory_error);
    Cells cells(labels.begin(), labels.end());
    cells.insert(cells.end(), {std::ssize(group), time.rows});
    for (const auto which :
         {&ErrorSummary::mean, &ErrorSummary::median, &ErrorSummary::p90, &ErrorSummary::bias})
      cells.push_back(error_cell(time, which));
    cells.insert(cells.end(), {memory.rows, error_cell(memory, &ErrorSummary::median)});
    rows.add(cells);
  }
  return rows;
}

Rows each_step_rows(const StepScores& scores) {
  Rows rows(words_of(
      "place model hw impl dtype source seq_len batch micro_batch tp pp vpp cp ep dp zero "
      "recompute "
      "measured_step_ms step_ms error_pct measured_memory_gb memory_gb memory_error_pct error"));
  for (const StepScore& score : scores) {
    const auto& [measured, step, refusal] = score;
    const TrainRequest& request = measured.request;
    std::vector<std::string> labels;
    for (const char* facet : {"model", "hw", "impl", "dtype", "source"})
      labels.push_back(facet_of(score, facet));
    Cells cells{measured.place};
    cells.insert(cells.end(), labels.begin(), labels.end());
    cells.insert(
        cells.end(),
        {request.seq_len, or_else(request.batch, request.dp),
         step ? Cell(step->layout.micro_batch) : Cell(), request.tp, request.pp, request.vpp,
         request.cp, request.ep, request.dp, step ? Cell(step->layout.zero) : Cell(),
         name(request.recompute), milliseconds(measured.seconds),
         step ? Cell(milliseconds(step->seconds())) : Cell(), share_cell(score.time_error()),
         measured.memory_bytes > 0 ? Cell(gigabytes(measured.memory_bytes)) : Cell(),
         step ? Cell(gigabytes(score.memory_like_measured(*step))) : Cell(),
         share_cell(score.memory_error()), refusal});
    rows.add(cells);
  }
  return rows;
}

/// Steps of one group in the record.
struct AlikeSteps {
  StepGroup scores;
  std::vector<double> ratios;  ///< measured over predicted
  std::vector<SizeRange> ranges;

  void add(const StepScore& score, const TrainingJob& job) {
    scores.push_back(&score);
    ratios.push_back(1 / (1 + score.time_error().value_or(0)));
    const auto sizes = sizes_of_step(job);
    ranges.resize(sizes.size(), {.least = kLargestSide});
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const auto [size, value] = sizes[i];
      ranges[i] = {size, std::min(ranges[i].least, value), std::max(ranges[i].most, value)};
    }
  }
};

/// The rows of studies/accuracy/training_runs.csv: one for each group, and one for each framework
/// as a whole. A group with few steps is too weak as evidence, and is left out.
Rows record_of_steps(const StepScores& scores) {
  constexpr std::size_t kLeastSteps = 4;
  std::map<std::string, AlikeSteps> groups;
  for (const StepScore& score : scores) {
    const MeasuredStep& measured = score.measured;
    if (!score.step) continue;
    const CompletedRequest completed(*measured.model, measured.request, *measured.platform);
    groups[group_of_step(completed.job)].add(score, completed.job);
    groups[completed.job.framework.name].add(score, completed.job);
  }
  Rows rows(words_of("group runs median_pct ratio_low ratio_high sizes"));
  for (auto& [name, group] : groups) {
    if (group.scores.size() < kLeastSteps) continue;
    std::ranges::sort(group.ratios);
    rows.add({name, std::ssize(group.scores),
              Number{kPercent * step_error(group.scores, &StepScore::time_error).median, 2},
              Number{std::min(quantile(group.ratios, 0.1), 1.0), 3},
              Number{std::max(quantile(group.ratios, 0.9), 1.0), 3}, format_ranges(group.ranges)});
  }
  return rows;
}

void explain_steps(const StepScores& scores, const Names& by, bool lists_steps, Explanation& out) {
  const std::string steps = counted(std::ssize(scores), "training step");
  out.title = "The model against " + steps;
  out.heading = fmt::format(
      "Absolute error on {}, in percent of the measured time. Bias is the mean signed error.",
      steps);
  Columns shown(by.begin(), by.end());
  append(shown, words_of("rows answered median_pct mape_pct p90_pct bias_pct memory_median_pct"));
  const Rows groups = step_group_rows(scores, by).select(shown);
  if (!out.for_page) return out.add("", lists_steps ? each_step_rows(scores) : groups);

  const Rows all = step_group_rows(scores, {});
  const auto share = [&](const char* column) {
    return fmt::format("{:.1f}%", number_in(all.at(0, column)));
  };
  out.answer =
      fmt::format("On {}, the median error of the step's time is {}.", steps, share("median_pct"));
  out.figures = {{"Median error", share("median_pct")},
                 {"90th percentile", share("p90_pct")},
                 {"Bias", share("bias_pct"), "above zero is too slow"}};
  out.summary = {out.heading};
  StepScores answered = scores;
  std::erase_if(answered, [](const StepScore& score) { return !score.step; });
  const Guide equal{{{-INFINITY, -INFINITY}, {INFINITY, INFINITY}}};
  out.exhibits = {
      {"Predicted against measured time", "A dot on the line is right.",
       shared(each_step_rows(answered)),
       Dots{"measured_step_ms", "step_ms", "impl", "", Dots::Axes::logarithmic, {equal}}},
      {"By group", "", shared(groups)}};
}

}  // namespace

Answer validate_steps(const Arguments& arguments, const Context& context,
                      std::optional<double> max_error_pct) {
  const Names by = chosen_facets(arguments, kStepFacets, "framework");
  const auto scores = std::make_shared<StepScores>();
  for (MeasuredStep& step : read_training_steps(arguments.all("files"), arguments, context))
    scores->push_back({std::move(step)});
  workers_for(context).run(scores->size(), [&](std::size_t i) {
    auto& [measured, step, refusal] = (*scores)[i];
    try {
      step = train(*measured.model, measured.request, *measured.platform);
    } catch (const InputError& error) {
      refusal = error.what();
    }
  });
  Sentences refusals;
  for (const StepScore& score : *scores) {
    if (!score.step) refusals.push_back(fmt::format("{}: {}", score.measured.place, score.refusal));
  }
  report_refusals(refusals, scores->size(), context);
  if (arguments.flag("record")) return {record_of_steps(*scores)};

  const bool lists_steps = arguments.flag("rows");
  const Rows groups = step_group_rows(*scores, by);
  return {.rows = lists_steps ? each_step_rows(*scores) : groups,
          .explain = [=](const Rows&,
                         Explanation& out) { explain_steps(*scores, by, lists_steps, out); },
          .failures = groups_over(max_error_pct, groups, by)};
}

}  // namespace warpline
