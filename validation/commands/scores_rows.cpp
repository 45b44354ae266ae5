#include "validation/commands/scores_rows.hpp"

#include <cmath>
#include <set>

#include "base/statistics.hpp"
#include "studies/evidence_text.hpp"
#include "validation/fitted_count.hpp"

namespace warpline {
namespace {

/// The facet that colours the dots: the first of these in which the rows differ.
Facet telling_facet(std::span<const Comparison> rows) {
  for (const Facet facet : {Facet::op, Facet::impl, Facet::hw, Facet::dtype}) {
    const auto index = static_cast<std::size_t>(facet);
    if (std::ranges::any_of(rows, [&](const Comparison& row) {
          return row.labels[index] != rows.front().labels[index];
        }))
      return facet;
  }
  return Facet::op;
}

/// The median error in each third of a decade of time that has a few rows.
Guide medians_by_size(std::span<const Comparison> rows) {
  std::map<double, std::vector<double>> bins;
  for (const Comparison& row : rows)
    bins[std::round(3 * std::log10(row.measurement->seconds / kMicro))].push_back(kPercent *
                                                                                  row.error());
  Guide medians{.label = "median"};
  for (auto& [bin, errors] : bins) {
    std::ranges::sort(errors);
    if (errors.size() >= 5)
      medians.points.emplace_back(std::pow(10, bin / 3), quantile(errors, 0.5));
  }
  return medians;
}

std::string group_name(const GroupScore& group) {
  Names labels(group.labels.begin(), group.labels.end());
  std::erase_if(labels, [](auto text) { return text == "all" || text.empty(); });
  return join(labels, " ");
}

void open_scores_page(std::span<const Comparison> rows, Explanation& out) {
  const GroupScore whole = score_groups(rows, {}).front();
  const auto share = [](double value) { return fmt::format("{:.1f}%", kPercent * value); };
  out.answer =
      fmt::format("On {}, the model's mean error is {}, and the plain roofline's is {:.0f}%.",
                  counted(whole.all.rows, "measurement"), share(whole.all.mean),
                  kPercent * whole.roofline.mean);
  out.figures = {
      {"Mean error", share(whole.all.mean)},
      {"Median error", share(whole.all.median)},
      {"9 in 10 are within", share(whole.all.p90), "the worst is " + share(whole.all.worst)},
      {"Bias", share(std::abs(whole.all.bias)),
       whole.all.bias > 0 ? "predictions are too slow" : "predictions are too fast"}};
}

std::string summary_of(std::span<const GroupScore> groups) {
  std::string text = "An error is the predicted time less the measured one, over the measured one.";
  if (groups.size() < 2) return text;
  const GroupScore& worst =
      *std::ranges::max_element(groups, {}, [](const GroupScore& group) { return group.all.mean; });
  return text + fmt::format(" The worst group is {}, with a mean of {:.1f}% over {}.",
                            group_name(worst), kPercent * worst.all.mean,
                            counted(worst.all.rows, "row"));
}

}  // namespace

Rows group_rows(std::span<const GroupScore> groups) {
  Rows rows(words_of(join(choices_of(Facet{}).names, " ") +
                     " rows mape_pct median_pct p90_pct worst_pct bias_pct held_out_rows "
                     "held_out_mape_pct roofline_mape_pct in_interval_pct fitted_constants "
                     "total_fitted_constants"));
  std::map<const Platform*, Count> fitted;
  for (const auto& [labels, all, held_out, roofline, with_interval, in_interval, platform] :
       groups) {
    if (platform != nullptr && !fitted.contains(platform))
      fitted[platform] = fitted_constants(*platform);
    Cells cells(labels.begin(), labels.end());
    cells.insert(
        cells.end(),
        {all.rows, percent(all.mean), percent(all.median), percent(all.p90), percent(all.worst),
         percent(all.bias), held_out.rows,
         held_out.rows > 0 ? Cell(percent(held_out.mean)) : Cell(), percent(roofline.mean),
         with_interval > 0 ? Cell(percent(real(in_interval) / real(with_interval))) : Cell(),
         platform != nullptr ? Cell(fitted[platform]) : Cell(), total_fitted_constants()});
    rows.add(cells);
  }
  return rows;
}

std::string fitted_sentence() {
  return fmt::format(
      "The built-in GPUs and recipes have {} in all; fitted_constants counts those that hold on "
      "the GPU.",
      counted(total_fitted_constants(), "fitted constant"));
}

Rows group_table(std::span<const Comparison> comparisons, std::span<const Facet> by) {
  const Rows rows = group_rows(score_groups(comparisons, by));
  Columns columns = rows.columns();
  std::erase(columns, "held_out_rows");
  std::erase(columns, "total_fitted_constants");
  for (const Facet facet : kEvery<Facet>) {
    if (!contains(by, facet)) std::erase(columns, name(facet));
  }
  return rows.select(columns);
}

Rows case_rows(std::span<const Comparison> comparisons, bool for_people, Facet also) {
  Rows rows(
      words_of("op hw impl dtype case measured_us time_us error_pct limiter held_out place "
               "time_low_us time_high_us"));
  for (const Comparison& row : comparisons) {
    const Measurement& measured = *row.measurement;
    std::string_view place = measured.place;
    // A citation keeps the address in its brackets.
    if (for_people && !place.ends_with(')')) place.remove_prefix(place.rfind('/') + 1);
    const auto [low, high] = interval_cells(row.interval);
    rows.add({row.labels[0], row.labels[1], row.labels[2], row.labels[3], described(measured),
              microseconds(measured.seconds), microseconds(row.seconds), percent(row.error()),
              name(row.limiter), row.held_out, place, low, high});
  }
  Columns columns = words_of(for_people ? "hw impl case measured_us time_us error_pct limiter place"
                                        : "op hw impl case measured_us time_us error_pct limiter "
                                          "held_out place time_low_us time_high_us");
  if (!contains(columns, name(also))) columns.emplace_back(name(also));
  return rows.select(columns);
}

void draw_scores(std::span<const Comparison> comparisons, std::span<const Facet> by,
                 Explanation& out) {
  open_scores_page(comparisons, out);
  out.summary = {summary_of(score_groups(comparisons, by))};
  std::set<const Platform*> seen;
  for (const Comparison& row : comparisons) {
    if (seen.insert(row.measurement->platform.get()).second)
      out.platforms.push_back(row.measurement->platform);
  }
  const Facet facet = telling_facet(comparisons);
  const std::string series(name(facet));
  const auto each = shared(case_rows(comparisons, true, facet));
  const auto level = [](double error) {
    return Guide{{{-INFINITY, error}, {INFINITY, error}}, "", error != 0};
  };
  Dots times{"measured_us", "time_us", series, "", Dots::Axes::logarithmic};
  times.guides = {Guide{{{-INFINITY, -INFINITY}, {INFINITY, INFINITY}}}};
  Dots errors{"measured_us", "error_pct", series, "", Dots::Axes::x_logarithmic};
  errors.guides = {level(-10), level(0), level(10), medians_by_size(comparisons)};
  out.exhibits = {
      {"Predicted against measured",
       "A dot on the line is exact; one above it is predicted too slow.", each, times},
      {"Residuals by size",
       "The dashed lines are at 10%. A trend here points to a missing mechanism.", each, errors},
      {"Groups",
       "Errors are absolute, except the bias. Held-out shapes are the fifth that "
       "calibration never sees. " +
           fitted_sentence(),
       shared(group_table(comparisons, by))}};
  if (has_counters(comparisons))
    out.exhibits.push_back({"Counters", "The model's demand beside what the hardware counted.",
                            shared(counter_rows(comparisons))});
  out.exhibits.push_back({"Measurements", "The worst come first.", each});
}

bool has_counters(std::span<const Comparison> comparisons) {
  return std::ranges::any_of(comparisons,
                             [](const Comparison& row) { return !row.demand.empty(); });
}

Rows counter_rows(std::span<const Comparison> comparisons) {
  Rows rows({"op", "hw", "impl", "case", "resource", "unit", "counted", "modelled", "error_pct"});
  for (const Comparison& row : comparisons) {
    const std::string problem = described(*row.measurement);
    for (std::size_t i = 0; i < row.demand.size(); ++i) {
      const auto& [counter, value] = row.measurement->readings[i];
      rows.add({row.labels[0], row.labels[1], row.labels[2], problem, info(counter->resource).name,
                counter->unit, figure(value), figure(row.demand[i]),
                value > 0 ? Cell(percent(row.demand[i] / value - 1)) : Cell()});
    }
  }
  return rows;
}

Rows counter_summary(std::span<const Comparison> comparisons) {
  std::map<std::tuple<std::string, std::string, std::string, Resource>, std::vector<double>> errors;
  for (const Comparison& row : comparisons) {
    for (std::size_t i = 0; i < row.demand.size(); ++i) {
      const auto& [counter, value] = row.measurement->readings[i];
      if (value > 0)
        errors[{row.labels[0], row.labels[1], row.labels[2], counter->resource}].push_back(
            row.demand[i] / value - 1);
    }
  }
  Rows rows({"op", "hw", "impl", "resource", "rows", "median_pct", "bias_pct"});
  for (const auto& [key, values] : errors) {
    const auto& [op, hw, impl, resource] = key;
    const ErrorSummary summary = summarise(values);
    rows.add({op, hw, impl, info(resource).name, summary.rows, percent(summary.median),
              percent(summary.bias)});
  }
  return rows;
}

}  // namespace warpline
