// A path from one attention variant to a faster one. Every step fits the GPU and saves time.
#pragma once

#include "studies/search/scorer.hpp"

namespace warpline {

/// Returns `start`, and then the variant after each step. A step changes the fewest settings that
/// give a gain, and the largest gain comes first. Changes that gain nothing are left out, so the
/// last variant may be simpler than `goal`, and slower by up to kLeastGain.
std::vector<ScoredVariant> lineage(const ScoredVariant& start, const ScoredVariant& goal,
                                   Scorer& scorer);

/// The limiter whose time falls most from `before` to `after`.
Limiter relieved(const ScoredVariant& before, const ScoredVariant& after);

}  // namespace warpline
