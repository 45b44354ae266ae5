// Demand and capacity in, time out.
#pragma once

#include <algorithm>
#include <span>

#include "sim/kernel.hpp"
#include "sim/machine.hpp"

namespace warpline {

/// How an operation is run.
struct RunConditions {
  /// Above 0: a benchmark loop replays a graph that holds this many copies of the operation.
  Count replay_copies = 0;
  /// Replays in that loop, warm-up included. They set how long the GPU is under load.
  Count replays = 9;
  /// The GPU has long been under this load, so it gets no burst power.
  bool sustained = false;
};

struct Estimate {
  double seconds = 0;
  double clock_hz = 0;  ///< during the longest kernel
  double joules = 0;
  Demand work;                  ///< over all CTAs and kernels
  Amounts<Resource> busy;       ///< seconds, averaged over the SMs; these overlap
  Amounts<Limiter> attributed;  ///< seconds; these sum to `seconds`

  /// What most of the time is attributed to.
  [[nodiscard]] Limiter limiter() const { return attributed.largest(); }
  /// What would hold the time up without the limiter: the next longest, busy or attributed.
  [[nodiscard]] Limiter runner_up() const;
  [[nodiscard]] double utilisation(Resource resource) const { return busy[resource] / seconds; }
};

Estimate solve(std::span<const Kernel> kernels, const Machine& machine,
               const RunConditions& run = {});

/// Time at the boost clock with no power limit, which is what a library's heuristic compares.
double boost_seconds(std::span<const Kernel> kernels, const Machine& machine);

/// A mapping's demand in outline, which is far cheaper to state than its kernel.
struct Outline {
  Count ctas = 0;
  double cycles = 0;    ///< for which each CTA keeps some part of its SM busy
  double l2_bytes = 0;  ///< of each CTA
  Count launches = 1;
};

/// A bound under boost_seconds(). It lets a search skip a mapping without lowering it.
inline double floor_seconds(const Outline& outline, const Machine& machine) {
  const double sm = real(ceil_div(outline.ctas, machine.sm_count)) * outline.cycles;
  const double l2 = real(outline.ctas) * outline.l2_bytes * machine.cost[Resource::l2];
  return std::max(sm / machine.boost_hz, l2) +
         real(outline.launches) * machine.kernel_launch_seconds;
}

}  // namespace warpline
