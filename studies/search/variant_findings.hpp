// Converts an attention search's result into the Findings that `search` shows.
#pragma once

#include "studies/search/findings.hpp"
#include "studies/search/search.hpp"

namespace warpline {

/// The `top` fastest attention variants, and the way to the first of them.
Findings variant_findings(const SearchResult& result, const Scorer& scorer, Count top);

}  // namespace warpline
