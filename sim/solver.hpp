// The solver: turns kernels' demand and a machine's capacity into time, energy and a bottleneck.
#pragma once

#include <span>

#include "base/schema.hpp"
#include "sim/kernel.hpp"
#include "sim/machine.hpp"
#include "sim/power.hpp"

namespace warpline {

/// How an operation is run.
struct RunConditions {
  /// Above 0: a benchmark loop replays a graph that holds this many copies of the operation.
  Count replay_copies = 0;
  /// Replays in that loop, warm-up included. They set how long the GPU is under load.
  Count replays = 9;
  /// The GPU has long been under this load, so it gets no burst power.
  bool sustained = false;
  /// Above 0: the SM clock is locked, so that it can fall under this but not boost over it.
  double locked_mhz = 0;
  /// Calls in the replayed graph; 0 for one per copy. With more calls than copies, calls share
  /// operands.
  Count graph_calls = 0;

  [[nodiscard]] Count calls_in_graph() const {
    return replay_copies > 0 ? or_else(graph_calls, replay_copies) : 0;
  }

  static const Schema<RunConditions>& schema();
};

/// How long the GPU stays under load, if one call takes `seconds`.
double load_seconds(double seconds, const RunConditions& run);

/// One copy's share of a replayed graph's launch; 0 outside a benchmark loop.
inline double graph_launch_share(const Machine& machine, const RunConditions& run) {
  return run.replay_copies > 0 ? machine.graph_launch_seconds / real(run.calls_in_graph()) : 0;
}

/// The machine with the boost clock that these kernels get, under the run's lock.
Machine clocked_for(std::span<const Kernel> kernels, Machine machine, const RunConditions& run);

struct Estimate {
  double seconds = 0;
  double clock_hz = 0;  ///< during the longest kernel
  double joules = 0;
  Demand work;                  ///< over all CTAs and kernels
  Amounts<Resource> busy;       ///< seconds, averaged over the SMs; these overlap
  Amounts<Limiter> attributed;  ///< seconds; these sum to `seconds`

  /// What most of the time is attributed to.
  [[nodiscard]] Limiter limiter() const { return attributed.largest(); }
  /// The larger of the seconds for which `cause` is busy and the seconds attributed to it.
  [[nodiscard]] double hold(Limiter cause) const;
  /// The next bottleneck after the limiter: the other cause with the largest hold().
  [[nodiscard]] Limiter runner_up() const;
  [[nodiscard]] double utilisation(Resource resource) const { return busy[resource] / seconds; }
};

/// Sums kernels that run one after another.
class EstimateBuilder {
 public:
  EstimateBuilder(const Machine& machine, double cap_watts)
      : machine_(machine), cap_watts_(cap_watts) {}

  OperatingPoint add(const Profile& profile, double boost_seconds, double tensor_activity);
  /// `launch_seconds` is a launch that no kernel has counted, such as a graph's.
  [[nodiscard]] Estimate finish(double launch_seconds = 0);

 private:
  const Machine& machine_;
  double cap_watts_;
  double longest_ = 0;
  Estimate estimate_;
};

Estimate solve(std::span<const Kernel> kernels, const Machine& machine,
               const RunConditions& run = {});

/// The GPU idles while the host works for `seconds`.
Estimate solve_host(double seconds, const Machine& machine);

/// Time at the tuning clock with no power limit, which is what a library's heuristic compares.
double tuning_seconds(std::span<const Kernel> kernels, const Machine& machine);

}  // namespace warpline
