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
  constexpr std::size_t kMostAdvised = 3;
  constexpr double kWorthAdvising = 1.001;
  Sentences best;
  for (const Effect& effect : ranking.effects) {
    if (best.size() == kMostAdvised || effect.better.speedup < kWorthAdvising) break;
    best.push_back(
        fmt::format("{} ({:+.1f}%)", effect.key, kPercent * (effect.better.speedup - 1)));
  }
  return fmt::format("On “{}”, a value that is a tenth better {}.", ranking.trial->candidate.name,
                     best.empty() ? "gains nothing, whichever it is"
                                  : "gains most speed if it is " + join(best, ", then "));
}

Exhibit ratios_exhibit(const Comparison& comparison) {
  const Rows totals = candidate_rows(comparison);
  Rows rows(words_of("candidate measure ratio remark"));
  for (const auto& [column, measure] :
       {std::pair<std::string_view, std::string_view>("speedup", "Speed: more is better"),
        {"whole_speedup", "Speed of the whole profile"},
        {"energy_ratio", "Energy: less is better"},
        {"cost_ratio", "Cost: less is better"}}) {
    if (!(number_in(totals.at(0, column)) > 0) ||
        (column == "whole_speedup" && comparison.mix.unmodelled_share() == 0))
      continue;
    for (std::size_t i = 0; i < totals.size(); ++i) {
      rows.add({totals.at(i, "candidate"), measure, totals.at(i, column),
                comparison.trials[i].total.error.empty() ? "" : "no total"});
    }
  }
  return {"Against the base", "The dashed line is the base.", shared(std::move(rows)),
          Ratios{"candidate", "measure", "ratio", "", "remark"}};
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
  Bars bars{.label = "candidate", .times_are_limiters = true, .remark = "remark"};
  while (largest[largest.largest()] >= kLeastDrawnShare) {
    largest[drawn.emplace_back(largest.largest())] = 0;
    bars.times.push_back(fmt::format("{}_us", name(drawn.back())));
  }
  bars.times.emplace_back("other_us");
  Columns columns{bars.label, bars.remark};
  append(columns, bars.times);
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

Exhibit items_exhibit(const Comparison& comparison) {
  const Mix& mix = comparison.mix;
  const Trial& base = comparison.base();
  std::vector<std::size_t> longest = longest_items(comparison);
  const std::size_t count = longest.size();
  longest.resize(std::min(count, kMostDrawnItems));
  Rows rows(words_of("item candidate speedup limiter time_us share_pct energy_ratio remark error"));
  for (const auto& [candidate, runs, total] : comparison.trials) {
    for (const std::size_t row : longest) {
      const Run& run = runs[*mix.items[row].job];
      const Run& before = base.runs[*mix.items[row].job];
      const bool ran = run.error.empty();
      const bool both_ran = ran && before.error.empty();
      const double share = mix.items[row].weight * run.seconds / total.seconds;
      const std::string limiter(ran ? name(run.limiters.largest()) : "");
      rows.add({fmt::format("{}. {}", row + 1, mix.label(row)), candidate.name,
                both_ran ? Cell(ratio(before.seconds / run.seconds)) : Cell(), limiter,
                ran ? Cell(microseconds(run.seconds)) : Cell(),
                ran && total.error.empty() ? Cell(percent(share)) : Cell(),
                both_ran ? Cell(ratio(run.joules / before.joules)) : Cell(),
                !ran                               ? "cannot run"
                : !both_ran || &runs == &base.runs ? shown_time(run.seconds)
                                                   : "",
                run.error});
    }
  }
  return {"Speed-up of each item",
          fmt::format("{} first, with one call's time on the base. A bar's colour is its limiter.",
                      count > longest.size() ? fmt::format("The {} longest of {} items, longest",
                                                           longest.size(), count)
                                             : "The longest item is"),
          shared(std::move(rows)), Ratios{"item", "candidate", "speedup", "limiter", "remark"}};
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
    return std::pair(!effect.worse.error.empty(),
                     std::abs(effect.better.speedup - 1) + std::abs(effect.worse.speedup - 1));
  });
  order.resize(std::min(order.size(), kMostDrawnValues));
  std::ranges::sort(order);
  Rows rows(all.columns());
  for (const std::size_t i : order) rows.add(all[i]);
  return {"What a tenth would do: " + ranking.trial->candidate.name,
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
  if (has_candidates) out.exhibits.push_back(items_exhibit(comparison));
  for (const Sensitivity& ranking : rankings) {
    if (ranking.effects.empty()) continue;
    out.summary.push_back(advice_on(ranking));
    out.exhibits.push_back(tornado_exhibit(mix, ranking));
  }
  if (!has_candidates) out.exhibits.push_back(limiters_exhibit(comparison));

  out.exhibits.push_back(
      {"Candidates", "At its break-even price, a candidate costs the same as the base.",
       shared(candidate_rows(comparison)
                  .select(words_of("candidate time_us speedup whole_speedup energy_j energy_ratio "
                                   "price cost cost_ratio break_even_price limiter validated")))});
  out.exhibits.push_back(
      {"Items", "The time and the ratios are of one call; the share is of the weighted total.",
       shared(item_rows(comparison)
                  .select(words_of("item name case weight candidate time_us share_pct speedup "
                                   "energy_ratio cost_ratio limiter profiled_us error")))});
  if (rankings.empty()) return;
  out.exhibits.push_back(
      {"Hardware values", "The gain is for the better value, and the loss for the worse one.",
       shared(sensitivity_rows(mix, rankings)
                  .select(words_of("candidate key value better_value gain_pct whole_gain_pct "
                                   "worse_value loss_pct energy_saving_pct error")))});
}

}  // namespace warpline::comparison
