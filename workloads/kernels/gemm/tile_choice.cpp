#include "workloads/kernels/gemm/tile_choice.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "models/sm.hpp"
#include "models/tensor_core.hpp"
#include "sim/outline.hpp"
#include "sim/solver.hpp"
#include "workloads/kernels/gemm/tile_rules.hpp"

namespace warpline {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
/// Retuning solves this many mappings in full, if their outlines are within the margin of the best.
constexpr Count kWideShortlist = 8;
constexpr double kWideMargin = 1.5;

/// The few mappings with the lowest score, in order.
class Shortlist {
 public:
  struct Item {
    double score = kNever;
    GemmMapping mapping;
  };

  explicit Shortlist(Count length) {
    while (std::ssize(items_) < length) items_.add();
  }

  [[nodiscard]] bool wants(double score) const { return score < items_[items_.size() - 1].score; }
  void add(double score, const GemmMapping& mapping) {
    if (std::ranges::find(items_, mapping, &Item::mapping) != items_.end()) return;
    std::size_t slot = items_.size() - 1;
    for (; slot > 0 && score < items_[slot - 1].score; --slot) items_[slot] = items_[slot - 1];
    items_[slot] = {score, mapping};
  }
  [[nodiscard]] const auto& items() const { return items_; }

 private:
  InlineVec<Item, kLongestShortlist> items_;
};

class Chooser {
 public:
  Chooser(const GemmMapping& request, const GemmContext& context)
      : request_(request),
        context_(context),
        shape_(context.shape),
        recipe_(context.recipe),
        machine_(context.machine),
        outlines_(machine_, pipe_of(shape_.dtype)),
        element_bytes_(format_of(shape_.dtype).element_bytes),
        elements_in_byte_(1 / element_bytes_),
        product_work_(pipe_work(2, context.gpu.tensor, shape_.dtype)),
        store_cycles_(1 / context.gpu.l2.port_write_bandwidth),
        may_pair_(context.gpu.tensor.instruction == MmaKind::tcgen05) {}

  TileFit choose(Kernels& kernels, GemmMapping& chosen) {
    search();
    chosen = (request_.split_k > 1 ? split_ : whole_).items()[0].mapping;
    if (add_best_of_shortlist(kernels, chosen)) return TileFit::fits;

    // The GPU or the request is unusual, so look again at only what fits.
    restart(recipe_.shortlist);
    search();
    return add_best_of_shortlist(kernels, chosen) ? TileFit::fits
                                                  : add_gemm_kernels(kernels, chosen, context_);
  }

  std::vector<GemmMapping> promising(bool wide) {
    search();
    const auto library = finalists();
    std::vector<GemmMapping> mappings(library.begin(), library.end());
    if (!wide) return mappings;
    restart(kWideShortlist);
    by_rule_ = false;
    search();
    const double limit =
        kWideMargin * std::min(whole_.items()[0].score, split_.items()[0].score * kWideMargin);
    for (const Shortlist* list : {&whole_, &split_}) {
      for (const auto& [score, mapping] : list->items()) {
        if (score < limit && !contains(mappings, mapping)) mappings.push_back(mapping);
      }
    }
    return mappings;
  }

 private:
  /// Empties the shortlists, which from now on take only mappings that fit.
  void restart(Count length) {
    whole_ = split_ = Shortlist(length);
    checks_fit_ = true;
  }

  void search() {
    const Count m = ceil_div(shape_.rows, shape_.products);
    const auto in_range = [&](const TileOption& o) {
      return o.min_m <= m && m <= o.max_m && o.min_n <= shape_.n && shape_.n <= o.max_n;
    };
    const auto as_asked = [&](const TileOption& o) {
      return or_else(request_.tile_m, o.tile_m) == o.tile_m &&
             or_else(request_.tile_n, o.tile_n) == o.tile_n;
    };
    // A tile that the user names takes its other settings from the library's kernel of that size.
    if (offer_all([&](const TileOption& o) { return in_range(o) && as_asked(o); }) ||
        offer_all(as_asked) || offer_all(in_range))
      return;
    throw InputError(
        fmt::format("impl '{}' has no tile for m '{}' and n '{}'", recipe_.name, m, shape_.n));
  }

  template <class Predicate>
  bool offer_all(Predicate wanted) {
    bool found = false;
    for (const TileOption& option : recipe_.tiles) {
      if (!wanted(option)) continue;
      found = true;
      offer(option);
    }
    return found;
  }

  void offer(const TileOption& option) {
    const bool clusters =
        request_.cluster_m + request_.cluster_n == 0 &&
        option.cluster_m * option.cluster_n <= std::min(machine_.max_cluster, machine_.sm_count);
    GemmMapping map{.tile_m = or_else(request_.tile_m, option.tile_m),
                    .tile_n = or_else(request_.tile_n, option.tile_n),
                    .tile_k = or_else(request_.tile_k,
                                      static_cast<Count>(real(option.depth) * elements_in_byte_)),
                    .cluster_m = or_else(request_.cluster_m, clusters ? option.cluster_m : 1),
                    .cluster_n = or_else(request_.cluster_n, clusters ? option.cluster_n : 1),
                    .stages = or_else(request_.stages, option.stages),
                    .split_k = or_else(request_.split_k, 1)};
    if (by_rule_) return consider(rule_rank(map, context_), map);

    const Count tiles = shape_.row_tiles(map.tile_m, map.cluster_m) *
                        shape_.column_tiles(map.tile_n, map.cluster_n);
    consider(rough_seconds(map, tiles), map);

    // Splitting k gives work to SMs that would idle in the only wave, or in the last of a few.
    if (request_.split_k > 0 || 2 * tiles > recipe_.split_waves * machine_.sm_count) return;
    const Count most = std::min(recipe_.max_split_k, shape_.k / (map.tile_k * recipe_.split_trips));
    for (Count waves = 1; waves <= recipe_.split_waves && map.split_k < most; ++waves) {
      const Count parts = std::min(most, waves * machine_.sm_count / tiles);
      if (parts <= map.split_k) continue;
      map.split_k = parts;
      consider(rough_seconds(map, tiles), map);
    }
  }

  void consider(double score, const GemmMapping& mapping) {
    Shortlist& list = mapping.split_k > 1 ? split_ : whole_;
    if (list.wants(score) && (!checks_fit_ || fits(mapping))) list.add(score, mapping);
  }

  [[nodiscard]] bool fits(GemmMapping mapping) const {
    Kernels kernels;
    return add_gemm_kernels(kernels, mapping, context_) == TileFit::fits;
  }

  [[nodiscard]] double rough_seconds(const GemmMapping& map, Count tiles) const {
    const bool split = map.split_k > 1;
    const double depth = split ? real(shape_.k) / real(map.split_k) : real(shape_.k);
    const double area = real(map.tile_m * map.tile_n);
    const double input = real(map.tile_m) * depth * element_bytes_;
    const double weights = real(map.tile_n) * depth * element_bytes_;
    const double input_share = map.cluster_n > 1 ? 0.5 : 1;
    const double weight_share = map.cluster_m > 1 ? 0.5 : 1;
    const double shared = input * input_share + weights * weight_share;
    const double staged = may_pair_ ? shared : input + weights;
    const double drain = area * (recipe_.epilogue / kWarpgroupThreads);
    const double stored = area * (split ? kFloatBytes : kHalfBytes);
    const double partial_sums = split ? stored * (1 + context_.gpu.l2.write_cost) : 0;
    return outlines_.seconds(
        {.pipe_work = area * depth * product_work_,
         .smem_bytes = staged * (1 + context_.gpu.smem.fill_share),
         .port_bytes = staged,
         .l2_bytes = shared * (1 - context_.gpu.l2.coalescing) + partial_sums,
         .serial_cycles = depth / real(map.tile_k) * recipe_.trip,
         .wave_cycles = recipe_.overlap_epilogue ? 0 : drain,
         .tail_cycles = (recipe_.overlap_epilogue ? drain : 0) + stored * store_cycles_,
         .tail_l2_loads = split ? real(map.split_k) / recipe_.helpers.unroll : 0},
        tiles * map.split_k);
  }

  [[nodiscard]] InlineVec<GemmMapping, 2 * kLongestShortlist> finalists() const {
    const double best_whole = whole_.items()[0].score;
    InlineVec<GemmMapping, 2 * kLongestShortlist> mappings;
    for (const Shortlist* list : {&whole_, &split_}) {
      const double best = list->items()[0].score;
      // A split-K mapping must beat an unsplit one in outline, since it also pays for its sum.
      const double limit =
          std::min(best * recipe_.shortlist_margin, list == &split_ ? best_whole : kNever);
      for (const auto& [score, mapping] : list->items()) {
        if (score == kNever || score > limit || (by_rule_ && !mappings.empty())) break;
        mappings.add(mapping);
      }
    }
    return mappings;
  }

  /// False, with nothing changed, if none of the finalists fits.
  bool add_best_of_shortlist(Kernels& kernels, GemmMapping& chosen) const {
    const auto mappings = finalists();
    const std::size_t start = kernels.size();
    double best_seconds = kNever;
    Kernels trial;
    for (GemmMapping map : mappings) {
      trial.truncate(0);
      if (add_gemm_kernels(trial, map, context_) != TileFit::fits) {
        if (best_seconds == kNever) return false;  // its rivals were never listed
        continue;
      }
      const double seconds = mappings.size() > 1 ? tuning_seconds(trial, machine_) : 0;
      if (seconds >= best_seconds) continue;
      best_seconds = seconds;
      chosen = map;
      kernels.truncate(start);
      for (const Kernel& kernel : trial) kernels.add(kernel);
    }
    return kernels.size() > start;
  }

  const GemmMapping& request_;
  const GemmContext& context_;
  const GemmShape& shape_;
  const GemmRecipe& recipe_;
  const Machine& machine_;
  OutlineSolver outlines_;
  double element_bytes_;
  double elements_in_byte_;
  double product_work_;  ///< of one multiply-add
  double store_cycles_;  ///< of one byte
  bool may_pair_;
  bool by_rule_ = recipe_.tile_rule != TileRule::fastest;
  bool checks_fit_ = false;
  Shortlist whole_{recipe_.shortlist};
  Shortlist split_{recipe_.shortlist};
};

bool is_complete(const GemmMapping& map) {
  return std::min({map.tile_m, map.tile_n, map.tile_k, map.cluster_m, map.cluster_n, map.split_k}) >
         0;
}

}  // namespace

std::vector<GemmMapping> promising_mappings(const GemmMapping& request, const GemmContext& context,
                                            bool wide) {
  if (is_complete(request)) return {};
  return Chooser(request, context).promising(wide);
}

TileFit add_chosen_gemm_kernels(Kernels& kernels, GemmMapping& mapping,
                                const GemmContext& context) {
  const GemmMapping request = mapping;
  return is_complete(request) ? add_gemm_kernels(kernels, mapping, context)
                              : Chooser(request, context).choose(kernels, mapping);
}

}  // namespace warpline
