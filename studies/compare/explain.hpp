// A comparison for people: as text, and as a page.
#pragma once

#include "studies/compare/sensitivity.hpp"

namespace warpline::comparison {

void explain_as_text(const Comparison& comparison, std::span<const Sensitivity> rankings,
                     bool lists_every_item, Explanation& out);
void explain_as_page(const Comparison& comparison, std::span<const Sensitivity> rankings,
                     Explanation& out);

/// Whether a tenth more or less of the value shows in the time, to one decimal of a percent.
bool moves_the_time(const Effect& effect);

}  // namespace warpline::comparison
