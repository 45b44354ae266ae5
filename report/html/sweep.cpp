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

/// Points, by their rows.
using Points = std::vector<std::size_t>;

/// The points along an axis of numbers from `start`, by rising value.
Points run_along(const SweepPoints& sweep, std::size_t axis, std::size_t start) {
  Points points(as_size(sweep.axes[axis].size));
  for (std::size_t i = 0; i < points.size(); ++i)
    points[i] = start + i * as_size(sweep.axes[axis].stride);
  const auto number = [&](std::size_t point) { return sweep.number(axis, point); };
  if (std::ranges::none_of(
          points, [](double value) { return std::isnan(value); }, number))
    std::ranges::stable_sort(points, {}, number);
  return points;
}

/// The first point of each line or map along those axes in which some point ran.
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
  Scale scale = geometric ? Scale::logarithm(sweep.title_of(axis), values)
                          : Scale::linear(sweep.title_of(axis), values, false);
  const auto is_even = [&](std::size_t i) {
    return std::abs(scale.share(values[i]) -
                    std::lerp(scale.share(values[0]), scale.share(values[last]),
                              static_cast<double>(i) / static_cast<double>(last))) < 0.01;
  };
  if (last >= 1 && last <= 24 && is_even(1) && is_even(last / 2)) scale.marks = values;
  return scale;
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
    for (const std::size_t point : run_along(sweep, axis, start)) {
      line.push_back({xs.emplace_back(sweep.number(axis, point)), sweep.values[point]});
      const auto tip = [&sweep, point] { return sweep.tip(point); };
      if (const std::string_view now = sweep.causes[point]; !now.empty() && now != cause) {
        changes.push_back({line.back(), cause.empty() ? 3 : 4.5,
                           (cause.empty() ? "dot " : "ring ") + hue, std::string(now), tip});
        cause = now;
      } else if (std::ssize(line) % every == 0) {
        dots.push_back({line.back(), every == 1 ? 3 : 2.0, "dot " + hue, "", tip});
      }
    }
  }
  legend.push_back({sweep.cause + " changes", "ring"});
  Plot plot(width, width < 600 ? 320 : 400, axis_scale(sweep, axis, xs),
            Scale::suiting(sweep.metric, sweep.values, false), legend);
  for (std::size_t i = 0; i < lines.size(); ++i) plot.line(lines[i], "thick " + color(i));
  plot.dots(dots);
  plot.dots(changes, 50);
  return plot.finish();
}

/// A sentence for the chart's note, if it leaves some out.
std::string first_only(std::size_t drawn, std::size_t all) {
  if (drawn >= all) return {};
  return fmt::format(" Only the first {} of {} are drawn; the table has all.", drawn, all);
}

void add_lines(Page& page, const SweepPoints& sweep, std::size_t axis) {
  const Points starts = starts_that_ran(sweep, {axis});
  // A chart holds whole runs of the faster axes, as far as they fit.
  std::size_t each = 1;
  for (std::size_t other = sweep.axes.size(); other-- > 0;) {
    if (other == axis) continue;
    if (each * as_size(sweep.axes[other].size) > kMostLines) break;
    each *= as_size(sweep.axes[other].size);
  }
  if (each == 1) each = kMostLines;
  for (std::size_t first = 0; first < std::min(starts.size(), each * kMostCharts); first += each) {
    const auto part = std::span(starts).subspan(first, std::min(each, starts.size() - first));
    page.add_chart(
        fmt::format("{} by {}{}", sweep.metric, sweep.name_of(axis),
                    starts.size() > each ? fmt::format(", part {}", first / each + 1) : ""),
        fmt::format("A label names the {} from there on.", sweep.cause) +
            first_only(each * kMostCharts, starts.size()),
        sweep.rows, [&](double width) { return line_chart(sweep, axis, part, width); });
  }
}

void add_heat_maps(Page& page, const SweepPoints& sweep, std::size_t across, std::size_t up) {
  const Points starts = starts_that_ran(sweep, {across, up});
  for (const std::size_t start : std::span(starts).first(std::min(starts.size(), kMostCharts))) {
    const Points xs = run_along(sweep, across, start);
    const Points ys = run_along(sweep, up, start);
    HeatMap map{sweep.name_of(across), sweep.name_of(up),
                Scale::suiting(sweep.metric, sweep.values, false)};
    for (const std::size_t point : xs) map.x_names.push_back(sweep.text(across, point));
    for (const std::size_t point : ys) map.y_names.push_back(sweep.text(up, point));
    map.cell = [&](std::size_t x, std::size_t y) {
      const std::size_t point = xs[x] + ys[y] - start;
      return HeatCell{sweep.values[point], sweep.causes[point], sweep.tip(point)};
    };
    page.add_chart(
        fmt::format("{} by {} and {}{}", sweep.metric, map.x_title, map.y_title,
                    sweep.axes.size() > 2 ? ": " + sweep.where(start, {across, up}) : ""),
        fmt::format("White lines mark where the {} changes.", sweep.cause) +
            (sweep.failures > 0 ? " Grey points could not run." : "") +
            first_only(kMostCharts, starts.size()),
        sweep.rows, map);
  }
}

void add_bars(Page& page, const SweepPoints& sweep) {
  BarChart chart{sweep.metric};
  for (std::size_t point = 0; point < std::min(sweep.values.size(), kMostPointBars); ++point) {
    const double value = sweep.values[point];
    const std::string cause(sweep.causes[point]);
    const std::string total = std::isnan(value) ? "could not run" : shown(value);
    BarRow& row = chart.rows.emplace_back(BarRow{sweep.where(point), {}, total});
    if (!std::isnan(value))
      row.stack(value, sweep.cause == "limiter" ? limiter_color(cause) : color(0), sweep.tip(point),
                cause);
  }
  page.add_chart(sweep.metric + " of each point", first_only(kMostPointBars, sweep.values.size()),
                 sweep.rows, chart);
}

std::string summary_of(const SweepPoints& sweep) {
  Points ran;
  std::map<std::string_view, Count> causes;
  for (std::size_t point = 0; point < sweep.values.size(); ++point) {
    if (std::isnan(sweep.values[point])) continue;
    ran.push_back(point);
    ++causes[sweep.causes[point]];
  }
  const auto value_of = [&](std::size_t point) { return sweep.values[point]; };
  const auto [least, most] = std::ranges::minmax(ran, {}, value_of);
  std::string text = fmt::format(
      "Over {}, {} runs from {} ({}) to {} ({}).", counted(std::ssize(ran), "point"), sweep.metric,
      shown(value_of(least)), sweep.where(least), shown(value_of(most)), sweep.where(most));
  std::vector<std::pair<std::string_view, Count>> ranked(causes.begin(), causes.end());
  std::ranges::stable_sort(ranked, std::greater(), &std::pair<std::string_view, Count>::second);
  std::vector<std::string> shares;
  shares.reserve(ranked.size());
  for (const auto& [cause, count] : ranked)
    shares.push_back(fmt::format("{} at {}{}", cause, count, shares.empty() ? " of them" : ""));
  text += fmt::format(" The {} is {}.", sweep.cause, join(shares));
  if (sweep.too_large > 0)
    text += fmt::format(" At {}, the work does not fit in memory; the table says which.",
                        counted(sweep.too_large, "point"));
  if (sweep.failures > 0)
    text += fmt::format(" Another {} could not run; the table says why.", sweep.failures);
  return text;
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
  page.summary.insert(page.summary.begin(), summary_of(sweep));
  if (numeric.empty()) add_bars(page, sweep);
  if (numeric.size() > 1) add_heat_maps(page, sweep, numeric[0], numeric[1]);
  if (numeric.size() == 1 ||
      (numeric.size() > 1 && starts_that_ran(sweep, {numeric[0]}).size() <= kMostLines))
    add_lines(page, sweep, numeric[0]);
  for (const std::string& setting : swept.settings)
    page.hardware.push_back(fmt::format("With {}.", setting));
  page.add_table("Points", "", sweep.rows);
  if (sweep.unvalidated > 0)
    page.add_caveat(fmt::format("No measurement backs {}.", counted(sweep.unvalidated, "point")));
}

}  // namespace warpline
