#include "report/html/quantity.hpp"

#include <cmath>

#include <fmt/core.h>

#include "base/rows.hpp"
#include "base/text.hpp"

namespace warpline {
namespace {

struct Suffix {
  std::string_view text;
  std::string_view fixed_unit;
  Dimension dimension = Dimension::none;
  double base = 1;
};

/// The first suffix that matches a column's name gives its unit.
constexpr auto kUnitSuffixes = std::to_array<Suffix>({
    {"_us", "", Dimension::duration, kMicro},
    {"_ms", "", Dimension::duration, 1e-3},
    {"_bytes_per_s", "", Dimension::byte_rate},
    {"_flop_per_s", "", Dimension::flop_rate},
    {"_gb_per_s", "GB/s"},
    {"_per_s", "per s"},
    {"_s", "", Dimension::duration},
    {"_hz", "", Dimension::frequency},
    {"_bytes", "", Dimension::bytes},
    {"_bytes_per_clk", "B/clk"},
    {"_flop_per_clk", "FLOP/clk"},
    {"_per_clk", "ops/clk"},
    {"_cycles", "cycles"},
    {"_pct", "%"},
    {"_mhz", "MHz"},
    {"_db", "dB"},
    {"_gb", "GB"},
    {"_j", "J"},
    {"_w", "W"},
});

constexpr auto kSpellings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"gpu", "GPU"},
    {"gpus", "GPUs"},
    {"tpot", "TPOT"},
    {"ttft", "TTFT"},
    {"itl", "ITL"},
    {"snr", "SNR"},
    {"gemm", "GEMM"},
    {"mfu", "MFU"},
    {"kv", "KV"},
    {"ffn", "FFN"},
    {"mape", "mean error"},
    {"speedup", "speed-up"},
    {"tflops", "TFLOP/s"},
});

std::string spelled_out(std::string_view stem) {
  std::vector<std::string> words;
  for (const std::string_view word : split(stem, '_')) {
    const auto* known =
        std::ranges::find_if(kSpellings, [&](const auto& pair) { return pair.first == word; });
    words.emplace_back(known == kSpellings.end() ? word : known->second);
  }
  std::string text = join(words, " ");
  constexpr std::string_view kPerSecond = " per s per ";
  if (const std::size_t at = text.find(kPerSecond); at != std::string::npos)
    text.replace(at, kPerSecond.size(), "/s for each ");
  return text;
}

}  // namespace

Quantity Quantity::of(std::string_view column) {
  if (column == "bytes") return {"size", Dimension::bytes};
  if (column == "measured_us") return {"measured time", Dimension::duration, kMicro};
  const bool is_hardware_key = contains(column, '.');
  const auto* suffix = std::ranges::find_if(
      kUnitSuffixes, [&](const Suffix& one) { return column.ends_with(one.text); });
  const Suffix found = suffix == kUnitSuffixes.end() ? Suffix() : *suffix;
  column.remove_suffix(found.text.size());
  if (is_hardware_key && found.text == "_j") return {std::string(column), Dimension::energy};
  return {is_hardware_key ? std::string(column) : spelled_out(column), found.dimension, found.base,
          std::string(found.fixed_unit)};
}

std::string Quantity::text(double value, int digits) const {
  const ShownUnit unit = unit_for(value);
  const bool is_spaced = !unit.symbol.empty() && unit.symbol != "%";
  return fmt::format("{}{}{}", text_in(Number{value / unit.size, digits}), is_spaced ? " " : "",
                     unit.symbol);
}

ShownUnit Quantity::unit_for(double value) const {
  constexpr double kGibibyte = 1 << 30;
  if (dimension == Dimension::none) return {fixed_unit};
  const double size = std::isfinite(value) && value != 0 ? std::abs(value) * base : base;
  if (dimension == Dimension::bytes && std::fmod(size, kGibibyte) == 0)
    return {"GiB", kGibibyte / base};
  // The nudge keeps 1000 us, which may be a hair under 1 ms, in the larger unit.
  const std::string written = format_quantity(size * (1 + 1e-9), dimension);
  const std::string symbol = written.substr(written.find(' ') + 1);
  return {symbol, parse_quantity("1 " + symbol, dimension) / base};
}

std::vector<ShownUnit> Quantity::units() const {
  const Names symbols = dimension == Dimension::duration ? Names{"ns", "us", "ms", "s"}
                        : dimension == Dimension::bytes  ? Names{"B", "KiB", "MiB", "GiB"}
                                                         : Names();
  std::vector<ShownUnit> all;
  all.reserve(symbols.size());
  for (const std::string_view symbol : symbols) {
    // The nudge keeps 1000 us, which may be a hair under 1 ms, in the larger unit.
    const double size = parse_quantity(fmt::format("1 {}", symbol), dimension) / base;
    all.push_back({std::string(symbol), size * (1 - 1e-12)});
  }
  return all;
}

std::string Quantity::title(double value) const {
  const std::string symbol = unit_for(value).symbol;
  return symbol.empty() ? name : fmt::format("{} ({})", name, symbol);
}

std::string capitalised(std::string words) {
  if (!words.empty() && words[0] >= 'a' && words[0] <= 'z' && !contains(words, '.'))
    words[0] = static_cast<char>(words[0] - 'a' + 'A');
  return words;
}

}  // namespace warpline
