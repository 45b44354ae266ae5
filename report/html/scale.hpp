// An axis of a chart: its range, and its ticks.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/html/quantity.hpp"

namespace warpline {

/// With k, M, G or T from 100,000 up, and u, n or p under 0.0001.
std::string tick_text(double value, int digits = 3);

struct Scale {
  std::string title;
  double low = 0;
  double high = 1;
  bool logarithmic = false;
  std::vector<double> marks;  ///< the ticks, if they are given and there is room
  Quantity quantity;          ///< if it has a dimension, each tick has a unit

  /// Both leave a margin around the values, and ignore any that the scale cannot show.
  static Scale logarithm(std::string title, std::span<const double> values);
  static Scale linear(std::string title, std::span<const double> values, bool from_zero);
  /// Logarithmic for positive values that span a factor of 20. Tiny differences are not magnified.
  static Scale suiting(std::string title, std::span<const double> values, bool from_zero);

  /// The same range, with the quantity's name and units.
  [[nodiscard]] Scale of(const Quantity& measured) const;

  [[nodiscard]] bool shows(double value) const { return value >= low && value <= high; }
  /// From 0 at its low end to 1 at its high end.
  [[nodiscard]] double share(double value) const;
  /// Round values, about `most` of them or fewer.
  [[nodiscard]] std::vector<double> ticks(double most) const;
  /// A tick, with the digits that tell it from the next.
  [[nodiscard]] std::string text(double tick) const;
};

}  // namespace warpline
