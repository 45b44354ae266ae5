// Counts that are too large to draw one token at a time.
#pragma once

#include "base/random.hpp"

namespace warpline {

/// A batch with more token-expert pairs than this is drawn as counts, so that its cost stops
/// growing.
inline constexpr Count kMostDrawnPairs = Count{1} << 17;

/// The successes in `trials` independent tries. Its cost does not grow with the trials.
Count draw_binomial(Count trials, double chance, Random& random);

}  // namespace warpline
