// The range of each size that some measurements span.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace warpline {

struct SizeRange {
  std::string_view name;
  double least = 0;
  double most = 0;
  /// If there are any, only these values count as measured, and none between them.
  std::vector<double> listed;

  [[nodiscard]] bool holds(double value) const {
    return value >= least && value <= most && (listed.empty() || contains(listed, value));
  }
  /// Within a factor of two of the range, where the measured errors are still informative.
  [[nodiscard]] bool is_near(double value) const { return 2 * value >= least && value <= 2 * most; }
  /// Such as "m 65536 (only 1 to 32768)".
  [[nodiscard]] std::string describe_miss(double value) const;
};

/// Reads a record's cell, such as "m=1:32768 gpus=2|4|8". The names point into the text.
std::vector<SizeRange> parse_ranges(std::string_view text);
std::string format_ranges(std::span<const SizeRange> ranges);

}  // namespace warpline
