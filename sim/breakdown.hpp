// The path from the datasheet's time to the predicted one.
#pragma once

#include <string>
#include <vector>

#include "sim/solver.hpp"

namespace warpline {

/// The plain roofline of an operation: its useful work against the datasheet's peaks.
struct Roofline {
  Resource pipe = Resource::tensor;  ///< where the arithmetic runs
  double flop = 0;
  double pipe_work = 0;               ///< `flop` in the pipe's unit, without padding
  double bytes = 0;                   ///< each operand read once, and the result written once
  double peak_flops = 0;              ///< FLOP/s
  double peak_bytes = 0;              ///< B/s
  Resource carrier = Resource::dram;  ///< what moves `bytes`

  [[nodiscard]] bool compute_bound() const {
    return flop > 0 && flop / peak_flops >= bytes / peak_bytes;
  }
  [[nodiscard]] double seconds() const {
    return compute_bound() ? flop / peak_flops : bytes / peak_bytes;
  }
};

struct BreakdownItem {
  std::string name;
  double seconds = 0;  ///< may be negative, as a boost clock's gain is
};

/// Splits solve()'s time into items, of which the first is the datasheet's time. Each other item is
/// the time saved by removing one more cost from `kernels[main]` and the kernels of the same name.
/// The sizes depend on the order of removal: power, other kernels, launch, phases, latency, memory,
/// pipes, idle SMs.
std::vector<BreakdownItem> breakdown(std::span<const Kernel> kernels, std::size_t main,
                                     const Roofline& roofline, const Machine& unclocked,
                                     const RunConditions& run);

}  // namespace warpline
