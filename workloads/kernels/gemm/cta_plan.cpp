#include "workloads/kernels/gemm/cta_plan.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "models/sm.hpp"

namespace warpline {
namespace {

constexpr Count kGroupWarps = kWarpgroupThreads / kWarpThreads;
constexpr Count kLeastTmemColumns = 32;  // and a power of two (PTX, tcgen05.alloc)

/// All that a plan depends on, besides the mapping, the type and the tensor cores.
struct PlanLimits {
  PlanLimits() = default;
  PlanLimits(const GemmRecipe& recipe, const GpuSpec& gpu)
      : smem_bandwidth(gpu.smem.bandwidth),
        smem_size(gpu.smem.size),
        smem_reserved(gpu.smem.reserved),
        tmem_size(gpu.tmem.size),
        sm_registers(gpu.sm.registers),
        thread_registers(gpu.sm.thread_registers),
        own_registers(recipe.thread_registers),
        spill_from(recipe.spill_from),
        max_stages(recipe.max_stages),
        persistent(recipe.persistent),
        swap_operands(recipe.swap_operands),
        overlap_epilogue(recipe.overlap_epilogue),
        wide_fp4(recipe.wide_fp4) {}
  bool operator==(const PlanLimits&) const = default;

  double smem_bandwidth = 0;
  Count smem_size = 0;
  Count smem_reserved = 0;
  Count tmem_size = 0;
  Count sm_registers = 0;
  Count thread_registers = 0;  ///< the most that a thread may have
  Count own_registers = 0;     ///< of a thread, besides accumulators
  Count spill_from = 0;
  Count max_stages = 0;
  bool persistent = false;
  bool swap_operands = false;
  bool overlap_epilogue = false;
  bool wide_fp4 = false;
};

/// It holds all of its inputs, so that they tell whether its plan is the one that is wanted.
class Planner {
 public:
  Planner() = default;
  Planner(const GemmMapping& mapping, DataType type, const GemmRecipe& recipe, const GpuSpec& gpu)
      : map_(mapping), type_(type), tensor_(gpu.tensor), limits_(recipe, gpu) {}

  [[nodiscard]] bool is_for(const GemmMapping& mapping, DataType type, const GemmRecipe& recipe,
                            const GpuSpec& gpu) const {
    GemmMapping tile = mapping;
    tile.split_k = map_.split_k;  // which no plan depends on
    // Bytes cover any field that is added. If padding differs, the plan is only made again.
    return map_ == tile && type_ == type && limits_ == PlanLimits(recipe, gpu) &&
           std::memcmp(&tensor_, &gpu.tensor, sizeof tensor_) == 0;  // NOLINT(*-memory-comparison)
  }

  [[gnu::noinline]] void fill(CtaPlan& plan) const {
    plan = {};
    const bool on_tensor_cores = type_ != DataType::fp32;
    plan.kind = on_tensor_cores ? tensor_.instruction : MmaKind::mma_sync;
    plan.persistent = limits_.persistent && on_tensor_cores;
    plan.promotes = format_of(type_).scale_block > 0 && !tensor_.block_scales;
    const MmaTile tile = orient(plan);
    if (plan.kind == MmaKind::tcgen05) {
      place_in_tensor_memory(padded(tile, tensor_, type_), plan);
    } else {
      place_in_registers(padded(tile, tensor_, type_), plan);
    }
    place_stages(plan);
  }

 private:
  [[nodiscard]] MmaTile tile_for(MmaKind kind, bool swapped) const {
    MmaTile tile{.m = swapped ? map_.tile_n : map_.tile_m,
                 .n = swapped ? map_.tile_m : map_.tile_n,
                 .k = map_.tile_k,
                 .wide_fp4 = limits_.wide_fp4};
    tile.paired = kind == MmaKind::tcgen05 && (swapped ? map_.cluster_n : map_.cluster_m) % 2 == 0;
    // A second group joins when there are rows for it, or 128 accumulators for each thread.
    const bool two_groups = kind == MmaKind::wgmma
                                ? tile.m > tensor_.shape_m
                                : tile.m * tile.n >= kWarpgroupThreads * kWarpgroupThreads;
    tile.warps = (two_groups ? 2 : 1) * kGroupWarps;
    return tile;
  }

  /// The instruction's rows run along m, or along n where that costs less.
  MmaTile orient(CtaPlan& plan) const {
    const auto cycles = [&](const Demand& work) {
      return work[Resource::tensor] / tensor_.rate + work[Resource::smem] / limits_.smem_bandwidth;
    };
    MmaTile tile = tile_for(plan.kind, false);
    plan.mma = mma_demand(tile, tensor_, type_);
    double* split_share = &plan.weight_share;
    if (limits_.swap_operands && plan.kind != MmaKind::mma_sync) {
      const MmaTile swapped = tile_for(plan.kind, true);
      const Demand work = mma_demand(swapped, tensor_, type_);
      if (cycles(work) < cycles(plan.mma)) {
        tile = swapped;
        plan.mma = work;
        split_share = &plan.input_share;
      }
    }
    if (tile.paired) *split_share = 0.5;
    return tile;
  }

  void place_in_tensor_memory(const MmaTile& tile, CtaPlan& plan) const {
    constexpr Count kColumnBytes = kTmemLanes * static_cast<Count>(kFloatBytes);
    const Count columns = ceil_div(tile.m * tile.n, kTmemLanes);
    plan.overlaps = limits_.overlap_epilogue && plan.persistent &&
                    2 * columns * kColumnBytes <= limits_.tmem_size;
    const Count held = std::max(plan.overlaps ? 2 * columns : columns, kLeastTmemColumns);
    plan.footprint.tmem_bytes =
        static_cast<Count>(std::bit_ceil(static_cast<std::uint64_t>(held))) * kColumnBytes;
    plan.footprint.threads = 2 * kWarpgroupThreads;  // one group loads and issues, and one stores
    plan.footprint.registers = plan.footprint.threads * limits_.own_registers;
  }

  /// Two groups that can each hold a whole tile take turns (ping-pong); otherwise they share one.
  void place_in_registers(const MmaTile& tile, CtaPlan& plan) const {
    const Count groups = tile.warps / kGroupWarps;
    // Promotion keeps a second accumulator for the rows in hand.
    const Count promoted_rows = plan.promotes ? std::min(tile.m, groups * tensor_.shape_m) : 0;
    const Count held = (tile.m + promoted_rows) * tile.n;
    const Count room = limits_.thread_registers - limits_.own_registers;
    plan.overlaps = limits_.overlap_epilogue && plan.persistent && held <= room * kWarpgroupThreads;
    plan.math_groups = plan.overlaps ? 1 : groups;
    const Count sharing_threads = plan.math_groups * kWarpgroupThreads;
    plan.fits_registers = held <= room * sharing_threads;
    plan.spills = limits_.spill_from > 0 && map_.cluster_m * map_.cluster_n == 1 &&
                  held >= limits_.spill_from * sharing_threads;

    const Count tiles = plan.overlaps ? 2 : 1;
    const Count loading_threads = plan.kind == MmaKind::wgmma ? kWarpgroupThreads : 0;
    plan.footprint.threads = tiles * sharing_threads + loading_threads;
    plan.footprint.registers = tiles * held + plan.footprint.threads * limits_.own_registers;
    // A persistent kernel is compiled to be alone on its SM, and hands every register to its roles.
    if (plan.persistent)
      plan.footprint.registers = std::max(plan.footprint.registers, limits_.sm_registers);
  }

  void place_stages(CtaPlan& plan) const {
    const Format& format = format_of(type_);
    const double rows =
        real(map_.tile_m) * plan.input_share + real(map_.tile_n) * plan.weight_share;
    plan.stage_bytes = rows * real(map_.tile_k) * format.element_bytes;
    if (format.microscaled) {
      plan.stage_bytes += scale_bytes(format, map_.tile_m, map_.tile_k) +
                          scale_bytes(format, map_.tile_n, map_.tile_k);
    }
    const Count stage = std::max<Count>(1, static_cast<Count>(plan.stage_bytes));
    const Count fitting = (limits_.smem_size - limits_.smem_reserved) / stage;
    plan.stages = map_.stages > 0 ? map_.stages : std::clamp<Count>(fitting, 1, limits_.max_stages);
    plan.footprint.smem_bytes = plan.stages * stage + limits_.smem_reserved;
  }

  GemmMapping map_;
  DataType type_ = DataType::count_;
  TensorSpec tensor_;
  PlanLimits limits_;
};

}  // namespace

const CtaPlan& recent_cta_plan(const GemmMapping& mapping, DataType type, const GemmRecipe& recipe,
                               const GpuSpec& gpu) {
  constexpr unsigned kSlotBits = 8;
  thread_local std::vector<std::pair<Planner, CtaPlan>> recent(std::size_t{1} << kSlotBits);

  constexpr std::uint64_t kGolden = 0x9E3779B97F4A7C15U;  // 2^64 over the golden ratio
  auto hash = static_cast<std::uint64_t>(type);
  for (const Count size :
       {mapping.tile_m, mapping.tile_n, mapping.cluster_m, mapping.cluster_n, mapping.stages})
    hash = hash << 9U ^ static_cast<std::uint64_t>(size);
  auto& [planner, plan] = recent[hash * kGolden >> (64 - kSlotBits)];
  if (!planner.is_for(mapping, type, recipe, gpu)) {
    planner = Planner(mapping, type, recipe, gpu);
    planner.fill(plan);
  }
  return plan;
}

CtaPlan plan_cta(const GemmMapping& mapping, DataType type, const GemmRecipe& recipe,
                 const GpuSpec& gpu) {
  return recent_cta_plan(mapping, type, recipe, gpu);
}

}  // namespace warpline
