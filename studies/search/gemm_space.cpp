#include "studies/search/gemm_space.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>

#include <fmt/core.h>

#include "workloads/kernels/gemm/lower.hpp"
#include "workloads/kernels/gemm/recipe_choice.hpp"
#include "workloads/kernels/gemm/tile_choice.hpp"

namespace warpline {
namespace {

enum SettingPlace : std::uint8_t { tile_m, tile_n, tile_k, cluster_m, cluster_n, stages, split_k };

/// Screening uses at most this many shapes, evenly spaced. The finalists are then scored on all.
constexpr std::size_t kMostScreenedShapes = 16;
constexpr double kMostMappings = 4e6;
/// A split of k gains next to nothing once the tiles fill this many waves.
constexpr Count kSplitWaves = 4;
constexpr Count kLargestUsualCluster = 4;
constexpr double kUnfit = std::numeric_limits<double>::infinity();

/// The tile sizes that libraries compile, up to the first multiple of 64 that covers `length`.
Counts usual_sides(Count least, Count length) {
  Counts sides;
  for (const Count side : {8, 16, 32, 48, 64, 96, 128, 160, 192, 224, 256}) {
    if (side < least) continue;
    sides.push_back(side);
    if (side >= length && side % 64 == 0) break;  // an instruction may need 64 rows
  }
  return sides;
}

class Screen {
 public:
  Screen(std::span<const BoundCase> cases, const GemmSpace& held) : held_(held), values_(held) {
    const std::size_t count = std::min(cases.size(), kMostScreenedShapes);
    for (std::size_t i = 0; i < count; ++i) {
      const auto& [item, platform, beside] = cases[i * cases.size() / count];
      const Gemm& gemm = std::get<Gemm>(item.problem);
      contexts_.push_back(gemm_context(shapes_.emplace_back(gemm), item.run.replay_copies,
                                       gemm_recipe_for(gemm, item.impl, *platform), platform->gpu(),
                                       platform->machine()));
    }
    fill_usual_values();
  }

  ScreenedMappings run() {
    for (const Count m : values_[tile_m]) {
      for (const Count n : values_[tile_n]) {
        for (const Count along_m : values_[cluster_m]) {
          for (const Count along_n : values_[cluster_n]) {
            const GemmMapping tile{m, n, 0, along_m, along_n};
            if (is_useful_cluster(tile)) screen_tile(tile);
          }
        }
      }
    }
    add_library_mappings();
    std::ranges::stable_sort(scored_, {}, &Scored::score);
    for (const Scored& scored : scored_) result_.best.push_back(scored.mapping);
    return std::move(result_);
  }

 private:
  struct Scored {
    GemmMapping mapping;
    double score = kUnfit;
  };

  void fill_usual_values() {
    const GemmContext& first = contexts_.front();
    Count rows = 0;
    Count columns = 0;
    for (const GemmShape& shape : shapes_) {
      rows = std::max(rows, ceil_div(shape.rows, shape.products));
      columns = std::max(columns, shape.n);
    }
    const bool is_sync =
        first.mma_kind() == MmaKind::mma_sync || first.shape.dtype == DataType::fp32;
    const auto depth = static_cast<Count>(128 / format_of(first.shape.dtype).element_bytes);
    const Counts clusters = is_sync ? Counts{1} : Counts{1, 2, kLargestUsualCluster};
    // A stage holds whole blocks of FP32 scales.
    const bool may_halve = format_of(first.shape.dtype).scale_block < depth;
    const GemmSpace usual{
        usual_sides(std::max<Count>(is_sync ? 16 : 8, first.recipe.cuda_cores.max_rows + 1), rows),
        usual_sides(16, columns),
        may_halve ? Counts{depth, depth / 2, 2 * depth} : Counts{depth, 2 * depth},
        clusters,
        clusters,
        {0, 2, 3, 4, 6},  // 0 is as many as the recipe would have
        {1, 2, 3, 4, 6, 8, 12, 16, 32},
        {0, 1}};
    double mappings = 1;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (values_[i].empty()) values_[i] = usual[i];
      mappings *= real(std::ssize(values_[i]));
    }
    if (mappings > kMostMappings) {
      throw InputError(fmt::format(
          "the settings' values make {:.0f} mappings, and a search takes at most {:.0f}", mappings,
          kMostMappings));
    }
  }

  /// Unless the user gave its shape, a cluster has at most four CTAs, and some shape must have a
  /// tile for each of them.
  [[nodiscard]] bool is_useful_cluster(const GemmMapping& tile) const {
    const Count size = (held_[cluster_m].empty() ? tile.cluster_m : 1) *
                       (held_[cluster_n].empty() ? tile.cluster_n : 1);
    return size == 1 || (tile.cluster_m * tile.cluster_n <= kLargestUsualCluster &&
                         std::ranges::any_of(shapes_, [&](const GemmShape& shape) {
                           return shape.row_tiles(tile.tile_m) >= tile.cluster_m * shape.products &&
                                  shape.column_tiles(tile.tile_n) >= tile.cluster_n;
                         }));
  }

  /// The tile with each way to divide k.
  [[nodiscard]] std::vector<Scored> divisions_of(GemmMapping tile) const {
    Count most_parts = 1;
    for (const GemmContext& context : contexts_) {
      const GemmShape& shape = context.shape;
      const Count tiles = shape.row_tiles(tile.tile_m) * shape.column_tiles(tile.tile_n);
      most_parts = std::max(most_parts, kSplitWaves * context.machine.sm_count / tiles);
    }
    std::vector<Scored> divisions;
    for (const Count streams : values_[kStreamSetting]) {
      for (const Count parts : values_[split_k]) {
        tile.split_k = parts;
        tile.stream_k = streams != 0;
        const bool is_worthwhile = parts <= most_parts || !held_[split_k].empty();
        if (is_worthwhile && (parts == 1 || !tile.stream_k)) divisions.push_back({tile});
      }
    }
    return divisions;
  }

  /// For each split of k, keeps the best tile_k and stages. If the user listed several values of
  /// either, keeps every combination.
  void screen_tile(const GemmMapping& tile) {
    std::vector<Scored> best = divisions_of(tile);
    const bool keeps_all = held_[tile_k].size() > 1 || held_[stages].size() > 1;
    for (const Count depth : values_[tile_k]) {
      for (const Count buffers : values_[stages]) {
        for (Scored& champion : best) {
          GemmMapping mapping = champion.mapping;
          mapping.tile_k = depth;
          mapping.stages = buffers;
          if (const double found = score(mapping); found < champion.score)
            champion = {mapping, found};
        }
        if (keeps_all) keep(best);
      }
    }
    keep(best);
  }

  /// Moves the champions that fit to `scored_`. Stream-K is left out where it changes nothing.
  void keep(std::vector<Scored>& champions) {
    const double plain = champions.empty() ? kUnfit : champions.front().score;
    for (Scored& champion : champions) {
      const bool is_idle =
          champion.mapping.stream_k && held_[kStreamSetting].empty() && champion.score == plain;
      if (champion.score < kUnfit && !is_idle) scored_.push_back(champion);
      champion.score = kUnfit;
    }
  }

  /// The library may have kernels of other sizes, such as one for CUDA cores.
  void add_library_mappings() {
    for (const GemmMapping& mapping : promising_mappings({}, contexts_.front(), true)) {
      if (!allows(held_, settings_of(mapping))) continue;
      if (const double found = score(mapping); found < kUnfit) scored_.push_back({mapping, found});
    }
  }

  /// The product of the shapes' times, which ranks mappings as their geometric mean does.
  double score(const GemmMapping& mapping) {
    if (result_.tried++ == 0) result_.first_tried = mapping;
    double product = 1;  // of at most 16 times in microseconds, which cannot overflow
    for (const GemmContext& context : contexts_) {
      const Count least_k =
          held_[split_k].empty() ? (mapping.split_k - 1) * mapping.tile_k + 1 : mapping.split_k;
      Kernels kernels;
      GemmMapping used = mapping;
      if (context.shape.k < least_k || add_gemm_kernels(kernels, used, context) != TileFit::fits)
        return kUnfit;
      product *= tuning_seconds(kernels, context.machine) / kMicro;
    }
    ++result_.feasible;
    return product;
  }

  const GemmSpace& held_;
  GemmSpace values_;
  std::deque<GemmShape> shapes_;
  std::vector<GemmContext> contexts_;
  std::vector<Scored> scored_;
  ScreenedMappings result_;
};

}  // namespace

GemmSettings settings_of(const GemmMapping& mapping) {
  GemmSettings settings{};
  std::ranges::copy(mapping.fields(), settings.begin());
  settings[kStreamSetting] = mapping.stream_k ? 1 : 0;
  return settings;
}

GemmMapping mapping_with(const GemmSettings& settings) {
  return {settings[tile_m],    settings[tile_n], settings[tile_k],  settings[cluster_m],
          settings[cluster_n], settings[stages], settings[split_k], settings[kStreamSetting] != 0};
}

bool allows(const GemmSpace& space, const GemmSettings& settings) {
  for (std::size_t i = 0; i < space.size(); ++i) {
    if (!space[i].empty() && !contains(space[i], settings[i])) return false;
  }
  return true;
}

ScreenedMappings screen_mappings(std::span<const BoundCase> shapes, const GemmSpace& space) {
  return Screen(shapes, space).run();
}

}  // namespace warpline
