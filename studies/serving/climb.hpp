// Raises the number of users on one layout until it misses a latency target or is full.
#pragma once

#include "studies/models/steady_state.hpp"

namespace warpline {

/// The points that were tried against a latency target.
struct Trials {
  std::vector<Serving> met;        ///< the points that met the target
  std::optional<Serving> nearest;  ///< the closest miss
  Count tried = 0;
  std::string refusal;  ///< why the layout cannot run, if it cannot
  std::vector<std::string> warnings;

  /// Returns whether the point meets the request's target.
  bool add(Serving point, const ServeRequest& request);
  void add(Trials others, const ServeRequest& request);
};

/// The larger of TPOT / max_tpot and TTFT / max_ttft. Above 1, the point misses a target.
double excess_latency(const Serving& point, const ServeRequest& request);
/// The two latencies that the request's targets are for: the means, or a percentile.
double targeted_tpot(const Serving& point, const ServeRequest& request);
double targeted_ttft(const Serving& point, const ServeRequest& request);

/// Requests a second for each GPU.
inline double gpu_throughput(const Serving& point) {
  return point.requests_per_second / real(point.gpus());
}
/// The points that no other beats in both TPOT and throughput, from the lowest TPOT.
std::vector<Serving> pareto_points(std::vector<Serving> points);

enum class Stride : std::uint8_t {
  rough,  ///< steps of 4x, then bisection to within a third of the most users
  fine,   ///< steps of about 1.4x, then bisection to within 3%
};

/// Tries multiples of `ranks` users, or only the request's own concurrency if it has one.
Trials climb(const ServeRequest& request, Count ranks, Stride stride,
             const std::function<Serving(Count concurrency)>& serve_users);

}  // namespace warpline
