#include "validation/import/trace_twins.hpp"

#include <array>
#include <unordered_map>

namespace warpline {
namespace {

/// How many neighbours must be the same, before the kernel and after it. The widest comes first.
constexpr auto kNeighbourhoods = std::to_array<std::pair<std::size_t, std::size_t>>(
    {{8, 8}, {4, 4}, {2, 2}, {4, 0}, {0, 4}, {1, 1}, {1, 0}, {0, 1}});

/// A hash of the kinds of the kernel and those neighbours; nothing if its stream has too few.
std::optional<std::uint64_t> neighbourhood_of(const std::deque<KernelEvent>& kernels,
                                              std::size_t place,
                                              std::pair<std::size_t, std::size_t> reach) {
  const auto [before, after] = reach;
  if (place < before || place + after >= kernels.size() ||
      kernels[place - before].stream != kernels[place + after].stream)
    return std::nullopt;
  std::uint64_t hash = 0;
  for (std::size_t i = place - before; i <= place + after; ++i)
    hash = mix_bits(hash + kernels[i].kind + 1);
  return hash;
}

struct Twins {
  std::optional<KernelRole> role;
  bool differ = false;
};

/// Notes, for each neighbourhood in `found`, the roles of the kernels that have it.
void find_twins(const std::deque<KernelEvent>& kernels, std::pair<std::size_t, std::size_t> reach,
                std::unordered_map<std::uint64_t, Twins>& found) {
  for (std::size_t place = 0; place < kernels.size(); ++place) {
    const KernelRole role{kernels[place].group, kernels[place].place};
    const auto hash = role.group == kNoId ? std::nullopt : neighbourhood_of(kernels, place, reach);
    const auto twins = hash ? found.find(*hash) : found.end();
    if (twins == found.end()) continue;
    twins->second.differ = twins->second.differ || twins->second.role.value_or(role) != role;
    twins->second.role = role;
  }
}

}  // namespace

std::vector<std::optional<KernelRole>> roles_of_twins(const std::deque<KernelEvent>& kernels) {
  std::vector<Id> sought;
  std::vector<bool> has_role;  // for each kind
  for (Id place = 0; place < kernels.size(); ++place) {
    const KernelEvent& kernel = kernels[place];
    if (kernel.kind >= has_role.size()) has_role.resize(kernel.kind + 1);
    if (kernel.group == kNoId) sought.push_back(place);
    has_role[kernel.kind] = has_role[kernel.kind] || kernel.group != kNoId;
  }
  std::vector<std::optional<KernelRole>> roles(sought.size());
  std::vector<Id> open;  // among the sought
  for (Id i = 0; i < sought.size(); ++i) {
    if (has_role[kernels[sought[i]].kind]) open.push_back(i);
  }
  for (const auto& reach : kNeighbourhoods) {
    if (open.empty()) break;
    std::unordered_map<std::uint64_t, Twins> found;
    for (const Id i : open) {
      if (const auto hash = neighbourhood_of(kernels, sought[i], reach)) found.try_emplace(*hash);
    }
    find_twins(kernels, reach, found);
    std::erase_if(open, [&](Id i) {
      const auto hash = neighbourhood_of(kernels, sought[i], reach);
      const Twins twins = hash ? found.at(*hash) : Twins();
      if (!twins.differ) roles[i] = twins.role;
      return twins.role.has_value();
    });
  }
  return roles;
}

}  // namespace warpline
