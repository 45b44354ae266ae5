// The charts that set candidates beside a base: time by limiter, ratios, and a tornado.
#include <cmath>

#include "report/html/bars.hpp"
#include "report/html/sections.hpp"

namespace warpline {
namespace {

constexpr std::string_view kOtherLimiters = "other";

std::string signed_percent(double value) {
  return std::abs(value) < 0.05 ? "0" : fmt::format("{:+.1f}%", value);
}

/// Gives each limiter of one chart its usual colour, or a spare one if another has taken that.
struct LimiterColors {
  explicit LimiterColors(std::span<const std::string> limiters);
  /// The limiter must be one that the constructor was given.
  [[nodiscard]] std::string of(const std::string& limiter) const;

  std::vector<LegendEntry> legend;
};

LimiterColors::LimiterColors(std::span<const std::string> limiters) {
  std::vector<std::string> taken;
  for (const std::string& limiter : limiters) {
    const std::string words(limiter_label(limiter));
    if (limiter.empty() || std::ranges::find(legend, words, &LegendEntry::label) != legend.end())
      continue;
    const std::string usual = limiter == kOtherLimiters ? "pale" : limiter_color(limiter);
    legend.push_back({words, contains(taken, usual) ? "" : "bar " + usual});
    taken.push_back(usual);
  }
  std::size_t spare = 0;
  for (LegendEntry& entry : legend) {
    if (!entry.classes.empty()) continue;
    while (spare < kColors && contains(taken, color(spare))) ++spare;
    entry.classes = "bar " + color(spare++);
  }
}

std::string LimiterColors::of(const std::string& limiter) const {
  const std::string& classes =
      std::ranges::find(legend, limiter_label(limiter), &LegendEntry::label)->classes;
  return classes.substr(classes.find(' ') + 1);
}

}  // namespace

std::optional<Limiter> limiter_named(std::string_view text) {
  for (const Limiter limiter : kEvery<Limiter>) {
    if (name(limiter) == text) return limiter;
  }
  return std::nullopt;
}

std::string_view limiter_label(std::string_view text) {
  const std::optional<Limiter> known = limiter_named(text);
  return known ? label(*known) : text;
}

BarChart chart_of(const Rows& rows, const LimiterBars& bars) {
  const auto seconds_at = [&](std::size_t row, const std::string& limiter) {
    const double seconds = kMicro * number_in(rows.at(row, limiter + "_us"));
    return seconds > 0 ? seconds : 0;
  };
  std::vector<double> totals(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    for (const std::string& limiter : bars.limiters) totals[row] += seconds_at(row, limiter);
  }
  const auto unit = TimeUnit::suiting(std::ranges::max(totals));
  const LimiterColors colors(bars.limiters);
  BarChart chart{unit.title(), {}, colors.legend};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::string remark = text_in(rows.at(row, bars.remark));
    BarRow& bar = chart.rows.emplace_back(BarRow{
        text_in(rows.at(row, bars.label)), {}, remark.empty() ? shown_time(totals[row]) : remark});
    for (const std::string& limiter : bars.limiters) {
      const double seconds = seconds_at(row, limiter);
      if (seconds == 0) continue;
      bar.stack(seconds / unit.scale, colors.of(limiter),
                fmt::format("{}: {}, {:.1f}% of the whole", limiter_label(limiter),
                            shown_time(seconds), kPercent * seconds / totals[row]),
                std::string(limiter == kOtherLimiters ? "" : limiter_label(limiter)));
    }
  }
  return chart;
}

BarPanels chart_of(const Rows& rows, const Ratios& ratios) {
  std::vector<std::string> limiters;
  limiters.reserve(rows.size());
  for (std::size_t row = 0; row < rows.size(); ++row)
    limiters.push_back(text_in(rows.at(row, ratios.limiter)));
  const LimiterColors colors(limiters);
  BarPanels chart{.legend = colors.legend};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto text = [&](std::string_view column) { return text_in(rows.at(row, column)); };
    const std::size_t place = row % ratios.rows_in_panel;
    if (place == 0) chart.titles.push_back(text(ratios.panel));
    if (row == place) chart.rows.push_back({text(ratios.label)});
    const double value = number_in(rows.at(row, ratios.value));
    Bar bar{.tip = row_tip(rows, row), .text = text(ratios.remark)};
    if (value > 0) {
      bar.to = value;
      bar.color = !ratios.limiter.empty() ? colors.of(limiters[row])
                  : place == 0            ? "faint"
                                          : color(0);
      if (bar.text.empty())
        bar.text = value < 0.1 ? fmt::format("{:.2g}x", value) : fmt::format("{:.2f}x", value);
    }
    chart.rows[place].bars.push_back(std::move(bar));
  }
  return chart;
}

BarChart chart_of(const Rows& rows, const Tornado& tornado) {
  const std::string better = color(0);
  const std::string worse = color(1);
  BarChart chart{
      "change in speed (%)", {}, {{"10% worse", "bar " + worse}, {"10% better", "bar " + better}}};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const double gain = number_in(rows.at(row, tornado.gain));
    const double loss = number_in(rows.at(row, tornado.loss));
    const std::string tip = row_tip(rows, row);
    BarRow& bars =
        chart.rows.emplace_back(BarRow{text_in(rows.at(row, tornado.label)),
                                       {},
                                       std::isnan(gain) ? "cannot run" : signed_percent(gain),
                                       std::isnan(loss) ? "cannot run" : signed_percent(-loss)});
    if (gain < -loss) std::swap(bars.total, bars.lead);  // the worse value is the faster
    if (!std::isnan(loss)) bars.bars.push_back({0, -loss, worse, tip});
    if (!std::isnan(gain)) bars.bars.push_back({0, gain, better, tip});
    // Both bars may point the same way, so the shorter is drawn on top.
    std::ranges::stable_sort(bars.bars, std::greater(),
                             [](const Bar& bar) { return std::abs(bar.to); });
  }
  return chart;
}

}  // namespace warpline
