#include "studies/compare/result_rows.hpp"

#include <cmath>

#include <fmt/core.h>

namespace warpline::comparison {
namespace {

constexpr double kSecondsInHour = 3600;
constexpr int kRatioDigits = 6;
/// A smaller share of the time shows as 0.
constexpr double kLeastShare = 1e-6;

Cell quotient(double value, double other) {
  return value > 0 && other > 0 ? Cell(Number{value / other, kRatioDigits}) : Cell();
}

Cell if_positive(Number number) { return number.value > 0 ? Cell(number) : Cell(); }

void extend(Cells& cells, std::initializer_list<Cell> more) { cells.insert(cells.end(), more); }

/// The columns that item rows and candidate rows share, with `before` and `after` inserted around
/// those from time_us to limiter.
Columns around_results(std::string_view before, std::string_view after) {
  Columns columns = words_of(
      fmt::format("{} time_us speedup energy_j energy_ratio gpu_time_us cost cost_ratio limiter {}",
                  before, after));
  for (const Limiter limiter : kEvery<Limiter>)
    columns.push_back(fmt::format("{}_share_pct", name(limiter)));
  append(columns, {"fits", "validated", "error"});
  return columns;
}

/// From time_us to limiter. A run that failed has only zeros, and so leaves them empty.
void add_results(Cells& cells, const Run& run, const Run& on_base, double price,
                 double base_price) {
  extend(cells, {if_positive(microseconds(run.seconds)), quotient(on_base.seconds, run.seconds),
                 if_positive(joules(run.joules)), quotient(run.joules, on_base.joules),
                 if_positive(microseconds(run.gpu_seconds)),
                 if_positive({cost_of(run, price), kRatioDigits}),
                 quotient(cost_of(run, price), cost_of(on_base, base_price)),
                 run.error.empty() ? Cell(name(run.limiters.largest())) : Cell()});
}

/// From the limiters' shares to the end.
void add_ending(Cells& cells, const Run& run) {
  if (!run.error.empty()) {
    cells.resize(cells.size() + kCountOf<Limiter> + 1);
    return extend(cells, {false, run.error});
  }
  for (const Limiter limiter : kEvery<Limiter>) {
    const double share = run.limiters[limiter] / run.seconds;
    cells.emplace_back(percent(std::abs(share) > kLeastShare ? share : 0));
  }
  extend(cells, {run.misfit.empty(), run.validated, Cell()});
}

Cell gain(const Step& step, double share) {
  return step.error.empty() ? Cell(percent(share)) : Cell();
}

std::string errors_of(const Effect& effect) {
  Sentences errors;
  for (const Step* step : {&effect.better, &effect.worse}) {
    if (step->error.empty()) continue;
    errors.push_back(step->change.empty() ? step->error : step->change + ' ' + step->error);
  }
  return join(errors, "; ");
}

}  // namespace

double cost_of(const Run& run, double price) { return price * run.gpu_seconds / kSecondsInHour; }

Rows candidate_rows(const Comparison& comparison) {
  Rows rows(around_results(
      "candidate hw price",
      "break_even_price unmodelled_calls unmodelled_us unmodelled_pct whole_speedup"));
  const Mix& mix = comparison.mix;
  const Trial& base = comparison.base();
  const double unmodelled = mix.unmodelled_share();
  const bool is_timed = unmodelled > 0 || mix.unmodelled_calls() == 0;
  for (const auto& [candidate, runs, total] : comparison.trials) {
    Cells cells{candidate.name, candidate.platform->name(), if_positive({candidate.price, 9})};
    add_results(cells, total, base.total, candidate.price, base.candidate.price);
    cells.push_back(quotient(base.candidate.price * base.total.gpu_seconds, total.gpu_seconds));
    const auto if_profiled = [&](bool is_known, Number number) {
      return mix.is_profile && is_known ? Cell(number) : Cell();
    };
    extend(cells, {if_profiled(true, {mix.unmodelled_calls()}),
                   if_profiled(is_timed, microseconds(mix.unmodelled_seconds())),
                   if_profiled(is_timed, percent(unmodelled)),
                   if_profiled(is_timed && total.error.empty() && base.total.error.empty(),
                               {whole_speedup(base.total.seconds / total.seconds, unmodelled),
                                kRatioDigits})});
    add_ending(cells, total);
    rows.add(cells);
  }
  return rows;
}

Rows item_rows(const Comparison& comparison) {
  Rows rows(around_results("item name op case weight candidate hw",
                           "total_us share_pct gpus used_impl profiled_us"));
  const Mix& mix = comparison.mix;
  const Trial& base = comparison.base();
  const Run no_model{.error = "not modelled"};
  rows.reserve(mix.items.size() * comparison.trials.size());
  for (std::size_t row = 0; row < mix.items.size(); ++row) {
    const auto& [weight, job, profiled_seconds, kernel] = mix.items[row];
    for (const auto& [candidate, runs, total] : comparison.trials) {
      const Run& run = job ? runs[*job] : no_model;
      Cells cells{static_cast<Count>(row + 1),
                  mix.cell(row, "name"),
                  job ? Cell(mix.jobs[*job].op->name) : Cell(),
                  job ? Cell(mix.jobs[*job].description) : Cell(),
                  Number{weight},
                  candidate.name,
                  candidate.platform->name()};
      add_results(cells, run, job ? base.runs[*job] : no_model, candidate.price,
                  base.candidate.price);
      const bool ran = run.error.empty();
      extend(
          cells,
          {ran ? Cell(microseconds(weight * run.seconds)) : Cell(),
           ran && total.error.empty() ? Cell(percent(weight * run.seconds / total.seconds))
                                      : Cell(),
           ran ? Cell(run.gpus) : Cell(), run.impl, if_positive(microseconds(profiled_seconds))});
      add_ending(cells, run);
      rows.add(cells);
    }
  }
  return rows;
}

Rows sensitivity_rows(const Mix& mix, std::span<const Sensitivity> rankings) {
  Rows rows(
      words_of("candidate key gain_pct loss_pct value better_value worse_value change step_pct "
               "energy_saving_pct cost_saving_pct whole_gain_pct validated error"));
  const double unmodelled = mix.unmodelled_share();
  for (const Sensitivity& ranking : rankings) {
    const auto& [candidate, runs, total] = *ranking.trial;
    if (!total.error.empty()) {
      Cells cells(rows.columns().size());
      cells.front() = candidate.name;
      cells.back() = total.error;
      rows.add(cells);
    }
    for (const Effect& effect : ranking.effects) {
      const auto& [key, value, better, worse] = effect;
      rows.add({candidate.name, key, gain(better, better.speedup - 1),
                gain(worse, 1 - worse.speedup), value, better.value, worse.value, better.change,
                better.change.empty() ? Cell() : percent(better.share),
                gain(better, 1 - better.energy_ratio), gain(better, 1 - better.gpu_time_ratio),
                unmodelled > 0
                    ? gain(better,
                           better.speedup == 1 ? 0 : whole_speedup(better.speedup, unmodelled) - 1)
                    : Cell(),
                false, errors_of(effect)});
    }
  }
  return rows;
}

}  // namespace warpline::comparison
