// Chooses a mapping by solving every one that the library has, as a library's tuner times them.
#pragma once

#include <optional>
#include <vector>

#include "workloads/kernels/gemm/context.hpp"

namespace warpline {

/// Whether every mapping is solved. That is so for the `timed` rule, and for `fastest` with
/// widening or stream-K, which its rough times leave out.
inline bool is_chosen_by_timing(const GemmMapping& request, const GemmContext& context) {
  const TileRule rule = context.recipe.tile_rule;
  return rule == TileRule::timed ||
         (rule == TileRule::fastest &&
          (context.widened || request.stream_k || context.recipe.stream_k != StreamRule::never));
}

/// The library's tiles with each way to divide k that `request` allows. They may not fit.
std::vector<GemmMapping> timed_mappings(const GemmMapping& request, const GemmContext& context);

/// The fastest of those under the tuner's conditions, or the first if none fits.
GemmMapping fastest_timed(const GemmMapping& request, const GemmContext& context);

}  // namespace warpline
