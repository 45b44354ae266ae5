#include "workloads/kernels/gemm/cuda_core_kernel.hpp"

#include <algorithm>

#include "models/memory.hpp"
#include "sim/occupancy.hpp"
#include "workloads/kernels/gemm/epilogue.hpp"

namespace warpline {
namespace {

/// A warp sums a value with five shuffles and five additions.
constexpr double kShuffles = 5;

/// Instructions to multiply one weight by `rows` rows of A.
Instructions product_instructions(double rows, const GemmContext& context) {
  const DataType type = context.shape.dtype;
  Instructions mix;
  if (context.widened) {
    mix = widening_instructions(*context.widened, type);
    mix.alu += context.recipe.cuda_cores.instructions;
  }
  // An instruction multiplies a register's elements: two halves, or four bytes with DP4A.
  const double products = rows * format_of(type).element_bytes / kRegisterBytes;
  (type == DataType::int8 ? mix.imul : mix.fma) += products;
  return mix;
}

}  // namespace

TileFit add_cuda_core_kernel(Kernels& kernels, GemmMapping& mapping, const GemmContext& context) {
  mapping = {mapping.tile_m, mapping.tile_n, mapping.tile_k, 1, 1, 1, 1};
  const GemmShape& shape = context.shape;
  const CudaCoreRecipe& recipe = context.recipe.cuda_cores;
  const GpuSpec& gpu = context.gpu;
  const Count row_tiles = shape.row_tiles(mapping.tile_m);
  const Count column_tiles = shape.column_tiles(mapping.tile_n);
  const double rows = real(shape.rows) / real(row_tiles);
  const double columns = real(mapping.tile_n);
  const double threads = real(recipe.threads);
  const double element_bytes = format_of(shape.dtype).element_bytes;

  // A thread loads one vector of weights for each of its columns, and holds them all widened.
  const double held = columns * real(mapping.tile_k) / threads;
  const double stored_bytes =
      format_of(context.widened ? context.widened->type : shape.dtype).element_bytes;
  const double sums = rows * std::clamp(held * stored_bytes / kVectorBytes, 1.0, columns);
  const Count registers =
      recipe.registers + static_cast<Count>((held + sums) * element_bytes / kRegisterBytes);
  Kernel& kernel = kernels.add();
  kernel.name = kCudaCoreKernelName;
  kernel.ctas = row_tiles * column_tiles;
  kernel.footprint = {.threads = recipe.threads, .registers = recipe.threads * registers};
  if (registers > gpu.sm.thread_registers) return TileFit::thread_registers;
  if (occupancy(kernel, context.machine).misfit != Misfit::none) return TileFit::sm;

  const double ctas = real(kernel.ctas);
  const double trips = real(ceil_div(shape.k, mapping.tile_k));
  const double depth = real(shape.k) / trips;
  const double weights = context.weight_bytes / (real(shape.products * column_tiles) * trips);
  const double inputs = rows * depth * element_bytes;
  // Every CTA reads all of A, which an SM's L1 keeps if it can.
  const double from_l2 = larger(eviction_chance(inputs * trips / real(gpu.smem.size)),
                                smaller(1, real(gpu.sm.count) / ctas));
  const double first_reads =
      context.input_bytes * context.input_cold + context.weight_bytes * context.cold;
  Instructions mix = product_instructions(rows, context) * (columns * depth);
  mix.other = (weights + inputs) / kVectorBytes;
  Step& step = kernel.add_phase("main loop", Cadence::every_wave, trips).steps.add();
  step.work = demand_of(mix);
  step.work[Resource::smem] = weights + inputs;  // L1 and shared memory use the same banks
  const double port = weights + inputs * from_l2;
  add_traffic(step.work, {port, port, first_reads / (ctas * trips)});
  step.work[Resource::dispatch] = 1 / trips;
  step.chain = load_latency(context.cold) * recipe.waits;

  const double results = shape.result_bytes() * context.result_traffic / ctas;
  Step& sum = kernel.add_phase("epilogue", Cadence::trailing).steps.add();
  sum.work = demand_of(Instructions{.fma = kShuffles, .other = kShuffles} * (sums * threads));
  sum.work += demand_of(epilogue_instructions(shape.gemm().epilogue) * (rows * columns));
  add_traffic(sum.work, writes(results, context.cold, gpu.l2));
  sum.chain = load_latency(context.cold);  // of the scales
  return TileFit::fits;
}

}  // namespace warpline
