// A function's loops. They come from its flow of control and not from its backward branches alone,
// since a compiler moves waits and rare paths to the end and jumps back from there.
#pragma once

#include <limits>

#include "validation/sass/listing.hpp"

namespace warpline {

inline constexpr std::size_t kNoLoop = std::numeric_limits<std::size_t>::max();

struct SassLoops {
  /// For each loop, the one around it. A loop comes before those around it.
  std::vector<std::size_t> parents;
  /// For each instruction, its innermost loop.
  std::vector<std::size_t> loop_of;
  /// For each instruction; false for padding, and for a subroutine such as division's slow path.
  std::vector<bool> is_reached;
};

SassLoops find_loops(const SassCode& code);

}  // namespace warpline
