#include "report/html/bars.hpp"

#include "report/html/scale.hpp"

namespace warpline {
namespace {

constexpr double kGap = 8;

/// Labels stand left of the bars, or above them on a narrow screen.
struct RowLayout {
  double left = 0;
  double label_height = 0;
  double bar_height;
  double gap;
  double pitch;

  RowLayout(const Svg& svg, std::span<const BarRow> rows)
      : bar_height(rows.size() > 8 ? 16 : 24), gap(rows.size() > 12 ? kGap / 2 : kGap) {
    for (const BarRow& row : rows) left = std::max(left, text_width(row.label) + 2 * kGap);
    left = std::min(left, 0.46 * svg.width());
    if (svg.is_narrow() && left > 100) {
      left = 4;
      label_height = kLineHeight + 2;
    }
    pitch = label_height + bar_height + gap;
  }

  /// Returns the top of the row's bars.
  double label(Svg& svg, const BarRow& row, double top) const {
    if (label_height > 0)
      svg.text({left, top + kLineHeight / 2}, fitted(row.label, svg.width() - left), "halo");
    else
      svg.text({left - kGap, top + bar_height / 2}, fitted(row.label, left - 1.5 * kGap), "end");
    return top + label_height;
  }
};

/// The pixels for a value of 1, chosen so that every bar fits in `room` with its text.
double unit_length(std::span<const BarRow> rows, double room) {
  double unit = room;
  for (const BarRow& row : rows) {
    for (const Bar& bar : row.bars) {
      const double left_over = std::max(room - text_width(bar.text), room / 4);
      if (bar.to > 0) unit = std::min(unit, left_over / std::max(bar.to, 1.0));
    }
  }
  return unit;
}

void draw_panel(Svg& svg, const RowLayout& layout, std::span<const BarRow> rows, std::size_t panel,
                Spot corner, double unit) {
  for (double top = corner.y + layout.label_height; const BarRow& row : rows) {
    const Bar& bar = row.bars.at(panel);
    const Box box{corner.x, top + kGap / 2, corner.x + std::max(unit * bar.to, 1.5),
                  top + kGap / 2 + layout.bar_height};
    if (bar.to > 0) {
      svg.rectangle(box, "bar " + bar.color, bar.tip);
      svg.line({corner.x + unit, top}, {corner.x + unit, box.bottom + kGap / 2}, "dashed soft");
    } else {
      svg.rectangle({box.left, box.top, box.left + text_width(bar.text), box.bottom}, "hit",
                    bar.tip);
    }
    // If a bar ends just short of the dashed base line, its text goes after the line, not across
    // it.
    const double clear = corner.x + unit;
    const bool crosses =
        bar.to > 0 && box.right < clear && box.right + 5 + text_width(bar.text) > clear;
    svg.text({(crosses ? clear : box.right) + 5, box.middle().y}, bar.text,
             bar.to > 0 ? "" : "soft");
    top += layout.pitch;
  }
}

/// Draws the column headings and returns their height. They wrap at spaces, but if one word is too
/// wide for its column, all are drawn vertically.
double draw_headings(Svg& svg, std::span<const std::string> headings, double left, double pitch) {
  double widest = 0;
  double widest_word = 0;
  Count most_lines = 1;
  for (const std::string& heading : headings) {
    widest = std::max(widest, text_width(heading));
    for (const std::string_view word : split(heading, ' '))
      widest_word = std::max(widest_word, text_width(word));
    most_lines = std::max(most_lines, std::ssize(wrapped(heading, pitch)));
  }
  const bool is_turned = widest_word > pitch;
  const double height = 6 + (is_turned ? widest : kLineHeight * real(most_lines));
  for (const std::string& heading : headings) {
    if (is_turned) {
      svg.text({left + kGap, height - 4}, heading, "soft", -90);
    } else {
      const std::vector<std::string> lines = wrapped(heading, pitch);
      double y = height - 10 - kLineHeight * real(std::ssize(lines));
      for (const std::string& line : lines) svg.text({left, y += kLineHeight}, line, "soft");
    }
    left += pitch;
  }
  return height;
}

}  // namespace

void BarRow::stack(double length, std::string color, std::string tip, std::string text) {
  const double from = bars.empty() ? 0 : bars.back().to;
  bars.push_back({from, from + length, std::move(color), std::move(tip), std::move(text)});
}

std::string BarChart::operator()(double width) const {
  Svg svg(width);
  const RowLayout layout(svg, rows);
  std::vector<double> ends;
  double total_width = 0;
  double lead_width = 0;
  for (const BarRow& row : rows) {
    for (const Bar& bar : row.bars) ends.insert(ends.end(), {bar.from, bar.to});
    total_width = std::max(total_width, text_width(row.total));
    lead_width = std::max(lead_width, text_width(row.lead));
  }
  const Scale scale = Scale::linear(axis, ends, true);
  const double start = layout.left + lead_width;
  const double length = width - start - total_width - kGap;
  const auto x_of = [&](double value) { return start + length * scale.share(value); };
  double top = svg.legend(legend, svg.is_narrow() ? 0 : layout.left - 5);
  const double bottom = top + layout.pitch * real(std::ssize(rows));
  for (const double tick : scale.ticks(length / 64)) {
    svg.line({x_of(tick), top}, {x_of(tick), bottom}, "grid");
    svg.text({x_of(tick), bottom + kGap}, tick_text(tick), "soft middle");
  }
  svg.text({start + length / 2, bottom + 28}, fitted(axis, length), "middle");
  for (const BarRow& row : rows) {
    const double y = layout.label(svg, row, top + kGap / 2);
    double right = row.lead.empty() ? start : x_of(0);
    double leftmost = x_of(0);
    for (const Bar& bar : row.bars) {
      const double left = x_of(std::min(bar.from, bar.to));
      const Box box{left, y, std::max(x_of(std::max(bar.from, bar.to)), left + 1),
                    y + layout.bar_height};
      // A thin bar gets a finer outline. The usual one would hide it, and wash out a timeline.
      svg.rectangle(box, (box.width() < 6 ? "bar sliver " : "bar ") + bar.color, bar.tip);
      if (!bar.text.empty() && text_width(bar.text) + 4 < box.width())
        svg.text(box.middle(), bar.text, "inside middle");
      right = std::max(right, box.right);
      leftmost = std::min(leftmost, box.left);
    }
    if (!row.lead.empty())
      svg.text({leftmost - 5, y + layout.bar_height / 2}, row.lead, "halo end");
    if (!row.total.empty()) svg.text({right + 5, y + layout.bar_height / 2}, row.total, "halo");
    top += layout.pitch;
  }
  return svg.finish(bottom + 40);
}

std::string BarPanels::operator()(double width) const {
  constexpr double kLeastPanelWidth = 130;
  constexpr double kTitleHeight = 24;
  constexpr double kBoldWidth = 1.2;  // relative to text_width()
  Svg svg(width);
  const RowLayout layout(svg, rows);
  const Count panels = std::ssize(titles);
  const Count bands = ceil_div(
      panels, std::max<Count>(1, static_cast<Count>((width - layout.left) / kLeastPanelWidth)));
  const std::size_t across = as_size(ceil_div(panels, bands));
  const double pitch = (width - layout.left) / static_cast<double>(across);
  const double unit = unit_length(rows, pitch - 3 * kGap);
  const double height = layout.pitch * real(std::ssize(rows));
  double top = svg.legend(legend, svg.is_narrow() ? 0 : layout.left - 5);
  for (std::size_t first = 0; first < titles.size(); first += across) {
    for (std::size_t panel = first; panel < std::min(first + across, titles.size()); ++panel) {
      const double left = layout.left + pitch * static_cast<double>(panel - first);
      svg.text({left, top + kTitleHeight / 2}, fitted(titles[panel], (pitch - kGap) / kBoldWidth),
               "bold");

      draw_panel(svg, layout, rows, panel, {left, top + kTitleHeight}, unit);
    }
    top += kTitleHeight;
    for (double y = top + kGap / 2; const BarRow& row : rows) {
      layout.label(svg, row, y);
      y += layout.pitch;
    }
    top += height + kGap;
  }
  return svg.finish(top);
}

std::string BarTable::operator()(double width) const {
  Svg svg(width);
  const RowLayout layout(svg, rows);
  const double pitch = (width - layout.left) / real(std::max<Count>(std::ssize(columns), 1));
  double top = draw_headings(svg, columns, layout.left, pitch);
  for (const BarRow& row : rows) {
    const double y = layout.label(svg, row, top + kGap / 2);
    double x = layout.left;
    for (const Bar& bar : row.bars) {
      const Box track{x, y, x + pitch - 4, y + layout.bar_height};
      const double end = x + std::clamp(bar.to, 0.0, 1.0) * track.width();
      svg.rectangle(track, "track", bar.tip);
      if (end > x + 0.5) svg.rectangle({x, y, end, track.bottom}, "bar " + bar.color, bar.tip);
      const double needed = text_width(bar.text) + 4;
      if (track.right - end >= needed)
        svg.text({end + 3, y + layout.bar_height / 2}, bar.text, "soft");
      else if (end - x >= needed)
        svg.text({end - 3, y + layout.bar_height / 2}, bar.text, "inside end");
      x += pitch;
    }
    top += layout.pitch;
  }
  return svg.finish(top + kGap);
}

}  // namespace warpline
