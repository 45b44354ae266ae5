// The integer type Count, and small arithmetic helpers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace warpline {

using Count = std::int64_t;

/// For a value of zero or more, and a divisor above zero.
constexpr Count ceil_div(Count value, Count divisor) {
  const Count padded = value + divisor - 1;
  if (value > 0 && padded <= UINT32_MAX) {  // several times faster on many processors
    return static_cast<std::uint32_t>(padded) / static_cast<std::uint32_t>(divisor);
  }
  return padded / divisor;
}
constexpr Count round_up(Count value, Count step) {
  const bool power_of_two = (step & (step - 1)) == 0;  // most steps are, which saves a division
  return power_of_two ? (value + step - 1) & -step : ceil_div(value, step) * step;
}

/// The size of piece `part` when `count` is split evenly into `parts`. Larger pieces come first.
constexpr Count share_of(Count count, Count part, Count parts) {
  return (count + parts - 1 - part) / parts;
}

/// Converts to double. The model multiplies counts as doubles, so that products cannot overflow.
constexpr double real(Count value) { return static_cast<double>(value); }

/// Converts a count of zero or more to a length or a subscript.
constexpr std::size_t as_size(Count value) { return static_cast<std::size_t>(value); }

/// SplitMix64's finaliser (Steele, Lea and Flood, 2014).
constexpr std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

/// The nearest count to a value of zero or more, without std::llround's library call.
constexpr Count rounded(double value) { return (static_cast<Count>(2 * value) + 1) / 2; }

/// Returns `given`, or `usual` if `given` is 0, which stands for "not given".
constexpr Count or_else(Count given, Count usual) { return given > 0 ? given : usual; }

/// Maximum and minimum by value. Each compiles to one instruction; std::max and std::min may
/// branch.
constexpr double larger(double one, double other) { return one > other ? one : other; }
constexpr double smaller(double one, double other) { return one < other ? one : other; }

constexpr double square(double value) { return value * value; }

}  // namespace warpline
