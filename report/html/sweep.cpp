// A sweep as lines, heat maps or bars, marked where its limiter changes.
#include <set>

#include "report/html/bars.hpp"
#include "report/html/heat_map.hpp"
#include "report/html/plot.hpp"
#include "report/html/sweep_points.hpp"

namespace warpline {
namespace {

constexpr std::size_t kMostLines = 10;
constexpr std::size_t kMostCharts = 8;
constexpr std::size_t kMostPointBars = 64;
constexpr Count kMostDotted = 40;

/// The first point of each line or heat map along the given axes. Those in which no point ran are
/// left out.
Points starts_that_ran(const SweepPoints& sweep, const std::vector<std::size_t>& along) {
  std::set<std::size_t> starts;
  for (std::size_t point = 0; point < sweep.values.size(); ++point) {
    std::size_t start = point;
    for (const std::size_t axis : along) {
      const std::size_t stride = as_size(sweep.axes[axis].stride);
      start -= point / stride % as_size(sweep.axes[axis].size) * stride;
    }
    if (!std::isnan(sweep.values[point])) starts.insert(start);
  }
  return {starts.begin(), starts.end()};
}

Scale axis_scale(const SweepPoints& sweep, std::size_t axis, std::vector<double> values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  const std::size_t last = values.size() - 1;
  const bool geometric =
      last >= 2 && values[0] > 0 && values[last] - values[last - 1] > 3.5 * (values[1] - values[0]);
  Scale scale = geometric ? Scale::logarithm("", values) : Scale::linear("", values, false);
  const auto is_even = [&](std::size_t i) {
    return std::abs(scale.share(values[i]) -
                    std::lerp(scale.share(values[0]), scale.share(values[last]),
                              static_cast<double>(i) / static_cast<double>(last))) < 0.01;
  };
  if (last >= 1 && last <= 24 && is_even(1) && is_even(last / 2)) scale.marks = values;
  return scale.of(sweep.quantity_of(axis));
}

Scale metric_scale(const SweepPoints& sweep) {
  return Scale::suiting("", sweep.values, false).of(sweep.measured);
}

/// The chart's title is the metric in words, followed by `rest`. Its file names use the column's
/// name.
void add_metric_chart(Page& page, const SweepPoints& sweep, const std::string& rest,
                      std::string note, const std::function<std::string(double width)>& draw) {
  page.add_chart(capitalised(sweep.measured.name) + rest, std::move(note), sweep.rows, draw);
  page.sections.back().file_stem = sweep.metric + rest;
}

std::string line_chart(const SweepPoints& sweep, std::size_t axis,
                       std::span<const std::size_t> starts, double width) {
  std::vector<LegendEntry> legend;
  std::vector<std::vector<Datum>> lines;
  std::vector<double> xs;
  std::vector<Dot> changes;
  std::vector<Dot> dots;
  const Count every = ceil_div(sweep.axes[axis].size, kMostDotted);
  for (const std::size_t start : starts) {
    const std::string hue = color(lines.size());
    if (sweep.axes.size() > 1) legend.push_back({sweep.where(start, {axis}), "thick " + hue});
    std::vector<Datum>& line = lines.emplace_back();
    std::string_view cause;
    for (const std::size_t point : sweep.run_along(axis, start)) {
      line.push_back({xs.emplace_back(sweep.number(axis, point)), sweep.values[point]});
      const auto tip = [&sweep, point] { return sweep.tip(point); };
      if (const std::string_view now = sweep.causes[point]; !now.empty() && now != cause) {
        changes.push_back({line.back(), cause.empty() ? 3 : 4.5,
                           (cause.empty() ? "dot " : "ring ") + hue,
                           std::string(limiter_label(now)), tip});
        cause = now;
      } else if (std::ssize(line) % every == 0) {
        dots.push_back({line.back(), every == 1 ? 3 : 2.0, "dot " + hue, "", tip});
      }
    }
  }
  legend.push_back({sweep.cause + " changes", "ring"});
  Plot plot(width, width < 600 ? 320 : 400, axis_scale(sweep, axis, xs), metric_scale(sweep),
            legend);
  for (std::size_t i = 0; i < lines.size(); ++i) plot.line(lines[i], "thick " + color(i));
  plot.dots(dots);
  plot.dots(changes, 50);
  return plot.finish();
}

/// A sentence for the chart's note, if only `drawn` of `all` are drawn.
std::string first_only(std::size_t drawn, std::size_t all) {
  if (drawn >= all) return {};
  return fmt::format(" Only the first {} of {} are drawn; the table has all.", drawn, all);
}

void add_lines(Page& page, const SweepPoints& sweep, std::size_t axis) {
  const Points starts = starts_that_ran(sweep, {axis});
  // A chart holds every combination of the fastest-changing axes, up to kMostLines lines.
  std::size_t each = 1;
  for (std::size_t other = sweep.axes.size(); other-- > 0;) {
    if (other == axis) continue;
    if (each * as_size(sweep.axes[other].size) > kMostLines) break;
    each *= as_size(sweep.axes[other].size);
  }
  if (each == 1) each = kMostLines;
  for (std::size_t first = 0; first < std::min(starts.size(), each * kMostCharts); first += each) {
    const auto part = std::span(starts).subspan(first, std::min(each, starts.size() - first));
    add_metric_chart(
        page, sweep,
        fmt::format(" by {}{}", sweep.name_of(axis),
                    starts.size() > each ? fmt::format(", part {}", first / each + 1) : ""),
        fmt::format("A label names the {} from there on.", sweep.cause) +
            first_only(each * kMostCharts, starts.size()),
        [&](double width) { return line_chart(sweep, axis, part, width); });
    page.sections.back().leads = true;  // a few lines are easier to read than their heat map
  }
}

void add_heat_maps(Page& page, const SweepPoints& sweep, std::size_t across, std::size_t up) {
  const Points starts = starts_that_ran(sweep, {across, up});
  for (const std::size_t start : std::span(starts).first(std::min(starts.size(), kMostCharts))) {
    const Points xs = sweep.run_along(across, start);
    const Points ys = sweep.run_along(up, start);
    HeatMap map{sweep.name_of(across), sweep.name_of(up), metric_scale(sweep)};
    for (const std::size_t point : xs) map.x_names.push_back(sweep.text(across, point));
    for (const std::size_t point : ys) map.y_names.push_back(sweep.text(up, point));
    map.cell = [&](std::size_t x, std::size_t y) {
      const std::size_t point = xs[x] + ys[y] - start;
      return HeatCell{sweep.values[point], limiter_label(sweep.causes[point]), sweep.tip(point)};
    };
    add_metric_chart(
        page, sweep,
        fmt::format(" by {} and {}{}", map.x_title, map.y_title,
                    sweep.axes.size() > 2 ? ": " + sweep.where(start, {across, up}) : ""),
        fmt::format("White lines mark where the {} changes.", sweep.cause) +
            (sweep.failures > 0 ? " Grey points could not run." : "") +
            first_only(kMostCharts, starts.size()),
        map);
  }
}

void add_bars(Page& page, const SweepPoints& sweep) {
  const double largest = Scale::linear("", sweep.values, true).high;
  BarChart chart{sweep.measured.title(largest)};
  for (std::size_t point = 0; point < std::min(sweep.values.size(), kMostPointBars); ++point) {
    const double value = sweep.values[point];
    const std::string cause(sweep.causes[point]);
    const std::string total = std::isnan(value) ? "could not run" : sweep.measured.text(value);
    BarRow& row = chart.rows.emplace_back(BarRow{sweep.where(point), {}, total});
    if (!std::isnan(value))
      row.stack(value / sweep.measured.unit_for(largest).size,
                sweep.cause == "limiter" ? limiter_color(cause) : color(0), sweep.tip(point),
                std::string(limiter_label(cause)));
  }
  add_metric_chart(page, sweep, " of each point", first_only(kMostPointBars, sweep.values.size()),
                   chart);
}

}  // namespace

void add_sweep(Page& page, const SweptRows& swept) {
  const SweepPoints sweep(swept);
  std::vector<std::string> titles;
  std::vector<std::size_t> numeric;  // the axes of numbers, longest first
  for (std::size_t axis = 0; axis < sweep.axes.size(); ++axis) {
    titles.push_back(sweep.name_of(axis));
    if (!std::isnan(sweep.number(axis, 0))) numeric.push_back(axis);
  }
  std::ranges::stable_sort(numeric, std::greater(),
                           [&](std::size_t axis) { return sweep.axes[axis].size; });

  page.title += " over " + join(titles);
  if (sweep.too_large > 0)
    page.add_warning(fmt::format("At {}, the work does not fit in memory; the table says which.",
                                 counted(sweep.too_large, "point")));
  if (numeric.empty()) add_bars(page, sweep);
  if (numeric.size() > 1) add_heat_maps(page, sweep, numeric[0], numeric[1]);
  if (numeric.size() == 1 ||
      (numeric.size() > 1 && starts_that_ran(sweep, {numeric[0]}).size() <= kMostLines))
    add_lines(page, sweep, numeric[0]);
  for (const std::string& setting : swept.settings)
    page.hardware.push_back(fmt::format("With {}.", setting));
  page.add_table("Points", "", sweep.rows);
  add_sweep_opening(page, sweep);
  if (sweep.unvalidated > 0)
    page.add_caveat(fmt::format("No measurement backs {}.", counted(sweep.unvalidated, "point")));
}

}  // namespace warpline
