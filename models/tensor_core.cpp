#include "models/tensor_core.hpp"

#include <cmath>

#include "models/sm.hpp"

namespace warpline {
namespace {

/// Warps that hold their own operands split the tile into near-square parts, and each reads its
/// rows and columns from shared memory.
double warp_operand_elements(const MmaTile& tile) {
  if (tile.rows_only)
    return real((tile.a_in_smem ? tile.m : 0) + tile.n * tile.warps) * real(tile.k);
  return 2 * std::sqrt(real(tile.m) * real(tile.n) * real(tile.warps)) * real(tile.k);
}

Demand fma_demand(const MmaTile& tile) {
  const double products = real(tile.m) * real(tile.n) * real(tile.k);
  // Each thread holds a square of the tile, and loads its two sides for every k.
  const double threads = real(tile.warps * kWarpThreads);
  const double loaded = 2 * std::sqrt(real(tile.m) * real(tile.n) * threads) * real(tile.k);
  Demand work = demand_of({.fma = products, .other = loaded * kFloatBytes / kVectorBytes});
  work[Resource::smem] = warp_operand_elements(tile) * kFloatBytes;
  return work;
}

/// The share of the type's peak that mma.sync reaches. On a GPU with few INT8 units, those units
/// are the bottleneck before the instruction is, so the share is higher.
double sync_share(const TensorSpec& tensor, DataType type) {
  constexpr double kFullInt8Ratio = 2;
  if (type != DataType::int8 || tensor.int8_ratio >= kFullInt8Ratio) return tensor.sync_ratio;
  return smaller(1, tensor.sync_ratio * kFullInt8Ratio / tensor.int8_ratio);
}

}  // namespace

double tensor_ratio(const TensorSpec& tensor, DataType type) {
  const Format& format = format_of(type);
  if (type == DataType::fp32 || (format.microscaled && !tensor.block_scales)) return 0;
  if (is_integer(type)) return type == DataType::int8 ? tensor.int8_ratio : 0;
  if (type == DataType::tf32) return tensor.tf32_ratio;
  if (!format.quantized()) return 1;
  return is_fp4(type) ? tensor.fp4_ratio : tensor.fp8_ratio;
}

bool supports(const GpuSpec& gpu, DataType type) {
  return type == DataType::fp32 || tensor_ratio(gpu.tensor, type) > 0;
}

std::string supported_among(std::span<const DataType> types, const GpuSpec& gpu) {
  Names names;
  for (const DataType type : types) {
    if (supports(gpu, type)) names.push_back(name(type));
  }
  return names.empty() ? "none" : join(names);
}

double pipe_work(double flop, const TensorSpec& tensor, DataType type) {
  return flop / (type == DataType::fp32 ? 2 * real(kWarpThreads) : tensor_ratio(tensor, type));
}

double tensor_activity(const GpuSpec& gpu, DataType type) {
  if (!format_of(type).quantized() || is_integer(type)) return 1;
  return is_fp4(type) ? gpu.power.fp4_activity : gpu.power.fp8_activity;
}

TensorSpec sync_view(TensorSpec tensor) {
  tensor.instruction = MmaKind::mma_sync;
  tensor.shape_m = 16;  // m16n8k16 (PTX ISA, matrix shapes)
  tensor.step_n = tensor.max_n = 8;
  return tensor;
}

MmaTile padded(MmaTile tile, const TensorSpec& tensor, DataType type) {
  if (type == DataType::fp32) return tile;
  // A CTA pair runs half-height instructions at full rate, unless they carry block scales.
  const bool half_height = tile.paired && format_of(type).scale_block == 0;
  tile.m = round_up(tile.m, half_height ? ceil_div(tensor.shape_m, 2) : tensor.shape_m);
  tile.n = round_up(tile.n, tile.paired ? 2 * tensor.step_n : tensor.step_n);
  return tile;
}

Demand mma_demand(const MmaTile& tile, const TensorSpec& tensor, DataType type) {
  if (type == DataType::fp32) return fma_demand(tile);
  const MmaTile whole = padded(tile, tensor, type);
  const double element_bytes = format_of(type).element_bytes;
  const double area = real(whole.m) * real(whole.n);
  const Count k = round_up(tile.k, static_cast<Count>(real(tensor.depth) / element_bytes));
  const double row_bytes = real(k) * element_bytes;
  const double steps = row_bytes / real(tensor.depth);
  const double row_blocks = whole.m <= tensor.shape_m ? 1 : real(ceil_div(whole.m, tensor.shape_m));
  const double column_blocks = whole.n <= tensor.max_n ? 1 : real(ceil_div(whole.n, tensor.max_n));
  const double instructions = row_blocks * column_blocks * steps;
  const bool wide = tile.wide_fp4 && tile.paired && is_fp4(type);

  Demand work;
  work[Resource::tensor] =
      2 * area * real(k) / (tensor_ratio(tensor, type) * (wide ? tensor.wide_fp4_gain : 1));
  if (tensor.instruction == MmaKind::mma_sync) {
    const double bytes = warp_operand_elements(whole) * element_bytes;
    work[Resource::tensor] /= sync_share(tensor, type);
    work[Resource::smem] = bytes;
    work[Resource::issue] = instructions + bytes / (kVectorBytes * real(kWarpThreads));
  } else {
    // Every instruction reads both its operands: SemiAnalysis's B200 timings follow that rule.
    const double columns = real(whole.n) / (tile.paired ? 2 : 1);
    const double rows = tile.a_in_smem ? real(tile.m) : 0;
    work[Resource::smem] = (rows * column_blocks + columns * row_blocks) * row_bytes;
    const bool one_thread = tensor.instruction == MmaKind::tcgen05;
    work[Resource::issue] =
        instructions * (one_thread ? 1 : real(kWarpgroupThreads / kWarpThreads));
  }
  if (tensor.instruction != MmaKind::tcgen05) {
    // Accumulators are read and written in every step.
    work[Resource::registers] = 2 * area * steps * kFloatBytes * tensor.accumulator_cost;
  }
  return work;
}

}  // namespace warpline
