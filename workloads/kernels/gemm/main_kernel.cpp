#include "workloads/kernels/gemm/main_kernel.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "models/memory.hpp"
#include "models/sm.hpp"
#include "models/tensor_core.hpp"
#include "workloads/kernels/stream.hpp"

namespace warpline {
namespace {

constexpr Lane kLoadLane = 0;
constexpr Lane kMathLane = 1;
constexpr Lane kLoopLane = 2;
constexpr Lane kStoreLane = 3;

constexpr Count kMostMathWarps = 8;
constexpr Count kLeastTmemColumns = 32;

/// One CTA's work under one mapping.
class TiledKernel {
 public:
  TiledKernel(GemmMapping& mapping, const GemmContext& context)
      : map_(mapping),
        context_(context),
        shape_(context.shape),
        recipe_(context.recipe),
        gpu_(context.gpu),
        format_(format_of(shape_.dtype)),
        on_tensor_cores_(shape_.dtype != DataType::fp32),
        kind_(on_tensor_cores_ ? gpu_.tensor.instruction : MmaKind::mma_sync),
        promotes_(format_.scale_block > 0 && !gpu_.tensor.block_scales),
        persistent_(recipe_.persistent && on_tensor_cores_),
        area_(map_.tile_m * map_.tile_n),
        rows_(shape_.row_tiles(map_.tile_m, map_.cluster_m)),
        columns_(map_.cluster_n * ceil_div(shape_.n, map_.tile_n * map_.cluster_n)),
        ctas_(rows_ * columns_ * map_.split_k),
        trips_(real(ceil_div(shape_.k, map_.tile_k * map_.split_k))) {
    orient();
  }

  bool lower(Kernel& kernel) {
    kernel.name = "GEMM";
    kernel.ctas = ctas_;
    kernel.cluster = map_.cluster_m * map_.cluster_n;
    kernel.one_per_sm = persistent_;
    if (!place_accumulators(kernel.footprint)) return false;
    place_stages(kernel.footprint);
    if (on_tensor_cores_) {
      // Padding multiplies zeros, which switch few transistors.
      const double issued = mma_[Resource::tensor] * trips_ * real(ctas_);
      const double useful = shape_.flop() / tensor_ratio(gpu_.tensor, shape_.dtype);
      kernel.tensor_activity = tensor_activity(gpu_, shape_.dtype) * useful / issued;
    }
    add_prologue(kernel);
    add_main_loop(kernel);
    add_epilogue(kernel);
    return true;
  }

 private:
  [[nodiscard]] MmaTile oriented(bool swapped) const {
    return {
        .m = swapped ? map_.tile_n : map_.tile_m,
        .n = swapped ? map_.tile_m : map_.tile_n,
        .k = map_.tile_k,
        .warps = area_ >= square_tile_area() ? kMostMathWarps : kMostMathWarps / 2,
        .paired = kind_ == MmaKind::tcgen05 && (swapped ? map_.cluster_n : map_.cluster_m) % 2 == 0,
        .wide_fp4 = recipe_.wide_fp4};
  }
  static constexpr Count square_tile_area() { return kWarpgroupThreads * kWarpgroupThreads; }

  /// The instruction's rows run along m, or along n where that costs less.
  void orient() {
    tile_ = oriented(false);
    mma_ = mma_demand(tile_, gpu_.tensor, shape_.dtype);
    if (!recipe_.swap_operands || kind_ == MmaKind::mma_sync) return;
    const auto cycles = [&](const Demand& work) {
      const Amounts<Resource>& cost = context_.machine.cost;
      return work[Resource::tensor] * cost[Resource::tensor] +
             work[Resource::smem] * cost[Resource::smem];
    };
    const Demand swapped = mma_demand(oriented(true), gpu_.tensor, shape_.dtype);
    if (cycles(swapped) >= cycles(mma_)) return;
    swapped_ = true;
    tile_ = oriented(true);
    mma_ = swapped;
  }

  bool place_accumulators(Footprint& footprint) {
    const MmaTile whole = padded(tile_, gpu_.tensor, shape_.dtype);
    const bool may_overlap = recipe_.overlap_epilogue && persistent_;
    if (kind_ == MmaKind::tcgen05) {
      const Count column_bytes = kTmemLanes * static_cast<Count>(kFloatBytes);
      const Count columns = ceil_div(whole.m * whole.n, kTmemLanes);
      overlaps_ = may_overlap && 2 * columns * column_bytes <= gpu_.tmem.size;
      const auto held = static_cast<std::uint64_t>(overlaps_ ? 2 * columns : columns);
      footprint.tmem_bytes =
          std::max(static_cast<Count>(std::bit_ceil(held)), kLeastTmemColumns) * column_bytes;
      footprint.threads = 2 * kWarpgroupThreads;  // one to load and issue, one to store
      footprint.registers = footprint.threads * recipe_.thread_registers;
      return true;
    }
    // Promotion keeps a second accumulator for the rows in hand. Two warpgroups that each hold a
    // whole tile take turns (ping-pong); otherwise all the warps share one.
    const Count held =
        whole.m * whole.n + (promotes_ ? std::min(whole.m, 2 * gpu_.tensor.shape_m) * whole.n : 0);
    const Count room = gpu_.sm.thread_registers - recipe_.thread_registers;
    overlaps_ = may_overlap && held <= room * kWarpgroupThreads;
    const Count math_threads = overlaps_ ? 2 * kWarpgroupThreads : tile_.warps * kWarpThreads;
    footprint.threads = math_threads + (kind_ == MmaKind::wgmma ? kWarpgroupThreads : 0);
    footprint.registers = (overlaps_ ? 2 : 1) * held + footprint.threads * recipe_.thread_registers;
    return held <= room * math_threads;
  }

  /// Of a side's rows, the share that this CTA stages: a pair splits the instruction's n side.
  [[nodiscard]] double staged_share(bool is_input) const {
    return tile_.paired && is_input == swapped_ ? 0.5 : 1;
  }

  void place_stages(Footprint& footprint) {
    const double rows =
        real(map_.tile_m) * staged_share(true) + real(map_.tile_n) * staged_share(false);
    stage_bytes_ = rows * real(map_.tile_k) * format_.element_bytes;
    if (format_.microscaled) {
      stage_bytes_ += scale_bytes(format_, map_.tile_m, map_.tile_k) +
                      scale_bytes(format_, map_.tile_n, map_.tile_k);
    }
    const auto stage = static_cast<Count>(std::ceil(stage_bytes_));
    if (map_.stages == 0) {
      const Count room = gpu_.smem.size - gpu_.smem.reserved;
      map_.stages =
          std::clamp(room / stage, std::min<Count>(2, recipe_.max_stages), recipe_.max_stages);
    }
    footprint.smem_bytes = map_.stages * stage + gpu_.smem.reserved;
  }

  [[nodiscard]] Latency copy_latency() const {
    Latency chain = load_latency(context_.cold);
    chain[Wait::async_copy] = 1;
    return chain;
  }

  void add_prologue(Kernel& kernel) const {
    const Cadence cadence = persistent_ ? Cadence::once : Cadence::every_wave;
    Step& step = kernel.add_phase("prologue", cadence).steps.add();
    step.chain = copy_latency();
    step.chain[Wait::cycle] = recipe_.setup;
  }

  [[nodiscard]] double tile_result_bytes() const {
    const double element_bytes = map_.split_k > 1 ? kFloatBytes : format_.result_bytes();
    return real(shape_.rows) * real(shape_.n) * element_bytes / real(rows_ * columns_);
  }

  /// Tiles are taken along the grid's shorter side first, as CUTLASS's schedulers do.
  [[nodiscard]] double dram_reads(double input_panel, double weight_panel, Count per_sm) const {
    const double grids = real(shape_.products * map_.split_k);
    PanelGrid grid{.rows = real(rows_) / real(shape_.products),
                   .columns = real(columns_),
                   .row_bytes = input_panel,
                   .column_bytes = weight_panel,
                   .tile_bytes = tile_result_bytes(),
                   .wave = real(std::min(ctas_, gpu_.sm.count * per_sm)),
                   .drift = recipe_.drift};
    if (grid.rows >= grid.columns) {
      std::swap(grid.rows, grid.columns);
      std::swap(grid.row_bytes, grid.column_bytes);
    }
    grid.band = recipe_.band > 0 ? real(recipe_.band) : grid.rows;
    return context_.input_bytes * context_.input_cold + context_.weight_bytes * context_.cold +
           grids * reread_bytes(grid, gpu_.l2);
  }

  void add_main_loop(Kernel& kernel) const {
    // Copies past a matrix's edge fill in zeros without reading, so panels have their mean size.
    const double parts = real(map_.split_k);
    const double input_panel = context_.input_bytes / (real(rows_) * parts);
    const double weight_panel = context_.weight_bytes / (real(shape_.products * columns_) * parts);
    const Count per_sm =
        persistent_ ? 1 : std::max<Count>(1, gpu_.smem.size / kernel.footprint.smem_bytes);
    const Traffic tile_traffic{
        .port = input_panel * staged_share(true) + weight_panel * staged_share(false),
        .l2 = input_panel / real(map_.cluster_n) + weight_panel / real(map_.cluster_m),
        .dram = dram_reads(input_panel, weight_panel, per_sm) / real(ctas_)};

    Phase& loop = kernel.add_phase("main loop", Cadence::every_wave, trips_);
    const bool pipelined = map_.stages > 1;
    Step& load = loop.steps.add();
    load.lane = pipelined ? kLoadLane : kMathLane;
    load.work = demand_of(tile_traffic) * (1 / trips_);
    load.work[Resource::smem] = stage_bytes_ * gpu_.smem.fill_share;
    if (kind_ == MmaKind::mma_sync) {  // threads issue the copies; later GPUs have an engine
      load.work[Resource::issue] = stage_bytes_ / (kVectorBytes * real(kWarpThreads));
    }
    load.chain = copy_latency();
    load.in_flight = pipelined ? real(map_.stages - 1) : 1;  // one stage is being multiplied

    loop.steps.add({.lane = kMathLane, .work = mma_});
    if (promotes_) {
      // Each block's partial sums are scaled and added on the FMA pipe.
      const double blocks = real(map_.tile_k) / real(format_.scale_block);
      loop.steps.add({.lane = kMathLane, .work = demand_of({.fma = real(area_) * blocks})});
    }
    loop.steps.add({.lane = kLoopLane, .chain = {{Wait::cycle, recipe_.trip}}});
  }

  /// Accumulators are converted, staged in shared memory and written out.
  void add_epilogue(Kernel& kernel) const {
    const double bytes = tile_result_bytes();
    const double miss = map_.split_k > 1 ? miss_ratio(bytes * real(ctas_), gpu_.l2) : context_.cold;
    const double elements = real(area_);
    const Cadence cadence = persistent_ ? Cadence::trailing : Cadence::every_wave;
    Step& step = kernel.add_phase("epilogue", cadence).steps.add();
    step.lane = overlaps_ ? kStoreLane : kMathLane;
    step.work =
        demand_of({.fma = elements, .alu = elements / 2, .other = 2 * bytes / kVectorBytes}) +
        demand_of(Traffic{bytes, bytes, bytes * miss});
    step.work[Resource::smem] = 2 * elements * format_.result_bytes();
    if (kind_ == MmaKind::tcgen05) step.work[Resource::tmem] = elements * kFloatBytes;
    step.chain = {{Wait::mma, 1}, {Wait::cycle, recipe_.epilogue}};
  }

  GemmMapping& map_;
  const GemmContext& context_;
  const GemmShape& shape_;
  const GemmRecipe& recipe_;
  const GpuSpec& gpu_;
  const Format& format_;
  bool on_tensor_cores_;
  MmaKind kind_;
  bool promotes_;
  bool persistent_;
  Count area_;
  Count rows_;     ///< of tiles, over all products
  Count columns_;  ///< of tiles
  Count ctas_;
  double trips_;
  bool swapped_ = false;
  bool overlaps_ = false;
  double stage_bytes_ = 0;
  MmaTile tile_;
  Demand mma_;
};

void add_reduction(Kernels& kernels, Count parts, const GemmContext& context) {
  const double elements = real(context.shape.rows) * real(context.shape.n);
  const double partial_bytes = elements * real(parts) * kFloatBytes;
  add_flat_kernel(kernels, elements * kFloatBytes,
                  {.name = "split-K sum",
                   .read_bytes = partial_bytes,
                   .read_miss = miss_ratio(partial_bytes, context.gpu.l2),
                   .write_bytes = context.shape.result_bytes(),
                   .write_miss = context.cold,
                   .arithmetic = {.fma = elements * real(parts)}});
}

}  // namespace

bool add_gemm_kernels(Kernels& kernels, GemmMapping& mapping, const GemmContext& context) {
  if (!TiledKernel(mapping, context).lower(kernels.add())) return false;
  if (mapping.split_k > 1) add_reduction(kernels, mapping.split_k, context);
  return true;
}

}  // namespace warpline
