#include "workloads/kernels/gemm/main_kernel.hpp"

#include <algorithm>
#include <cmath>

#include "models/memory.hpp"
#include "models/sm.hpp"
#include "sim/occupancy.hpp"
#include "workloads/kernels/gemm/cta_plan.hpp"
#include "workloads/kernels/gemm/helper_kernels.hpp"

namespace warpline {
namespace {

constexpr Lane kLoadLane = 0;
constexpr Lane kMathLane = 1;
constexpr Lane kIssueLane = 2;
constexpr Lane kStoreLane = 3;
/// A random walk grows as the root of its steps. A recipe states its drift for tiles of this many.
constexpr double kDriftTrips = 64;

/// Gives the kernel what decides whether it fits, and how many of its CTAs run at once.
void place(Kernel& kernel, const GemmMapping& mapping, const CtaPlan& plan) {
  kernel.cluster = mapping.cluster_m * mapping.cluster_n;
  kernel.footprint = plan.footprint;
  kernel.one_per_sm = plan.persistent;
}

class TiledKernel {
 public:
  TiledKernel(const GemmMapping& mapping, const CtaPlan& plan, const GemmContext& context)
      : map_(mapping),
        plan_(plan),
        context_(context),
        shape_(context.shape),
        recipe_(context.recipe),
        l2_(context.gpu.l2),
        format_(format_of(shape_.dtype)),
        rows_(shape_.row_tiles(map_.tile_m, recipe_.pad_clusters ? map_.cluster_m : 1)),
        columns_(shape_.column_tiles(map_.tile_n, recipe_.pad_clusters ? map_.cluster_n : 1)),
        ctas_(rows_ * columns_ * map_.split_k),
        trips_(real(ceil_div(shape_.k, map_.tile_k * map_.split_k))),
        area_(real(map_.tile_m * map_.tile_n)),
        result_bytes_(
            real(shape_.rows) * real(shape_.n) / real(rows_ * columns_) *
            (map_.split_k > 1 ? kFloatBytes : format_.result_bytes() * context.result_traffic)) {}

  TileFit lower(Kernel& kernel) const {
    kernel.name = "GEMM";
    kernel.ctas = ctas_;
    place(kernel, map_, plan_);
    kernel.hidden_launch = recipe_.hidden_launch;
    if (!plan_.fits_registers) return TileFit::thread_registers;
    const Occupancy fit = occupancy(kernel, context_.machine);
    if (fit.misfit != Misfit::none) return TileFit::sm;

    if (const double issued = plan_.mma[Resource::tensor] * trips_ * real(ctas_); issued > 0) {
      // Padding multiplies zeros, which switch few transistors.
      const double useful = pipe_work(shape_.flop(), context_.gpu.tensor, shape_.dtype);
      kernel.tensor_activity = tensor_activity(context_.gpu, shape_.dtype) * useful / issued;
    }
    // A persistent CTA fills its pipeline once; any other does so for each tile (see the epilogue).
    Step& start = kernel.add_phase("prologue", Cadence::once).steps.add();
    if (plan_.persistent) start.chain = copy_latency();
    start.chain[Wait::cycle] = recipe_.setup;

    Phase& loop = kernel.add_phase("main loop", Cadence::every_wave, trips_);
    add_loads(loop, real(std::min(ctas_, fit.wave)));
    add_math(loop);
    if (recipe_.group_switch > 0) add_group_switch(loop, real(fit.wave));
    add_epilogue(kernel);
    return TileFit::fits;
  }

 private:
  [[nodiscard]] Latency copy_latency() const {
    Latency chain = load_latency(context_.cold);
    chain[Wait::async_copy] = 1;
    return chain;
  }

  /// The grid of one GEMM, in clusters, which share their loads and so move together.
  [[nodiscard]] PanelGrid panel_grid(double input_panel, double weight_panel, double wave) const {
    const double cluster_m = real(map_.cluster_m);
    const double cluster_n = real(map_.cluster_n);
    PanelGrid grid{.rows = std::max(1.0, real(rows_) / (real(shape_.products) * cluster_m)),
                   .columns = std::max(1.0, real(columns_) / cluster_n),
                   .row_bytes = input_panel * cluster_m,
                   .column_bytes = weight_panel * cluster_n,
                   .tile_bytes = result_bytes_ * cluster_m * cluster_n,
                   .band = real(recipe_.band) / cluster_m,
                   .wave = std::max(1.0, wave / (cluster_m * cluster_n))};
    // CTAs start together and then walk apart at random, faster if some work past the edge of A.
    const double edge = grid.rows * (1 - real(shape_.rows) / real(rows_ * map_.tile_m));
    grid.drift = recipe_.drift * (1 + l2_.edge_cost * edge) *
                 std::sqrt((real(ctas_) / wave - 1) * kDriftTrips / trips_);
    if (recipe_.shorter_side_first && rows_ >= columns_ * shape_.products) {
      std::swap(grid.rows, grid.columns);
      std::swap(grid.row_bytes, grid.column_bytes);
      grid.band = real(recipe_.band) / cluster_n;
    }
    if (recipe_.band == 0) grid.band = grid.rows;
    return grid;
  }

  /// One tile's traffic. Panels have their mean size; the rest of a tile is past the matrix's edge.
  [[nodiscard]] Traffic operand_traffic(double wave) const {
    const double parts = real(map_.split_k);
    const double input = context_.input_bytes / (real(rows_) * parts);
    const double weights = context_.weight_bytes / (real(shape_.products * columns_) * parts);
    const double edge_row = real(shape_.k) * format_.element_bytes / parts * l2_.edge_cost;
    const double input_edge = (real(map_.tile_m) - real(shape_.rows) / real(rows_)) * edge_row;
    const double weight_edge = (real(map_.tile_n) - real(shape_.n) / real(columns_)) * edge_row;
    const double first_reads =
        context_.input_bytes * context_.input_cold + context_.weight_bytes * context_.cold;
    // One wave of whole clusters moves as one, and reads each panel once.
    const bool together =
        wave == real(ctas_) && (recipe_.pad_clusters || map_.cluster_m * map_.cluster_n == 1);
    const double rereads = together ? 0
                                    : real(shape_.products) * parts *
                                          reread_bytes(panel_grid(input, weights, wave), l2_);
    const double asked = input / real(map_.cluster_n) + weights / real(map_.cluster_m);
    const double distinct = (context_.input_bytes + context_.weight_bytes) / real(ctas_);
    return {.port = input * plan_.input_share + weights * plan_.weight_share,
            .l2 = after_coalescing(asked, distinct, l2_) + input_edge / real(map_.cluster_n) +
                  weight_edge / real(map_.cluster_m),
            .dram = (first_reads + rereads) *
                    (1 + (context_.gpu.dram.strided_cost - 1) * recipe_.strided_share) /
                    real(ctas_)};
  }

  void add_loads(Phase& loop, double wave) const {
    const bool pipelined = plan_.stages > 1;
    Step& load = loop.add_step(pipelined ? kLoadLane : kMathLane);
    add_traffic(load.work, operand_traffic(wave), 1 / trips_);
    load.work[Resource::smem] = plan_.stage_bytes * context_.gpu.smem.fill_share;
    if (plan_.kind == MmaKind::mma_sync && !(plan_.persistent && context_.gpu.has_tma())) {
      // Threads issue the copies, which in later kernels an engine does.
      load.work[Resource::issue] = plan_.stage_bytes / (kVectorBytes * real(kWarpThreads));
    }
    load.chain = copy_latency();
    load.in_flight = pipelined ? real(plan_.stages - 1) : 1;  // one stage is being multiplied
  }

  /// A CTA's next tile is a wave further on, and may belong to another GEMM. Its loads then stall.
  void add_group_switch(Phase& loop, double wave) const {
    const double chance = std::min(1.0, wave * real(shape_.products - 1) / real(ctas_));
    loop.add_step(kLoadLane).chain[Wait::cycle] = recipe_.group_switch * chance / trips_;
  }

  void add_math(Phase& loop) const {
    Step& multiply = loop.add_step(kMathLane);
    multiply.work = plan_.mma;
    if (plan_.kind == MmaKind::tcgen05) {  // the issuing thread runs ahead of the tensor cores
      loop.add_step(kIssueLane).chain[Wait::cycle] = recipe_.trip;
      return;
    }
    const double groups = real(plan_.math_groups);
    multiply.chain[Wait::cycle] = recipe_.trip * groups;
    multiply.in_flight = groups;
    if (plan_.promotes) {
      const double blocks = real(map_.tile_k) / real(format_.scale_block);
      // A tile that straddles two blocks of W has two scales, and selects one for each accumulator.
      const bool straddles = format_.weight_scale_rows % map_.tile_n != 0;
      const double scaled = area_ * blocks;
      Step& promote = loop.add_step(kMathLane);
      promote.work = demand_of({.fma = scaled, .alu = straddles ? scaled : 0});
      promote.in_flight = groups;
    }
    if (plan_.spills) {  // stored and loaded again; shared memory leaves L1 no room for them
      const double bytes = recipe_.spill_registers * kRegisterBytes * groups * kWarpgroupThreads;
      Step& spill = loop.add_step(kMathLane);
      add_traffic(spill.work, writes(bytes, 0, l2_));
      add_traffic(spill.work, {bytes, bytes, 0});
    }
  }

  /// Accumulators are scaled, converted and staged in shared memory, and then written out. The
  /// writes always run beside the next tile; the rest does if there is a second accumulator.
  void add_epilogue(Kernel& kernel) const {
    const double staged_bytes = area_ * format_.result_bytes();
    Step& store = kernel.add_phase("epilogue", Cadence::trailing).add_step(kStoreLane);
    Step& drain = plan_.overlaps
                      ? store
                      : kernel.add_phase("epilogue", Cadence::every_wave).add_step(kStoreLane);
    drain.work = demand_of({.fma = area_, .alu = area_ / 2, .other = staged_bytes / kVectorBytes});
    drain.work[Resource::smem] = staged_bytes;
    if (plan_.kind == MmaKind::tcgen05) drain.work[Resource::tmem] = area_ * kFloatBytes;
    if (!plan_.persistent) drain.chain = copy_latency();
    drain.chain[Wait::mma] = 1;
    drain.chain[Wait::cycle] = recipe_.epilogue * area_ / kWarpgroupThreads;

    const double miss =
        map_.split_k > 1 ? miss_ratio(result_bytes_ * real(ctas_), l2_) : context_.cold;
    add_traffic(store.work, writes(result_bytes_, miss, l2_));
    store.work[Resource::smem] += staged_bytes;
  }

  const GemmMapping& map_;
  const CtaPlan& plan_;
  const GemmContext& context_;
  const GemmShape& shape_;
  const GemmRecipe& recipe_;
  const L2Spec& l2_;
  const Format& format_;
  Count rows_;     ///< tile rows, over all GEMMs
  Count columns_;  ///< tile columns
  Count ctas_;
  double trips_;
  double area_;
  double result_bytes_;  ///< of the mean tile
};

}  // namespace

[[gnu::flatten]] TileFit add_gemm_kernels(Kernels& kernels, GemmMapping& mapping,
                                          const GemmContext& context) {
  const CtaPlan& plan = recent_cta_plan(mapping, context.shape.dtype, context.recipe, context.gpu);
  mapping.stages = plan.stages;
  const TileFit fit = TiledKernel(mapping, plan, context).lower(kernels.add());
  if (fit == TileFit::fits && mapping.split_k > 1) add_split_sum(kernels, mapping.split_k, context);
  return fit;
}

TileFit tile_fit(const GemmMapping& mapping, const GemmContext& context) {
  const CtaPlan& plan = recent_cta_plan(mapping, context.shape.dtype, context.recipe, context.gpu);
  if (!plan.fits_registers) return TileFit::thread_registers;
  Kernel kernel;
  place(kernel, mapping, plan);
  return occupancy(kernel, context.machine).misfit == Misfit::none ? TileFit::fits : TileFit::sm;
}

}  // namespace warpline
