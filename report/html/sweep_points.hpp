// A sweep's points for drawing: one result of each, and what caused it.
#pragma once

#include "report/html/page.hpp"

namespace warpline {

class SweepPoints : public SweptRows {
 public:
  /// Throws InputError if there is nothing to draw.
  explicit SweepPoints(const SweptRows& swept);

  std::vector<double> values;  ///< of the metric; not a number where a point could not run
  std::vector<std::string_view> causes;
  Count failures = 0;
  Count unvalidated = 0;
  Count too_large = 0;  ///< for the GPU's memory

  /// An axis's parameter or hardware key; and the same with its base unit, if it has one.
  [[nodiscard]] std::string name_of(std::size_t axis) const;
  [[nodiscard]] std::string title_of(std::size_t axis) const;
  /// Not a number, if the axis has names.
  [[nodiscard]] double number(std::size_t axis, Count point) const;
  [[nodiscard]] std::string text(std::size_t axis, Count point) const;
  /// As "h100, m 64", without the axes that are `left_out`.
  [[nodiscard]] std::string where(Count point, const std::vector<std::size_t>& left_out = {}) const;
  [[nodiscard]] std::string tip(Count point) const;

 private:
  std::vector<std::size_t> places_;  ///< of the axes, among the columns
};

}  // namespace warpline
