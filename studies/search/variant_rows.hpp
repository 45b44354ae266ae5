// A search's result: the best variants, and the way to the first of them.
#pragma once

#include "studies/explanation.hpp"
#include "studies/search/search.hpp"

namespace warpline {

/// A row for each of the `top` fastest variants, with every setting.
Rows variant_rows(const SearchResult& result, const Scorer& scorer, Count top);

/// A row for each step from the recipe to the best variant.
Rows lineage_rows(const SearchResult& result, const Scorer& scorer);

/// Both, with only the settings in which the variants differ.
void explain_search(const SearchResult& result, const Scorer& scorer, Count top, Explanation& out);

}  // namespace warpline
