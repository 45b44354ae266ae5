#pragma once

#include <cstdint>

namespace warpline {

using Count = std::int64_t;

constexpr Count ceil_div(Count value, Count divisor) { return (value + divisor - 1) / divisor; }
constexpr Count round_up(Count value, Count step) { return ceil_div(value, step) * step; }

/// Counts enter the model's arithmetic through this, so that products cannot overflow.
constexpr double real(Count value) { return static_cast<double>(value); }

constexpr double square(double value) { return value * value; }

}  // namespace warpline
