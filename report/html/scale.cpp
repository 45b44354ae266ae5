#include "report/html/scale.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "base/rows.hpp"

namespace warpline {
namespace {

constexpr double kMargin = 0.05;

std::pair<double, double> extent_of(std::span<const double> values, double above = -HUGE_VAL) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const double value : values) {
    if (!std::isfinite(value) || value <= above) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  return low <= high ? std::pair(low, high) : std::pair(1.0, 1.0);
}

/// Keeps every nth value, so that `most` or fewer are left.
std::vector<double> thinned(const std::vector<double>& values, double most) {
  std::vector<double> kept;
  const auto step = static_cast<std::size_t>(std::ceil(real(std::ssize(values)) / most));
  for (std::size_t i = 0; i < values.size(); i += step) kept.push_back(values[i]);
  return kept;
}

std::vector<double> even_ticks(double low, double high, double most) {
  const double least = (high - low) / most;
  double step = std::pow(10, std::floor(std::log10(least)));
  step *= least <= step ? 1 : least <= 2 * step ? 2 : least <= 5 * step ? 5 : 10;
  std::vector<double> ticks;
  for (int i = 0; i <= most && (std::ceil(low / step) + i) * step <= high; ++i)
    ticks.push_back((std::ceil(low / step) + i) * step);
  return ticks;
}

std::vector<double> powers_of_two(double low, double high) {
  std::vector<double> powers;
  for (auto power = static_cast<int>(std::ceil(std::log2(low))); power <= std::log2(high); ++power)
    powers.push_back(std::ldexp(1, power));
  return powers;
}

}  // namespace

std::string tick_text(double value, int digits) {
  constexpr std::string_view kPrefixes = "pnum kMGT";
  const double size = std::abs(value);
  const bool plain = !(size >= 1e5 || (size > 0 && size < 1e-4));
  const int groups =
      plain ? 0 : static_cast<int>(std::clamp(std::floor(std::log10(size) / 3 + 1e-9), -4.0, 4.0));
  const std::string text = text_in(Number{value / std::pow(1000, groups), digits});
  return plain ? text : text + kPrefixes[as_size(groups + 4)];
}

std::string Scale::text(double tick) const {
  const double narrowness = std::max(std::abs(low), std::abs(high)) / (high - low);
  const int digits = std::clamp(static_cast<int>(std::log10(narrowness) + 2.9), 3, 9);
  if (quantity.dimension == Dimension::none || tick == 0) return tick_text(tick, digits);
  if (logarithmic || !marks.empty()) return quantity.text(tick, digits);
  const ShownUnit unit = quantity.unit_for(high);  // even ticks share one
  return fmt::format("{} {}", tick_text(tick / unit.size, digits), unit.symbol);
}

Scale Scale::of(const Quantity& measured) const {
  Scale scale = *this;
  scale.title = measured.dimension == Dimension::none ? measured.title(1) : measured.name;
  scale.quantity = measured;
  return scale;
}

Scale Scale::logarithm(std::string title, std::span<const double> values) {
  const auto [low, high] = extent_of(values, 0);
  const double margin = std::max(1.15, std::pow(high / low, kMargin));
  return {std::move(title), low / margin, high * margin, true};
}

Scale Scale::linear(std::string title, std::span<const double> values, bool from_zero) {
  auto [low, high] = extent_of(values);
  if (from_zero) {
    low = std::min(low, 0.0);
    high = std::max(high, 0.0);
  }
  const double margin = high - low > 1e-9 * std::abs(high)
                            ? kMargin * (high - low)
                            : std::max(kMargin * std::abs(high), 1e-9);
  return {std::move(title), from_zero && low == 0 ? 0 : low - margin, high + margin};
}

Scale Scale::suiting(std::string title, std::span<const double> values, bool from_zero) {
  const auto [low, high] = extent_of(values);
  if (low > 0 && high >= 20 * low) return logarithm(std::move(title), values);
  const double spare = std::max(0.0, 2 * kMargin * std::abs(high) - (high - low)) / 2;
  return linear(std::move(title), std::array{low - spare, high + spare}, from_zero);
}

double Scale::share(double value) const {
  return logarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
}

std::vector<double> Scale::ticks(double most) const {
  most = std::max(most, 2.0);
  if (!marks.empty()) return thinned(marks, most);
  if (!logarithmic || high < 4 * low) {
    const double unit = quantity.unit_for(high).size;  // which for bytes may be a power of two
    std::vector<double> even = even_ticks(low / unit, high / unit, most);
    for (double& tick : even) tick *= unit;
    return even;
  }
  if (quantity.dimension == Dimension::bytes) return thinned(powers_of_two(low, high), most);
  std::vector<double> decades;
  std::vector<double> fine;
  for (auto power = static_cast<int>(std::floor(std::log10(low))); power <= std::log10(high);
       ++power) {
    for (const double factor : {1, 2, 5}) {
      const double value = factor * std::pow(10, power);
      if (shows(value)) fine.push_back(value);
      if (shows(value) && factor == 1) decades.push_back(value);
    }
  }
  return real(std::ssize(fine)) <= most || decades.size() < 2 ? fine : thinned(decades, most);
}

}  // namespace warpline
