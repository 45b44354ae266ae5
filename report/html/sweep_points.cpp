#include "report/html/sweep_points.hpp"

#include <cmath>

#include <fmt/core.h>

#include "report/html/scale.hpp"
#include "studies/wording.hpp"
#include "workloads/case_table.hpp"

namespace warpline {

SweepPoints::SweepPoints(const SweptRows& swept) : SweptRows(swept) {
  for (const SweptColumn& axis : axes) places_.push_back(place_of(rows->columns(), axis.column));
  const auto is_false = [&](std::size_t point, std::string_view column) {
    return text_in(rows->at(point, column)) == "false";
  };
  for (std::size_t point = 0; point < rows->size(); ++point) {
    const Cell why = rows->at(point, cause);
    values.push_back(number_in(rows->at(point, metric)));
    causes.push_back(std::holds_alternative<std::string_view>(why) ? std::get<std::string_view>(why)
                                                                   : "");
    failures += static_cast<Count>((*rows)[point].back().index() != 0);
    unvalidated += static_cast<Count>(is_false(point, "validated"));
    too_large += static_cast<Count>(is_false(point, "fits"));
  }
  if (failures == std::ssize(values))
    throw InputError("no point could run: " + text_in(rows->at(0, "error")));
  if (std::ranges::all_of(values, [](double value) { return std::isnan(value); }))
    throw InputError(fmt::format("metric '{}' has no numbers", metric), "metric");
}

double SweepPoints::number(std::size_t axis, Count point) const {
  return number_in((*rows)[as_size(point)][places_[axis]]);
}

std::string SweepPoints::text(std::size_t axis, Count point) const {
  const double value = number(axis, point);
  if (axes[axis].unit != Dimension::none && !std::isnan(value))
    return format_quantity(value, axes[axis].unit);
  const std::string plain = table_text((*rows)[as_size(point)][places_[axis]], "");
  return std::isnan(value) ? file_label(plain) : plain;
}

std::string SweepPoints::name_of(std::size_t axis) const {
  const std::string& column = axes[axis].column;
  const std::string_view suffix = column_suffix(axes[axis].unit);
  return is_setting(column) && column.ends_with(suffix)
             ? column.substr(0, column.size() - suffix.size())
             : column;
}

std::string SweepPoints::title_of(std::size_t axis) const {
  std::string unit = axes[axis].column.substr(name_of(axis).size());
  std::ranges::replace(unit, '_', ' ');
  return unit.empty() ? name_of(axis) : fmt::format("{} ({})", name_of(axis), trim(unit));
}

std::string SweepPoints::where(Count point, const std::vector<std::size_t>& left_out) const {
  std::vector<std::string> parts;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (contains(left_out, axis)) continue;
    const bool speaks =
        contains(Names{"hw", "dtype", "model", "policy", "impl", "kind"}, name_of(axis));
    parts.push_back(speaks ? text(axis, point) : name_of(axis) + ' ' + text(axis, point));
  }
  return join(parts);
}

std::string SweepPoints::tip(Count point) const {
  const double value = values[as_size(point)];
  if (std::isnan(value)) return where(point) + "\ncould not run";
  return fmt::format(
      "{}{}\n{} {}\n{} {}", where(point),
      text_in(rows->at(as_size(point), "fits")) != "false" ? "" : "\ndoes not fit in memory",
      metric, shown(value), cause, causes[as_size(point)]);
}

}  // namespace warpline
