#include "workloads/kernels/gemm/tile_choice.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include <fmt/core.h>

#include "models/tensor_core.hpp"
#include "sim/solver.hpp"
#include "workloads/kernels/gemm/main_kernel.hpp"
#include "workloads/kernels/gemm/tile_rules.hpp"

namespace warpline {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

/// Mappings that go to the solver, out of those with the lowest floor.
constexpr std::size_t kShortlist = 6;

/// The few mappings with the lowest score, in order.
class Shortlist {
 public:
  struct Item {
    double score = kNever;
    GemmMapping mapping;
  };

  void offer(double score, const GemmMapping& mapping) {
    if (score >= items_.back().score) return;
    if (std::ranges::find(items_, mapping, &Item::mapping) != items_.end()) return;
    std::size_t slot = items_.size() - 1;
    for (; slot > 0 && score < items_[slot - 1].score; --slot) items_[slot] = items_[slot - 1];
    items_[slot] = {score, mapping};
  }
  [[nodiscard]] const auto& items() const { return items_; }

 private:
  std::array<Item, kShortlist> items_;
};

class Chooser {
 public:
  Chooser(const GemmMapping& request, const GemmContext& context)
      : request_(request),
        context_(context),
        shape_(context.shape),
        recipe_(context.recipe),
        machine_(context.machine),
        element_bytes_(format_of(shape_.dtype).element_bytes) {
    const bool fp32 = shape_.dtype == DataType::fp32;
    const GpuSpec& gpu = context.gpu;
    const double gain = recipe_.wide_fp4 ? gpu.tensor.wide_fp4_gain : 1;
    product_cycles_ = fp32 ? 1 / gpu.sm.fma_rate
                           : 2 / (gpu.tensor.rate * tensor_ratio(gpu.tensor, shape_.dtype) * gain);
  }

  GemmMapping choose() {
    const Count m = ceil_div(shape_.rows, shape_.products);
    const auto in_range = [&](const TileOption& o) {
      return o.min_m <= m && m <= o.max_m && o.min_n <= shape_.n && shape_.n <= o.max_n;
    };
    const auto as_asked = [&](const TileOption& o) {
      return or_else(request_.tile_m, o.tile_m) == o.tile_m &&
             or_else(request_.tile_n, o.tile_n) == o.tile_n;
    };
    // A tile that the user names takes its other settings from the library's kernel of that size.
    const bool found = offer_all([&](const TileOption& o) { return in_range(o) && as_asked(o); }) ||
                       offer_all(as_asked) || offer_all(in_range);
    if (!found) {
      throw InputError(fmt::format("impl '{}' has no tile for m '{}'", recipe_.name, m));
    }
    return best_of_shortlist();
  }

 private:
  static Count or_else(Count asked, Count usual) { return asked > 0 ? asked : usual; }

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
    const bool clusters = option.cluster_m * option.cluster_n <= machine_.max_cluster;
    GemmMapping map{
        .tile_m = or_else(request_.tile_m, option.tile_m),
        .tile_n = or_else(request_.tile_n, option.tile_n),
        .tile_k = or_else(request_.tile_k, static_cast<Count>(real(option.depth) / element_bytes_)),
        .cluster_m = or_else(request_.cluster_m, clusters ? option.cluster_m : 1),
        .cluster_n = or_else(request_.cluster_n, clusters ? option.cluster_n : 1),
        .stages = request_.stages,
        .split_k = or_else(request_.split_k, 1)};
    if (recipe_.tile_rule != TileRule::fastest)
      return shortlist_.offer(rule_rank(map, context_), map);
    const Count rows = shape_.row_tiles(map.tile_m, map.cluster_m);
    const Count tiles = rows * map.cluster_n * ceil_div(shape_.n, map.tile_n * map.cluster_n);
    shortlist_.offer(floor_seconds(outline(map, rows, tiles), machine_), map);

    // Splitting k gives work to SMs that would idle in the only wave, or in the last of a few.
    const Count most = std::min(recipe_.max_split_k, shape_.k / (map.tile_k * recipe_.split_trips));
    if (request_.split_k > 0 || most < 2) return;
    for (Count waves = 1; waves <= recipe_.split_waves; ++waves) {
      map.split_k = std::min(most, waves * machine_.sm_count / tiles);
      if (map.split_k > 1)
        shortlist_.offer(floor_seconds(outline(map, rows, tiles), machine_), map);
    }
  }

  [[nodiscard]] Outline outline(const GemmMapping& map, Count rows, Count tiles) const {
    const double ctas = real(tiles * map.split_k);
    const double depth = real(shape_.k) / real(map.split_k);
    const double input = context_.input_bytes / real(rows * map.split_k);
    const double weights = context_.weight_bytes * real(rows) / (real(shape_.products) * ctas);
    const bool may_pair = context_.gpu.tensor.instruction == MmaKind::tcgen05;
    const double port = input * (may_pair && map.cluster_n > 1 ? 0.5 : 1) +
                        weights * (may_pair && map.cluster_m > 1 ? 0.5 : 1);
    const double cycles = std::max({real(map.tile_m * map.tile_n) * depth * product_cycles_,
                                    port * machine_.cost[Resource::l2_port],
                                    depth / real(map.tile_k) * recipe_.trip});
    return {tiles * map.split_k, cycles + 0.1 * port * machine_.cost[Resource::l2_port],
            input / real(map.cluster_n) + weights / real(map.cluster_m) +
                (map.split_k > 1 ? 8 * real(map.tile_m * map.tile_n) : 0),
            map.split_k > 1 ? 2 : 1};
  }

  [[nodiscard]] GemmMapping best_of_shortlist() const {
    const auto& items = shortlist_.items();
    GemmMapping best = items[0].mapping;
    if (items[1].score == kNever) return best;
    double best_seconds = kNever;
    for (auto [score, map] : items) {
      if (score >= best_seconds) break;
      Kernels kernels;
      if (add_gemm_kernels(kernels, map, context_) != TileFit::fits) continue;
      if (recipe_.tile_rule != TileRule::fastest) return map;
      const double seconds = boost_seconds(kernels, machine_);
      if (seconds >= best_seconds) continue;
      best_seconds = seconds;
      best = map;
    }
    return best;
  }

  const GemmMapping& request_;
  const GemmContext& context_;
  const GemmShape& shape_;
  const GemmRecipe& recipe_;
  const Machine& machine_;
  double element_bytes_;
  double product_cycles_;  ///< for one multiply-add
  Shortlist shortlist_;
};

}  // namespace

GemmMapping choose_mapping(const GemmMapping& request, const GemmContext& context) {
  const bool complete = std::min({request.tile_m, request.tile_n, request.tile_k, request.cluster_m,
                                  request.cluster_n, request.split_k}) > 0;
  return complete ? request : Chooser(request, context).choose();
}

}  // namespace warpline
