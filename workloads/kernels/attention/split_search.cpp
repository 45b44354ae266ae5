#include "workloads/kernels/attention/split_search.hpp"

#include <cmath>
#include <limits>

#include "sim/occupancy.hpp"
#include "sim/solver.hpp"
#include "workloads/kernels/attention/forward.hpp"

namespace warpline {
namespace {

/// A smaller gain is within the model's error, so the library's measured behaviour stands.
constexpr double kClearlyFaster = 0.95;
constexpr Count kMostWaves = 6;  // past which a split only adds partial sums

bool is_given(const VariantSettings& settings, std::string_view name) {
  return !std::holds_alternative<Unset>(VariantSettings::schema().at(name).get(settings));
}

/// The most parts that a tile's keys can be cut into.
Count most_parts(const TileGrid& grid, const AttentionRecipe& recipe) {
  const auto trips = static_cast<Count>(std::ceil(grid.longest));
  return trips <= recipe.split_trips ? 1 : std::min(trips, recipe.max_split_kv);
}

}  // namespace

bool leaves_split_open(const VariantSettings& settings) {
  return settings.empty() || (!is_given(settings, "split_kv") && !is_given(settings, "split_rule"));
}

Counts wave_filling_splits(const AttentionVariant& variant, const AttentionCall& call) {
  const TileGrid grid = forward_grid(variant, kernel_shape(call.shape, call.recipe));
  const Count most = most_parts(grid, call.recipe);
  const auto filling = [&](Count waves) {
    return std::clamp<Count>(waves * call.gpu.sm.count / grid.ctas(), 1, most);
  };
  Counts splits;
  for (Count parts = 1; parts <= filling(kMostWaves); parts += 1 + parts / 6)
    splits.push_back(parts);
  for (Count waves = 1; waves <= kMostWaves; ++waves) {
    if (!contains(splits, filling(waves))) splits.push_back(filling(waves));
  }
  return splits;
}

bool split_to_fill_sms(AttentionVariant& variant, Kernels& kernels, LoweredAttention& lowered,
                       const VariantSettings& settings, const AttentionCall& call) {
  const Kernel& main = kernels[lowered.main];
  const Count slots = occupancy(main, call.machine).wave;
  if (main.ctas >= slots) return false;

  const AttentionVariant unsplit = variant;
  double best = 0;
  Kernels trial;
  // Fewer parts leave less to sum, so the count is halved for as long as that helps.
  const auto try_splits = [&](AttentionVariant candidate) {
    const TileGrid grid = forward_grid(candidate, kernel_shape(call.shape, call.recipe));
    double last = std::numeric_limits<double>::infinity();
    for (Count parts =
             std::min(most_parts(grid, call.recipe), std::max<Count>(slots / grid.ctas(), 2));
         parts > 1; parts /= 2) {
      if (best == 0) best = kClearlyFaster * tuning_seconds(kernels, call.machine);
      candidate.split_kv = parts;
      trial.truncate(0);
      const LoweredAttention result = lower_variant(trial, candidate, call);
      const double seconds = tuning_seconds(trial, call.machine);
      if (seconds >= std::exchange(last, seconds)) return;
      if (seconds >= best) continue;
      best = seconds;
      variant = candidate;
      kernels = trial;
      lowered = result;
    }
  };
  try_splits(unsplit);
  if (!unsplit.pack_heads && call.shape.group() > 1 && !is_given(settings, "pack_heads")) {
    AttentionVariant packed = unsplit;
    packed.pack_heads = true;
    try_splits(packed);
  }
  return variant.split_kv > 1;
}

}  // namespace warpline
