// Each token takes any one of its expert's replicas.
#include "workloads/routing/binomial.hpp"
#include "workloads/routing/policy.hpp"

namespace warpline {

TokenMatrix route_at_random(const RoutingProblem& problem) {
  TokenMatrix routed(problem.picks.sources(), problem.placement.slots());
  const bool one_by_one =
      std::accumulate(problem.tokens.begin(), problem.tokens.end(), Count{0}) <= kMostDrawnPairs;
  for (Count source = 0; source < routed.sources(); ++source) {
    for (Count expert = 0; expert < problem.placement.experts(); ++expert) {
      const Counts& replicas = problem.placement.replicas(expert);
      Count unsent = problem.picks(source, expert);
      if (one_by_one) {
        for (; unsent > 0; --unsent)
          ++routed(source, replicas[as_size(problem.random.below(std::ssize(replicas)))]);
        continue;
      }
      for (Count left = std::ssize(replicas); const Count slot : replicas)
        unsent -= routed(source, slot) = draw_binomial(unsent, 1 / real(left--), problem.random);
    }
  }
  return routed;
}

}  // namespace warpline
