// Evens out the GPUs' predicted time. A replica must read its weights however few tokens it gets,
// so in decode this keeps experts whole, as METRO does, and in prefill it splits the hot ones.
#include <algorithm>

#include "workloads/routing/policy.hpp"

namespace warpline {
namespace {

class Balancer {
 public:
  explicit Balancer(const RoutingProblem& problem)
      : problem_(problem),
        cost_(*problem.cost),
        slot_tokens_(as_size(problem.placement.slots())),
        seconds_(as_size(problem.placement.gpus())) {}

  /// Reassigns the expert's tokens to its one, two or more least busy hosts, whichever gives the
  /// lowest strain().
  void place(Count expert) {
    Counts hosts = problem_.placement.hosts(expert);
    for (const Count slot : hosts) give(slot, 0);
    std::ranges::stable_sort(hosts, {}, [&](Count slot) { return seconds_beside(slot); });
    const Count tokens = problem_.tokens[as_size(expert)];
    Counts best{tokens};
    for (std::size_t ways = 2; ways <= std::min(hosts.size(), as_size(tokens)); ++ways) {
      Counts parts = levelled(std::span(hosts).first(ways), tokens);
      if (strain(hosts, parts) < strain(hosts, best)) best = std::move(parts);
    }
    for (std::size_t i = 0; i < best.size(); ++i) give(hosts[i], best[i]);
  }

  [[nodiscard]] const Counts& slot_tokens() const { return slot_tokens_; }

 private:
  double& seconds_beside(Count slot) { return seconds_[as_size(problem_.placement.gpu_of(slot))]; }

  void give(Count slot, Count tokens) {
    seconds_beside(slot) +=
        cost_(tokens) - cost_(std::exchange(slot_tokens_[as_size(slot)], tokens));
  }

  /// How much `parts` adds to the sum over GPUs of time^8. Unlike the maximum time, this sum also
  /// rewards relieving a GPU that is nearly the slowest.
  double strain(const Counts& hosts, const Counts& parts) {
    const auto eighth = [](double seconds) { return square(square(square(seconds))); };
    double sum = 0;
    for (std::size_t i = 0; i < parts.size(); ++i)
      sum += eighth(seconds_beside(hosts[i]) + cost_(parts[i])) - eighth(seconds_beside(hosts[i]));
    return sum;
  }

  /// Parts that would leave the hosts equally busy, if time were linear in tokens near an even
  /// split.
  Counts levelled(std::span<const Count> hosts, Count tokens) {
    const Count even = ceil_div(tokens, std::ssize(hosts));
    const double slope = std::max((cost_(2 * even) - cost_(even)) / real(even), kLeastSlope);
    double mean = 0;
    for (const Count slot : hosts) mean += seconds_beside(slot) / real(std::ssize(hosts));
    Counts parts;
    for (const Count slot : hosts) {
      const double part = real(even) + (mean - seconds_beside(slot)) / slope;
      tokens -= parts.emplace_back(rounded(std::clamp(part, 0.0, real(tokens))));
    }
    parts.front() += tokens;
    return parts;
  }

  static constexpr double kLeastSlope = 1e-12;  // seconds a token, so that the division is safe

  const RoutingProblem& problem_;
  const ReplicaCost& cost_;
  Counts slot_tokens_;
  std::vector<double> seconds_;  ///< of each GPU
};

}  // namespace

TokenMatrix route_by_time(const RoutingProblem& problem) {
  Balancer balancer(problem);
  const Counts experts = fewest_hosts_first(problem);
  for (int sweep = 0; sweep < kBalancingSweeps; ++sweep) {
    for (const Count expert : experts) {
      if (sweep == 0 || problem.placement.hosts(expert).size() > 1) balancer.place(expert);
    }
  }
  return spread(problem, balancer.slot_tokens());
}

}  // namespace warpline
