#include "base/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace warpline {
namespace {

struct Unit {
  std::string_view symbol;
  Dimension dimension;
  double scale;
  bool printed = true;  ///< false for a unit that is only read
};

using enum Dimension;
constexpr double kKibi = 1024;

/// Within a dimension, printed units run from small to large.
constexpr auto kUnits = std::to_array<Unit>({
    {"ns", duration, 1e-9},
    {"us", duration, 1e-6},
    {"µs", duration, 1e-6, false},
    {"ms", duration, 1e-3},
    {"s", duration, 1},
    {"cycles", cycles, 1},
    {"cycle", cycles, 1, false},
    {"Hz", frequency, 1},
    {"kHz", frequency, 1e3, false},
    {"MHz", frequency, 1e6},
    {"GHz", frequency, 1e9, false},
    {"B", bytes, 1},
    {"KiB", bytes, kKibi},
    {"MiB", bytes, kKibi* kKibi},
    {"GB", bytes, 1e9},
    {"kB", bytes, 1e3, false},
    {"MB", bytes, 1e6, false},
    {"TB", bytes, 1e12, false},
    {"GiB", bytes, kKibi* kKibi* kKibi, false},
    {"B/s", byte_rate, 1},
    {"MB/s", byte_rate, 1e6, false},
    {"GB/s", byte_rate, 1e9},
    {"TB/s", byte_rate, 1e12},
    {"GiB/s", byte_rate, kKibi* kKibi* kKibi, false},
    {"Gb/s", byte_rate, 1e9 / 8, false},
    {"Gbps", byte_rate, 1e9 / 8, false},
    {"GBps", byte_rate, 1e9, false},
    {"Tbps", byte_rate, 1e12 / 8, false},
    {"TBps", byte_rate, 1e12, false},
    {"Tb/s", byte_rate, 1e12 / 8, false},
    {"TFLOP/s", flop_rate, 1e12},
    {"TFLOPS", flop_rate, 1e12, false},
    {"PFLOP/s", flop_rate, 1e15, false},
    {"PFLOPS", flop_rate, 1e15, false},
    {"B/clk", bytes_per_cycle, 1},
    {"FLOP/clk", flop_per_cycle, 1},
    {"ops/clk", ops_per_cycle, 1},
    {"/clk", ops_per_cycle, 1, false},
    {"W", power, 1},
    {"kW", power, 1e3, false},
    {"pJ", energy, 1e-12},
    {"nJ", energy, 1e-9, false},
    {"J", energy, 1, false},
});

struct NumberAndRest {
  double number;
  std::string_view rest;
};

std::optional<NumberAndRest> leading_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || !std::isfinite(number)) return std::nullopt;
  return NumberAndRest{number, trim(text.substr(static_cast<std::size_t>(end - text.data())))};
}

/// Case is ignored, except between bits and bytes: "Gb/s" is bits; "gb/s" and "GB/s" are bytes.
const Unit* find_unit(std::string_view symbol) {
  if (const auto* exact = std::ranges::find(kUnits, symbol, &Unit::symbol); exact != kUnits.end())
    return exact;
  const std::string lower = lowercase(symbol);
  for (const Unit& unit : kUnits) {
    const bool same_b = contains(symbol, 'b') == contains(unit.symbol, 'b');
    if (lowercase(unit.symbol) == lower && (same_b || symbol == lower)) return &unit;
  }
  return nullptr;
}

Names symbols_of(Dimension dimension) {
  Names symbols;
  for (const Unit& unit : kUnits) {
    if (unit.dimension == dimension) symbols.push_back(unit.symbol);
  }
  return symbols;
}

bool unit_may_be_left_out(Dimension dimension) {
  return dimension == none || dimension == cycles || dimension == bytes_per_cycle ||
         dimension == flop_per_cycle || dimension == ops_per_cycle || dimension == power;
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  const auto parsed = leading_number(text);
  if (!parsed || !parsed->rest.empty()) return std::nullopt;
  return parsed->number;
}

std::optional<double> parse_factor(std::string_view text) {
  const auto parsed = leading_number(text);
  if (!parsed || (parsed->rest != "x" && parsed->rest != "X")) return std::nullopt;
  return parsed->number;
}

Dimension dimension_of(std::string_view text) {
  const auto parsed = leading_number(text);
  const Unit* unit = parsed ? find_unit(parsed->rest) : nullptr;
  return unit == nullptr ? none : unit->dimension;
}

double parse_quantity(std::string_view text, Dimension dimension) {
  const auto parsed = leading_number(text);
  if (!parsed || (dimension == none && !parsed->rest.empty())) {
    throw InputError(fmt::format("'{}' is not a number", text));
  }
  if (parsed->rest.empty()) {
    if (unit_may_be_left_out(dimension) || parsed->number == 0) return parsed->number;
    throw InputError(fmt::format("'{}' needs a unit: {}", text, join(symbols_of(dimension))));
  }
  const Unit* unit = find_unit(parsed->rest);
  if (unit == nullptr || unit->dimension != dimension) {
    throw InputError(
        fmt::format("'{}' has an {}", text, unknown("unit", parsed->rest, symbols_of(dimension))));
  }
  return parsed->number * unit->scale;
}

std::string format_quantity(double value, Dimension dimension, int digits) {
  const Unit* best = nullptr;
  for (const Unit& unit : kUnits) {
    if (unit.dimension != dimension || !unit.printed) continue;
    if (best == nullptr || std::abs(value) >= unit.scale) best = &unit;
  }
  if (best == nullptr) return fmt::format("{:.{}g}", value, digits);
  // Rounding first keeps large values free of exponents: 12345 to 3 digits is 12300.
  const double rounded = *parse_number(fmt::format("{:.{}g}", value / best->scale, digits));
  return fmt::format("{} {}", rounded, best->symbol);
}

std::string_view column_suffix(Dimension dimension) {
  constexpr auto kSuffixes = std::to_array<std::string_view>(
      {"", "_s", "_cycles", "_hz", "_bytes", "_bytes_per_s", "_flop_per_s", "_bytes_per_clk",
       "_flop_per_clk", "_per_clk", "_w", "_j"});
  return kSuffixes.at(static_cast<std::size_t>(dimension));
}

}  // namespace warpline
