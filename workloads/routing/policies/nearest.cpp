// A GPU prefers a replica on itself, then one in its NVLink domain, then any. Equally near replicas
// are assigned to the sending GPUs round-robin.
#include <algorithm>

#include "workloads/routing/policy.hpp"

namespace warpline {

TokenMatrix route_to_nearest(const RoutingProblem& problem) {
  const Placement& placement = problem.placement;
  const Topology& topology = problem.topology;
  TokenMatrix routed(problem.picks.sources(), placement.slots());
  Counts closest;
  Counts gpus;  // of each slot
  Counts domains;
  for (Count slot = 0; slot < placement.slots(); ++slot)
    domains.push_back(topology.domain_of(gpus.emplace_back(placement.gpu_of(slot))));
  for (Count source = 0; source < routed.sources(); ++source) {
    const auto distance = [&, domain = topology.domain_of(source)](Count slot) {
      return (gpus[as_size(slot)] != source ? 1 : 0) + (domains[as_size(slot)] != domain ? 1 : 0);
    };
    for (Count expert = 0; expert < placement.experts(); ++expert) {
      if (problem.picks(source, expert) == 0) continue;
      const Counts& hosts = placement.hosts(expert);
      Count slot = hosts.front();
      if (hosts.size() > 1) {
        closest = hosts;
        const int least = distance(std::ranges::min(closest, {}, distance));
        std::erase_if(closest, [&](Count host) { return distance(host) > least; });
        slot = closest[as_size(source) % closest.size()];
      }
      routed(source, slot) = problem.picks(source, expert);
    }
  }
  return routed;
}

}  // namespace warpline
