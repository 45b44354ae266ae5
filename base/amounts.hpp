#pragma once

#include <array>
#include <cstddef>
#include <initializer_list>
#include <utility>

namespace warpline {

/// The number of enumerators of an enum whose last one is `count_`.
template <class Key>
inline constexpr std::size_t kCountOf = static_cast<std::size_t>(Key::count_);

template <class Key>
inline constexpr std::array<Key, kCountOf<Key>> kEvery = [] {
  std::array<Key, kCountOf<Key>> keys{};
  for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<Key>(i);
  return keys;
}();

/// One number for each enumerator of Key, with vector arithmetic.
template <class Key>
class Amounts {
 public:
  constexpr Amounts() = default;
  constexpr Amounts(std::initializer_list<std::pair<Key, double>> entries) {
    for (const auto& [key, amount] : entries) (*this)[key] += amount;
  }

  constexpr double& operator[](Key key) { return values_[static_cast<std::size_t>(key)]; }
  constexpr double operator[](Key key) const { return values_[static_cast<std::size_t>(key)]; }

  constexpr Amounts& operator+=(const Amounts& other) {
    for (std::size_t i = 0; i < values_.size(); ++i) values_[i] += other.values_[i];
    return *this;
  }
  friend constexpr Amounts operator+(Amounts left, const Amounts& right) { return left += right; }
  friend constexpr Amounts operator*(Amounts amounts, double factor) {
    for (double& value : amounts.values_) value *= factor;
    return amounts;
  }
  friend constexpr Amounts operator*(Amounts left, const Amounts& right) {
    for (std::size_t i = 0; i < left.values_.size(); ++i) left.values_[i] *= right.values_[i];
    return left;
  }

  [[nodiscard]] constexpr double sum() const { return sum_of(values_); }

  /// The key of the largest amount; the first of equals.
  [[nodiscard]] constexpr Key largest() const {
    std::size_t best = 0;
    double most = values_[0];
#pragma GCC unroll 32
    for (std::size_t i = 1; i < values_.size(); ++i) {
      if (values_[i] > most) most = values_[best = i];
    }
    return static_cast<Key>(best);
  }

 private:
  /// Sums by repeated halving, so that the CPU can do the additions in parallel.
  template <std::size_t Size>
  static constexpr double sum_of(const std::array<double, Size>& values) {
    if constexpr (Size == 1) {
      return values[0];
    } else {
      std::array<double, Size / 2> half{};
      for (std::size_t i = 0; i < half.size(); ++i) half[i] = values[i] + values[i + half.size()];
      return Size % 2 == 0 ? sum_of(half) : sum_of(half) + values.back();
    }
  }

  std::array<double, kCountOf<Key>> values_{};
};

}  // namespace warpline
