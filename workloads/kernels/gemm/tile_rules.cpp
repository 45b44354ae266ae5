#include "workloads/kernels/gemm/tile_rules.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace warpline {
namespace {

constexpr double kLastResort = 1e200;

/// What the rules read, by value, so that it stays in registers from tile to tile.
struct RuleInputs {
  static constexpr bool kWholeClusters = false;

  explicit RuleInputs(const GemmContext& context)
      : n(real(context.shape.n)), sms(real(context.gpu.sm.count)) {}

  double n;
  double sms;
};

/// DeepGEMM, heuristics/sm90.hpp: waves times the larger of a tile's L2 and shared-memory cycles.
/// Both are multiplied by the two rates, to avoid a division. A single wave gets no cluster.
struct LeastTraffic : RuleInputs {
  explicit LeastTraffic(const GemmContext& context)
      : RuleInputs(context),
        row_bytes(real(context.shape.k) * format_of(context.shape.dtype).element_bytes),
        result_bytes(format_of(context.shape.dtype).result_bytes()),
        instruction_rows(real(context.gpu.tensor.shape_m)),
        smem_rate(context.gpu.smem.bandwidth),
        l2_rate(context.recipe.rule_l2_rate) {}

  double operator()(const Tile& tile) const {
    const double waves = pieces(tile.rows * pieces(n, tile.n), sms);
    const double cluster = tile.cluster_m * tile.cluster_n;
    const double result = tile.m * tile.n * result_bytes;
    const double l2_rows = (tile.m * tile.cluster_m + tile.n * tile.cluster_n) / cluster;
    const double read_rows = larger(tile.m, instruction_rows) + tile.n;
    const double smem = row_bytes * (tile.m + tile.n + read_rows) + 2 * result;
    const double rank = waves * larger((row_bytes * l2_rows + result) * smem_rate, smem * l2_rate);
    return waves == 1 && cluster > 1 ? kLastResort : rank;
  }

  double row_bytes;
  double result_bytes;
  double instruction_rows;
  double smem_rate;
  double l2_rate;
};

/// DeepGEMM, heuristics/sm100.hpp. In order, it prefers a single wave, a cluster (which must divide
/// the tiles), fewer waves, a fuller last wave, and shorter tile sides.
struct FewestWaves : RuleInputs {
  explicit FewestWaves(const GemmContext& context)
      : RuleInputs(context), above_any_rank(2 + real(context.shape.rows) * n / sms) {}

  double operator()(const Tile& tile) const {
    const double columns = pieces(n, tile.n);
    const double tiles = tile.rows * columns;
    const double waves = pieces(tiles, sms);
    const double cluster = tile.cluster_m * tile.cluster_n;
    const double clusters = pieces(tile.rows, tile.cluster_m) * pieces(columns, tile.cluster_n);
    const double sides = 1 - 1 / (tile.m + tile.n);  // a tie-break, worth less than one idle SM
    const double rank = waves + (waves * sms - tiles + sides) / sms;
    const double tier = (waves > 1 ? 2.0 : 0.0) + (cluster > 1 ? 0.0 : 1.0);
    return clusters * cluster > tiles ? kLastResort : rank + above_any_rank * tier;
  }

  double above_any_rank;
};

/// FlashInfer, _compute_tactic_for_m. It favours the most useful rows and columns per wave, times a
/// bonus for a large, square instruction. A short k reduces that bonus. It rounds m down to a power
/// of two, at most 4096, and clusters a single row of tiles along n.
struct FullestWave : RuleInputs {
  static constexpr Count kLargestM = 4096;
  static constexpr double kSmallArea = 128 * 128;

  explicit FullestWave(const GemmContext& context)
      : RuleInputs(context), products(real(context.shape.products)) {
    const GemmShape& shape = context.shape;
    const auto mean_m = static_cast<std::uint64_t>(shape.rows / shape.products);
    m = real(std::min(static_cast<Count>(std::bit_floor(mean_m)), kLargestM));
    if (shape.k <= 2048) large_bonus = shape.k <= 1024 ? 0.5 : 0.8;
  }

  double operator()(const Tile& tile) const {
    const double height = tile.m * tile.cluster_m;
    const double columns = pieces(n, tile.n);
    const double in_pairs = 2 * pieces(columns, 2) == columns ? 2 : 1;
    const double row_cluster = 4 * pieces(columns, 4) == columns || columns > 10 ? 4 : in_pairs;

    const double tiles = products * pieces(m, height) * columns;
    const double area = height * tile.n;
    const double squareness = smaller(height, tile.n) / larger(height, tile.n);
    const double bonus =
        std::sqrt(area * std::sqrt(squareness)) * (area > kSmallArea ? large_bonus : 1);
    const double rank = height * (columns * tile.n) * pieces(tiles, sms) / (tiles * bonus);
    return tile.cluster_n == (m <= height ? row_cluster : 1) ? rank : kLastResort;
  }

  double products;
  double m = 0;
  double large_bonus = 1;
};

}  // namespace

void rank_by_rule(const TileList& tiles, const GemmContext& context, double* ranks) {
  const TileRule rule = context.recipe.tile_rule;
  if (rule == TileRule::least_traffic) {
    tiles.score(context.shape, LeastTraffic(context), ranks);
  } else if (rule == TileRule::fewest_waves) {
    tiles.score(context.shape, FewestWaves(context), ranks);
  } else {
    tiles.score(context.shape, FullestWave(context), ranks);
  }
}

double rule_rank(const GemmMapping& mapping, const GemmContext& context) {
  const TileList tiles({mapping});
  std::vector<double> ranks(tiles.padded_size());
  rank_by_rule(tiles, context, ranks.data());
  return ranks.front();
}

}  // namespace warpline
