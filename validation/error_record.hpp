// Summarises scored rows as studies/accuracy/kernels.csv, which answers quote.
#pragma once

#include "base/rows.hpp"
#include "validation/scoring.hpp"

namespace warpline {

/// A row for each kind of case that has a held-out shape. It gives the error on the held-out
/// shapes, the range of each size, and the error intervals, which use only the other shapes.
/// Measurements are left out if they have a changed GPU, an explicit mapping, a sustained load or a
/// locked clock.
Rows error_record(std::span<const Comparison> comparisons);

}  // namespace warpline
