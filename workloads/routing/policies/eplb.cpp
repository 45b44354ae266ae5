// EPLB's routing: an expert's tokens are spread evenly over its replicas.
#include "workloads/routing/policy.hpp"

namespace warpline {

TokenMatrix route_evenly(const RoutingProblem& problem) {
  Counts slot_tokens(as_size(problem.placement.slots()));
  for (Count expert = 0; expert < problem.placement.experts(); ++expert) {
    const Counts& replicas = problem.placement.replicas(expert);
    // The remainder starts at a different replica for each expert, or low GPUs would get all of it.
    for (Count i = 0, count = std::ssize(replicas); i < count; ++i) {
      slot_tokens[as_size(replicas[as_size((expert + i) % count)])] =
          share_of(problem.tokens[as_size(expert)], i, count);
    }
  }
  return spread(problem, std::move(slot_tokens));
}

}  // namespace warpline
