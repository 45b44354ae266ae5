// Seeded random numbers. Unlike the standard distributions, they are the same on every platform.
#pragma once

#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "base/arithmetic.hpp"

namespace warpline {

/// SplitMix64.
class Random {
 public:
  /// Each `use` of one seed has a sequence of its own.
  explicit Random(Count seed, Count use = 0)
      : state_(mix_bits(mix_bits(static_cast<std::uint64_t>(seed) + kStep) +
                        static_cast<std::uint64_t>(use))) {}

  std::uint64_t next() { return mix_bits(state_ += kStep); }
  /// A number in [0, limit). `limit` is at most 2^32.
  Count below(Count limit) {
    return static_cast<Count>(((next() >> 32U) * static_cast<std::uint64_t>(limit)) >> 32U);
  }

  /// A random order of 0 to count - 1.
  std::vector<Count> permutation(Count count) {
    std::vector<Count> order(as_size(count));
    std::iota(order.begin(), order.end(), 0);
    for (Count last = count - 1; last > 0; --last)
      std::swap(order[as_size(last)], order[as_size(below(last + 1))]);
    return order;
  }

 private:
  static constexpr std::uint64_t kStep = 0x9E3779B97F4A7C15U;

  std::uint64_t state_;
};

}  // namespace warpline
