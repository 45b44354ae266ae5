// A sweep's points for drawing: the metric at each point, and its cause, such as the limiter.
#pragma once

#include <cmath>

#include "report/html/quantity.hpp"
#include "report/html/sections.hpp"

namespace warpline {

/// Row indices of points.
using Points = std::vector<std::size_t>;

class SweepPoints : public SweptRows {
 public:
  Quantity measured;           ///< the metric
  std::vector<double> values;  ///< of the metric; NaN where a point could not run
  std::vector<std::string_view> causes;
  Count failures = 0;
  Count unvalidated = 0;
  Count too_large = 0;  ///< points that do not fit in the GPU's memory

  /// Throws InputError if there is nothing to draw.
  explicit SweepPoints(const SweptRows& swept) : SweptRows(swept), measured(Quantity::of(metric)) {
    for (const SweptColumn& axis : axes) places_.push_back(place_of(rows->columns(), axis.column));
    for (std::size_t point = 0; point < rows->size(); ++point) {
      const Cell why = rows->at(point, cause);
      const auto* words = std::get_if<std::string_view>(&why);
      values.push_back(number_in(rows->at(point, metric)));
      causes.push_back(words == nullptr ? "" : *words);
      if (!std::holds_alternative<std::monostate>((*rows)[point].back())) ++failures;
      if (is_false(point, "validated")) ++unvalidated;
      if (is_false(point, "fits")) ++too_large;
    }
    if (failures == std::ssize(values))
      throw InputError("no point could run: " + text_in(rows->at(0, "error")));
    if (std::ranges::all_of(values, [](double value) { return std::isnan(value); }))
      throw InputError(fmt::format("metric '{}' has no numbers", metric), "metric");
  }

  /// The axis's parameter or hardware key.
  [[nodiscard]] std::string name_of(std::size_t axis) const {
    std::string_view column = axes[axis].column;
    const std::string_view suffix = column_suffix(axes[axis].unit);
    if (is_setting(column) && column.ends_with(suffix)) column.remove_suffix(suffix.size());
    return std::string(column);
  }

  [[nodiscard]] Quantity quantity_of(std::size_t axis) const {
    return {name_of(axis), axes[axis].unit};
  }

  /// The point's value on the axis; NaN if the axis has names and no numbers.
  [[nodiscard]] double number(std::size_t axis, std::size_t point) const {
    return number_in((*rows)[point][places_[axis]]);
  }

  [[nodiscard]] std::string text(std::size_t axis, std::size_t point) const {
    const double value = number(axis, point);
    if (axes[axis].unit != Dimension::none && !std::isnan(value))
      return quantity_of(axis).text(value, 6);
    const std::string plain = table_text((*rows)[point][places_[axis]], "");
    return std::isnan(value) ? file_label(plain) : plain;
  }

  /// The points along an axis of numbers from `start`, by rising value.
  [[nodiscard]] Points run_along(std::size_t axis, std::size_t start) const {
    Points points(as_size(axes[axis].size));
    for (std::size_t i = 0; i < points.size(); ++i)
      points[i] = start + i * as_size(axes[axis].stride);
    const auto at = [&](std::size_t point) { return number(axis, point); };
    if (std::ranges::none_of(
            points, [](double value) { return std::isnan(value); }, at))
      std::ranges::stable_sort(points, {}, at);
    return points;
  }

  /// Describes the point, as in "h100, m 64", without the axes that are `left_out`.
  [[nodiscard]] std::string where(std::size_t point,
                                  const std::vector<std::size_t>& left_out = {}) const {
    const Names self_evident{"hw", "dtype", "model", "policy", "impl", "kind"};
    std::vector<std::string> parts;
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
      if (contains(left_out, axis)) continue;
      const std::string name = name_of(axis);
      parts.push_back((contains(self_evident, name) ? "" : name + ' ') + text(axis, point));
    }
    return join(parts);
  }

  [[nodiscard]] std::string tip(std::size_t point) const {
    if (std::isnan(values[point])) return where(point) + "\ncould not run";
    return fmt::format("{}{}\n{} {}\n{} {}", where(point),
                       is_false(point, "fits") ? "\ndoes not fit in memory" : "", measured.name,
                       measured.text(values[point]), cause, limiter_label(causes[point]));
  }

 private:
  [[nodiscard]] bool is_false(std::size_t point, std::string_view column) const {
    return text_in(rows->at(point, column)) == "false";
  }

  std::vector<std::size_t> places_;  ///< of the axes, among the columns
};

/// The page's answer and key figures, and a table of the alternatives if the sweep has any.
void add_sweep_opening(Page& page, const SweepPoints& sweep);

}  // namespace warpline
