#include "workloads/kernels/experts/gather_cta.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <fmt/core.h>

#include "models/tensor_core.hpp"
#include "models/widening.hpp"

namespace warpline {
namespace {

/// wgmma and tcgen05 take at least this many rows (PTX ISA). Triton runs fewer with mma.sync.
constexpr Count kLeastAsyncRows = 64;
/// Columns of weights that one warp widens and multiplies by all of the tile's tokens (Marlin).
constexpr double kWarpWeightColumns = 64;

MmaKind instruction_for(const GatherLayer& layer, const ExpertTile& tile) {
  const ExpertGatherRecipe& recipe = layer.recipe.gather;
  const Count rows = recipe.swap_operands ? tile.n : tile.m;
  return recipe.sync_mma || rows < kLeastAsyncRows ? MmaKind::mma_sync
                                                   : layer.gpu.tensor.instruction;
}

}  // namespace

GatherCta::GatherCta(const GatherLayer& layer, const ExpertTile& tile, Count depth)
    : mapping(mapping_of(tile)),
      kind(instruction_for(layer, tile)),
      layer_(layer),
      tile_(tile),
      recipe_(layer.recipe.gather),
      widens_(!multiplies_as_stored(tile.weight_dtype, tile.dtype, layer.gpu.tensor)),
      promotes_(tile.dtype == DataType::fp8_block) {
  // A library that has very deep stages also has kernels of half that depth, for a short k.
  if (recipe_.schedule == TileSchedule::persistent && 2 * depth <= tile.k) mapping.tile_k /= 2;
  place_stages();
  place_accumulators();

  const bool swapped = recipe_.swap_operands;
  const bool is_sync = kind == MmaKind::mma_sync;
  mma = mma_demand({.m = swapped ? tile.n : tile.m,
                    .n = swapped ? tile.m : tile.n,
                    .k = mapping.tile_k,
                    .warps = tile.warps,
                    .paired = kind == MmaKind::tcgen05 && swapped && tile.cluster_n == 2,
                    .a_in_smem = !(swapped && widens_)},
                   is_sync ? sync_view(layer.gpu.tensor) : layer.gpu.tensor, tile.dtype);
  if (is_sync) operand_bytes_ = std::exchange(mma[Resource::smem], 0);
  if (!widens_) return;
  const double token_bytes = real(tile.m) * layer.input_row_bytes(mapping.tile_k);
  operand_bytes_ = packed_bytes_ + (is_sync ? token_bytes * real(tile.n) / kWarpWeightColumns : 0);
}

void GatherCta::place_stages() {
  const Count k = mapping.tile_k;
  const bool is_mixed = !widens_ && tile_.weight_dtype != tile_.dtype;
  // Tensor cores that take 4-bit weights beside 8-bit inputs want each weight in a byte of its own.
  packed_bytes_ =
      real(tile_.n) * (is_mixed ? layer_.input_row_bytes(k) : layer_.weight_row_bytes(k));
  stage_bytes = packed_bytes_ + real(tile_.m) / real(tile_.cluster_n) * layer_.input_row_bytes(k);
  const SmemSpec& smem = layer_.gpu.smem;
  const Count stage = std::max<Count>(1, rounded(stage_bytes));
  mapping.stages = std::clamp<Count>((smem.size - smem.reserved) / stage, 2, tile_.stages);
  footprint.smem_bytes = mapping.stages * stage + smem.reserved;
}

void GatherCta::place_accumulators() {
  footprint.threads = tile_.warps * kWarpThreads;
  footprint.registers = footprint.threads * recipe_.thread_registers;
  // A second set of accumulators holds the sums being promoted, or those of the previous tile.
  const bool has_two = promotes_ || recipe_.schedule == TileSchedule::persistent;
  const Count accumulators = (has_two ? 2 : 1) * tile_.m * tile_.n;
  if (kind == MmaKind::tcgen05) {
    footprint.tmem_bytes =
        static_cast<Count>(std::bit_ceil(as_size(accumulators))) * static_cast<Count>(kFloatBytes);
    return;
  }
  footprint.registers += accumulators;
  const Count each = ceil_div(footprint.registers, footprint.threads);
  if (each <= layer_.gpu.sm.thread_registers) return;
  throw InputError(fmt::format(
      "impl '{}': its tile of {} x {} needs {} registers for each thread, which may have {}",
      layer_.recipe.name, tile_.m, tile_.n, each, layer_.gpu.sm.thread_registers));
}

Demand GatherCta::widening_work() const {
  const Experts& problem = layer_.problem;
  const double cost =
      is_integer(tile_.weight_dtype) ? recipe_.integer_widening_cost : recipe_.widening_cost;
  return demand_of(
      widening_instructions({tile_.weight_dtype, problem.weight_group, problem.zero_points},
                            tile_.dtype) *
      (real(tile_.n * mapping.tile_k) * cost));
}

/// Each block's sums are scaled, and added to a second set of accumulators.
Demand GatherCta::promotion_work() const {
  const double blocks = real(mapping.tile_k) / real(format_of(tile_.dtype).scale_block);
  const double sums = real(tile_.m * tile_.n) * blocks;
  Demand work = demand_of({.fma = sums});
  if (kind == MmaKind::tcgen05) work[Resource::tmem] = sums * kFloatBytes;
  return work;
}

void GatherCta::add_math(Phase& loop) const {
  const double promotion = layer_.promotion_cycles(layer_.problem.tuned);
  if (kind == MmaKind::tcgen05) {
    loop.add_step(gather_lane::kMultiply).work = mma;
    // The issuing thread runs ahead of the tensor cores, unless it waits for a promotion.
    Step& issue = loop.add_step(gather_lane::kPromote);
    issue.chain[Wait::cycle] = promotes_ ? promotion : recipe_.trip;
    if (promotes_) issue.work = promotion_work();
    if (!widens_) return;
    Step& widen = loop.add_step(gather_lane::kWiden);
    widen.work = widening_work();
    widen.work[Resource::smem] = operand_bytes_;
    return;
  }
  // The same warps run each of these steps in turn, and barriers keep the warps nearly in lockstep.
  const auto add_turn = [&](const Demand& work, double cycles) {
    Step& step = loop.add_step(gather_lane::kMultiply);
    step.work = work;
    step.chain[Wait::cycle] = cycles;
    step.in_flight = recipe_.overlap;
  };
  if (operand_bytes_ > 0) add_turn({{Resource::smem, operand_bytes_}}, 0);
  if (widens_) add_turn(widening_work(), 0);
  add_turn(mma, recipe_.trip);
  if (promotes_) add_turn(promotion_work(), promotion);
}

}  // namespace warpline
