#include "workloads/kernels/gemm/tile_rules.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace warpline {
namespace {

constexpr double kLastResort = 1e200;

struct Waves {
  Count rows;
  Count columns;
  Count count;

  Waves(const GemmMapping& map, const GemmContext& context)
      : rows(context.shape.row_tiles(map.tile_m)),
        columns(context.shape.column_tiles(map.tile_n)),
        count(ceil_div(rows * columns, context.gpu.sm.count)) {}
};

/// DeepGEMM, heuristics/sm90.hpp: waves times a tile's L2 or shared-memory cycles, whichever is
/// more (both times the two rates, which spares dividing). One wave gets no cluster.
double least_traffic(const GemmMapping& map, const GemmContext& context) {
  const Waves waves(map, context);
  if (waves.count == 1 && map.cluster_m * map.cluster_n > 1) return kLastResort;
  const Format& format = format_of(context.shape.dtype);
  const double row_bytes = real(context.shape.k) * format.element_bytes;
  const double result = real(map.tile_m * map.tile_n) * format.result_bytes();
  const double l2_rows = real(map.tile_m * map.cluster_m + map.tile_n * map.cluster_n) /
                         real(map.cluster_m * map.cluster_n);
  const Count read_rows = std::max(map.tile_m, context.gpu.tensor.shape_m) + map.tile_n;
  const double smem = row_bytes * real(map.tile_m + map.tile_n + read_rows) + 2 * result;
  return real(waves.count) * std::max((row_bytes * l2_rows + result) * context.gpu.smem.bandwidth,
                                      smem * context.recipe.rule_l2_rate);
}

/// DeepGEMM, heuristics/sm100.hpp: a single wave, then a cluster (which must divide the tiles),
/// then fewer waves, then a fuller last wave, then shorter sides.
double fewest_waves(const GemmMapping& map, const GemmContext& context) {
  const Waves waves(map, context);
  if (waves.rows % map.cluster_m != 0 || waves.columns % map.cluster_n != 0) return kLastResort;
  const double sms = real(context.gpu.sm.count);
  const double idle = real(waves.count) * sms - real(waves.rows * waves.columns);
  const double sides = 1 - 1 / real(map.tile_m + map.tile_n);  // less than one idle SM
  const double rank = real(waves.count) + (idle + sides) / sms;
  const double above_any_rank = 2 + real(context.shape.rows) * real(context.shape.n) / sms;
  const int tier = (waves.count > 1 ? 2 : 0) + (map.cluster_m * map.cluster_n > 1 ? 0 : 1);
  return rank + above_any_rank * tier;
}

/// FlashInfer, _compute_tactic_for_m: the useful rows and columns of a wave, times a bonus for a
/// large, square instruction that a short k cuts. It sees m as a power of two, up to 4096, and
/// clusters a lone row of tiles along n.
double fullest_wave(const GemmMapping& map, const GemmContext& context) {
  constexpr Count kLargestM = 4096;
  constexpr Count kSmallArea = Count{128} * 128;
  const GemmShape& shape = context.shape;
  const auto mean_m = static_cast<std::uint64_t>(shape.rows / shape.products);
  const Count m = std::min(static_cast<Count>(std::bit_floor(mean_m)), kLargestM);
  const Count height = map.tile_m * map.cluster_m;
  const Count columns = shape.column_tiles(map.tile_n);

  const Count row_cluster = columns % 4 == 0 || columns > 10 ? 4 : 2 - columns % 2;
  if (map.cluster_n != (m <= height ? row_cluster : 1)) return kLastResort;

  const Count tiles = shape.products * ceil_div(m, height) * columns;
  const auto [shorter, longer] = std::minmax(height, map.tile_n);
  double bonus = std::sqrt(real(shorter * longer) * std::sqrt(real(shorter) / real(longer)));
  if (shorter * longer > kSmallArea && shape.k <= 2048) bonus *= shape.k <= 1024 ? 0.5 : 0.8;
  const double waves = real(ceil_div(tiles, context.gpu.sm.count));
  return real(height) * real(columns * map.tile_n) * waves / (real(tiles) * bonus);
}

}  // namespace

double rule_rank(const GemmMapping& mapping, const GemmContext& context) {
  if (context.recipe.tile_rule == TileRule::least_traffic) return least_traffic(mapping, context);
  if (context.recipe.tile_rule == TileRule::fewest_waves) return fewest_waves(mapping, context);
  return fullest_wave(mapping, context);
}

}  // namespace warpline
