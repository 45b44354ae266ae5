#include "workloads/kernels/gemm/lower.hpp"

#include <fmt/core.h>

#include "models/memory.hpp"
#include "models/peaks.hpp"
#include "models/tensor_core.hpp"
#include "sim/occupancy.hpp"
#include "workloads/kernels/gemm/helper_kernels.hpp"
#include "workloads/kernels/gemm/operands.hpp"
#include "workloads/kernels/gemm/tile_choice.hpp"

namespace warpline {
namespace {

[[noreturn]] void refuse(TileFit fit, const GemmMapping& map, const Kernel& kernel,
                         const GemmContext& context) {
  const std::string reason =
      fit == TileFit::sm
          ? describe(occupancy(kernel, context.machine).misfit, kernel, context.machine)
          : fmt::format("needs more registers than the {} that a thread may have",
                        context.gpu.sm.thread_registers);
  throw InputError(fmt::format(
      "tile_m '{}', tile_n '{}', tile_k '{}', cluster_m '{}', cluster_n '{}' and stages '{}': the "
      "kernel {}",
      map.tile_m, map.tile_n, map.tile_k, map.cluster_m, map.cluster_n, map.stages, reason));
}

Roofline roofline_of(const GemmContext& context) {
  const GemmShape& shape = context.shape;
  return {.pipe = pipe_of(shape.dtype),
          .flop = shape.flop(),
          .pipe_work = pipe_work(shape.flop(), context.gpu.tensor, shape.dtype),
          .bytes = context.input_bytes + context.weight_bytes + shape.result_bytes(),
          .peak_flops = peak_flops(context.gpu, shape.dtype),
          .peak_bytes = context.gpu.dram.bandwidth};
}

/// Bytes of the BF16 input if the operation casts it, and otherwise 0.
double source_bytes(const GemmShape& shape) {
  const bool casts = shape.gemm().quantize_input && format_of(shape.dtype).quantized();
  return casts ? real(shape.rows) * real(shape.k) * kHalfBytes : 0;
}

double memory_bytes(const GemmContext& context) {
  return context.input_bytes + context.weight_bytes + context.shape.result_bytes() +
         source_bytes(context.shape);
}

}  // namespace

GemmContext gemm_context(const GemmShape& shape, Count replay_copies, const GemmRecipe& recipe,
                         const GpuSpec& gpu, const Machine& machine) {
  const Gemm& gemm = shape.gemm();
  GemmContext context{shape, recipe, gpu, machine, shape.input_bytes(), shape.weight_bytes()};
  const double source = source_bytes(shape);
  // The copies in a benchmark's CUDA graph each have their own inputs, but share one output buffer.
  const double written = shape.result_bytes() + (source > 0 ? context.input_bytes : 0);
  const double own_bytes =
      memory_bytes(context) - written + written / real(std::max<Count>(replay_copies, 1));
  context.cold = cold_share(own_bytes, replay_copies, gpu.l2);
  context.input_cold = source > 0 ? miss_ratio(source + context.input_bytes, gpu.l2) : context.cold;
  if (gemm.accumulate)
    context.result_traffic = 2 * kFloatBytes / format_of(gemm.dtype).result_bytes();
  context.widened = weights_to_widen(gemm, gpu.tensor);
  if (const double bytes = row_alignment_bytes(gemm);
      bytes < kVectorBytes && has_narrow_kernels(recipe, gpu, gemm.dtype))
    context.copy_bytes = bytes;
  return context;
}

bool transposes_first(const GemmContext& context) {
  const DataType type = context.shape.dtype;
  return context.shape.gemm().layout != GemmLayout::nt && format_of(type).quantized() &&
         needs_rows_along_k(type, context.mma_kind());
}

LoweredGemm lower_product(Kernels& kernels, const GemmMapping& mapping,
                          const GemmContext& context) {
  LoweredGemm lowered{mapping, kernels.size(), roofline_of(context)};
  const TileFit fit = add_chosen_gemm_kernels(kernels, lowered.mapping, context);
  if (fit != TileFit::fits) refuse(fit, lowered.mapping, kernels[lowered.main], context);
  return lowered;
}

LoweredGemm lower_gemm(Kernels& kernels, const Gemm& gemm, Count replay_copies,
                       const GemmRecipe& recipe, const GpuSpec& gpu, const Machine& machine) {
  return lower_gemm(kernels, gemm, gemm.mapping, replay_copies, recipe, gpu, machine);
}

LoweredGemm lower_gemm(Kernels& kernels, const Gemm& gemm, const GemmMapping& mapping,
                       Count replay_copies, const GemmRecipe& recipe, const GpuSpec& gpu,
                       const Machine& machine) {
  const GemmShape shape(gemm);
  if (gemm.mapping.split_k > gemm.k) {
    throw InputError(fmt::format("split_k '{}' is more than k, {}", gemm.mapping.split_k, gemm.k));
  }
  const GemmContext context = gemm_context(shape, replay_copies, recipe, gpu, machine);
  const bool casts = source_bytes(shape) > 0;
  if (casts) {
    add_input_cast(kernels, {shape.rows, shape.k, gemm.dtype, context.cold}, recipe.quantize, gpu);
    if (!gemm.packed_scales) add_scale_layout(kernels, context);
  }
  if (transposes_first(context)) {  // a cast can write A either way
    add_transpose(kernels, context.weight_bytes, context);
    if (gemm.layout == GemmLayout::tn && !casts)
      add_transpose(kernels, context.input_bytes, context);
  }

  LoweredGemm lowered = lower_product(kernels, mapping, context);
  start_cold(kernels, context.cold);
  lowered.memory_bytes = memory_bytes(context);
  return lowered;
}

GemmMapping portable(GemmMapping used, const GemmMapping& request, const GemmRecipe& recipe) {
  if (!recipe.fixes_stages) used.stages = request.stages;
  return used;
}

}  // namespace warpline
