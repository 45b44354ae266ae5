#include "workloads/kernels/experts/gather_gemm.hpp"

#include <algorithm>
#include <cmath>

#include "models/sm.hpp"
#include "models/tensor_core.hpp"
#include "sim/occupancy.hpp"
#include "workloads/kernels/experts/gather_cta.hpp"

namespace warpline {
namespace {

/// TMA moves a row in pieces of this many bytes. A recipe states its `drift` for a k of 64 pieces.
constexpr double kRowPieceBytes = 128;
constexpr double kDriftPieces = 64;
/// With stream-K, a CTA takes at least this many trips.
constexpr double kLeastStreamTrips = 2;
/// For each accumulator that a fused activation reads: half of a SiLU, a product and a scale.
constexpr Instructions kFusedActivation{.fma = 4, .sfu = 1};

class GatherGemm {
 public:
  GatherGemm(const GatherLayer& layer, const ExpertTile& tile, ExpertProduct product)
      : layer_(layer),
        problem_(layer.problem),
        recipe_(layer.recipe.gather),
        l2_(layer.gpu.l2),
        tile_(tile),
        is_up_(product == ExpertProduct::up),
        n_(is_up_ ? layer.up_columns() : layer.hidden),
        k_(is_up_ ? layer.hidden : layer.ffn),
        cta_(layer, tile, k_),
        row_tiles_(layer.row_tiles(tile.m)),
        column_tiles_(round_up(ceil_div(n_, tile.n), tile.cluster_n)),
        tiles_(real(row_tiles_) * real(column_tiles_)),
        trips_(real(ceil_div(k_, cta_.mapping.tile_k))),
        rows_(real(problem_.routed_tokens)),
        area_(real(tile.m * tile.n)),
        result_bytes_(rows_ * (is_up_ && layer.fuses_activation() ? layer.input_row_bytes(layer.ffn)
                                                                  : real(n_) * kHalfBytes)) {}

  GemmMapping lower(Kernels& kernels) const {
    Kernel& kernel = kernels.add();
    kernel.name = "grouped GEMM";
    kernel.ctas = row_tiles_ * column_tiles_;
    if (recipe_.schedule == TileSchedule::stream_k) {
      kernel.name = kStreamKGemm;
      kernel.ctas =
          rounded(std::clamp(tiles_ * trips_ / kLeastStreamTrips, 1.0, real(layer_.gpu.sm.count)));
    }
    place(kernel);
    kernel.hidden_launch = recipe_.hidden_launch;
    kernel.tensor_activity = activity();
    const double wave = real(std::max<Count>(1, occupancy(kernel, layer_.machine).wave));
    const double tiles_each = tiles_ / real(kernel.ctas);  // 1, except with stream-K

    Step& start = kernel.add_phase("prologue", Cadence::once).steps.add();
    if (recipe_.schedule == TileSchedule::persistent) start.chain = copy_latency(layer_.cold);
    start.chain[Wait::cycle] = recipe_.setup;
    Phase& loop = kernel.add_phase("main loop", Cadence::every_wave, trips_ * tiles_each);
    add_loads(loop, std::min(wave, tiles_));
    cta_.add_math(loop);
    if (is_up_) add_gather(loop);
    add_tile_change(kernel, loop, std::max(tiles_each, 1.0));

    GemmMapping mapping = cta_.mapping;
    if (recipe_.schedule == TileSchedule::stream_k) {
      add_handovers(kernel, 1 / tiles_each);
      mapping.split_k = ceil_div(kernel.ctas, row_tiles_ * column_tiles_);
    } else {
      add_idle_tiles(kernels);
    }
    return mapping;
  }

 private:
  void place(Kernel& kernel) const {
    kernel.cluster = tile_.cluster_n;
    kernel.footprint = cta_.footprint;
    kernel.one_per_sm = recipe_.schedule != TileSchedule::grid;
  }

  /// Padding multiplies zeros, which switch few transistors.
  [[nodiscard]] double activity() const {
    const double useful =
        pipe_work(2 * rows_ * real(n_) * real(k_), layer_.gpu.tensor, problem_.dtype);
    return tensor_activity(layer_.gpu, problem_.dtype) * useful /
           (cta_.mma[Resource::tensor] * trips_ * tiles_) *
           (layer_.is_benchmark ? layer_.recipe.benchmark_activity : 1);
  }

  /// Bytes that one expert's tiles read from DRAM again. Without a band, one tile of tokens runs
  /// through all of the weights before the next starts. Weights that overflow L2 are then read once
  /// for each tile of tokens.
  [[nodiscard]] double expert_rereads(double input_panel, double weight_panel, double wave) const {
    const double pair = real(tile_.cluster_n);
    PanelGrid grid{.rows = real(row_tiles_) / real(problem_.active_experts),
                   .columns = real(column_tiles_) / pair,
                   .row_bytes = input_panel,
                   .column_bytes = weight_panel * pair,
                   .tile_bytes = result_bytes_ / tiles_ * pair,
                   .band = real(tile_.band),
                   .wave = std::max(1.0, wave / pair)};
    const double pieces = real(k_) * format_of(problem_.dtype).element_bytes / kRowPieceBytes;
    grid.drift = recipe_.drift * std::sqrt((tiles_ / wave - 1) * kDriftPieces / pieces);
    const bool has_band =
        tile_.band > 1 && problem_.tokens / problem_.local_experts >= tile_.band_from;
    if (!has_band) {
      std::swap(grid.rows, grid.columns);
      std::swap(grid.row_bytes, grid.column_bytes);
      grid.band = grid.rows;
    }
    return reread_bytes(grid, l2_);
  }

  /// One tile's traffic, with the mean tile's count of rows.
  [[nodiscard]] Traffic operand_traffic(double wave) const {
    const double experts = real(problem_.active_experts);
    const double weights = experts * real(n_) * layer_.weight_row_bytes(k_);
    const double inputs = rows_ * layer_.input_row_bytes(k_);
    const double weight_panel = weights / (experts * real(column_tiles_));
    const double input_panel = inputs / real(row_tiles_);
    // Each of a token's experts reads the token again, after 1 / uses of all traffic has passed
    // through L2.
    const double uses = std::max(1.0, rows_ / real(problem_.tokens));
    const double input_miss =
        is_up_ ? std::lerp(layer_.spilled((weights + inputs + result_bytes_) / uses), layer_.cold,
                           1 / uses)
               : layer_.spilled(inputs);
    const double dram = weights * layer_.cold + inputs * input_miss +
                        experts * expert_rereads(input_panel, weight_panel, wave);
    const double asked = weight_panel + input_panel / real(tile_.cluster_n);
    return {.port = asked,
            .l2 = after_coalescing(asked, (weights + inputs) / tiles_, l2_),
            .dram = dram / tiles_ *
                    std::lerp(1.0, layer_.gpu.dram.strided_cost, recipe_.strided_share)};
  }

  void add_loads(Phase& loop, double wave) const {
    Step& load = loop.add_step(gather_lane::kLoad);
    add_traffic(load.work, operand_traffic(wave), 1 / trips_);
    load.work[Resource::smem] = cta_.stage_bytes * layer_.gpu.smem.fill_share;
    if (recipe_.schedule != TileSchedule::persistent || !layer_.gpu.has_tma()) {
      // Threads issue the copies. A persistent kernel leaves the weights to TMA.
      load.work[Resource::issue] = cta_.stage_bytes / (kVectorBytes * real(kWarpThreads));
    }
    load.chain = copy_latency(layer_.cold);
    load.in_flight = real(cta_.mapping.stages - 1);  // one stage is being multiplied
  }

  /// TMA is slow to fill a row that has no token. Microscales come a word at a time, and both CTAs
  /// of a pair need all of them.
  void add_gather(Phase& loop) const {
    const Format& format = format_of(problem_.dtype);
    const double depth = real(cta_.mapping.tile_k);
    double cycles = 0;
    if (tile_.tma_gather) {
      const double padding = (real(tile_.m) - rows_ / real(row_tiles_)) / real(tile_.cluster_n);
      cycles += padding * depth * format.element_bytes / kRowPieceBytes * recipe_.padding_row;
    }
    if (format.microscaled) {
      const double scale_bytes =
          real(tile_.m) * depth / real(format.scale_block) * format.scale_bytes;
      cycles += scale_bytes / kRegisterBytes * recipe_.scale_word;
    }
    if (cycles > 0) loop.add_step(gather_lane::kGather).chain[Wait::cycle] = cycles;
  }

  /// A tile's sums are finished and stored, and the CTA looks up the next tile's expert and rows.
  void add_tile_change(Kernel& kernel, Phase& loop, double times) const {
    const bool overlaps = recipe_.schedule == TileSchedule::persistent;
    // The warps that promote hold the sums, so they are also the ones that finish a tile.
    const bool promotes = problem_.dtype == DataType::fp8_block;
    if (overlaps) {
      loop.add_step(promotes ? gather_lane::kPromote : gather_lane::kMultiply).chain[Wait::cycle] =
          recipe_.tile_change / trips_;
    }
    Step& store =
        kernel.add_phase("epilogue", overlaps ? Cadence::trailing : Cadence::between, times)
            .add_step(promotes ? gather_lane::kPromote : gather_lane::kStore);
    store.work = demand_of({.fma = area_, .alu = area_ / 2});
    if (is_up_ && layer_.fuses_activation()) store.work += demand_of(kFusedActivation * area_);
    store.work[Resource::smem] = 2 * area_ * kHalfBytes;  // staged, and read back
    if (cta_.kind == MmaKind::tcgen05) store.work[Resource::tmem] = area_ * kFloatBytes;
    add_traffic(store.work, writes(result_bytes_ / tiles_, layer_.cold, l2_));
    if (!overlaps) store.chain = load_latency(layer_.cold);
    store.chain[Wait::mma] = 1;
    store.chain[Wait::cycle] =
        recipe_.epilogue * area_ / kWarpgroupThreads + (overlaps ? 0 : recipe_.tile_change);
  }

  /// Stream-K's reduction: the CTAs that share a tile add their partial sums one after another,
  /// each waiting for a lock.
  void add_handovers(Kernel& kernel, double sharers) const {
    Step& pass = kernel.add_phase("handover", Cadence::once, sharers).steps.add();
    const double bytes = area_ * kFloatBytes;
    // Each CTA moves its sums once, and the others wait for that.
    const double share = 1 / std::max(sharers, 1.0);
    add_traffic(pass.work, {bytes, bytes, 0}, share);
    add_traffic(pass.work, writes(bytes, 0, l2_), share);
    pass.chain = load_latency(0);
    pass.chain[Wait::cycle] = recipe_.handover;
  }

  /// The host sizes the grid without knowing the routing, so the grid has tiles for all
  /// token-expert pairs. Tiles that get no local rows exit, or write zeros.
  void add_idle_tiles(Kernels& kernels) const {
    const Count foreign = layer_.pairs - problem_.routed_tokens;
    const bool zeroes = recipe_.foreign_rows == ForeignRows::zeroed_by_gemm;
    Count rows = 0;
    if (zeroes) {
      const Count experts = std::min(problem_.experts - problem_.local_experts, foreign);
      if (experts > 0) rows = experts * ceil_div(foreign, experts * tile_.m);
    } else {
      const Count started = std::min(layer_.pairs, problem_.local_experts);
      rows = started + (layer_.pairs - started) / tile_.m - row_tiles_;
    }
    if (rows <= 0) return;
    Kernel& kernel = kernels.add();
    kernel.name = "idle tiles";
    kernel.fused = true;
    kernel.ctas = rows * column_tiles_;
    place(kernel);
    Step& step = kernel.add_phase("exit", Cadence::every_wave).steps.add();
    step.chain[Wait::cycle] = recipe_.idle_tile;
    if (recipe_.schedule == TileSchedule::grid) step.work[Resource::dispatch] = 1;
    if (!zeroes) return;
    const double row_bytes = real(n_) * kHalfBytes;
    add_traffic(step.work, writes(real(foreign) * row_bytes / real(kernel.ctas),
                                  layer_.spilled(real(layer_.pairs) * row_bytes), l2_));
  }

  const GatherLayer& layer_;
  const Experts& problem_;
  const ExpertGatherRecipe& recipe_;
  const L2Spec& l2_;
  const ExpertTile& tile_;
  bool is_up_;
  Count n_;
  Count k_;
  GatherCta cta_;
  Count row_tiles_;  ///< over all experts
  Count column_tiles_;
  double tiles_;
  double trips_;  ///< of one tile
  double rows_;
  double area_;
  double result_bytes_;  ///< of the whole GEMM
};

}  // namespace

GemmMapping add_gather_gemm(Kernels& kernels, const GatherLayer& layer, const ExpertTile& tile,
                            ExpertProduct product) {
  return GatherGemm(layer, tile, product).lower(kernels);
}

}  // namespace warpline
