// A search's result: the best variants, and the way to the first of them.
#pragma once

#include "cli/views/rows.hpp"
#include "studies/search/search.hpp"

namespace warpline {

/// A row for each of the `top` fastest variants, with every setting.
std::string variant_rows(const SearchResult& result, const Scorer& scorer, Count top, Style style);

/// A row for each step of the lineage.
std::string lineage_rows(const SearchResult& result, const Scorer& scorer, Style style);

/// Both, with only the settings in which the variants differ.
std::string search_for_people(const SearchResult& result, const Scorer& scorer, Count top);

}  // namespace warpline
