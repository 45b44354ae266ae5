// NCCL's kernels, on the links that their ranks and split sizes imply.
#include <numeric>
#include <set>

#include "validation/import/torch_operators.hpp"

namespace warpline::torch {
namespace {

/// A trace does not name its ranks' hosts. Launchers number ranks host by host, and most hosts have
/// eight GPUs.
constexpr Count kRanksInHost = 8;

/// Takes PyTorch's name for the type, and returns 0 if it is unknown.
Count message_element_bytes(std::string_view type) {
  if (contains(Names{"Byte", "Char", "Bool", "Float4_e2m1fn_x2"}, type) ||
      type.starts_with("Float8_"))
    return 1;
  if (contains(Names{"BFloat16", "Half", "Short"}, type)) return 2;
  if (contains(Names{"Float", "Int"}, type)) return 4;
  return contains(Names{"Double", "Long"}, type) ? 8 : 0;
}

/// The ranks before any "..." in the list, in order.
Counts listed_ranks(std::string_view list) {
  Counts ranks;
  for (const double rank : numbers_in(list.substr(0, list.find("...")))) {
    if (rank >= 0 && rank < kLargestSide) ranks.push_back(rounded(rank));
  }
  std::ranges::sort(ranks);
  return ranks;
}

/// The model places a group on every stride-th GPU, starting at a host's first. A group with any
/// other placement gets the stride that spans the same number of hosts.
void add_stride(Facts& facts, const Counts& ranks) {
  if (ranks.size() < 2) return;
  const Count step = ranks[1] - ranks[0];
  const auto breaks_step = [&](Count one, Count next) { return next - one != step; };
  std::set<Count> hosts;
  for (const Count rank : ranks) hosts.insert(rank / kRanksInHost);
  const bool is_regular = std::ranges::adjacent_find(ranks, breaks_step) == ranks.end();
  const Count stepped_hosts =
      std::min(std::ssize(ranks), (std::ssize(ranks) - 1) * step / kRanksInHost + 1);
  if (is_regular && stepped_hosts == std::ssize(hosts)) {
    if (step > 1) facts.push_back(fact("stride", step));
  } else if (hosts.size() > 1) {
    const Count in_host = ceil_div(std::ssize(ranks), std::ssize(hosts));
    facts.push_back(fact("stride", std::max<Count>(1, kRanksInHost / in_host)));
    facts.push_back(
        {kAssumed, "eight ranks to a host, and the group spread evenly over its hosts"});
  }
}

/// The share of a buffer that crosses this GPU's links; nothing if the splits are even.
/// If the trace does not say which part stays on the GPU, it is taken as the smallest.
std::optional<double> crossing_share(std::string_view list, const TracedCollective& collective) {
  const std::vector<double> splits = numbers_in(list);
  if (splits.empty() || std::ranges::min(splits) == std::ranges::max(splits)) return std::nullopt;
  const double all = std::accumulate(splits.begin(), splits.end(), 0.0);
  if (std::ssize(splits) != collective.ranks || std::ranges::min(splits) < 0)
    return 1 - 1 / real(collective.ranks);
  const bool knows_own = collective.rank >= 0 && collective.rank < collective.ranks;
  return 1 - (knows_own ? splits[as_size(collective.rank)] : std::ranges::min(splits)) / all;
}

}  // namespace

Facts collective_case(const TracedCollective& collective) {
  constexpr auto kKinds = std::to_array<Alias>({{"allreduce", "all_reduce"},
                                                {"allgather", "all_gather"},
                                                {"all_gather", "all_gather"},
                                                {"reduce_scatter", "reduce_scatter"},
                                                {"all_to_all", "all_to_all"},
                                                {"alltoall", "all_to_all"}});
  const auto* kind = std::ranges::find_if(
      kKinds, [&](const Alias& one) { return has(collective.name, one.spelling); });
  double bytes = real(message_element_bytes(collective.type)) * real(collective.elements);
  if (kind == kKinds.end() || bytes < 1 || collective.ranks < 2 ||
      real(collective.elements) > kMostElements)
    return {};
  // An uneven all-to-all is modelled as an even one with the same traffic in this GPU's busier
  // direction.
  const auto sent = crossing_share(collective.sent_splits, collective);
  const auto received = crossing_share(collective.received_splits, collective);
  const bool is_uneven = kind->name == "all_to_all" && (sent || received);
  const double even = 1 - 1 / real(collective.ranks);
  if (is_uneven) bytes *= std::max(sent.value_or(even), received.value_or(even)) / even;
  Facts facts{{"op", "collective"},
              {"impl", "nccl"},
              {"kind", std::string(kind->name)},
              fact("gpus", collective.ranks),
              fact("bytes", std::max<Count>(1, rounded(bytes)))};
  add_stride(facts, listed_ranks(collective.members));
  if (is_uneven) {
    // No operation knows this column, so the row is not reported as validated.
    facts.push_back({"split_layout", "uneven"});
    facts.push_back(
        {kAssumed, "that its uneven split sizes load no GPU's links more than this one's"});
  }
  return facts;
}

}  // namespace warpline::torch
