// Searches for the Pareto front of TPOT and throughput, among deployments that meet a latency
// target.
#pragma once

#include "studies/models/steady_state.hpp"

namespace warpline {

struct ParetoFront {
  std::vector<Serving> points;  ///< from the lowest TPOT to the highest throughput
  Count tried = 0;
  std::vector<std::string> warnings;
  /// A front for each family of layouts: aggregated or not, and with each count of drafts.
  std::vector<std::vector<Serving>> families;
};

using ServingProgress = std::function<void(Count done, Count total)>;

/// Searches the parameters that the request leaves open, on a fixed number of GPUs: concurrency in
/// steps of about 1.4x, tp and ep in powers of two, replication up to 1.5, and the policies eplb,
/// metro and nearest. With the request queue, it also tries prefill workers and draft tokens.
/// Throws InputError if nothing can run or nothing meets the target; the message then gives the
/// nearest miss.
ParetoFront search_serving(const ServeRequest& request, const Model& model,
                           const Platform& platform, const ServingProgress& progress = {});

/// search_serving() if the request has a latency target; otherwise just the requested point.
ParetoFront serve_or_search(const ServeRequest& request, const Model& model,
                            const Platform& platform, const ServingProgress& progress = {});

}  // namespace warpline
