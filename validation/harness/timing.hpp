// Times from the records of kernels that ran.
#pragma once

#include <array>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/arithmetic.hpp"

namespace warpline {

/// A case could not be timed, or its result was wrong.
class MeasureError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct KernelRecord {
  std::string name;
  Count start_ns = 0;
  Count end_ns = 0;
  Count stream = 0;
  Count correlation = 0;  ///< rises with each launch
  Count device = 0;
  std::array<Count, 3> grid{};
};

using KernelRecords = std::vector<KernelRecord>;

/// From the first start to the last end.
double span_seconds(std::span<const KernelRecord> records);
/// The time in which at least one kernel runs.
double busy_seconds(KernelRecords records);
/// The time during which the stream that launched first and any other stream both run a kernel.
double overlap_seconds(std::span<const KernelRecord> records);

/// Sorts by start, and splits into `runs` equal parts. Throws MeasureError if that is impossible.
std::vector<KernelRecords> split_runs(KernelRecords records, Count runs);

/// From the end of each run to the end of the next, which counts the gap between them.
std::vector<double> periods(std::span<const KernelRecords> runs);

struct Summary {
  double median = 0;
  double spread = 0;  ///< interquartile range / median
  Count samples = 0;
};

/// `samples` must not be empty.
Summary summary_of(std::vector<double> samples);

/// The distinct names, in order.
std::string kernel_names(std::span<const KernelRecord> records);

}  // namespace warpline
