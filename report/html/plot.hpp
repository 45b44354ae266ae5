// A chart with two axes: lines, dots and their labels.
#pragma once

#include <functional>

#include "report/html/labels.hpp"
#include "report/html/scale.hpp"

namespace warpline {

/// In the axes' units.
struct Datum {
  double x = 0;
  double y = 0;
};

struct Dot {
  Datum at;
  double radius = 4;
  std::string classes;
  std::string label;  ///< shown if there is room
  std::function<std::string()> tip;
};

class Plot {
 public:
  /// `height` is that of the area between the axes. `gutter` is room to the right of it.
  Plot(double width, double height, Scale x, Scale y, std::span<const LegendEntry> legend,
       double gutter = 0);

  [[nodiscard]] Spot spot(Datum datum) const;
  [[nodiscard]] const Scale& x() const { return x_; }
  [[nodiscard]] const Scale& y() const { return y_; }
  [[nodiscard]] const Box& area() const { return area_; }
  [[nodiscard]] bool is_narrow() const { return svg_.is_narrow(); }
  Svg& svg() { return svg_; }
  LabelPlacer& labels() { return labels_; }

  /// The line has a gap where a value is out of range or NaN.
  void line(std::span<const Datum> data, std::string_view classes);
  /// Smaller dots are drawn on top, and earlier dots are labelled first. If there are many, one dot
  /// stands for its neighbours. A label is not repeated within `nearby` pixels.
  void dots(std::span<const Dot> all, double nearby = 5);

  [[nodiscard]] std::string finish() const { return svg_.finish(area_.bottom + kBottomMargin); }

 private:
  static constexpr double kLeftMargin = 60;
  static constexpr double kBottomMargin = 44;

  void draw_axes();
  void label(Spot mark, const Dot& dot);

  Svg svg_;
  Scale x_;
  Scale y_;
  Box area_;
  LabelPlacer labels_{area_};
};

}  // namespace warpline
