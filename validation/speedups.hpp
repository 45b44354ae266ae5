// The error in the speed-up from one GPU to another, on shapes that were measured on both.
#pragma once

#include "base/rows.hpp"
#include "validation/scoring.hpp"

namespace warpline {

/// A row for each family and each GPU besides `base`. Two rows pair if they agree in every
/// parameter but `impl`, since another architecture has other libraries; a row with the same recipe
/// is preferred. Throws InputError if no row pairs.
Rows speedup_rows(std::span<const Comparison> comparisons, std::string_view base);

}  // namespace warpline
