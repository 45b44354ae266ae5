// A comparison for people: as text, and as a page.
#pragma once

#include "studies/compare/sensitivity.hpp"

namespace warpline::comparison {

void explain_as_text(const Comparison& comparison, std::span<const Sensitivity> rankings,
                     bool lists_every_item, Explanation& out);
void explain_as_page(const Comparison& comparison, std::span<const Sensitivity> rankings,
                     Explanation& out);

/// Whether a 10% change in the value moves the time enough to show, when rounded to 0.1%.
bool moves_the_time(const Effect& effect);

}  // namespace warpline::comparison
