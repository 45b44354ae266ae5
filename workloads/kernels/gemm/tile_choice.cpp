#include "workloads/kernels/gemm/tile_choice.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "models/sm.hpp"
#include "models/tensor_core.hpp"
#include "sim/outline.hpp"
#include "sim/solver.hpp"
#include "workloads/kernels/gemm/tile_rules.hpp"
#include "workloads/kernels/gemm/timed_choice.hpp"

namespace warpline {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
/// Retuning solves this many mappings in full, if their rough times are within the margin of the
/// best.
constexpr Count kWideShortlist = 8;
constexpr double kWideMargin = 1.5;

struct Finalist {
  double score = kNever;
  GemmMapping mapping;
};
using Finalists = InlineVec<Finalist, 2 * kLongestShortlist>;

/// A quick estimate (an "outline") of a tile's time, used to shortlist tiles for the solver.
class RoughTime {
 public:
  static constexpr bool kWholeClusters = true;

  RoughTime(const GemmContext& context, Count parts)
      : outlines_(context.machine, pipe_of(context.shape.dtype)),
        n_(real(context.shape.n)),
        k_(real(context.shape.k)),
        parts_(real(parts)),
        element_bytes_(format_of(context.shape.dtype).element_bytes),
        product_work_(pipe_work(2, context.gpu.tensor, context.shape.dtype) /
                      (context.is_legacy() && context.shape.dtype != DataType::fp32
                           ? context.gpu.tensor.sync_ratio
                           : 1)),
        store_cycles_(1 / context.gpu.l2.port_write_bandwidth),
        sum_traffic_(1 + context.gpu.l2.write_cost),
        sum_unroll_(context.recipe.helpers.unroll),
        smem_traffic_(kVectorBytes / context.copy_bytes + context.gpu.smem.fill_share),
        l2_traffic_(1 - context.gpu.l2.coalescing),
        trip_(context.recipe.trip),
        drain_(context.recipe.epilogue / kWarpgroupThreads),
        overlaps_(context.recipe.overlap_epilogue ? 1 : 0),
        paired_share_(context.mma_kind() == MmaKind::tcgen05 ? 0.5 : 1) {}

  double operator()(const Tile& tile) const { return seconds(tile, parts_); }

  [[nodiscard]] double tiles(const Tile& tile) const {
    return tile.rows * tile.cluster_n * pieces(n_, tile.n * tile.cluster_n);
  }

  /// With k split into `parts`.
  [[nodiscard]] double seconds(const Tile& tile, double parts) const {
    const double split = parts > 1 ? 1 : 0;
    const double depth = k_ / parts;
    const double area = tile.m * tile.n;
    const auto operand_bytes = [&](double clustered_share) {
      return tile.m * depth * element_bytes_ * (tile.cluster_n > 1 ? clustered_share : 1) +
             tile.n * depth * element_bytes_ * (tile.cluster_m > 1 ? clustered_share : 1);
    };
    const double staged = operand_bytes(paired_share_);
    const double stored = area * (kHalfBytes + split * (kFloatBytes - kHalfBytes));
    return outlines_.seconds(
        {.pipe_work = area * depth * product_work_,
         .smem_bytes = staged * smem_traffic_,
         .port_bytes = staged,
         .l2_bytes = operand_bytes(0.5) * l2_traffic_ + stored * (split * sum_traffic_),
         .serial_cycles = depth / tile.k * trip_,
         .wave_cycles = area * (drain_ * (1 - overlaps_)),
         .tail_cycles = area * (drain_ * overlaps_) + stored * store_cycles_,
         .tail_l2_loads = split * parts / sum_unroll_},
        tiles(tile) * parts);
  }

 private:
  OutlineSolver outlines_;
  double n_;
  double k_;
  double parts_;
  double element_bytes_;
  double product_work_;  ///< of one multiply-add
  double store_cycles_;  ///< of one byte
  double sum_traffic_;   ///< in L2, for a byte of partial sums
  double sum_unroll_;
  double smem_traffic_;  ///< for a staged byte
  double l2_traffic_;    ///< for a byte that a cluster asks for
  double trip_;
  double drain_;         ///< cycles for one accumulator
  double overlaps_;      ///< 1 if a tile drains during the next, and 0 if not
  double paired_share_;  ///< of a shared operand, that each CTA of a cluster stages
};

/// Split-K gives work to SMs that would idle in the only wave, or in the last of a few. This is the
/// rough time with as many parts as fill `waves`. It is kNever if one wave fewer gives the same
/// split.
struct SplitTime {
  static constexpr bool kWholeClusters = true;

  SplitTime(const RoughTime& rough_time, const GemmContext& context, Count filled_waves)
      : rough(rough_time),
        waves(real(filled_waves)),
        sms(real(context.machine.sm_count)),
        most_waves(real(context.recipe.split_waves)),
        most_parts(real(context.recipe.max_split_k)),
        least_trips(real(context.recipe.split_trips)),
        k(real(context.shape.k)) {}

  [[nodiscard]] double parts(double tiles, double tile_k, double filled_waves) const {
    const double most = smaller(most_parts, std::floor(k / (tile_k * least_trips)));
    return larger(1, smaller(most, std::floor(filled_waves * sms / tiles)));
  }

  double operator()(const Tile& tile) const {
    const double tiles = rough.tiles(tile);
    const double here = parts(tiles, tile.k, waves);
    const double seconds = rough.seconds(tile, here);
    const double if_new = here > parts(tiles, tile.k, waves - 1) ? seconds : kNever;
    return 2 * tiles > most_waves * sms ? kNever : if_new;
  }

  RoughTime rough;
  double waves;
  double sms;
  double most_waves;
  double most_parts;
  double least_trips;
  double k;
};

/// The index of the lowest score, or of the first if several tie. The size must be a multiple of
/// four.
std::size_t place_of_lowest(std::span<const double> scores) {
  double lowest = kNever;
  for (std::size_t i = 0; i < scores.size(); i += 4) {
    lowest = smaller(
        lowest, smaller(smaller(scores[i], scores[i + 1]), smaller(scores[i + 2], scores[i + 3])));
  }
  return as_size(std::find(scores.begin(), scores.end() - 1, lowest) - scores.begin());
}

class Chooser {
 public:
  Chooser(const GemmMapping& request, const GemmContext& context)
      : request_(request),
        context_(context),
        recipe_(context.recipe),
        tiles_(tiles_for(request, context, own_tiles_)) {}

  TileFit choose(Kernels& kernels, GemmMapping& chosen) {
    const Finalists finalists = library_finalists();
    if (add_fastest(finalists, kernels, chosen)) return TileFit::fits;

    // The GPU or the request is unusual, so look again at only what fits.
    checks_fit_ = true;
    if (add_fastest(library_finalists(), kernels, chosen)) return TileFit::fits;
    chosen = finalists.empty() ? tiles_.mappings().front() : finalists[0].mapping;
    return add_gemm_kernels(kernels, chosen, context_);
  }

  std::vector<GemmMapping> promising(bool wide) {
    std::vector<GemmMapping> mappings;
    mappings.reserve(2 * kWideShortlist);
    for (const Finalist& finalist : library_finalists()) mappings.push_back(finalist.mapping);
    if (!wide) return mappings;

    checks_fit_ = true;
    const Finalists others = fastest_in_outline(kWideShortlist, square(kWideMargin), kWideMargin);
    double best = kNever;
    for (const auto& [score, mapping] : others)
      best = std::min(best, mapping.split_k > 1 ? score * kWideMargin : score);
    for (const auto& [score, mapping] : others) {
      if (score < kWideMargin * best && !contains(mappings, mapping)) mappings.push_back(mapping);
    }
    return mappings;
  }

 private:
  Finalists library_finalists() {
    if (tiles_.mappings().size() == 1 && !checks_fit_ && !may_split())
      return {{0, tiles_.mappings().front()}};  // there is nothing to rank
    // A split-K mapping must beat an unsplit one on rough time, since it also pays for its
    // reduction.
    if (recipe_.tile_rule == TileRule::fastest)
      return fastest_in_outline(recipe_.shortlist, recipe_.shortlist_margin, 1);
    Finalists finalists;
    make_room(1);
    rank_by_rule(tiles_, context_, scores_.data());
    take_lowest({.count = 1}, finalists, [&](std::size_t i) { return tiles_.mappings()[i]; });
    return finalists;
  }

  /// Up to `count` mappings from the tile list, and up to `count` more with split-K. Each is within
  /// `margin` of the best of its kind. The split-K ones are also within `split_margin` of the best
  /// listed one.
  Finalists fastest_in_outline(Count count, double margin, double split_margin) {
    Finalists finalists;
    const RoughTime rough(context_, or_else(request_.split_k, 1));
    const std::size_t size = tiles_.padded_size();
    make_room(1);
    tiles_.score(context_.shape, rough, scores_.data());
    take_lowest({count, margin}, finalists, [&](std::size_t i) { return tiles_.mappings()[i]; });
    if (!may_split()) return finalists;

    make_room(recipe_.split_waves);
    for (Count waves = 1; waves <= recipe_.split_waves; ++waves) {
      tiles_.score(context_.shape, SplitTime(rough, context_, waves),
                   &scores_[size * as_size(waves - 1)]);
    }
    const double ceiling = finalists.empty() ? kNever : finalists[0].score * split_margin;
    take_lowest({count, margin, ceiling}, finalists, [&](std::size_t i) {
      GemmMapping map = tiles_.mappings()[i % size];
      const Count tiles = context_.shape.row_tiles(map.tile_m, map.cluster_m) *
                          context_.shape.column_tiles(map.tile_n, map.cluster_n);
      const SplitTime split(rough, context_, static_cast<Count>(i / size) + 1);
      map.split_k = static_cast<Count>(split.parts(real(tiles), real(map.tile_k), split.waves));
      return map;
    });
    return finalists;
  }

  /// False if even the largest tile leaves no SMs to fill, or k is too short for the shallowest.
  [[nodiscard]] bool may_split() const {
    const GemmShape& shape = context_.shape;
    return request_.split_k == 0 && recipe_.max_split_k > 1 &&
           real(shape.k) >= 2 * tiles_.least_depth() * real(recipe_.split_trips) &&
           2 * real(shape.rows) * real(shape.n) <=
               real(recipe_.split_waves * context_.machine.sm_count) * tiles_.largest_area();
  }

  /// Points `scores_` at a per-thread buffer that holds `lists` lists of scores.
  void make_room(Count lists) {
    thread_local std::vector<double> room;
    const std::size_t size = tiles_.padded_size() * as_size(lists);
    if (room.size() < size) room.resize(size);
    scores_ = std::span(room).first(size);
  }

  struct Cut {
    Count count = 0;
    double margin = 1;  ///< limit on a score, relative to the first one taken
    double ceiling = kNever;
  };

  /// Moves the lowest of `scores_`, which holds one or more lists, to `finalists` in order.
  template <class MappingAt>
  void take_lowest(Cut cut, Finalists& finalists, MappingAt mapping_at) {
    const std::size_t size = tiles_.padded_size();
    for (std::size_t start = 0; start < scores_.size(); start += size) {
      for (std::size_t i = tiles_.mappings().size(); i < size; ++i) scores_[start + i] = kNever;
    }
    while (cut.count > 0) {
      const std::size_t place = place_of_lowest(scores_);
      const double score = std::exchange(scores_[place], kNever);
      if (!(score < kNever) || score > cut.ceiling) return;
      const GemmMapping mapping = mapping_at(place);
      if (std::ranges::find(finalists, mapping, &Finalist::mapping) != finalists.end() ||
          (checks_fit_ && tile_fit(mapping, context_) != TileFit::fits))
        continue;
      finalists.add({score, mapping});
      cut.ceiling = std::min(cut.ceiling, score * cut.margin);
      --cut.count;
    }
  }

  /// Solves the finalists, and appends the fastest one's kernels. Returns false, with `kernels`
  /// unchanged, if the first finalist does not fit: the shortlist was cut relative to it, and may
  /// lack the best mapping that fits.
  bool add_fastest(const Finalists& finalists, Kernels& kernels, GemmMapping& chosen) const {
    if (finalists.empty()) return false;
    const std::size_t start = kernels.size();
    chosen = finalists[0].mapping;
    if (add_gemm_kernels(kernels, chosen, context_) != TileFit::fits) {
      kernels.truncate(start);
      return false;
    }
    if (finalists.size() == 1) return true;

    double best_seconds = tuning_seconds(std::span(kernels).subspan(start), context_.machine);
    for (auto [score, map] : std::span(finalists).subspan(1)) {
      Kernels trial;
      if (add_gemm_kernels(trial, map, context_) != TileFit::fits) continue;
      const double seconds = tuning_seconds(trial, context_.machine);
      if (seconds >= best_seconds) continue;
      best_seconds = seconds;
      chosen = map;
      kernels.truncate(start);
      for (const Kernel& kernel : trial) kernels.add(kernel);
    }
    return true;
  }

  const GemmMapping& request_;
  const GemmContext& context_;
  const GemmRecipe& recipe_;
  std::optional<TileList> own_tiles_;
  const TileList& tiles_;
  std::span<double> scores_;
  bool checks_fit_ = false;  ///< take only mappings that fit the GPU
};

bool is_complete(const GemmMapping& map) {
  return std::min({map.tile_m, map.tile_n, map.tile_k, map.cluster_m, map.cluster_n, map.split_k}) >
         0;
}

}  // namespace

std::vector<GemmMapping> promising_mappings(const GemmMapping& request, const GemmContext& context,
                                            bool wide) {
  if (is_complete(request)) return {};
  if (is_chosen_by_timing(request, context)) return timed_mappings(request, context);
  return Chooser(request, context).promising(wide);
}

TileFit add_chosen_gemm_kernels(Kernels& kernels, GemmMapping& mapping,
                                const GemmContext& context) {
  const GemmMapping request = mapping;
  if (!is_complete(request)) {
    if (!is_chosen_by_timing(request, context))
      return Chooser(request, context).choose(kernels, mapping);
    mapping = fastest_timed(request, context);
  }
  return add_gemm_kernels(kernels, mapping, context);
}

}  // namespace warpline
