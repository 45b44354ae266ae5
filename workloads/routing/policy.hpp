// Which replica each token goes to. A policy is one function, in policies/, and a row of the table
// in policy.cpp.
#pragma once

#include <optional>

#include "models/interconnect.hpp"
#include "workloads/routing/placement.hpp"
#include "workloads/routing/token_matrix.hpp"

namespace warpline {

enum class Policy : std::uint8_t {
  eplb,
  metro,
  optimal,
  optimal_free,
  nearest,
  random,
  balanced,
  file,
  fastest,  ///< the fastest of kFastestAmong
  count_
};
const Choices& choices_of(Policy);

inline constexpr std::array kFastestAmong{Policy::eplb, Policy::metro, Policy::nearest,
                                          Policy::balanced};

inline constexpr int kBalancingSweeps = 3;

/// How tokens reach their experts.
enum class Dispatch : std::uint8_t {
  all_to_all,  ///< each token goes to its replicas, after any sum of counts that the policy needs
  all_gather,  ///< every GPU receives all tokens, and routes them all
};
const Choices& choices_of(Dispatch);

/// The seconds that a replica adds to its GPU, as the solver gives them for 1, 2, 4... tokens.
struct ReplicaCost {
  std::vector<double> seconds;  ///< at least two

  /// Linear between and beyond those, and 0 for no tokens.
  [[nodiscard]] double operator()(Count tokens) const;
};

struct RoutingProblem {
  const TokenMatrix& picks;  ///< a column for each expert
  const Placement& placement;
  const Topology& topology;
  Random& random;
  const ReplicaCost* cost = nullptr;  ///< for `balanced`
  std::span<const double> shares;     ///< of each slot, for `file`
  Counts tokens = picks.totals();     ///< of each expert
};

struct PolicyInfo {
  std::string_view name;
  /// A column for each slot. Every token goes to a replica of its expert.
  TokenMatrix (*route)(const RoutingProblem&) = nullptr;
  Dispatch dispatch = Dispatch::all_to_all;  ///< the usual one
  /// Passes that the routing kernel makes over the replicas. If any, it needs every GPU's counts.
  double sweeps = 0;
  bool on_host = false;      ///< solved on the host instead of in the kernel
  bool charged = true;       ///< whether routing takes time
  bool decode_only = false;  ///< steps that include prefill fall back to `eplb`
};
const PolicyInfo& info(Policy policy);

TokenMatrix route_evenly(const RoutingProblem& problem);
TokenMatrix route_greedily(const RoutingProblem& problem);
TokenMatrix route_optimally(const RoutingProblem& problem);
TokenMatrix route_to_nearest(const RoutingProblem& problem);
TokenMatrix route_at_random(const RoutingProblem& problem);
TokenMatrix route_by_time(const RoutingProblem& problem);
TokenMatrix route_by_shares(const RoutingProblem& problem);

/// Each slot's tokens under route_greedily().
Counts greedy_slot_tokens(const RoutingProblem& problem);

/// For a policy that settles only each slot's tokens: every GPU sends in those proportions.
TokenMatrix spread(const RoutingProblem& problem, Counts slot_tokens);

/// The experts that have tokens, those with fewest hosts first and then by id.
Counts fewest_hosts_first(const RoutingProblem& problem);

}  // namespace warpline
