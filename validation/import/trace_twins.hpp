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

/// For each kernel that has no group yet, in order, the role of its twins. It has none unless those
/// that share the most neighbours with it all agree. `kernels` are sorted by stream.
std::vector<std::optional<KernelRole>> roles_of_twins(const std::deque<KernelEvent>& kernels);

}  // namespace warpline
