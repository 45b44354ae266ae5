// The charts that a study asks for by naming columns.

#include "report/html/bars.hpp"
#include "report/html/plot.hpp"
#include "report/html/sections.hpp"

namespace warpline {
namespace {

constexpr std::size_t kManyDots = 200;
constexpr double kMarkedRadius = 8;

double seconds_at(const Rows& rows, std::size_t row, std::string_view column) {
  return number_in(rows.at(row, column)) * (column.ends_with("_ms") ? 1e-3 : kMicro);
}

/// The colour of the series with this label, which joins the legend if it is new.
std::string series_color(std::vector<LegendEntry>& legend, const std::string& label,
                         std::string_view mark) {
  const auto place =
      as_size(std::ranges::find(legend, label, &LegendEntry::label) - legend.begin());
  if (place == legend.size()) legend.push_back({label, fmt::format("{} {}", mark, color(place))});
  return color(place);
}

BarChart chart_of(const Rows& rows, const Bars& bars) {
  std::vector<double> totals(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const std::string& column : bars.times) totals[row] += seconds_at(rows, row, column);
  }
  const auto unit = TimeUnit::suiting(std::ranges::max(totals));
  BarChart chart{unit.title()};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    BarRow& bar = chart.rows.emplace_back(
        BarRow{text_in(rows.at(row, bars.label)), {}, shown_time(totals[row])});
    if (bars.times.size() == 1) {
      const std::string limiter = bars.limiter.empty() ? "" : text_in(rows.at(row, bars.limiter));
      bar.stack(totals[row] / unit.scale, limiter.empty() ? color(1) : limiter_color(limiter),
                row_tip(rows, row), std::string(limiter_label(limiter)));
      continue;
    }
    for (const std::string& column : bars.times) {
      const std::string part = Quantity::of(column).name;
      const std::string hue = series_color(chart.legend, part, "bar");
      const double seconds = seconds_at(rows, row, column);
      if (seconds == 0) continue;
      bar.stack(seconds / unit.scale, hue,
                fmt::format("{}: {}, {:.1f}% of the whole", part, shown_time(seconds),
                            kPercent * seconds / totals[row]),
                part);
    }
  }
  return chart;
}

/// A row of bars for each stream of each schedule.
BarChart chart_of(const Rows& rows, const Spans& /*spans*/) {
  std::map<std::string, double> ends;
  std::map<std::string, double> busy;  // by kind of operation
  double longest = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    busy[text_in(rows.at(row, "op"))] +=
        seconds_at(rows, row, "end_us") - seconds_at(rows, row, "start_us");
    double& end = ends[text_in(rows.at(row, "schedule"))];
    end = std::max(end, seconds_at(rows, row, "end_us"));
    longest = std::max(longest, end);
  }
  const auto unit = TimeUnit::suiting(longest);
  BarChart chart{unit.title()};
  // The kinds that fill the chart get the first colours, which differ most.
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::string kind = text_in(rows.at(row, "op"));
    if (busy[kind] >= 0.2 * longest) series_color(chart.legend, kind, "bar");
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto text = [&](std::string_view column) { return text_in(rows.at(row, column)); };
    const bool is_first = text("stream") == "0";
    const std::string label = is_first
                                  ? text("schedule")
                                  : fmt::format("{}, stream {}", text("schedule"), text("stream"));
    auto line = std::ranges::find(chart.rows, label, &BarRow::label);
    if (line == chart.rows.end())
      line = chart.rows.insert(line, {label, {}, is_first ? shown_time(ends[label]) : ""});
    line->bars.push_back({seconds_at(rows, row, "start_us") / unit.scale,
                          seconds_at(rows, row, "end_us") / unit.scale,
                          series_color(chart.legend, text("op"), "bar"), row_tip(rows, row),
                          text("name")});
  }
  return chart;
}

std::pair<Scale, Scale> scales_for(const Dots& spec, std::span<const Dot> dots) {
  std::vector<double> xs;
  std::vector<double> ys;
  const auto add = [&](double x, double y) {
    if (std::isfinite(x)) xs.push_back(x);
    if (std::isfinite(y)) ys.push_back(y);
  };
  for (const Dot& dot : dots) add(dot.at.x, dot.at.y);
  for (const Guide& guide : spec.guides) {
    for (const auto& [x, y] : guide.points) add(x, y);
  }
  using enum Dots::Axes;
  if (spec.axes == logarithmic) {
    xs.insert(xs.end(), ys.begin(), ys.end());
    return {Scale::logarithm("", xs), Scale::logarithm("", xs)};
  }
  Scale x = spec.axes == x_logarithmic ? Scale::logarithm("", xs) : Scale::linear("", xs, false);
  if (spec.axes == x_numbered) {
    x = {"", -0.6, std::ranges::max(xs) + 0.6};
    for (Count mark = 0; real(mark) < x.high; ++mark) x.marks.push_back(real(mark));
  }
  return {x, Scale::linear("", ys, spec.axes == y_from_zero || spec.axes == x_numbered)};
}

/// A dot for each row. Each new series joins the legend.
std::vector<Dot> dots_of(const Rows& rows, const Dots& spec, double width,
                         std::vector<LegendEntry>& legend) {
  std::vector<Dot> dots;
  dots.reserve(rows.size());
  const bool numbered = spec.axes == Dots::Axes::x_numbered;
  const double radius = numbered && (width < 600 || rows.size() > 128) ? 2.5 : 4.5;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const bool marked = row == spec.marked_row || contains(spec.more_marked_rows, row);
    dots.push_back({{number_in(rows.at(row, spec.x)), number_in(rows.at(row, spec.y))},
                    marked ? kMarkedRadius : radius,
                    "dot " + series_color(legend, text_in(rows.at(row, spec.series)), "dot"),
                    spec.label.empty() ? "" : text_in(rows.at(row, spec.label)),
                    [&rows, row] { return row_tip(rows, row); }});
  }
  return dots;
}

/// Draws a line through each series' dots. The dots stay, invisible, for their tooltips.
void join_dots(Plot& plot, std::vector<Dot>& dots) {
  std::map<std::string, std::vector<Datum>> lines;  // by colour
  for (Dot& dot : dots) {
    lines[dot.classes.substr(dot.classes.find(' '))].push_back(dot.at);
    if (dot.radius != kMarkedRadius) dot.classes = "hit";
  }
  for (const auto& [hue, line] : lines) plot.line(line, "thick" + hue);
}

std::string style_of(const Guide& guide, std::vector<LegendEntry>& legend) {
  if (!guide.series.empty()) return "thick " + series_color(legend, guide.series, "dot");
  return guide.dashed ? "dashed soft" : guide.label.empty() ? "soft" : "thick";
}

void draw_guide(Plot& plot, const Guide& guide, std::string_view classes) {
  std::vector<Datum> line;
  line.reserve(guide.points.size());
  for (const auto& [across, up] : guide.points)
    line.push_back({std::clamp(across, plot.x().low, plot.x().high),
                    std::clamp(up, plot.y().low, plot.y().high)});
  plot.line(line, classes);
}

std::string plot_of(const Rows& rows, const Dots& spec, double width) {
  std::vector<LegendEntry> legend;
  const bool numbered = spec.axes == Dots::Axes::x_numbered;
  std::vector<Dot> dots = dots_of(rows, spec, width, legend);
  const auto [x, y] = scales_for(spec, dots);
  for (Dot& dot : std::span(dots).first(numbered ? dots.size() : 0)) {
    const auto series =
        std::ranges::find(legend, dot.classes, &LegendEntry::classes) - legend.begin();
    dot.at.x += 0.6 * ((real(series) + 0.5) / real(std::ssize(legend)) - 0.5);
  }
  if (spec.series.empty()) legend.clear();
  for (LegendEntry& entry : std::span(legend).first(spec.joined ? legend.size() : 0))
    entry.classes.replace(0, entry.classes.find(' '), "thick");
  for (const Guide& guide : spec.guides) {
    if (guide.label.empty() || guide.points.size() < 2) continue;
    const std::string style = style_of(guide, legend);
    legend.push_back({guide.label, style});
  }
  Quantity up = Quantity::of(spec.y);
  if (spec.axes == Dots::Axes::logarithmic && spec.x.starts_with("measured"))
    up.name.insert(0, "predicted ");
  Plot plot(width,
            numbered      ? 220
            : width < 600 ? 300
                          : 380,
            x.of(Quantity::of(spec.x)), y.of(up), legend);
  if (spec.joined) join_dots(plot, dots);
  // The marked dots come first, so that they get their labels.
  std::ranges::stable_sort(dots, std::greater(), &Dot::radius);
  const bool crowded = dots.size() > kManyDots;
  if (crowded) {
    // Many dots are drawn in a fixed random order, so that no series hides another. They go under
    // the guide lines, which they would otherwise hide.
    std::ranges::sort(
        dots, {}, [](const Dot& dot) { return mix_bits(std::bit_cast<std::uint64_t>(dot.at.y)); });
    plot.dots(dots);
  }
  for (const Guide& guide : spec.guides) draw_guide(plot, guide, style_of(guide, legend));
  if (!crowded) plot.dots(dots);
  return plot.finish();
}

void add_table_or_chart(Page& page, const Exhibit& exhibit) {
  const Rows& rows = *exhibit.rows;
  const auto add_chart = [&](const auto& draw) {
    page.add_chart(exhibit.title, exhibit.note, exhibit.rows, draw);
  };
  if (const auto* bars = std::get_if<Bars>(&exhibit.chart)) return add_chart(chart_of(rows, *bars));
  if (const auto* spans = std::get_if<Spans>(&exhibit.chart))
    return add_chart(chart_of(rows, *spans));
  if (const auto* limiters = std::get_if<LimiterBars>(&exhibit.chart))
    return add_chart(chart_of(rows, *limiters));
  if (const auto* ratios = std::get_if<Ratios>(&exhibit.chart))
    return add_chart(chart_of(rows, *ratios));
  if (const auto* tornado = std::get_if<Tornado>(&exhibit.chart))
    return add_chart(chart_of(rows, *tornado));
  if (const auto* dots = std::get_if<Dots>(&exhibit.chart))
    return add_chart([&](double width) { return plot_of(rows, *dots, width); });
  page.add_table(exhibit.title, exhibit.note, exhibit.rows);
}

}  // namespace

std::string row_tip(const Rows& rows, std::size_t row) {
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < rows.columns().size(); ++i) {
    const Quantity quantity = Quantity::of(rows.columns()[i]);
    const double value = number_in(rows[row][i]);
    const std::string text =
        std::isnan(value) ? table_text(rows[row][i], rows.columns()[i]) : quantity.text(value);
    if (!text.empty()) lines.push_back(fmt::format("{}: {}", quantity.name, text));
  }
  return join(lines, "\n");
}

void add_exhibit(Page& page, const Exhibit& exhibit) {
  add_table_or_chart(page, exhibit);
  page.sections.back().leads = exhibit.leads;
}

}  // namespace warpline
