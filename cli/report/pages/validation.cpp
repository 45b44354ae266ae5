// Predicted against measured, and the residuals by size.
#include <bit>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "base/statistics.hpp"
#include "cli/profile_input.hpp"
#include "cli/report/pages/pages.hpp"
#include "cli/report/plot.hpp"
#include "cli/shared_options.hpp"
#include "cli/views/answer.hpp"
#include "cli/views/scores.hpp"

namespace warpline {
namespace {

/// The first of these that tells the rows apart gives their colours.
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

std::string tip_of(const Comparison& row) {
  return fmt::format("{}\n{} on {}\nMeasured {}, predicted {}: {:+.1f}%\n{}",
                     described(*row.measurement), row.labels[2], row.labels[1],
                     shown_time(row.measurement->seconds), shown_time(row.seconds),
                     kPercent * row.error(), row.measurement->place);
}

/// Of the error in each third of a decade that has a few rows.
std::vector<Datum> medians_by_size(std::span<const Comparison> rows) {
  std::map<double, std::vector<double>> bins;
  for (const Comparison& row : rows)
    bins[std::round(3 * std::log10(row.measurement->seconds / kMicro))].push_back(kPercent *
                                                                                  row.error());
  std::vector<Datum> medians;
  for (auto& [bin, errors] : bins) {
    std::ranges::sort(errors);
    if (errors.size() >= 5) medians.push_back({std::pow(10, bin / 3), quantile(errors, 0.5)});
  }
  return medians;
}

void add_charts(Page& page, std::span<const Comparison> rows, const std::shared_ptr<Sheet>& sheet) {
  const auto facet = static_cast<std::size_t>(telling_facet(rows));
  std::vector<LegendEntry> legend;
  std::vector<Dot> dots;
  std::vector<double> times;
  std::vector<double> errors{-15, 15};
  for (const Comparison& row : rows) {
    auto entry = std::ranges::find(legend, row.labels[facet], &LegendEntry::label);
    if (entry == legend.end())
      entry = legend.insert(entry, {row.labels[facet], "dot " + color(legend.size())});
    dots.push_back(
        {{row.measurement->seconds / kMicro, row.seconds / kMicro}, 4, entry->classes, "", [&row] {
           return tip_of(row);
         }});
    times.insert(times.end(), {dots.back().at.x, dots.back().at.y});
    errors.push_back(kPercent * row.error());
  }
  // In a fixed random order, so that no series hides another.
  std::ranges::sort(
      dots, {}, [](const Dot& dot) { return mix_bits(std::bit_cast<std::uint64_t>(dot.at.y)); });
  const Scale x = Scale::logarithm("measured (us)", times);
  page.add_chart("Predicted against measured",
                 "A dot on the line is exact; one above it is predicted too slow.", sheet,
                 [&](double width) {
                   Plot plot(width, width < 600 ? 300 : 440, x,
                             Scale::logarithm("predicted (us)", times), legend);
                   plot.line(std::array<Datum, 2>{{{x.low, x.low}, {x.high, x.high}}}, "soft");
                   plot.dots(dots);
                   return plot.finish();
                 });
  for (Dot& dot : dots) dot.at.y = kPercent * (dot.at.y / dot.at.x - 1);
  const std::vector<Datum> medians = medians_by_size(rows);
  if (medians.size() > 1) legend.push_back({"median", "thick"});
  page.add_chart("Residuals by size",
                 "The dashed lines are at 10%. A trend here points to a missing mechanism.", sheet,
                 [&](double width) {
                   Plot plot(width, 320, x, Scale::linear("error (%)", errors, false), legend);
                   plot.dots(dots);
                   for (const double level : {-10, 0, 10})
                     plot.line(std::array<Datum, 2>{{{x.low, level}, {x.high, level}}},
                               level == 0 ? "soft" : "dashed soft");
                   plot.line(medians, "thick");
                   return plot.finish();
                 });
}

std::string group_name(const GroupScore& group) {
  Names labels(group.labels.begin(), group.labels.end());
  std::erase_if(labels, [](auto text) { return text == "all" || text.empty(); });
  return join(labels, " ");
}

std::string summary_of(std::span<const Comparison> rows, std::span<const GroupScore> groups) {
  const GroupScore whole = score_groups(rows, {}).front();
  std::string text = fmt::format(
      "On {}, the mean error is {:.1f}% and the median {:.1f}%; the plain roofline's mean is "
      "{:.0f}%. Predictions are {:.1f}% too {} on average.",
      counted(whole.all.rows, "measurement"), kPercent * whole.all.mean,
      kPercent * whole.all.median, kPercent * whole.roofline.mean,
      kPercent * std::abs(whole.all.bias), whole.all.bias > 0 ? "slow" : "fast");
  if (groups.size() < 2) return text;
  const GroupScore& worst =
      *std::ranges::max_element(groups, {}, [](const GroupScore& group) { return group.all.mean; });
  return text + fmt::format(" The worst group is {}, with a mean of {:.1f}% over {}.",
                            group_name(worst), kPercent * worst.all.mean,
                            counted(worst.all.rows, "row"));
}

}  // namespace

Page validate_page(const Arguments& arguments, const Console& console) {
  const std::vector<std::string> files = arguments.all("files");
  const std::vector<Measurement> measurements = load_measurements(files, arguments, console);
  std::vector<Comparison> rows = compare(measurements);
  std::ranges::stable_sort(rows, std::greater(),
                           [](const Comparison& row) { return std::abs(row.error()); });
  const std::vector<GroupScore> groups = score_groups(rows, facets_of(arguments));
  std::vector<std::string> sources;
  std::ranges::transform(files, std::back_inserter(sources), file_label);
  const std::optional<std::string> hw = arguments.find("hw");
  Page page{"The model against " + (files.empty() ? "published figures" : join(sources)),
            {(hw ? file_label(*hw) + ". " : "") + summary_of(rows, groups)}};

  const auto each =
      new_sheet({"case", "hw", "impl", "measured_us", "time_us", "error_pct", "limiter", "place"});
  const auto counts = new_sheet({"case", "resource", "unit", "counted", "modelled", "error_pct"});
  std::set<const Platform*> described_gpus;
  for (const Comparison& row : rows) {
    const Measurement& measured = *row.measurement;
    const std::string problem = described(measured);
    each->add({problem, row.labels[1], row.labels[2], microseconds(measured.seconds),
               microseconds(row.seconds), percent(row.error()), name(row.limiter),
               without_folder(measured.place)});
    for (std::size_t i = 0; i < row.demand.size(); ++i) {
      const auto& [counter, value] = measured.readings[i];
      counts->add({problem, info(counter->resource).name, counter->unit, figure(value),
                   figure(row.demand[i]),
                   value > 0 ? Cell(percent(row.demand[i] / value - 1)) : Cell()});
    }
    if (described_gpus.insert(measured.platform.get()).second)
      page.add_hardware(*measured.platform);
  }
  add_charts(page, rows, each);
  const auto scores = new_sheet({"group", "rows", "mape_pct", "median_pct", "p90_pct", "bias_pct",
                                 "held_out_mape_pct", "roofline_mape_pct"});
  for (const GroupScore& group : groups) {
    scores->add({group_name(group), group.all.rows, percent(group.all.mean),
                 percent(group.all.median), percent(group.all.p90), percent(group.all.bias),
                 group.held_out.rows > 0 ? Cell(percent(group.held_out.mean)) : Cell(),
                 percent(group.roofline.mean)});
  }
  page.add_table("Groups",
                 "Absolute errors, but for the bias. Held-out shapes are the fifth that "
                 "calibration never sees.",
                 scores);
  if (has_counters(rows))
    page.add_table("Counters", "The model's demand beside what the hardware counted.", counts);
  page.add_table("Measurements", "The worst come first.", each);
  return page;
}

}  // namespace warpline
