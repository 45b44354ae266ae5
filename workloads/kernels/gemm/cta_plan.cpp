#include "workloads/kernels/gemm/cta_plan.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "models/sm.hpp"

namespace warpline {
namespace {

constexpr Count kGroupWarps = kWarpgroupThreads / kWarpThreads;
constexpr Count kLeastTmemColumns = 32;  // allocations are powers of two (PTX, tcgen05.alloc)
/// cp.async copies at least this many bytes. Narrower copies go through registers, with only two
/// stages.
constexpr double kLeastAsyncCopyBytes = 4;

/// What is multiplied, and how it comes to the CTA.
struct PlanOperands {
  DataType type = DataType::count_;
  std::optional<StoredWeights> widened;
  bool through_registers = false;

  bool operator==(const PlanOperands&) const = default;
};

/// All that a plan depends on, besides the mapping, the operands and the tensor cores.
struct PlanLimits {
  PlanLimits() = default;
  PlanLimits(const PlanOperands& operands, const GemmRecipe& recipe, const GpuSpec& gpu)
      : smem_bandwidth(gpu.smem.bandwidth),
        smem_size(gpu.smem.size),
        smem_reserved(gpu.smem.reserved),
        tmem_size(gpu.tmem.size),
        sm_registers(gpu.sm.registers),
        thread_registers(gpu.sm.thread_registers),
        own_registers(recipe.thread_registers),
        spill_from(recipe.spill_from),
        max_stages(recipe.max_stages),
        widening_warps(recipe.widening.warps),
        legacy(runs_legacy(recipe, gpu, operands.type, operands.widened.has_value())),
        streams(recipe.stream_k == StreamRule::always),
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
  Count widening_warps = 0;
  bool legacy = false;
  bool streams = false;
  bool persistent = false;
  bool swap_operands = false;
  bool overlap_epilogue = false;
  bool wide_fp4 = false;
};

/// Makes a CtaPlan. It keeps a copy of all of its inputs, so that it also serves as the cache's
/// key.
class Planner {
 public:
  Planner() = default;
  Planner(const GemmMapping& mapping, const PlanOperands& operands, const GemmRecipe& recipe,
          const GpuSpec& gpu)
      : map_(mapping),
        operands_(operands),
        native_(gpu.tensor),
        limits_(operands, recipe, gpu),
        type_(operands.type),
        tensor_(limits_.legacy ? sync_view(native_) : native_) {}

  [[nodiscard]] bool is_for(const GemmMapping& mapping, const PlanOperands& operands,
                            const GemmRecipe& recipe, const GpuSpec& gpu) const {
    GemmMapping tile = mapping;
    tile.split_k = map_.split_k;  // no plan depends on how k is divided
    tile.stream_k = map_.stream_k;
    // memcmp covers any field that TensorSpec may gain. If only padding differs, the cost is one
    // cache miss.
    return map_ == tile && operands_ == operands && limits_ == PlanLimits(operands, recipe, gpu) &&
           std::memcmp(&native_, &gpu.tensor, sizeof native_) == 0;  // NOLINT(*-memory-comparison)
  }

  [[gnu::noinline]] void fill(CtaPlan& plan) const {
    plan = {};
    const bool on_tensor_cores = type_ != DataType::fp32;
    plan.kind = on_tensor_cores ? tensor_.instruction : MmaKind::mma_sync;
    plan.legacy = limits_.legacy && on_tensor_cores;
    // A library's kernels from before wgmma are persistent only if they are made for stream-K.
    plan.persistent = limits_.persistent && on_tensor_cores && (!plan.legacy || limits_.streams);
    plan.promotes = format_of(type_).scale_block > 0 && !tensor_.block_scales;
    const MmaTile tile =
        padded(operands_.widened ? orient_widened(plan) : orient(plan), tensor_, type_);
    if (plan.kind == MmaKind::tcgen05) {
      place_in_tensor_memory(tile, plan);
    } else {
      place_in_registers(tile, plan);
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
    // A second group joins when one instruction does not cover the tile, or with mma.sync when each
    // thread would have 128 accumulators.
    const bool two_groups = kind == MmaKind::wgmma
                                ? tile.m > tensor_.shape_m || tile.n > tensor_.max_n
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

  /// Warps split the tile's columns, so that each weight is read and widened once, and each reads
  /// all of A. With wgmma the weights are the instruction's rows, which may come from registers.
  MmaTile orient_widened(CtaPlan& plan) const {
    const StoredWeights& weights = *operands_.widened;
    const double element_bytes = format_of(type_).element_bytes;
    const Count depth = std::max(map_.tile_k, weights.group);
    plan.weight_packing =
        stored_row_bytes(weights.type, depth, weights.group, weights.zero_points) /
        (real(depth) * element_bytes);
    const double row_bytes = real(map_.tile_k) * element_bytes;
    const double packed_bytes = real(map_.tile_n) * row_bytes * plan.weight_packing;

    const bool is_sync = plan.kind == MmaKind::mma_sync;
    MmaTile tile = tile_for(plan.kind, !is_sync);
    tile.a_in_smem = false;
    if (is_sync) tile.warps = round_up(limits_.widening_warps, kGroupWarps);
    plan.mma = mma_demand(tile, tensor_, type_);
    const double reads = is_sync ? real(kGroupWarps * padded(tile, tensor_, type_).m) * row_bytes -
                                       plan.mma[Resource::smem] + packed_bytes
                                 : packed_bytes;  // besides those that mma_demand() has counted
    plan.mma[Resource::smem] += reads;
    plan.mma[Resource::issue] += reads / (kVectorBytes * real(kWarpThreads));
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
    // Promotion (applying block scales) needs a second accumulator for the rows being multiplied.
    const Count promoted_rows = plan.promotes ? std::min(tile.m, groups * tensor_.shape_m) : 0;
    // The groups of a widening mma.sync kernel split k, so each holds the whole tile.
    const bool splits_k = operands_.widened && plan.kind == MmaKind::mma_sync;
    const Count held = (tile.m + promoted_rows) * tile.n * (splits_k ? groups : 1);
    const Count room = limits_.thread_registers - limits_.own_registers;
    plan.overlaps = limits_.overlap_epilogue && plan.persistent &&
                    held <= room * kWarpgroupThreads && (!operands_.widened || groups == 1);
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
    const double rows = real(map_.tile_m) * plan.input_share +
                        real(map_.tile_n) * plan.weight_share * plan.weight_packing;
    plan.stage_bytes = rows * real(map_.tile_k) * format.element_bytes;
    if (format.microscaled) {
      plan.stage_bytes += scale_bytes(format, map_.tile_m, map_.tile_k) +
                          scale_bytes(format, map_.tile_n, map_.tile_k);
    }
    const Count stage = std::max<Count>(1, static_cast<Count>(plan.stage_bytes));
    const Count fitting = (limits_.smem_size - limits_.smem_reserved) / stage;
    const Count most = operands_.through_registers ? 2 : limits_.max_stages;
    plan.stages = map_.stages > 0 ? map_.stages : std::clamp<Count>(fitting, 1, most);
    plan.footprint.smem_bytes = plan.stages * stage + limits_.smem_reserved;
  }

  GemmMapping map_;
  PlanOperands operands_;
  TensorSpec native_;
  PlanLimits limits_;
  DataType type_ = DataType::count_;
  TensorSpec tensor_;  ///< the tensor cores, as the kernel's instructions see them
};

const CtaPlan& recent_plan(const GemmMapping& mapping, const PlanOperands& operands,
                           const GemmRecipe& recipe, const GpuSpec& gpu) {
  constexpr unsigned kSlotBits = 8;
  thread_local std::vector<std::pair<Planner, CtaPlan>> recent(std::size_t{1} << kSlotBits);

  constexpr std::uint64_t kGolden = 0x9E3779B97F4A7C15U;  // 2^64 over the golden ratio
  auto hash = static_cast<std::uint64_t>(operands.type);
  for (const Count size :
       {mapping.tile_m, mapping.tile_n, mapping.cluster_m, mapping.cluster_n, mapping.stages})
    hash = hash << 9U ^ static_cast<std::uint64_t>(size);
  auto& [planner, plan] = recent[hash * kGolden >> (64 - kSlotBits)];
  if (!planner.is_for(mapping, operands, recipe, gpu)) {
    planner = Planner(mapping, operands, recipe, gpu);
    planner.fill(plan);
  }
  return plan;
}

}  // namespace

const CtaPlan& recent_cta_plan(const GemmMapping& mapping, const GemmContext& context) {
  return recent_plan(
      mapping, {context.shape.dtype, context.widened, context.copy_bytes < kLeastAsyncCopyBytes},
      context.recipe, context.gpu);
}

const CtaPlan& recent_cta_plan(const GemmMapping& mapping, DataType type, const GemmRecipe& recipe,
                               const GpuSpec& gpu) {
  return recent_plan(mapping, {type}, recipe, gpu);
}

CtaPlan plan_cta(const GemmMapping& mapping, DataType type, const GemmRecipe& recipe,
                 const GpuSpec& gpu) {
  return recent_cta_plan(mapping, type, recipe, gpu);
}

}  // namespace warpline
