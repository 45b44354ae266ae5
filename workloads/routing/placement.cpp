#include "workloads/routing/placement.hpp"

#include <algorithm>
#include <queue>

#include <fmt/core.h>

#include "base/error.hpp"

namespace warpline {
namespace {

using Weights = std::vector<double>;

/// A min-heap on the key; ties go to the lowest index.
using Least = std::priority_queue<std::pair<double, Count>, std::vector<std::pair<double, Count>>,
                                  std::greater<>>;

/// Packs items, heaviest first, into the lightest bin with room, and returns them bin by bin. Ties
/// are grouped by `kind`, so that the replicas of an even load end up apart.
Counts packed(const Weights& weights, Count bins, const Counts& kind = {}) {
  Counts order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  const Count room = std::ssize(weights) / bins;
  if (room == 1) return order;
  std::ranges::stable_sort(order, {}, [&](Count item) {
    return std::pair(-weights[as_size(item)], kind.empty() ? 0 : kind[as_size(item)]);
  });
  Least open;
  for (Count bin = 0; bin < bins; ++bin) open.emplace(0, bin);
  Counts held(as_size(bins));
  Counts items(weights.size());
  for (const Count item : order) {
    const auto [weight, bin] = open.top();
    open.pop();
    items[as_size(bin * room + held[as_size(bin)])] = item;
    if (++held[as_size(bin)] < room) open.emplace(weight + weights[as_size(item)], bin);
  }
  return items;
}

/// Appends one node's slots, which hold the given experts.
void fill_node(Counts& slot_experts, const Counts& experts, std::span<const double> load,
               Count slots, Count gpus) {
  const auto load_of = [&](Count member) { return load[as_size(experts[as_size(member)])]; };
  Counts members(experts.size());  // of each replica, its place in `experts`
  std::iota(members.begin(), members.end(), 0);
  Counts copies(experts.size(), 1);
  Least busiest;
  for (const Count member : members) busiest.emplace(-load_of(member), member);
  while (std::ssize(members) < slots) {
    const Count member = members.emplace_back(busiest.top().second);
    busiest.pop();
    busiest.emplace(-load_of(member) / real(++copies[as_size(member)]), member);
  }
  Weights weights;
  for (const Count member : members)
    weights.push_back(load_of(member) / real(copies[as_size(member)]));
  for (const Count replica : packed(weights, gpus, members))
    slot_experts.push_back(experts[as_size(members[as_size(replica)])]);
}

Placement cycled(const Counts& order, Count slots, Count gpus) {
  Counts slot_experts;
  for (Count slot = 0; slot < slots; ++slot)
    slot_experts.push_back(order[as_size(slot) % order.size()]);
  return {std::move(slot_experts), std::ssize(order), gpus};
}

}  // namespace

Placement::Placement(Counts slot_experts, Count experts, Count gpus)
    : slot_experts_(std::move(slot_experts)),
      gpu_slots_(slots() / gpus),
      replicas_(as_size(experts)),
      hosts_(as_size(experts)) {
  if (slots() % gpus != 0) {
    throw InputError(
        fmt::format("{} do not divide among {}", counted(slots(), "slot"), counted(gpus, "GPU")));
  }
  for (Count slot = 0; slot < slots(); ++slot) {
    const Count expert = slot_experts_[as_size(slot)];
    if (expert >= experts) {
      throw InputError(fmt::format("slot {} holds expert {}, and the model has experts 0 to {}",
                                   slot, expert, experts - 1));
    }
    replicas_[as_size(expert)].push_back(slot);
    Counts& hosts = hosts_[as_size(expert)];
    if (hosts.empty() || gpu_of(hosts.back()) != gpu_of(slot)) hosts.push_back(slot);
  }
  if (const auto none = std::ranges::find_if(replicas_, &Counts::empty); none != replicas_.end()) {
    throw InputError(
        fmt::format("no slot holds expert {}, of {}", none - replicas_.begin(), experts));
  }
}

Count slots_for(Count experts, double replication, Count gpus) {
  const Count slots = rounded(real(experts) * replication);
  if (slots % gpus == 0) return slots;
  const Count more = round_up(slots, gpus);
  const auto option = [&](Count count) {
    return fmt::format("{:.6g} gives {}", real(count) / real(experts), count);
  };
  throw InputError(
      fmt::format(
          "replication '{}' of {} experts gives {} slots, which do not divide among {} GPUs; {}{}",
          replication, experts, slots, gpus,
          more - gpus >= experts ? option(more - gpus) + ", and " : "", option(more)),
      "replication");
}

Placement contiguous_placement(Count experts, Count slots, Count gpus) {
  Counts order(as_size(experts));
  std::iota(order.begin(), order.end(), 0);
  return cycled(order, slots, gpus);
}

Placement shuffled_placement(Count experts, Count slots, Count gpus, Random& random) {
  return cycled(random.permutation(experts), slots, gpus);
}

Placement eplb_placement(std::span<const double> load, Count slots, Count gpus, Count groups,
                         Count nodes) {
  const Count group_size = std::ssize(load) / groups;
  Weights group_loads(as_size(groups));
  for (std::size_t expert = 0; expert < load.size(); ++expert)
    group_loads[expert / as_size(group_size)] += load[expert];
  Counts slot_experts;
  Counts experts;
  for (const Count group : packed(group_loads, nodes)) {
    for (Count i = 0; i < group_size; ++i) experts.push_back(group * group_size + i);
    if (std::ssize(experts) * nodes < std::ssize(load)) continue;
    fill_node(slot_experts, experts, load, slots / nodes, gpus / nodes);
    experts.clear();
  }
  return {std::move(slot_experts), std::ssize(load), gpus};
}

}  // namespace warpline
