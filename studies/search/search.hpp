// Looks for the fastest attention variants. It is a local search, so it may miss the very best.
#pragma once

#include "studies/search/scorer.hpp"
#include "studies/search/space.hpp"

namespace warpline {

struct SearchResult {
  /// The fastest variant of each structure, fastest first; never empty.
  std::vector<ScoredVariant> best;
  /// From the recipe, or the first variant that fits if the recipe does not, to best.front().
  std::vector<ScoredVariant> lineage;
  Count tried = 0;
  Count feasible = 0;
};

/// Throws InputError if it finds no variant in the space that fits.
SearchResult search_variants(Scorer& scorer, const SearchSpace& space);

}  // namespace warpline
