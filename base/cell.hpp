// One value of a result, and its text.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "base/field.hpp"

namespace warpline {

struct Number {
  double value = 0;
  int digits = 0;  ///< significant digits, up to 15; 0 for as many as round-trip
};

/// Text is borrowed, so that a sweep's rows allocate nothing.
using Cell = std::variant<std::monostate, bool, Count, Number, std::string_view>;

inline Number microseconds(double seconds) { return {seconds / kMicro, 7}; }
inline Number milliseconds(double seconds) { return {seconds * 1e3, 5}; }
inline Number gigabytes(double bytes) { return {bytes / kGiga, 4}; }
/// A mean count or a rate.
inline Number figure(double value) { return {value, 5}; }
inline Number joules(double energy) { return {energy, 5}; }
inline Number percent(double share) { return {share * kPercent, 5}; }
/// A speed-up or a slowdown.
inline Number ratio(double value) { return {value, 4}; }

/// A parameter's value as a cell. A text cell points into `storage`.
Cell cell_of(const FieldInfo& field, const Value& value, std::string& storage);

/// The number that the cell's text reads back as.
double as_written(Number number);

/// Appends the cell with no quoting. Numbers have an exponent only if they are far from 1.
void append_plain(std::string& out, const Cell& cell);
/// Quotes where CSV needs it, and puts ' before text that a spreadsheet would run as a formula.
void append_csv_row(std::string& out, std::span<const Cell> cells);

/// The text with control characters as spaces, so that it cannot steer a terminal.
std::string printable(std::string_view text);

}  // namespace warpline
