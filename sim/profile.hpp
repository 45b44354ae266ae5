// A kernel's time as a function of the SM clock. Building a profile does the work that does not
// depend on the clock, so that the power loop is cheap.
#pragma once

#include "sim/kernel.hpp"
#include "sim/machine.hpp"

namespace warpline {

/// A lower bound on a stage's time.
struct Bound {
  double cycles = 0;
  double seconds = 0;
  Limiter limiter = Limiter::latency;

  [[nodiscard]] double at(double period) const { return cycles * period + seconds; }
  friend Bound operator*(const Bound& bound, double factor) {
    return {bound.cycles * factor, bound.seconds * factor, bound.limiter};
  }
};

/// One phase over a run of equal waves. Buffers are finite, so two bounds never overlap perfectly:
/// together they take the longer, plus knee * shorter^3 / longer^2. Compute and memory combine by
/// that rule, and the result combines with latency in the same way.
struct Stage {
  double waves = 0;
  Bound compute;  ///< the busiest SM resource, or the longest lane that never waits on memory
  Bound between;  ///< a `between` phase, which adds to the compute bound
  double port_cycles = 0;  ///< the memory bound is the larger of this and `shared`
  Bound shared;            ///< the busiest resource that all SMs share
  Bound latency;           ///< the longest lane that waits on memory
};

class Profile {
 public:
  /// Throws InputError if the kernel's CTAs cannot be resident.
  Profile(const Kernel& kernel, const Machine& machine);

  /// Time with launch cost, at an SM clock.
  [[nodiscard]] double seconds(double clock_hz) const;
  /// Divides `seconds`, the time at `clock_hz`, among the limiters in `blame`. Power gets the
  /// excess over `boost_seconds`, and the bounds that hold at `clock_hz` share the rest.
  void attribute(double clock_hz, double seconds, double boost_seconds,
                 Amounts<Limiter>& blame) const;
  /// All CTAs' demand.
  [[nodiscard]] const Demand& work() const { return work_; }

 private:
  InlineVec<Stage, 10> stages_;
  Demand work_;
  double knee_;
  double launch_seconds_;
};

/// Equals Profile(kernel, machine).seconds(clock_hz), but is cheaper.
double seconds_at(double clock_hz, const Kernel& kernel, const Machine& machine);

}  // namespace warpline
