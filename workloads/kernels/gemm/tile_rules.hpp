// Libraries' published rules for ranking tiles. They give an order, and never a time.
#pragma once

#include "workloads/kernels/gemm/tile_list.hpp"

namespace warpline {

/// The mapping's rank under the recipe's rule, other than `fastest`: the library takes the lowest.
double rule_rank(const GemmMapping& mapping, const GemmContext& context);
/// The same for each of the tiles. `ranks` has room for the list's padded_size().
void rank_by_rule(const TileList& tiles, const GemmContext& context, double* ranks);

}  // namespace warpline
