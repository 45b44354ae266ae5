#include "workloads/routing/policy.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace warpline {
namespace {

constexpr std::array<PolicyInfo, kCountOf<Policy>> kPolicies{{
    {"eplb", route_evenly},
    {.name = "metro",
     .route = route_greedily,
     .dispatch = Dispatch::all_gather,
     .sweeps = 1,
     .decode_only = true},
    {.name = "optimal",
     .route = route_optimally,
     .dispatch = Dispatch::all_gather,
     .sweeps = 1,
     .on_host = true,
     .decode_only = true},
    {.name = "optimal_free",
     .route = route_optimally,
     .dispatch = Dispatch::all_gather,
     .sweeps = 1,
     .charged = false,
     .decode_only = true},
    {"nearest", route_to_nearest},
    {"random", route_at_random},
    {"balanced", route_by_time, Dispatch::all_to_all, kBalancingSweeps},
    {"file", route_by_shares},
    {"fastest"},
}};

}  // namespace

const PolicyInfo& info(Policy policy) { return kPolicies[static_cast<std::size_t>(policy)]; }

const Choices& choices_of(Policy /*tag*/) {
  static const Choices choices = [] {
    Choices all{{}, {{"greedy", "metro"}}};
    for (const PolicyInfo& policy : kPolicies) all.names.push_back(policy.name);
    return all;
  }();
  return choices;
}

const Choices& choices_of(Dispatch /*tag*/) {
  static const Choices choices{{"all_to_all", "all_gather"},
                               {{"alltoall", "all_to_all"}, {"allgather", "all_gather"}}};
  return choices;
}

double ReplicaCost::operator()(Count tokens) const {
  if (tokens == 0) return 0;
  const std::size_t below =
      std::min<std::size_t>(std::bit_width(as_size(tokens)), seconds.size() - 1) - 1;
  return std::lerp(seconds[below], seconds[below + 1], real(tokens) / real(Count{1} << below) - 1);
}

TokenMatrix spread(const RoutingProblem& problem, Counts slot_tokens) {
  const TokenMatrix& picks = problem.picks;
  TokenMatrix routed(picks.sources(), problem.placement.slots());
  Counts unsent = problem.tokens;
  for (Count source = 0; source < picks.sources(); ++source) {
    for (Count expert = 0; expert < picks.columns(); ++expert) {
      Count own = picks(source, expert);
      if (own == 0) continue;
      Count room = std::exchange(unsent[as_size(expert)], unsent[as_size(expert)] - own);
      for (const Count slot : problem.placement.replicas(expert)) {
        if (own == 0) break;
        Count& wanted = slot_tokens[as_size(slot)];
        if (wanted == 0) continue;
        const Count sent = wanted == room ? own : (2 * own * wanted + room) / (2 * room);
        routed(source, slot) = sent;
        own -= sent;
        room -= wanted;
        wanted -= sent;
      }
    }
  }
  return routed;
}

Counts fewest_hosts_first(const RoutingProblem& problem) {
  Counts experts;
  for (Count expert = 0; expert < problem.placement.experts(); ++expert) {
    if (problem.tokens[as_size(expert)] > 0) experts.push_back(expert);
  }
  std::ranges::stable_sort(experts, {},
                           [&](Count expert) { return problem.placement.hosts(expert).size(); });
  return experts;
}

}  // namespace warpline
