// The way from one attention variant to a faster one, in steps that each fit and each gain.
#pragma once

#include "studies/search/scorer.hpp"

namespace warpline {

/// `start`, and then the variant after each step. A step changes as few settings as gain anything,
/// and the largest gain comes first. Changes that gain nothing are left out, so the last variant
/// may be simpler than `goal`, and slower by up to kLeastGain.
std::vector<ScoredVariant> lineage(const ScoredVariant& start, const ScoredVariant& goal,
                                   Scorer& scorer);

/// The limiter that loses most time in the step.
Limiter relieved(const ScoredVariant& before, const ScoredVariant& after);

}  // namespace warpline
