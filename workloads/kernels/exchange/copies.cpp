#include "workloads/kernels/exchange/copies.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace warpline {
namespace {

/// The chance that `draws` draws without replacement miss all `marked` of `all` items.
double chance_to_miss(double marked, double all, Count draws) {
  constexpr double kNever = 1e-12;
  double chance = 1;
  for (Count draw = 0; draw < draws && chance > kNever; ++draw)
    chance *= std::max(1 - marked / (all - real(draw)), 0.0);
  return chance;
}

double ways_to_choose(Count all, Count chosen) {
  double ways = chosen > all ? 0 : 1;
  for (Count i = 0; i < std::min(chosen, all); ++i) ways *= real(all - i) / real(i + 1);
  return ways;
}

/// Estimates how many distinct tokens make up a sender's token-expert pairs for a set of
/// consecutive GPUs. A traffic matrix does not say which pairs share a token, so they are first
/// assumed to fall at random among the sender's picks. Real picks share GPUs less often, since a
/// token never picks an expert twice, or more often under a group limit. The exact result for
/// uniform routing gives the correction, `sharing_`.
class TokensBehindPairs {
 public:
  TokensBehindPairs(const Exchange& problem, Count gpus) : topk_(problem.topk) {
    const double share = real(gpus) / real(problem.gpus);
    const double pairs = real(topk_) * share;
    const double independent = pairs / (1 - std::pow(1 - share, real(topk_))) - 1;
    const double true_sharing = pairs / chance_to_reach(problem, gpus) - 1;
    constexpr double kRounding = 1e-9;
    sharing_ = independent > kRounding ? std::max(true_sharing, 0.0) / independent : 0;
  }

  /// `pairs` go to this set of GPUs, and `picks` is the sender's total over all GPUs.
  [[nodiscard]] double operator()(double pairs, double picks) const {
    if (pairs <= 1) return pairs;
    const double tokens = std::max(picks / real(topk_), 1.0);
    const double reached = tokens * (1 - chance_to_miss(pairs, tokens * real(topk_), topk_));
    const double pairs_of_a_token = 1 + sharing_ * (pairs / reached - 1);
    return std::min(pairs / std::min(pairs_of_a_token, real(topk_)), tokens);
  }

 private:
  Count topk_;
  double sharing_ = 0;
};

LinkLoad copies_of_traffic(const Exchange& problem, const Topology& topology) {
  const TokensBehindPairs for_gpu(problem, 1);
  const TokensBehindPairs for_domain(problem, topology.local);
  std::vector<LinkLoad> out(as_size(topology.gpus));
  std::vector<LinkLoad> in(out.size());
  for (Count sender = 0; sender < topology.gpus; ++sender) {
    const auto row = std::span(problem.traffic).subspan(as_size(sender) * out.size(), out.size());
    const double picks = std::accumulate(row.begin(), row.end(), 0.0);
    const Count home = topology.domain_of(sender);
    for (Count domain = 0; domain < topology.domains; ++domain) {
      const Count first = topology.first_of(domain);
      const Count end = topology.first_of(domain + 1);
      const Count relay = first + (sender - topology.first_of(home)) % (end - first);
      double pairs = 0;
      for (Count receiver = first; receiver < end; ++receiver) {
        pairs += real(row[as_size(receiver)]);
        const double copies = for_gpu(real(row[as_size(receiver)]), picks);
        out[as_size(sender)].sent += copies;
        in[as_size(receiver)].received += copies;
        if (receiver == relay) continue;
        out[as_size(relay)].nvlink += copies;
        in[as_size(receiver)].nvlink += copies;
      }
      if (domain == home) continue;
      const double crossing = for_domain(pairs, picks);
      out[as_size(sender)].network += crossing;
      in[as_size(relay)].network += crossing;
    }
  }
  LinkLoad busiest;
  for (const std::vector<LinkLoad>* direction : {&out, &in}) {
    for (const LinkLoad& load : *direction) {
      busiest = {std::max(busiest.nvlink, load.nvlink), std::max(busiest.network, load.network),
                 std::max(busiest.sent, load.sent), std::max(busiest.received, load.received),
                 std::max(busiest.remote, load.nvlink + load.network)};
    }
  }
  return busiest;
}

}  // namespace

double chance_to_reach(const Exchange& problem, Count gpus) {
  const double experts = real(problem.experts) * real(gpus) / real(problem.gpus);
  const Count groups = or_else(problem.groups, Count{1});
  const Count chosen = or_else(problem.topk_groups, groups);
  const double group_size = real(problem.experts) / real(groups);
  // These GPUs' experts lie in `spanned` groups, of which the token selects `open`.
  const Count spanned = std::clamp<Count>(rounded(experts / group_size), 1, groups);
  double chance = 0;
  for (Count open = 1; open <= std::min(spanned, chosen); ++open) {
    const double ways =
        ways_to_choose(spanned, open) * ways_to_choose(groups - spanned, chosen - open);
    const double marked = experts * real(open) / real(spanned);
    chance += ways * (1 - chance_to_miss(marked, real(chosen) * group_size, problem.topk));
  }
  return chance / ways_to_choose(groups, chosen);
}

LinkLoad even_copies(const Exchange& problem, const Topology& topology) {
  const double each = real(problem.tokens) * chance_to_reach(problem, 1);
  const double all = each * real(topology.gpus);
  const double nvlink = all * (1 - 1 / real(topology.local));
  // All other GPUs' tokens enter the smallest domain through its own links.
  const double network = real(problem.tokens) * chance_to_reach(problem, topology.fewest()) *
                         real(topology.gpus - topology.fewest()) / real(topology.fewest());
  return {nvlink, network, all, all, nvlink + network};
}

LinkLoad busiest_copies(const Exchange& problem, const Topology& topology) {
  if (!problem.traffic.empty()) return copies_of_traffic(problem, topology);
  const double deviations = expected_largest(topology.gpus);
  const auto unluckiest = [&](double mean, Count gpus) {  // of binomial counts
    const double variance = mean * std::max(1 - chance_to_reach(problem, gpus), 0.0);
    return mean + deviations * std::sqrt(variance);
  };
  const LinkLoad even = even_copies(problem, topology);
  const double nvlink = unluckiest(even.nvlink, 1);
  const double network = unluckiest(even.network, topology.fewest());
  return {nvlink, network, even.sent, unluckiest(even.received, 1), nvlink + network};
}

}  // namespace warpline
