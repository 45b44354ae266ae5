#include "validation/runs/run_scores.hpp"

#include <cmath>
#include <set>

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/statistics.hpp"
#include "base/workers.hpp"
#include "studies/models/pareto.hpp"
#include "studies/models/serve_evidence.hpp"
#include "studies/serving/simulator.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

using Group = std::vector<const RunScore*>;
constexpr auto kTitledFigures = std::to_array<std::pair<RunFigure, std::string_view>>(
    {{RunFigure::tpot, "TPOT"}, {RunFigure::ttft, "TTFT"}, {RunFigure::itl, "ITL"}});

const Names& known_facets() {
  static const Names names{"op", "hw", "impl", "kind", "model", "source"};
  return names;
}

/// The run's engine. A run that needs a request queue and names no engine gets the default one.
std::string engine_label(const MeasuredRun& run) {
  const std::string& engine = run.request.run.engine;
  if (engine == Deployment().engine && needs_queue(run.request, *run.platform))
    return std::string(kUsualEngine);
  return is_path(engine) ? engine : lowercase(engine);
}

/// The scores point into the runs, so the two are kept together.
struct ScoredRuns {
  std::vector<MeasuredRun> runs;
  std::vector<RunScore> scores;
};

std::string label_of(const MeasuredRun& run, std::string_view facet) {
  if (facet == "op") return "serve";
  if (facet == "hw") return run.platform->name();
  if (facet == "impl") return engine_label(run);
  if (facet == "kind") return std::string(run.kind());
  return facet == "model" ? file_label(run.model->name) : run.source;
}

/// A facet that the runs are not grouped by says "all". mape_pct is TPOT's, or ITL's without that.
Rows run_group_rows(std::span<const RunScore> scores, const Names& by) {
  std::map<std::vector<std::string>, Group> groups;
  for (const RunScore& score : scores) {
    std::vector<std::string> labels;
    for (const std::string_view facet : known_facets())
      labels.push_back(contains(by, facet) ? label_of(*score.run, facet) : "all");
    groups[labels].push_back(&score);
  }
  Rows rows(
      words_of("op hw impl kind model source rows answered mape_pct tpot_median_pct tpot_p90_pct "
               "tpot_bias_pct ttft_median_pct ttft_p90_pct ttft_bias_pct itl_median_pct"));
  for (const auto& [labels, group] : groups) {
    const ErrorSummary tpot = error_in(group, RunFigure::tpot);
    const ErrorSummary itl = error_in(group, RunFigure::itl);
    Cells cells(labels.begin(), labels.end());
    cells.insert(cells.end(),
                 {std::ssize(group),
                  std::ranges::count_if(
                      group, [](const RunScore* score) { return score->point.has_value(); }),
                  error_cell(tpot.rows > 0 ? tpot : itl, &ErrorSummary::mean)});
    for (const ErrorSummary& summary : {tpot, error_in(group, RunFigure::ttft)}) {
      for (const auto which : {&ErrorSummary::median, &ErrorSummary::p90, &ErrorSummary::bias})
        cells.push_back(error_cell(summary, which));
    }
    cells.push_back(error_cell(itl, &ErrorSummary::median));
    rows.add(cells);
  }
  return rows;
}

Rows each_run_rows(std::span<const RunScore> scores) {
  Rows rows(words_of(
      "place model hw impl kind tp dp ep input_len output_len concurrency arrival_rate "
      "measured_tpot_ms tpot_ms "
      "tpot_error_pct measured_ttft_ms ttft_ms ttft_error_pct measured_itl_ms itl_ms itl_error_pct "
      "batch_limit error"));
  for (const RunScore& score : scores) {
    const MeasuredRun& run = *score.run;
    const ServeRequest& request = run.request;
    const Deployment& layout = score.point ? score.point->deployment : request.run;
    const std::string model = label_of(run, "model");
    const std::string engine = engine_label(run);
    Cells cells{run.place,
                model,
                run.platform->name(),
                engine,
                run.kind(),
                layout.tp,
                layout.dp,
                layout.ep,
                request.input_len,
                request.output_len,
                request.concurrency,
                figure(request.traffic.arrival_rate)};
    for (const RunFigure figure : kEvery<RunFigure>) {
      const std::optional<double> error = score.error(figure);
      cells.insert(cells.end(),
                   {run.seconds[figure] > 0 ? Cell(milliseconds(run.seconds[figure])) : Cell(),
                    score.point ? Cell(milliseconds(score.predicted[figure])) : Cell(),
                    error ? Cell(percent(*error)) : Cell()});
    }
    cells.insert(cells.end(),
                 {score.point ? Cell(name(score.point->limit)) : Cell(), score.refusal});
    rows.add(cells);
  }
  return rows;
}

/// The rows of studies/accuracy/serving_runs.csv. A group with few runs is too weak as evidence,
/// and is left out.
Rows record_of_runs(std::span<const RunScore> scores) {
  constexpr std::size_t kLeastRuns = 10;
  std::map<std::string, Group> groups;
  for (const RunScore& score : scores) {
    if (score.error(RunFigure::tpot))
      groups[group_of_run(*score.point, *score.run->model, *score.run->platform)].push_back(&score);
  }
  Rows rows(words_of("group runs tpot_median_pct ttft_median_pct ratio_low ratio_high sizes"));
  for (const auto& [name, group] : groups) {
    if (group.size() < kLeastRuns) continue;
    std::vector<double> ratios;
    std::vector<SizeRange> ranges;
    for (const RunScore* score : group) {
      ratios.push_back(score->run->seconds[RunFigure::tpot] / score->predicted[RunFigure::tpot]);
      const auto sizes = sizes_of_run(score->run->request, *score->point);
      ranges.resize(sizes.size(), {.least = kLargestSide});
      for (std::size_t i = 0; i < sizes.size(); ++i) {
        // A run's lengths reach this far from their means.
        const auto [size, value] = sizes[i];
        const double spread = size.ends_with("_len") || size == "tokens"
                                  ? score->run->request.traffic.length_spread
                                  : 0;
        ranges[i] = {size, std::min(ranges[i].least, std::floor(real(value) * (1 - spread))),
                     std::max(ranges[i].most, std::ceil(real(value) * (1 + spread)))};
      }
    }
    std::ranges::sort(ratios);
    const auto median = [&, &runs = group](RunFigure figure) {
      return Number{kPercent * error_in(runs, figure).median, 2};
    };
    rows.add({name, std::ssize(group), median(RunFigure::tpot), median(RunFigure::ttft),
              Number{std::min(quantile(ratios, 0.1), 1.0), 3},
              Number{std::max(quantile(ratios, 0.9), 1.0), 3}, format_ranges(ranges)});
  }
  return rows;
}

/// For people: only the facets that the runs are grouped by.
Rows run_group_table(std::span<const RunScore> scores, const Names& by) {
  Columns shown(by.begin(), by.end());
  append(shown, words_of("rows answered tpot_median_pct tpot_p90_pct tpot_bias_pct ttft_median_pct "
                         "ttft_p90_pct ttft_bias_pct itl_median_pct"));
  return run_group_rows(scores, by).select(shown);
}

/// The page's answer and key figures: the median error of each time that some run measured.
void open_runs_page(std::span<const RunScore> scores, Explanation& out) {
  Group all;
  all.reserve(scores.size());
  for (const RunScore& score : scores) all.push_back(&score);
  Sentences medians;
  for (const auto& [figure, title] : kTitledFigures) {
    const ErrorSummary error = error_in(all, figure);
    if (error.rows == 0) continue;
    const std::string median = fmt::format("{:.1f}%", kPercent * error.median);
    medians.push_back(fmt::format("{} in {}", median, title));
    out.figures.push_back({fmt::format("Median error of {}", title), median,
                           fmt::format("9 in 10 are within {:.0f}%", kPercent * error.p90)});
  }
  const Count answered =
      std::ranges::count_if(scores, [](const RunScore& score) { return score.point.has_value(); });
  out.figures.push_back({"Runs answered", fmt::format("{} of {}", answered, scores.size())});
  out.answer = medians.empty()
                   ? "The model can answer none of these runs."
                   : fmt::format("On {}, the median error is {}.", counted(answered, "serving run"),
                                 listed_with_and(medians));
}

void explain_runs(std::span<const RunScore> scores, const Names& by, bool lists_runs,
                  Explanation& out) {
  out.title = "The model against " + counted(std::ssize(scores), "serving run");
  out.heading = fmt::format(
      "Absolute error on {}, in percent of the measured time. Bias is the mean signed error.",
      counted(std::ssize(scores), "serving run"));
  if (!out.for_page) {
    if (lists_runs) return out.add("", each_run_rows(scores));
    out.add("", run_group_table(scores, {"kind"}));
    return out.add("", run_group_table(scores, by));
  }
  open_runs_page(scores, out);
  out.summary = {out.heading};
  out.exhibits = {{"By kind of deployment", "", shared(run_group_table(scores, {"kind"}))}};
  for (const auto& [figure, title] : kTitledFigures) {
    const std::string stem = lowercase(title);
    std::vector<RunScore> scored;
    std::ranges::copy_if(
        scores, std::back_inserter(scored),
        [which = figure](const RunScore& score) { return score.error(which).has_value(); });
    if (scored.empty()) continue;
    const Guide equal{{{-INFINITY, -INFINITY}, {INFINITY, INFINITY}}};
    out.exhibits.push_back({fmt::format("Predicted against measured {}", title),
                            "A dot on the line is right.", shared(each_run_rows(scored)),
                            Dots{fmt::format("measured_{}_ms", stem),
                                 fmt::format("{}_ms", stem),
                                 "kind",
                                 "",
                                 Dots::Axes::logarithmic,
                                 {equal}}});
  }
  out.exhibits.push_back({"By group", "", shared(run_group_table(scores, by))});
}

}  // namespace

std::optional<double> RunScore::error(RunFigure figure) const {
  if (!point || run->seconds[figure] == 0) return std::nullopt;
  return predicted[figure] / run->seconds[figure] - 1;
}

ErrorSummary error_in(std::span<const RunScore* const> scores, RunFigure figure) {
  std::vector<double> errors;
  for (const RunScore* score : scores) {
    if (const std::optional<double> error = score->error(figure)) errors.push_back(*error);
  }
  return summarise(std::move(errors));
}

Cell error_cell(const ErrorSummary& summary, double ErrorSummary::*which) {
  return summary.rows > 0 ? Cell(percent(summary.*which)) : Cell();
}

Workers workers_for(const Context& context) { return {usual_threads(), context.progress}; }

Names chosen_facets(const Arguments& arguments, std::span<const std::string_view> known,
                    std::string_view word_for_impl) {
  const std::string list = arguments.find("by").value_or("op,hw,impl");
  Names facets;
  for (const std::string_view text : split(list, ',')) {
    const auto found = std::ranges::find(known, text == word_for_impl ? "impl" : text);
    if (found == known.end()) throw InputError(unknown("by", text, known), "by");
    facets.push_back(*found);
  }
  return facets;
}

void report_refusals(const Sentences& refusals, std::size_t runs, const Context& context) {
  if (refusals.empty()) return;
  if (refusals.size() == runs) throw InputError(refusals.front());
  context.warn(fmt::format("{} not scored, which --rows lists; the first is {}",
                           counted(std::ssize(refusals), "run"), refusals.front()));
}

Sentences groups_over(std::optional<double> max_error_pct, const Rows& groups, const Names& by) {
  Sentences failures;
  for (std::size_t i = 0; max_error_pct && i < groups.size(); ++i) {
    const Cell error = groups.at(i, "mape_pct");
    if (text_in(error).empty() || number_in(error) <= *max_error_pct) continue;
    std::vector<std::string> labels;
    for (const std::string_view facet : by) labels.push_back(text_in(groups.at(i, facet)));
    failures.push_back(fmt::format("{}: the mean error is {:.2f}%, over --max-error {}",
                                   join(labels, " "), number_in(error), *max_error_pct));
  }
  return failures;
}

Answer validate_runs(const Arguments& arguments, const Context& context,
                     std::optional<double> max_error_pct) {
  const Names by = chosen_facets(arguments, known_facets(), "engine");
  const auto all = std::make_shared<ScoredRuns>(
      ScoredRuns{read_serving_runs(arguments.all("files"), arguments, context)});
  std::vector<RunScore>& scores = all->scores;
  scores.resize(all->runs.size());
  workers_for(context).run(scores.size(), [&](std::size_t i) {
    const MeasuredRun& run = *(scores[i].run = &all->runs[i]);
    try {
      const Serving& point = scores[i].point.emplace(
          serve_or_search(run.request, *run.model, *run.platform).points.back());
      scores[i].predicted = run.figures_of(point);
    } catch (const InputError& error) {
      scores[i].refusal = error.what();
    }
  });
  Sentences refusals;
  for (const RunScore& score : scores) {
    if (!score.point) refusals.push_back(fmt::format("{}: {}", score.run->place, score.refusal));
  }
  report_refusals(refusals, scores.size(), context);
  if (arguments.flag("record")) return {record_of_runs(scores)};

  const bool lists_runs = arguments.flag("rows");
  const Rows groups = run_group_rows(scores, by);
  return {.rows = lists_runs ? each_run_rows(scores) : groups,
          .explain = [=](const Rows&,
                         Explanation& out) { explain_runs(all->scores, by, lists_runs, out); },
          .failures = groups_over(max_error_pct, groups, by)};
}

}  // namespace warpline
