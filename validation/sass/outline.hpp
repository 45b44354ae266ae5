// A function as a few regions of code, each with its instructions counted.
#pragma once

#include "validation/sass/mix.hpp"

namespace warpline {

/// The warps that run a loop, in a kernel whose warps have different jobs.
enum class SassRole : std::uint8_t { math, producer, mma };

/// A loop without the loops inside it, or the code before or after all loops.
struct SassRegion {
  std::string name;
  Count loop = 0;                  ///< its number, from 1; 0 if it is no loop
  std::vector<Count> outer_loops;  ///< the numbers of those around it, from the outermost
  std::uint64_t start = 0;         ///< the address of its first instruction
  SassRole role = SassRole::math;
  SassMix mix;
};

struct SassOutline {
  SassFunction function;            ///< with its registers worked out, if the listing gave none
  std::vector<SassRegion> regions;  ///< the code before the loops, the loops, and the rest
  SassMix whole;
  bool is_specialised = false;  ///< some warps only copy, while others multiply
  Count merged_loops = 0;       ///< small ones that count as one trip, since there were too many
  Count left_out = 0;           ///< instructions in subroutines, and behind indirect branches
};

/// Throws InputError.
SassOutline outline_of(const SassFunction& function);

}  // namespace warpline
