// Ranks a GEMM's tiles, stages, clusters and ways to divide k.
#pragma once

#include "studies/search/findings.hpp"
#include "studies/search/gemm_space.hpp"

namespace warpline {

/// Throws InputError if the case is no GEMM, sets its own mapping, or has no recipe.
void check_gemm_shape(const BoundCase& shape);

/// The `top` fastest mappings. The recipe's own choice is among those ranked, if `space` allows it.
/// Throws InputError if no mapping fits.
Findings search_gemm(std::vector<BoundCase> shapes, const GemmSpace& space, Count top);

}  // namespace warpline
