#include "workloads/kernels/gemm/lower.hpp"

#include <fmt/core.h>

#include "models/peaks.hpp"
#include "models/tensor_core.hpp"
#include "workloads/kernels/gemm/tile_choice.hpp"
#include "workloads/kernels/stream.hpp"

namespace warpline {
namespace {

/// Weights that keep one FP32 scale for a block of rows are given one for each row, and packed.
void add_scale_layout(Kernels& kernels, const GemmContext& context) {
  const GemmShape& shape = context.shape;
  const double bytes = real(shape.products) * scale_bytes(format_of(shape.dtype), shape.n, shape.k);
  if (bytes == 0 || context.recipe.scale_layout_kernels == 0) return;
  const double each = bytes / real(context.recipe.scale_layout_kernels);
  const double miss = miss_ratio(bytes, context.gpu.l2);
  Kernel& kernel = add_flat_kernel(kernels, each * 4,
                                   {.name = "scale layout",
                                    .read_bytes = each,
                                    .read_miss = miss,
                                    .write_bytes = each,
                                    .write_miss = miss});
  kernel.launches = context.recipe.scale_layout_kernels;
}

Roofline roofline_of(const GemmContext& context) {
  const GemmShape& shape = context.shape;
  const bool fp32 = shape.dtype == DataType::fp32;
  return {.pipe = fp32 ? Resource::fma : Resource::tensor,
          .flop = shape.flop(),
          .pipe_work = shape.flop() / (fp32 ? 2 * real(kWarpThreads)
                                            : tensor_ratio(context.gpu.tensor, shape.dtype)),
          .bytes = context.input_bytes + context.weight_bytes + shape.result_bytes(),
          .peak_flops = peak_flops(context.gpu, shape.dtype),
          .peak_bytes = context.gpu.dram.bandwidth};
}

}  // namespace

LoweredGemm lower_gemm(Kernels& kernels, const Gemm& gemm, Count replay_copies,
                       const GemmRecipe& recipe, const GpuSpec& gpu, const Machine& machine) {
  const GemmShape shape(gemm);
  if (gemm.mapping.split_k > gemm.k) {
    throw InputError(fmt::format("split_k '{}' is more than k, {}", gemm.mapping.split_k, gemm.k));
  }
  GemmContext context{shape, recipe, gpu, machine, shape.input_bytes(), shape.weight_bytes()};
  LoweredGemm lowered{.roofline = roofline_of(context)};

  const bool casts = gemm.quantize_input && format_of(gemm.dtype).quantized();
  const double source_bytes = casts ? real(shape.rows) * real(shape.k) * kHalfBytes : 0;
  lowered.memory_bytes = lowered.roofline.bytes + source_bytes;
  context.cold = cold_share(lowered.memory_bytes, replay_copies, gpu.l2);
  context.input_cold = context.cold;
  if (casts) {
    add_quantize_kernel(kernels, {shape.rows, shape.k, gemm.dtype, context.cold}, recipe.quantize,
                        gpu);
    add_scale_layout(kernels, context);
    context.input_cold = miss_ratio(source_bytes + context.input_bytes, gpu.l2);
  }

  lowered.mapping = choose_mapping(gemm.mapping, context);
  lowered.main = kernels.size();
  if (!add_gemm_kernels(kernels, lowered.mapping, context)) {
    throw InputError(fmt::format(
        "tile_m '{}' by tile_n '{}' needs more registers than the {} that a thread may have",
        lowered.mapping.tile_m, lowered.mapping.tile_n, gpu.sm.thread_registers));
  }
  return lowered;
}

}  // namespace warpline
