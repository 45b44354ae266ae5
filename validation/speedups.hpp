// The error in the speed-up from one GPU to another, on shapes that were measured on both.
#pragma once

#include "base/rows.hpp"
#include "validation/scoring.hpp"

namespace warpline {

/// A row for each kernel family on each GPU other than `base`. Two measurements are paired if they
/// agree in every parameter but `impl`, since architectures have different libraries. A pair with
/// the same `impl` is preferred. Throws InputError if there is no pair.
Rows speedup_rows(std::span<const Comparison> comparisons, std::string_view base);

}  // namespace warpline
