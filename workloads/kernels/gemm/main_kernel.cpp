#include "workloads/kernels/gemm/main_kernel.hpp"

#include <algorithm>
#include <numeric>

#include "models/sm.hpp"
#include "sim/occupancy.hpp"
#include "workloads/kernels/gemm/cuda_core_kernel.hpp"
#include "workloads/kernels/gemm/epilogue.hpp"
#include "workloads/kernels/gemm/helper_kernels.hpp"
#include "workloads/kernels/gemm/operands.hpp"
#include "workloads/kernels/gemm/tile_grid.hpp"

namespace warpline {
namespace {

constexpr Lane kLoadLane = 0;
constexpr Lane kMathLane = 1;
constexpr Lane kIssueLane = 2;
constexpr Lane kStoreLane = 3;

/// Sets the fields that decide the kernel's occupancy.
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
        grid_(mapping, plan, context),
        area_(real(map_.tile_m * map_.tile_n)) {}

  TileFit lower(Kernels& kernels) const {
    Kernel& kernel = kernels.add();
    kernel.name = "GEMM";
    kernel.ctas = grid_.ctas;
    place(kernel, map_, plan_);
    kernel.hidden_launch = recipe_.hidden_launch;
    if (!plan_.fits_registers) return TileFit::thread_registers;
    const Occupancy fit = occupancy(kernel, context_.machine);
    if (fit.misfit != Misfit::none) return TileFit::sm;

    set_activity(kernel);
    // A persistent CTA fills its pipeline once; any other does so for each tile (see the epilogue).
    Step& start = kernel.add_phase("prologue", Cadence::once).steps.add();
    if (plan_.persistent) start.chain = copy_latency(context_.cold);
    start.chain[Wait::cycle] = recipe_.setup;

    const Count slots = map_.stream_k ? streaming_ctas(fit.wave, kernel.cluster) : fit.wave;
    Phase& loop = kernel.add_phase("main loop", Cadence::every_wave, grid_.trips);
    add_loads(loop, slots);
    add_math(loop);
    if (recipe_.group_switch > 0) add_group_switch(loop, real(fit.wave));
    add_epilogue(kernel);
    if (map_.stream_k) stream(kernels, kernel, slots);
    if (map_.split_k > 1) add_sum_of_parts(kernels, kernel);
    return TileFit::fits;
  }

 private:
  void set_activity(Kernel& kernel) const {
    const double waiting = context_.widened ? widening()[Resource::tensor] : 0;
    const double issued = (plan_.mma[Resource::tensor] + waiting) * grid_.trips * real(grid_.ctas);
    if (issued <= 0) return;
    // Padding multiplies zeros, which switch few transistors.
    const double useful = pipe_work(shape_.flop(), context_.gpu.tensor, shape_.dtype);
    kernel.tensor_activity = tensor_activity(context_.gpu, shape_.dtype) * useful / issued;
    if (context_.widened) kernel.tensor_activity *= recipe_.widening.activity;
    if (shape_.dtype == DataType::int8) kernel.tensor_activity *= recipe_.int8_activity;
  }

  void add_loads(Phase& loop, Count slots) const {
    const bool pipelined = plan_.stages > 1;
    Step& load = loop.add_step(pipelined ? kLoadLane : kMathLane);
    add_traffic(load.work, grid_.operand_traffic(slots), 1 / grid_.trips);
    // A byte that a thread copies occupies shared memory's banks for as long as a read does.
    load.work[Resource::smem] =
        plan_.stage_bytes * (plan_.legacy ? 1 : context_.gpu.smem.fill_share);
    if (plan_.kind == MmaKind::mma_sync && !(plan_.persistent && has_copy_engine())) {
      // Without TMA, threads issue the copies.
      load.work[Resource::issue] = plan_.stage_bytes / (kVectorBytes * real(kWarpThreads));
    }
    load.chain = copy_latency(context_.cold);
    load.in_flight = pipelined ? real(plan_.stages - 1) : 1;  // one stage is being multiplied

    const GemmLayout layout = shape_.gemm().layout;
    if (layout != GemmLayout::nt && !format_.quantized() &&
        needs_rows_along_k(shape_.dtype, plan_.kind)) {
      // The kernel transposes W's stage in place. A goes through registers, so any layout suits it.
      load.work[Resource::smem] += 2 * real(map_.tile_n * map_.tile_k) * format_.element_bytes;
    }
  }

  [[nodiscard]] bool has_copy_engine() const { return context_.gpu.has_tma() && !plan_.legacy; }

  /// The extra demand of moving `bytes` in pieces narrower than a vector. Each piece has its own
  /// address and bounds check, and holds the path to shared memory for as long as a whole vector.
  [[nodiscard]] Demand narrow_copies(double bytes) const {
    const double more = bytes / context_.copy_bytes - bytes / kVectorBytes;
    Demand work = demand_of({.alu = more * recipe_.narrow_copy, .other = more});
    work[Resource::smem] = more * kVectorBytes;
    return work;
  }

  /// A CTA's next tile is a wave further on, and may belong to another GEMM. Its loads then stall.
  void add_group_switch(Phase& loop, double wave) const {
    const double chance = std::min(1.0, wave * real(shape_.products - 1) / real(grid_.ctas));
    loop.add_step(kLoadLane).chain[Wait::cycle] = recipe_.group_switch * chance / grid_.trips;
  }

  /// The demand of dequantising one stage's weights. The same warps also issue the MMAs, so the
  /// tensor cores stall meanwhile.
  [[nodiscard]] Demand widening() const {
    const GpuSpec& gpu = context_.gpu;
    Instructions mix = widening_instructions(*context_.widened, shape_.dtype);
    mix.fma += recipe_.widening.instructions;
    Demand work = demand_of(mix * real(map_.tile_n * map_.tile_k));
    const double cycles = work[Resource::issue] * context_.machine.cost[Resource::issue];
    work[Resource::tensor] = recipe_.widening.stall * cycles * gpu.tensor.rate;
    return work;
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
    const auto add_work = [&](const Demand& work) {
      Step& step = loop.add_step(kMathLane);
      step.work = work;
      step.in_flight = groups;
    };
    if (plan_.promotes) {
      const double blocks = real(map_.tile_k) / real(format_.scale_block);
      // A tile that straddles two blocks of W has two scales, and selects one for each accumulator.
      const bool straddles = format_.weight_scale_rows % map_.tile_n != 0;
      const double scaled = area_ * blocks;
      add_work(demand_of({.fma = scaled, .alu = straddles ? scaled : 0}));
    }
    if (context_.widened) {
      add_work(widening());
      // wgmma reads the weights from registers, so widening the next stage must wait for the MMA.
      if (plan_.kind == MmaKind::wgmma) multiply.chain[Wait::mma] = groups;
    }
    // The warps that multiply also issue these copies, and wait while the path is busy.
    if (context_.is_narrow()) loop.add_step(kMathLane).work = narrow_copies(plan_.stage_bytes);
    if (plan_.spills) {  // stored and loaded again; shared memory leaves L1 no room for them
      const double bytes = recipe_.spill_registers * kRegisterBytes * groups * kWarpgroupThreads;
      Step& spill = loop.add_step(kMathLane);
      add_traffic(spill.work, writes(bytes, 0, l2_));
      add_traffic(spill.work, {bytes, bytes, 0});
    }
  }

  [[nodiscard]] double drain_cycles() const { return recipe_.epilogue * area_ / kWarpgroupThreads; }

  /// Accumulators are scaled, converted and staged in shared memory, and then written out. The
  /// writes always run beside the next tile; the rest does if there is a second accumulator.
  void add_epilogue(Kernel& kernel) const {
    const bool writes_parts = map_.split_k > 1 && !recipe_.serial_split;
    const GemmEpilogue fused = writes_parts ? GemmEpilogue::none : shape_.gemm().epilogue;
    const double staged_bytes = area_ * stored_bytes_per_sum(fused, shape_.dtype);
    Step& store = kernel.add_phase("epilogue", Cadence::trailing).add_step(kStoreLane);
    Step& drain = plan_.overlaps
                      ? store
                      : kernel.add_phase("epilogue", Cadence::every_wave).add_step(kStoreLane);
    drain.work = demand_of({.fma = area_, .alu = area_ / 2, .other = staged_bytes / kVectorBytes});
    drain.work[Resource::smem] = staged_bytes;
    if (plan_.kind == MmaKind::tcgen05) drain.work[Resource::tmem] = area_ * kFloatBytes;
    if (!plan_.persistent) drain.chain = copy_latency(context_.cold);
    drain.chain[Wait::mma] = 1;
    drain.chain[Wait::cycle] = drain_cycles();
    if (context_.is_narrow()) drain.work += narrow_copies(staged_bytes);
    if (fused != GemmEpilogue::none) drain.work += demand_of(epilogue_instructions(fused) * area_);
    if (has_bias(fused)) {
      const double bytes = real(map_.tile_n) * format_.result_bytes();
      add_traffic(store.work, {bytes, bytes, bytes * context_.cold / real(grid_.rows)});
    }

    // Serial split-K parts write the same addresses, which reach DRAM only once.
    const double miss = writes_parts ? miss_ratio(grid_.result_bytes * real(grid_.ctas), l2_)
                                     : context_.cold / real(map_.split_k);
    add_traffic(store.work, writes(grid_.result_bytes, miss, l2_));
    store.work[Resource::smem] += staged_bytes;
  }

  /// CTAs that stream-K starts: a wave of them, unless that leaves each too little to do.
  [[nodiscard]] Count streaming_ctas(Count wave, Count cluster) const {
    const double most = real(grid_.ctas) * grid_.trips / real(kLeastStreamedTrips * cluster);
    return std::min(wave,
                    std::max(grid_.ctas, static_cast<Count>(smaller(most, real(wave))) * cluster));
  }

  /// Stream-K: spreads the same trips evenly over whole waves of `slots` CTAs. Where one CTA's
  /// share ends within a tile, it hands its FP32 partial sums to the next CTA.
  void stream(Kernels& kernels, Kernel& kernel, Count slots) const {
    kernel.ctas = std::max<Count>(grid_.ctas / slots, 1) * slots;
    const double tiles_each = real(grid_.ctas) / real(kernel.ctas);
    for (Phase& phase : kernel.phases) {
      if (phase.cadence != Cadence::once) phase.trips *= tiles_each;
    }
    const Count cuts = slots - std::gcd(slots, grid_.ctas);
    if (cuts == 0) return;
    const Count tiles = std::min(cuts, grid_.ctas);
    const double turns = real(cuts) / real(tiles);
    const double bytes = grid_.useful_area() * kFloatBytes;
    // A tile's last CTA drains all of it, which is more than an even share if tiles are few.
    add_handover(kernels, kernel,
                 {tiles, turns, bytes, bytes, drain_cycles() * larger(0, 1 - tiles_each) / turns},
                 context_);
  }

  void add_sum_of_parts(Kernels& kernels, const Kernel& kernel) const {
    if (!recipe_.serial_split) return add_split_sum(kernels, map_.split_k, context_);
    // Each part waits for the one before it, reads C, and only then runs its own epilogue.
    add_handover(
        kernels, kernel,
        {grid_.rows * grid_.columns, real(map_.split_k - 1), grid_.result_bytes, 0, drain_cycles()},
        context_);
  }

  const GemmMapping& map_;
  const CtaPlan& plan_;
  const GemmContext& context_;
  const GemmShape& shape_;
  const GemmRecipe& recipe_;
  const L2Spec& l2_;
  const Format& format_;
  GemmGrid grid_;
  double area_;
};

}  // namespace

[[gnu::flatten]] TileFit add_gemm_kernels(Kernels& kernels, GemmMapping& mapping,
                                          const GemmContext& context) {
  if (runs_on_cuda_cores(mapping, context.recipe))
    return add_cuda_core_kernel(kernels, mapping, context);
  const CtaPlan& plan = recent_cta_plan(mapping, context);
  mapping.stages = plan.stages;
  return TiledKernel(mapping, plan, context).lower(kernels);
}

TileFit tile_fit(const GemmMapping& mapping, const GemmContext& context) {
  if (runs_on_cuda_cores(mapping, context.recipe)) {
    Kernels kernels;
    GemmMapping copy = mapping;
    return add_cuda_core_kernel(kernels, copy, context);
  }
  const CtaPlan& plan = recent_cta_plan(mapping, context);
  if (!plan.fits_registers) return TileFit::thread_registers;
  Kernel kernel;
  place(kernel, mapping, plan);
  return occupancy(kernel, context.machine).misfit == Misfit::none ? TileFit::fits : TileFit::sm;
}

}  // namespace warpline
