// Predictions beside measurements, as rows and as a page.
#pragma once

#include "studies/explanation.hpp"
#include "validation/scoring.hpp"

namespace warpline {

Rows group_rows(std::span<const GroupScore> groups);
/// A sentence that states the total number of fitted constants.
std::string fitted_sentence();
/// group_rows() for display, with only the facets in `by`.
Rows group_table(std::span<const Comparison> comparisons, std::span<const Facet> by);

/// A row for each measurement. `for_people` gives fewer columns, and file names without their
/// folders. `also` (op, hw, impl or dtype) is a column to add if it would be missing.
Rows case_rows(std::span<const Comparison> comparisons, bool for_people, Facet also = Facet::hw);

bool has_counters(std::span<const Comparison> comparisons);
/// A row for each counter of each case.
Rows counter_rows(std::span<const Comparison> comparisons);
/// A row for each resource of each recipe.
Rows counter_summary(std::span<const Comparison> comparisons);

/// Predicted against measured, and the residuals by size. The comparisons come worst first.
void draw_scores(std::span<const Comparison> comparisons, std::span<const Facet> by,
                 Explanation& out);

}  // namespace warpline
