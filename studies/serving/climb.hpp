// Raises the number of users on one layout until it misses a latency target or is full.
#pragma once

#include "studies/models/steady_state.hpp"

namespace warpline {

/// What some trials found.
struct Trials {
  std::vector<Serving> met;        ///< the target
  std::optional<Serving> nearest;  ///< of those that missed it
  Count tried = 0;
  std::string refusal;  ///< why the layout cannot run, if it cannot
  std::vector<std::string> warnings;

  /// Returns whether the point meets the request's target.
  bool add(Serving point, const ServeRequest& request);
  void add(Trials others, const ServeRequest& request);
};

/// Latency over its target, for the target that the point misses by most.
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
  rough,  ///< factors of 4, and then to within a third of the target's limit
  fine,   ///< factors of about 1.4, and then to within a few percent
};

/// Tries multiples of `ranks` users, or only the request's own concurrency if it has one.
Trials climb(const ServeRequest& request, Count ranks, Stride stride,
             const std::function<Serving(Count concurrency)>& serve_users);

}  // namespace warpline
