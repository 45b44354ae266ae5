#include "sim/makespan.hpp"

#include <algorithm>

namespace warpline {
namespace {

/// At this spread of job lengths and above, slots no longer run in lockstep.
constexpr double kStaggering = 0.25;

/// With all jobs sorted, a slot that took a long one takes a short one next, so that each pair of
/// waves ends together.
double sorted_makespan(Count jobs, Count slots, double spread) {
  const auto length_at = [&](double waves) {
    return 1 + spread - 2 * spread * waves * real(slots) / real(jobs);
  };
  const Count full = jobs / slots;
  const double paired = real(full - full % 2);
  const bool odd = full % 2 == 1;
  const bool partial = jobs % slots > 0;
  double tail = odd || partial ? length_at(paired) : 0;
  if (odd && partial) tail = std::max(tail, 2 * length_at(real(full)));
  return paired * length_at(paired / 2) + tail;
}

/// How long after the mean slot the last job ends. In the last sorted run, a longer job starts
/// earlier, by the work that follows it. The job that ends last has the `length` at which the two
/// effects balance.
double overhang(double run_waves, double spread) {
  const double shortest = 1 - spread;
  const double length = std::clamp(2 * spread / run_waves, shortest, 1 + spread);
  const double following = run_waves * (square(length) - square(shortest)) / (4 * spread);
  const double under_way = std::min(length, 1 + square(spread) / 3) / 2;  // left of a running job
  return (length - following - under_way) * std::min(1.0, spread / kStaggering);
}

}  // namespace

double makespan(Count jobs, Count slots, double spread, Count sorted_run) {
  if (spread <= 0) return real(ceil_div(jobs, slots));
  const double even_spread = std::min(spread, 1.0);
  const double sorted = std::max(1 + spread, sorted_makespan(jobs, slots, even_spread));
  if (jobs <= std::max(slots, sorted_run)) return sorted;
  const Count last_run = (jobs - 1) % sorted_run + 1;
  return std::max(sorted,
                  real(jobs) / real(slots) + overhang(real(last_run) / real(slots), even_spread));
}

}  // namespace warpline
