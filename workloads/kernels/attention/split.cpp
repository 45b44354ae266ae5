#include "workloads/kernels/attention/split.hpp"

#include <cmath>

namespace warpline {
namespace {

// FlashAttention's heuristics.h and flash_prepare_scheduler.cu.
constexpr double kNearlyFull = 0.8;
constexpr double kNearlyBest = 0.85;
constexpr double kShareMargin = 1.1;

/// The fewest KV splits whose waves are nearly as full as with the best number. With `distinct`, a
/// number is skipped unless its parts are shorter than with one split fewer.
Count fill_waves(Count tiles, Count slots, Count trips, Count most, bool distinct) {
  if (real(tiles) >= kNearlyFull * real(slots)) return 1;
  most = std::min({most, slots, trips});
  const auto fill = [&](Count parts) {
    if (distinct && parts > 1 && ceil_div(trips, parts) == ceil_div(trips, parts - 1)) return 0.0;
    return real(tiles * parts) / real(round_up(tiles * parts, slots));
  };
  double best = 0;
  for (Count parts = 1; parts <= most; ++parts) best = std::max(best, fill(parts));
  Count parts = 1;
  while (fill(parts) < kNearlyBest * best) ++parts;
  return parts;
}

}  // namespace

Split choose_split(const TileGrid& grid, const AttentionVariant& variant,
                   const AttentionContext& context) {
  const AttentionRecipe& recipe = context.recipe;
  const Count sms = context.gpu.sm.count;
  const Count tiles = grid.ctas();
  const auto trips = static_cast<Count>(std::ceil(grid.longest));
  Count parts = std::min(variant.split_kv, trips);
  if (parts > 0) return {parts, parts > 1};
  if (variant.split_rule == SplitRule::none || trips <= recipe.split_trips) return {};

  if (variant.split_rule == SplitRule::even_shares) {
    // The bound is for the worst batch, in which one sequence has all the work.
    const Count bound =
        fill_waves(tiles / context.shape.batch, sms, trips, recipe.max_split_kv, false);
    const double share = std::ceil(real(tiles) * real(trips) * kShareMargin / real(sms));
    return {std::min(ceil_div(trips, static_cast<Count>(share)), bound), bound > 1};
  }
  const Count slots = variant.split_rule == SplitRule::one_wave ? sms : 2 * sms;
  parts =
      variant.split_rule == SplitRule::fill_waves
          ? fill_waves(tiles, slots, trips, recipe.max_split_kv, true)
          : std::clamp<Count>(slots / tiles, 1,
                              std::min(ceil_div(trips, recipe.split_trips), recipe.max_split_kv));
  return {parts, parts > 1};
}

Count value_slices(const TileGrid& grid, const AttentionContext& context) {
  const Count most = context.shape.latent() ? context.recipe.max_split_v : 1;
  Count slices = 1;
  while (2 * slices <= most && 2 * slices * grid.ctas() <= context.gpu.sm.count) slices *= 2;
  return slices;
}

TileGrid split_grid(TileGrid grid, Count parts) {
  if (parts == 1) return grid;
  grid.parts = parts;
  grid.trips /= real(parts);
  grid.longest = std::ceil(grid.longest / real(parts));
  return grid;
}

}  // namespace warpline
