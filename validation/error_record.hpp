// Summarises scored rows as studies/accuracy/kernels.csv, which answers quote.
#pragma once

#include "base/rows.hpp"
#include "validation/scoring.hpp"

namespace warpline {

/// A row for each kind of case that has a held-out shape: its error on those, the range of each
/// size, and the intervals. Held-out shapes take no part in an interval. Rows of a changed GPU, of
/// a mapping of their own, or under a sustained load or a locked clock are left out.
Rows error_record(std::span<const Comparison> comparisons);

}  // namespace warpline
