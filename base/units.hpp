// Quantities as people write them. Inside the program every one is in its base unit.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace warpline {

enum class Dimension : std::uint8_t {
  none,
  duration,         ///< s
  cycles,           ///< SM cycles
  frequency,        ///< Hz
  bytes,            ///< B
  byte_rate,        ///< B/s
  flop_rate,        ///< FLOP/s
  bytes_per_cycle,  ///< B/clk, of one SM
  flop_per_cycle,   ///< FLOP/clk, of one SM
  ops_per_cycle,    ///< thread instructions/clk, of one SM
  power,            ///< W
  energy,           ///< J
};

inline constexpr double kMicro = 1e-6;
inline constexpr double kMega = 1e6;
inline constexpr double kGiga = 1e9;
inline constexpr double kTera = 1e12;
inline constexpr double kPercent = 100;

/// A whole string as a finite number, or nothing.
std::optional<double> parse_number(std::string_view text);

/// The 2 of "2x", or nothing if the text is no factor.
std::optional<double> parse_factor(std::string_view text);

/// The dimension of the unit that the text ends in; `none` if it ends in no known unit.
Dimension dimension_of(std::string_view text);

/// Parses "4.8TB/s" as 4.8e12. The unit may be left out for zero, cycles, per-cycle rates and
/// watts. Throws InputError.
double parse_quantity(std::string_view text, Dimension dimension);

/// The value in the unit that reads best, to `digits` significant digits; parse_quantity reads it.
std::string format_quantity(double value, Dimension dimension, int digits = 6);

/// The base unit as the end of a column name, such as "_bytes_per_s"; empty for `none`.
std::string_view column_suffix(Dimension dimension);

}  // namespace warpline
