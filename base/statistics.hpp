#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "base/arithmetic.hpp"

namespace warpline {

/// Interpolates between the two nearest ranks. `sorted` must not be empty.
inline double quantile(std::span<const double> sorted, double share) {
  const double rank = share * real(std::ssize(sorted) - 1);
  const auto below = static_cast<std::size_t>(rank);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   rank - std::floor(rank));
}

}  // namespace warpline
