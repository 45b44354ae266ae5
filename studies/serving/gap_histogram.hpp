// A histogram of inter-token latencies (ITL), which are too many to keep one by one.
#pragma once

#include <bit>
#include <map>

#include "base/arithmetic.hpp"

namespace warpline {

/// Gaps share a bin if their exponent and first ten mantissa bits agree, so a quantile is within
/// 0.1%.
class GapHistogram {
 public:
  void add(double seconds, Count gaps) {
    if (gaps <= 0) return;
    bins_[std::bit_cast<std::uint64_t>(seconds) >> kDroppedBits] += gaps;
    all_ += gaps;
  }

  /// The gap that `share` of all do not exceed; 0 if there are none.
  [[nodiscard]] double quantile(double share) const {
    Count seen = 0;
    for (const auto& [bin, gaps] : bins_) {
      seen += gaps;
      if (real(seen) >= share * real(all_))
        return std::bit_cast<double>((2 * bin + 1) << (kDroppedBits - 1));
    }
    return 0;
  }

 private:
  static constexpr unsigned kDroppedBits = 42;  // of a double's 52

  std::map<std::uint64_t, Count> bins_;
  Count all_ = 0;
};

}  // namespace warpline
