// The ways to serve a model that meet a latency target, and that no other beats.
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

/// Searches what the request leaves open, on a fixed number of GPUs: concurrency in steps of about
/// 1.4, tp and ep in powers of two, replication up to 1.5, and the policies eplb, metro and
/// nearest. Request by request, it also tries prefill workers and drafts. Throws an InputError if
/// nothing can run, or with the nearest miss if nothing meets the target.
ParetoFront search_serving(const ServeRequest& request, const Model& model,
                           const Platform& platform, const ServingProgress& progress = {});

/// The same if the request has a target. If not, the one point that it asks for.
ParetoFront serve_or_search(const ServeRequest& request, const Model& model,
                            const Platform& platform, const ServingProgress& progress = {});

}  // namespace warpline
