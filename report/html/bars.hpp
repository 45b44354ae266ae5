// Charts of horizontal bars.
#pragma once

#include "report/html/svg.hpp"

namespace warpline {

struct Bar {
  double from = 0;
  double to = 0;
  std::string color;
  std::string tip;
  std::string text;  ///< shown inside the bar, if there is room
};

struct BarRow {
  std::string label;
  std::vector<Bar> bars;
  std::string total;  ///< after the last bar
  std::string lead;   ///< before the first

  /// Puts a bar after the last one.
  void stack(double length, std::string color, std::string tip, std::string text = "");
};

/// Stacked bars, a waterfall or a timeline, on one axis from zero.
struct BarChart {
  std::string axis;
  std::vector<BarRow> rows;
  std::vector<LegendEntry> legend;

  std::string operator()(double width) const;
};

/// A table with one bar in each cell. A bar runs from 0 to its `to`, which is at most 1.
struct BarTable {
  std::vector<std::string> columns;
  std::vector<BarRow> rows;

  std::string operator()(double width) const;
};

/// Panels on one scale, as many side by side as fit. Each row has a bar for each panel, from 0 to a
/// multiple of the base, which a dashed line marks. A bar's text stands after it.
struct BarPanels {
  std::vector<std::string> titles;
  std::vector<BarRow> rows;
  std::vector<LegendEntry> legend;

  std::string operator()(double width) const;
};

}  // namespace warpline
