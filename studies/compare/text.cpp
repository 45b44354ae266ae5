// A comparison as the terminal shows it.
#include <cmath>

#include <fmt/core.h>

#include "studies/compare/explain.hpp"
#include "studies/compare/result_rows.hpp"
#include "studies/compare/sentences.hpp"
#include "studies/wording.hpp"

namespace warpline::comparison {
namespace {

constexpr std::size_t kMostListedItems = 15;
/// In the table of items, a candidate with a longer name is called "try N".
constexpr std::size_t kLongestTitle = 20;

std::string title_of(const Comparison& comparison, std::size_t trial) {
  const std::string& name = comparison.trials[trial].candidate.name;
  return name.size() > kLongestTitle ? fmt::format("try {}", trial) : name;
}

Passage totals_passage(const Comparison& comparison) {
  const Rows all = candidate_rows(comparison);
  const bool has_unmodelled = comparison.mix.unmodelled_calls() > 0;
  Passage passage{.table = Rows(words_of("try candidate time speedup whole_speedup energy_j "
                                         "energy_ratio price cost cost_ratio limiters"))};
  bool has_numbers = false;
  for (std::size_t i = 0; i < all.size(); ++i)
    has_numbers = has_numbers || title_of(comparison, i) != comparison.trials[i].candidate.name;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto& [candidate, runs, total] = comparison.trials[i];
    const bool ran = total.error.empty();
    passage.table.add({has_numbers && i > 0 ? Cell(static_cast<Count>(i)) : Cell(), candidate.name,
                       ran ? shown_time(total.seconds) : "no total", all.at(i, "speedup"),
                       has_unmodelled ? all.at(i, "whole_speedup") : Cell(), all.at(i, "energy_j"),
                       all.at(i, "energy_ratio"), all.at(i, "price"), all.at(i, "cost"),
                       all.at(i, "cost_ratio"), limiter_shares(total)});
  }
  return passage;
}

Passage items_passage(const Comparison& comparison, std::size_t most) {
  const Mix& mix = comparison.mix;
  const Trial& base = comparison.base();
  Columns columns = words_of("item case weight time share_pct limiter");
  for (std::size_t trial = 1; trial < comparison.trials.size(); ++trial)
    columns.push_back(title_of(comparison, trial) + ' ');  // the space hides any unit suffix
  Passage passage{"Each item: one call on the base", Rows(columns)};
  if (comparison.trials.size() > 1)
    passage.caption += ", then each candidate's speed-up and limiter";

  const std::vector<std::size_t> rows = longest_items(comparison);
  for (const std::size_t row : std::span(rows).first(std::min(most, rows.size()))) {
    const Item& item = mix.items[row];
    const Run& before = base.runs[*item.job];
    const bool ran = before.error.empty();
    Sentences texts{mix.label(row), ran ? shown_time(before.seconds) : "cannot run"};
    for (const Trial& trial : std::span(comparison.trials).subspan(1)) {
      const Run& run = trial.runs[*item.job];
      texts.push_back(!run.error.empty() ? "cannot run"
                                         : fmt::format("{} {}",
                                                       ran ? times(before.seconds, run.seconds)
                                                           : shown_time(run.seconds),
                                                       name(run.limiters.largest())));
    }
    Cells cells{static_cast<Count>(row + 1),
                texts[0],
                Number{item.weight},
                texts[1],
                base.total.error.empty()
                    ? Cell(percent(item.weight * before.seconds / base.total.seconds))
                    : Cell(),
                ran ? Cell(name(before.limiters.largest())) : Cell()};
    cells.insert(cells.end(), texts.begin() + 2, texts.end());
    passage.table.add(cells);
  }
  if (rows.size() > most) {
    passage.facts.push_back(
        {fmt::format("and {}, which --per-item lists",
                     counted(std::ssize(rows) - static_cast<Count>(most), "shorter item"))});
  }
  return passage;
}

/// The longest kernels of a profile that have no model.
Passage unmodelled_passage(const Mix& mix, bool lists_all) {
  constexpr std::size_t kMostListed = 5;
  const Rows all = unmodelled_rows(mix);
  if (lists_all || all.size() <= kMostListed) return {"Not modelled", all};
  Rows longest(all.columns());
  for (std::size_t row = 0; row < kMostListed; ++row) longest.add(all[row]);
  return {fmt::format("Not modelled: the longest {} of {}", kMostListed, all.size()), longest};
}

Passage ranking_passage(const Mix& mix, const Sensitivity& ranking) {
  const Rows all = sensitivity_rows(mix, {&ranking, 1})
                       .select(words_of("key value better_value gain_pct whole_gain_pct loss_pct "
                                        "energy_saving_pct"));
  Passage passage{
      fmt::format("On {}: the speed gained if a value is a tenth better, and lost if a tenth worse",
                  ranking.trial->candidate.name),
      Rows(all.columns())};
  Names idle;
  for (std::size_t i = 0; i < ranking.effects.size(); ++i) {
    const Effect& effect = ranking.effects[i];
    const bool saves_energy = std::abs(effect.better.energy_ratio - 1) > 0.005;
    moves_the_time(effect) || saves_energy ? passage.table.add(all[i]) : idle.push_back(effect.key);
    for (const Step* step : {&effect.better, &effect.worse}) {
      if (!step->error.empty())
        passage.facts.push_back({"no result", std::string(trim(step->change + ' ' + step->error))});
    }
  }
  std::ranges::sort(idle);
  if (!idle.empty()) passage.facts.push_back({"no effect", join(idle)});
  return passage;
}

}  // namespace

bool moves_the_time(const Effect& effect) {
  constexpr double kLeastShown = 0.0005;
  return std::abs(effect.better.speedup - 1) >= kLeastShown ||
         std::abs(effect.worse.speedup - 1) >= kLeastShown || !effect.worse.error.empty();
}

void explain_as_text(const Comparison& comparison, std::span<const Sensitivity> rankings,
                     bool lists_every_item, Explanation& out) {
  const Mix& mix = comparison.mix;
  out.heading = fmt::format("{}: {}; the base is {}", file_label(mix.table->source),
                            counted(std::ssize(mix.items), "item"),
                            describe_start(comparison.base().candidate));
  if (mix.unmodelled_share() > 0) {
    out.setup =
        fmt::format("{:.1f}% of the profile's time has no model, and is left out of the totals",
                    kPercent * mix.unmodelled_share());
  }
  out.passages.push_back(totals_passage(comparison));
  for (const auto& [candidate, runs, total] : comparison.trials) {
    if (!total.error.empty()) out.passages.push_back({candidate.name + ' ' + total.error});
  }
  for (const Sensitivity& ranking : rankings) {
    if (!ranking.effects.empty()) out.passages.push_back(ranking_passage(mix, ranking));
  }
  if (!rankings.empty() && !lists_every_item) return;
  out.passages.push_back(
      items_passage(comparison, lists_every_item ? mix.items.size() : kMostListedItems));
  if (mix.unmodelled_calls() > 0) out.passages.push_back(unmodelled_passage(mix, lists_every_item));
}

}  // namespace warpline::comparison
