// Libraries' published rules for ranking tiles. They give an order, and never a time.
#pragma once

#include "workloads/kernels/gemm/tile_list.hpp"

namespace warpline {

/// The mapping's rank under the recipe's published rule; the library takes the lowest. The rules
/// `fastest` and `timed` have no rank.
double rule_rank(const GemmMapping& mapping, const GemmContext& context);
/// The same for each of the tiles. `ranks` has room for the list's padded_size().
void rank_by_rule(const TileList& tiles, const GemmContext& context, double* ranks);

}  // namespace warpline
