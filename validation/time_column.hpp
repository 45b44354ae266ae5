// Which column of a file holds the measured time, and whether that is the time of one call.
#pragma once

#include <string>
#include <string_view>

#include "base/table.hpp"

namespace warpline {

inline constexpr std::string_view kRateColumn = "measured_tflops";

struct TimeColumn {
  std::string_view name;
  std::string_view calls;  ///< if the time is a total, the column that counts its calls
  std::string doubt;       ///< a warning, if it is taken as one call and may be a total
};

/// measured_us or its like; failing those, a column such as latency_ms. Throws InputError if there
/// is none, or more than one.
TimeColumn time_column(const Table& table);

/// The time unit that ends the column's name; empty if none does.
std::string_view time_unit_of(std::string_view column);

}  // namespace warpline
