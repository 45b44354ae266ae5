// The charts that set candidates beside a base: panels of ratios, and a tornado.
#include <cmath>

#include "report/html/bars.hpp"
#include "report/html/sections.hpp"

namespace warpline {
namespace {

std::string signed_percent(double value) {
  return std::abs(value) < 0.05 ? "0" : fmt::format("{:+.1f}%", value);
}

}  // namespace

std::string LimiterColors::of(const std::string& limiter) {
  const auto known = std::ranges::find(legend, limiter, &LegendEntry::label);
  if (known != legend.end()) return known->classes.substr(known->classes.find(' ') + 1);
  const auto is_taken = [&](const std::string& hue) {
    return std::ranges::find(legend, "bar " + hue, &LegendEntry::classes) != legend.end();
  };
  std::string hue = limiter == "other" ? "faint" : limiter_color(limiter);
  for (std::size_t spare = kColors; is_taken(hue) && spare-- > 0;) hue = color(spare);
  legend.push_back({limiter, "bar " + hue});
  return hue;
}

BarPanels chart_of(const Rows& rows, const Ratios& ratios) {
  BarPanels chart{.has_one_scale = !ratios.limiter.empty()};
  LimiterColors colors;
  std::size_t place = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto text = [&](std::string_view column) { return text_in(rows.at(row, column)); };
    const std::string label = text(ratios.label);
    // Two panels may have one title, so a full panel ends too.
    if (chart.titles.empty() || chart.titles.back() != text(ratios.panel) ||
        (place == chart.rows.size() && chart.has_one_scale && label == chart.rows.front().label)) {
      chart.titles.push_back(text(ratios.panel));
      place = 0;
    }
    if (place == chart.rows.size()) chart.rows.push_back({label});
    const double value = number_in(rows.at(row, ratios.value));
    Bar bar{.tip = row_tip(rows, row), .text = text(ratios.remark)};
    if (value > 0) {
      bar.to = value;
      bar.color = !ratios.limiter.empty() ? colors.of(text(ratios.limiter))
                  : place == 0            ? "faint"
                                          : color(0);
      if (bar.text.empty())
        bar.text = value < 0.1 ? fmt::format("{:.2g}x", value) : fmt::format("{:.2f}x", value);
    }
    chart.rows[place++].bars.push_back(std::move(bar));
  }
  chart.legend = colors.legend;
  return chart;
}

BarChart chart_of(const Rows& rows, const Tornado& tornado) {
  const std::string better = color(0);
  const std::string worse = color(1);
  BarChart chart{"change in speed (%)",
                 {},
                 {{"a tenth worse", "bar " + worse}, {"a tenth better", "bar " + better}}};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const double gain = number_in(rows.at(row, tornado.gain));
    const double loss = number_in(rows.at(row, tornado.loss));
    const std::string tip = row_tip(rows, row);
    BarRow& bars =
        chart.rows.emplace_back(BarRow{text_in(rows.at(row, tornado.label)),
                                       {},
                                       std::isnan(gain) ? "cannot run" : signed_percent(gain),
                                       std::isnan(loss) ? "cannot run" : signed_percent(-loss)});
    if (!std::isnan(loss)) bars.bars.push_back({0, -loss, worse, tip});
    if (!std::isnan(gain)) bars.bars.push_back({0, gain, better, tip});
    // Both may point one way, and the shorter then goes on top.
    std::ranges::stable_sort(bars.bars, std::greater(),
                             [](const Bar& bar) { return std::abs(bar.to); });
  }
  return chart;
}

}  // namespace warpline
