// The solver's innermost arithmetic. Compilers turn these sums into scalar code when they are
// written as loops over Amounts.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>

#include "base/amounts.hpp"
#include "base/arithmetic.hpp"

namespace warpline {

/// Non-negative Amounts, packed four to a vector register.
template <class Key>
class Packed {
 public:
  Packed() = default;
  explicit Packed(const Amounts<Key>& amounts) {
    static_assert(sizeof amounts == kCountOf<Key> * sizeof(double));
    for (std::size_t i = 0; i < kQuads; ++i) {
      const std::size_t first = i * sizeof(Quad);
      Quad quad{};
      std::memcpy(&quad, reinterpret_cast<const char*>(&amounts) + first,
                  std::min(sizeof quad, sizeof amounts - first));
      quads_[i].values = quad;
    }
  }

  double operator[](Key key) const { return quads_[index(key) / 4].values[index(key) % 4]; }

  Packed& operator+=(const Packed& other) {
    for (std::size_t i = 0; i < kQuads; ++i) quads_[i].values += other.quads_[i].values;
    return *this;
  }
  Packed operator*(const Amounts<Key>& factors) const {
    Packed product(factors);
    for (std::size_t i = 0; i < kQuads; ++i) product.quads_[i].values *= quads_[i].values;
    return product;
  }
  /// Multiplies the amounts before `split` by `before`, and the others by `rest`.
  template <Key split = Key{}>
  [[nodiscard]] Packed scaled(double rest, double before = 0) const {
    Packed product;
    for (std::size_t i = 0; i < kQuads; ++i) {
      const auto at = [&](std::size_t place) {
        return 4 * i + place < index(split) ? before : rest;
      };
      product.quads_[i].values = quads_[i].values * Quad{at(0), at(1), at(2), at(3)};
    }
    return product;
  }

  [[nodiscard]] double sum() const {
    Quad total = quads_[0].values;
    for (std::size_t i = 1; i < kQuads; ++i) total += quads_[i].values;
    const Pair halves = Pair{total[0], total[1]} + Pair{total[2], total[3]};
    return halves[0] + halves[1];
  }

  /// The largest of the amounts in [first, last].
  template <Key first, Key last>
  [[nodiscard]] double most() const {
    Quad best{};
    for (std::size_t i = index(first) / 4; i <= index(last) / 4; ++i) {
      const auto at = [&](std::size_t place) {
        return 4 * i + place >= index(first) && 4 * i + place <= index(last) ? 1.0 : 0.0;
      };
      const Quad wanted = quads_[i].values * Quad{at(0), at(1), at(2), at(3)};
      best = i == index(first) / 4 ? wanted : best > wanted ? best : wanted;
    }
    const Pair low{best[0], best[1]};
    const Pair high{best[2], best[3]};
    const Pair halves = low > high ? low : high;
    return larger(halves[0], halves[1]);
  }

  /// The key of the largest amount in [first, last]; the first one if there is a tie.
  template <Key first, Key last>
  [[nodiscard]] Key largest() const {
    const double amount = most<first, last>();
    for (std::size_t i = index(first); i < index(last); ++i) {
      if ((*this)[static_cast<Key>(i)] >= amount) return static_cast<Key>(i);
    }
    return last;
  }

 private:
  using Pair [[gnu::vector_size(2 * sizeof(double))]] = double;
  using Quad [[gnu::vector_size(4 * sizeof(double))]] = double;
  struct Register {
    Quad values;
  };
  static constexpr std::size_t kQuads = (kCountOf<Key> + 3) / 4;
  static constexpr std::size_t index(Key key) { return static_cast<std::size_t>(key); }

  std::array<Register, kQuads> quads_{};
};

}  // namespace warpline
