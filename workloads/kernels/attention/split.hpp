// The libraries' published rules for splitting the keys among CTAs when tiles are too few.
#pragma once

#include "workloads/kernels/attention/tiled_kernel.hpp"

namespace warpline {

struct Split {
  Count parts = 1;
  /// Whether the combine kernel runs. FlashAttention-3 launches it whenever a split is possible.
  bool combines = false;
};

/// `grid` must not be split yet.
Split choose_split(const TileGrid& grid, const AttentionVariant& variant,
                   const AttentionContext& context);

TileGrid split_grid(TileGrid grid, Count parts);

/// How many CTAs share one MLA tile. Each computes all of the scores, and a slice of the output's
/// columns.
Count value_slices(const TileGrid& grid, const AttentionContext& context);

}  // namespace warpline
