// A step repeats its layers, and a trace its steps. So a kernel whose operator the trace lacks
// often has a twin elsewhere: the same kernel and grid, between the same neighbours.
#pragma once

#include <optional>

#include "validation/import/trace_links.hpp"

namespace warpline {

/// Where a kernel is among the rows: its group, and its place in that group's call.
struct KernelRole {
  Id group = kNoId;
  std::uint8_t place = 0;

  bool operator==(const KernelRole&) const = default;
};

/// The role of the twins of each kernel that has no group yet, in order. A kernel gets a role only
/// if all of the twins that share the most neighbours with it agree. `kernels` must be sorted by
/// stream.
std::vector<std::optional<KernelRole>> roles_of_twins(const std::deque<KernelEvent>& kernels);

}  // namespace warpline
