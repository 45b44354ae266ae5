// A comparison as a page: the candidates side by side, a tornado chart, and the items.
#include <fmt/core.h>

#include "studies/compare/explain.hpp"
#include "studies/compare/result_rows.hpp"
#include "studies/compare/sentences.hpp"
#include "studies/wording.hpp"

namespace warpline::comparison {
namespace {

constexpr std::size_t kMostDrawnItems = 12;
constexpr std::size_t kMostDrawnValues = 16;
constexpr std::size_t kMostSummarised = 8;
constexpr std::size_t kMostFigures = 4;
constexpr std::size_t kMostAdvised = 3;
constexpr std::size_t kMostRooflineJobs = 2000;
constexpr double kWorthAdvising = 1.001;
/// A limiter with less of every candidate's time is drawn as "other".
constexpr double kLeastDrawnShare = 0.02;

std::string limited_by(const Run& run) {
  const Limiter limiter = run.limiters.largest();
  return fmt::format("Its main limit is {}, for {:.0f}% of the time.", label(limiter),
                     kPercent * run.limiters[limiter] / run.seconds);
}

std::string verdict_on(const Comparison& comparison, const Trial& trial) {
  const auto& [candidate, runs, total] = trial;
  const Trial& base = comparison.base();
  const std::string subject = &trial == &base
                                  ? fmt::format("The base, {},", describe_start(candidate))
                                  : fmt::format("“{}”", candidate.name);
  if (!total.error.empty()) return fmt::format("{} has no total. It {}.", subject, total.error);
  const double cost = cost_of(total, candidate.price);
  if (&trial == &base || !base.total.error.empty()) {
    return fmt::format("{} takes {} and {} J{}. {}", subject, shown_time(total.seconds),
                       shown(total.joules), cost > 0 ? ", and costs " + shown(cost) : "",
                       limited_by(total));
  }
  const std::string cost_ratio = times(cost, cost_of(base.total, base.candidate.price));
  const double unmodelled = comparison.mix.unmodelled_share();
  const double speedup = base.total.seconds / total.seconds;
  return fmt::format(
      "{} is {} as fast{}, with {} the energy{}. {}", subject, times(speedup, 1),
      unmodelled > 0
          ? fmt::format(" ({} for the whole profile)", times(whole_speedup(speedup, unmodelled), 1))
          : "",
      times(total.joules, base.total.joules),
      cost_ratio.empty() ? "" : fmt::format(" and {} the cost", cost_ratio), limited_by(total));
}

std::string advice_on(const Sensitivity& ranking) {
  Sentences best;
  for (const Effect& effect : ranking.effects) {
    if (best.size() == kMostAdvised || effect.better.speedup < kWorthAdvising) break;
    best.push_back(
        fmt::format("{} ({:+.1f}%)", effect.key, kPercent * (effect.better.speedup - 1)));
  }
  const std::string& name = ranking.trial->candidate.name;
  if (best.empty()) return fmt::format("On “{}”, no value gains 0.1% by being 10% better.", name);
  return fmt::format("On “{}”, a 10% improvement gains most in {}.", name, join(best, ", then "));
}

/// The trial with the least time, the base being one of them; null if none has a total.
const Trial* fastest_trial(const Comparison& comparison) {
  const Trial* best = nullptr;
  for (const Trial& trial : comparison.trials) {
    if (trial.total.error.empty() && (best == nullptr || trial.total.seconds < best->total.seconds))
      best = &trial;
  }
  return best;
}

std::string answer_among(const Comparison& comparison) {
  const Trial& base = comparison.base();
  const Trial* best = fastest_trial(comparison);
  const std::string start = describe_start(base.candidate);
  if (best == nullptr) return "No design can run every item, so there are no totals to compare.";
  const std::string time = shown_time(best->total.seconds);
  if (best == &base)
    return fmt::format("No candidate is faster than the base, {}, at {}.", start, time);
  if (!base.total.error.empty())
    return fmt::format("“{}” is fastest, at {}; the base, {}, cannot run every item.",
                       best->candidate.name, time, start);
  return fmt::format(
      "“{}” is fastest: {} as fast as the base, {}, with {} the energy{}.", best->candidate.name,
      times(base.total.seconds, best->total.seconds), start,
      times(best->total.joules, base.total.joules),
      comparison.mix.unmodelled_calls() > 0 ? ", on the kernels that are modelled" : "");
}

/// The base's time, and the speed-ups of the fastest candidates.
std::vector<KeyFigure> candidate_figures(const Comparison& comparison) {
  const Trial& base = comparison.base();
  std::vector<const Trial*> ranked;
  for (const Trial& trial : comparison.trials) {
    if (&trial != &base && trial.total.error.empty()) ranked.push_back(&trial);
  }
  std::ranges::stable_sort(ranked, {}, [](const Trial* trial) { return trial->total.seconds; });
  ranked.resize(std::min(ranked.size(), kMostFigures));
  const bool has_base = base.total.error.empty();
  std::vector<KeyFigure> figures{{"Base", has_base ? shown_time(base.total.seconds) : "no total",
                                  describe_start(base.candidate)}};
  for (const Trial* trial : ranked) {
    const std::string time = shown_time(trial->total.seconds);
    figures.push_back({trial->candidate.name,
                       has_base ? times(base.total.seconds, trial->total.seconds) : time,
                       has_base ? "as fast, at " + time : ""});
  }
  return figures;
}

/// With no candidates, the question is which hardware value matters most.
void open_with_ranking(const Trial& base, std::span<const Sensitivity> rankings, Explanation& out) {
  out.answer = base.total.error.empty()
                   ? fmt::format("On {}, the mix takes {}", describe_start(base.candidate),
                                 shown_time(base.total.seconds))
                   : fmt::format("{} cannot run every item", describe_start(base.candidate));
  const std::size_t count = rankings.empty() ? 0 : rankings.front().effects.size();
  for (std::size_t i = 0; i < std::min(count, kMostAdvised); ++i) {
    const Effect& effect = rankings.front().effects[i];
    if (effect.better.speedup < kWorthAdvising) break;
    if (i == 0)
      out.answer += fmt::format(", and would gain most if {} were 10% better", effect.key);
    out.figures.push_back({std::string(effect.key),
                           fmt::format("{:+.1f}%", kPercent * (effect.better.speedup - 1)),
                           "more speed, if it is 10% better"});
  }
  out.answer += '.';
}

/// The mix's kernels on one candidate, in the order of `jobs`. There are none unless all the jobs
/// are kernels on one GPU.
Analysis kernels_on(const Mix& mix, const Candidate& candidate, std::span<const std::size_t> jobs) {
  Analysis analysis{.label = "base to " + candidate.name};
  CandidateReader reader(mix, candidate);
  for (const std::size_t job : jobs) {
    const Work work = reader.read(job);
    if (!work.op->is_kernel ||
        (!analysis.operations.empty() && !analysis.platform().is_like(*work.bound.platform)))
      return {};
    analysis.operations.emplace_back(work.bound, mix.label(mix.jobs[job].row),
                                     mix.jobs[job].weight);
  }
  return analysis;
}

/// A roofline for each of the first candidates, with arrows from the base.
std::vector<Analysis> what_ifs_of(const Comparison& comparison) {
  const Mix& mix = comparison.mix;
  const Trial& base = comparison.base();
  if (!base.total.error.empty() || mix.jobs.size() > kMostRooflineJobs) return {};
  std::vector<std::size_t> jobs;
  for (const std::size_t row : longest_items(comparison)) {
    const std::size_t job = *mix.items[row].job;
    if (mix.items[row].weight > 0 && !contains(jobs, job)) jobs.push_back(job);
  }
  const Analysis before = kernels_on(mix, base.candidate, jobs);
  std::vector<Analysis> what_ifs;
  for (const Trial& trial : std::span(comparison.trials).subspan(1)) {
    if (before.operations.empty() || what_ifs.size() == kMostFigures) break;
    if (!trial.total.error.empty()) continue;
    if (Analysis after = kernels_on(mix, trial.candidate, jobs); !after.operations.empty())
      what_ifs.push_back(what_if(before, std::move(after)));
  }
  return what_ifs;
}

Exhibit candidates_table(const Comparison& comparison) {
  Sentences notes;
  if (comparison.base().candidate.price > 0)
    notes.emplace_back("At its break-even price, a candidate costs the same as the base.");
  if (std::ranges::any_of(comparison.trials,
                          [](const Trial& trial) { return !trial.total.error.empty(); }))
    notes.emplace_back("A row has no time if its design cannot run every item.");
  const Columns columns = words_of(
      "candidate time_us speedup whole_speedup energy_j energy_ratio price cost cost_ratio "
      "break_even_price limiter validated");
  return {.title = "Candidates",
          .note = join(notes, " "),
          .rows = shared(candidate_rows(comparison).select(columns)),
          .leads = true};
}

Exhibit ratios_exhibit(const Comparison& comparison) {
  const Rows totals = candidate_rows(comparison);
  Rows rows(words_of("candidate measure ratio remark"));
  for (const auto& [column, measure] :
       {std::pair<std::string_view, std::string_view>("speedup", "Speed-up"),
        {"whole_speedup", "Of the whole profile"},
        {"energy_ratio", "Energy"},
        {"cost_ratio", "Cost"}}) {
    if (!(number_in(totals.at(0, column)) > 0) ||
        (column == "whole_speedup" && comparison.mix.unmodelled_share() == 0))
      continue;
    for (std::size_t i = 0; i < totals.size(); ++i) {
      rows.add({totals.at(i, "candidate"), measure, totals.at(i, column),
                comparison.trials[i].total.error.empty() ? "" : "no total"});
    }
  }
  return {"Against the base",
          "The dashed line is the base. More speed is better, and less energy or cost.",
          shared(std::move(rows)),
          Ratios{"candidate", "measure", "ratio", "", "remark", totals.size()}};
}

Exhibit limiters_exhibit(const Comparison& comparison) {
  Amounts<Limiter> largest;
  for (const Trial& trial : comparison.trials) {
    if (!trial.total.error.empty()) continue;
    for (const Limiter limiter : kEvery<Limiter>)
      largest[limiter] =
          std::max(largest[limiter], trial.total.limiters[limiter] / trial.total.seconds);
  }
  std::vector<Limiter> drawn;
  LimiterBars bars{.label = "candidate", .remark = "remark"};
  while (largest[largest.largest()] >= kLeastDrawnShare) {
    largest[drawn.emplace_back(largest.largest())] = 0;
    bars.limiters.emplace_back(name(drawn.back()));
  }
  bars.limiters.emplace_back("other");
  Columns columns{bars.label, bars.remark};
  for (const std::string& limiter : bars.limiters) columns.push_back(limiter + "_us");
  Rows rows(columns);
  for (const auto& [candidate, runs, total] : comparison.trials) {
    Cells cells{candidate.name, total.error.empty() ? "" : "no total"};
    Amounts<Limiter> rest = total.limiters;
    for (const Limiter limiter : drawn)
      cells.emplace_back(microseconds(std::exchange(rest[limiter], 0)));
    cells.emplace_back(microseconds(rest.sum()));
    if (!total.error.empty()) std::fill(cells.begin() + 2, cells.end(), Cell());
    rows.add(cells);
  }
  return {"Time by limiter", "The weighted sum over the items.", shared(std::move(rows)), bars};
}

Rows empty_item_table() {
  return Rows(
      words_of("item candidate weight time_us share_pct speedup energy_ratio cost_ratio limiter "
               "error remark"));
}

void add_item(Rows& rows, const Comparison& comparison, std::size_t row, const Trial& trial) {
  const Item& item = comparison.mix.items[row];
  const Run& run = trial.runs[*item.job];
  const Run& before = comparison.base().runs[*item.job];
  const bool ran = run.error.empty();
  const bool both_ran = ran && before.error.empty();
  const double base_cost = cost_of(before, comparison.base().candidate.price);
  std::string remark = ran ? "" : "cannot run";
  if (ran && (!both_ran || &run == &before)) remark = shown_time(run.seconds);
  rows.add(
      {fmt::format("{}. {}", row + 1, comparison.mix.label(row)), trial.candidate.name,
       Number{item.weight}, ran ? Cell(microseconds(run.seconds)) : Cell(),
       ran && trial.total.error.empty()
           ? Cell(percent(item.weight * run.seconds / trial.total.seconds))
           : Cell(),
       both_ran ? Cell(ratio(before.seconds / run.seconds)) : Cell(),
       both_ran ? Cell(ratio(run.joules / before.joules)) : Cell(),
       ran && base_cost > 0 ? Cell(ratio(cost_of(run, trial.candidate.price) / base_cost)) : Cell(),
       ran ? Cell(name(run.limiters.largest())) : Cell(), run.error, remark});
}

Exhibit items_chart(const Comparison& comparison) {
  std::vector<std::size_t> longest = longest_items(comparison);
  const std::size_t count = longest.size();
  longest.resize(std::min(count, kMostDrawnItems));
  Rows rows = empty_item_table();
  for (const Trial& trial : comparison.trials) {
    for (const std::size_t row : longest) add_item(rows, comparison, row, trial);
  }
  return {"Speed-up of each item",
          fmt::format("{}, by their share of the time. The base shows the time of one call, and a "
                      "bar's colour is its limiter.",
                      count > longest.size()
                          ? fmt::format("The first {} of {} items", longest.size(), count)
                          : "The items"),
          shared(std::move(rows)),
          Ratios{"item", "candidate", "speedup", "limiter", "remark", longest.size()}};
}

Exhibit items_table(const Comparison& comparison) {
  Rows rows = empty_item_table();
  for (const std::size_t row : longest_items(comparison)) {
    for (const Trial& trial : comparison.trials) add_item(rows, comparison, row, trial);
  }
  Columns columns = rows.columns();
  std::erase(columns, "remark");
  return {"Items", "The time and the ratios are of one call; the share is of the weighted total.",
          shared(rows.select(columns))};
}

Exhibit tornado_exhibit(const Mix& mix, const Sensitivity& ranking) {
  const Rows all = sensitivity_rows(mix, {&ranking, 1})
                       .select(words_of("key value better_value gain_pct worse_value loss_pct "
                                        "energy_saving_pct error"));
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (order.empty() || moves_the_time(ranking.effects[i])) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) {
    const Effect& effect = ranking.effects[i];
    return std::abs(effect.better.speedup - 1) + std::abs(effect.worse.speedup - 1);
  });
  order.resize(std::min(order.size(), kMostDrawnValues));
  Rows rows(all.columns());
  for (const std::size_t i : order) rows.add(all[i]);
  return {"The effect of a 10% change: " + ranking.trial->candidate.name,
          fmt::format("Each value is moved alone; these {} of {} matter most. Better is more of a "
                      "rate or a size, and less of a delay or an energy. {}",
                      order.size(), all.size(), sample_sentence(ranking)),
          shared(std::move(rows)), Tornado{"key", "gain_pct", "loss_pct"}};
}

}  // namespace

void explain_as_page(const Comparison& comparison, std::span<const Sensitivity> rankings,
                     Explanation& out) {
  const Mix& mix = comparison.mix;
  const Trial& base = comparison.base();
  const bool has_candidates = comparison.trials.size() > 1;
  out.title = fmt::format("{} on {}", file_label(mix.table->source),
                          has_candidates ? counted(std::ssize(comparison.trials), "design")
                                         : describe_start(base.candidate));
  out.figures = candidate_figures(comparison);
  if (has_candidates) {
    out.answer = answer_among(comparison);
    out.what_ifs = what_ifs_of(comparison);
  } else {
    open_with_ranking(base, rankings, out);
  }
  for (const Trial& trial : comparison.trials) {
    if (out.summary.size() < kMostSummarised) out.summary.push_back(verdict_on(comparison, trial));
    const std::shared_ptr<const Platform>& platform = trial.candidate.platform;
    out.labelled_platforms.emplace_back(
        fmt::format("“{}”: {}", trial.candidate.name, file_label(platform->name())), platform);
  }
  if (const std::string left_out = unmodelled_sentence(mix); !left_out.empty())
    out.summary.push_back(left_out);

  if (has_candidates && base.total.error.empty())
    out.exhibits.push_back(ratios_exhibit(comparison));
  if (has_candidates) out.exhibits.push_back(limiters_exhibit(comparison));
  if (has_candidates) out.exhibits.push_back(items_chart(comparison));
  for (Exhibit& exhibit : out.exhibits) exhibit.leads = true;
  for (const Sensitivity& ranking : rankings) {
    if (ranking.effects.empty()) continue;
    out.summary.push_back(advice_on(ranking));
    out.exhibits.push_back(tornado_exhibit(mix, ranking));
  }
  if (!has_candidates) out.exhibits.push_back(limiters_exhibit(comparison));

  if (has_candidates) out.exhibits.push_back(candidates_table(comparison));
  out.exhibits.push_back(items_table(comparison));
  if (mix.unmodelled_calls() > 0)
    out.exhibits.push_back({"Not modelled", "The time is that of all calls, in the profile.",
                            shared(unmodelled_rows(mix))});
  if (std::ranges::all_of(rankings, [](const Sensitivity& one) { return one.effects.empty(); }))
    return;
  out.exhibits.push_back(
      {"Hardware values", "The gain is for the better value, and the loss for the worse one.",
       shared(sensitivity_rows(mix, rankings)
                  .select(words_of("candidate key value better_value gain_pct whole_gain_pct "
                                   "worse_value loss_pct energy_saving_pct error")))});
}

}  // namespace warpline::comparison
