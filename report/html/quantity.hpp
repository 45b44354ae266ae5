// What a column measures, and its values in the units that a person would write.
#pragma once

#include <string>
#include <vector>

#include "base/units.hpp"

namespace warpline {

/// A unit for a whole column or axis.
struct ShownUnit {
  std::string symbol;
  double size = 1;  ///< in the column's own unit
};

struct Quantity {
  std::string name;
  Dimension dimension = Dimension::none;  ///< if the unit depends on the size of the value
  double base = 1;                        ///< the column's unit, in the dimension's base unit
  std::string fixed_unit;                 ///< otherwise, such as "%"; it may be empty

  /// Reads the unit from the end of the column's name.
  static Quantity of(std::string_view column);

  /// With its unit, as in "4.8 TB/s".
  [[nodiscard]] std::string text(double value, int digits = 4) const;
  [[nodiscard]] ShownUnit unit_for(double value) const;
  /// The units of a time or a size, from small to large. Other quantities have none.
  [[nodiscard]] std::vector<ShownUnit> units() const;
  /// Such as "time (ms)", for values near this one.
  [[nodiscard]] std::string title(double value) const;
};

/// "main limit" gives "Main limit". A key such as dram.bandwidth stays as it is.
std::string capitalised(std::string words);

}  // namespace warpline
