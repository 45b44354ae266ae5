#include "workloads/kernels/gemm/helper_kernels.hpp"

#include <algorithm>
#include <cmath>

#include "workloads/kernels/gemm/epilogue.hpp"
#include "workloads/kernels/stream.hpp"

namespace warpline {
namespace {

constexpr auto kVectorFloats = static_cast<Count>(kVectorBytes / kFloatBytes);

}  // namespace

void add_split_sum(Kernels& kernels, Count parts, const GemmContext& context) {
  const HelperRecipe& recipe = context.recipe.helpers;
  const Count elements = context.shape.rows * context.shape.n;
  const double partial_bytes = real(elements) * real(parts) * kFloatBytes;
  const Count ctas = ceil_div(elements, recipe.threads * kVectorFloats);
  Instructions mix = epilogue_instructions(context.shape.gemm().epilogue);
  mix.fma += real(parts);
  add_pass(add_stream_kernel(kernels, "split-K sum", ctas, recipe.threads),
           {.name = "sum",
            .trips = 1 + real(parts) / recipe.unroll,
            .read_bytes = partial_bytes,
            .read_miss = miss_ratio(partial_bytes, context.gpu.l2),
            .write_bytes = context.shape.result_bytes() * context.result_traffic,
            .write_miss = context.cold,
            .arithmetic = mix * real(elements)},
           context.gpu.l2);
}

void add_handover(Kernels& kernels, const Kernel& tiled, const Handover& handover,
                  const GemmContext& context) {
  Kernel& kernel = kernels.add();
  kernel.name = "passing partial sums";
  kernel.ctas = handover.tiles;
  kernel.footprint = tiled.footprint;
  kernel.fused = !context.recipe.clears_locks;  // counts the lock-clearing launch, which runs first
  Step& turn = kernel.add_phase("handover", Cadence::every_wave, handover.turns).steps.add();
  turn.work = demand_of({.fma = handover.read_bytes / kFloatBytes,
                         .other = (handover.read_bytes + handover.written_bytes) / kVectorBytes});
  add_traffic(turn.work, {handover.read_bytes, handover.read_bytes, 0});
  add_traffic(turn.work, writes(handover.written_bytes, 0, context.gpu.l2));
  turn.chain[Wait::l2] = 3;  // the sums' store, the flag that follows it, and their load
  turn.chain[Wait::cycle] = context.recipe.handover + handover.cycles;
}

void add_transpose(Kernels& kernels, double bytes, const GemmContext& context) {
  const HelperRecipe& recipe = context.recipe.helpers;
  const auto ctas =
      static_cast<Count>(bytes / (real(recipe.threads) * kVectorBytes * recipe.unroll)) + 1;
  // Bytes are regrouped in registers, with about one permutation for two.
  add_pass(add_stream_kernel(kernels, "transpose", ctas, recipe.threads),
           {.name = "transpose",
            .read_bytes = bytes,
            .read_miss = context.cold,
            .write_bytes = bytes,
            .write_miss = miss_ratio(2 * bytes, context.gpu.l2),
            .arithmetic = {.alu = bytes / 2}},
           context.gpu.l2);
}

void add_timing(Kernels& kernels, const GemmRecipe& recipe) {
  Kernel& kernel = add_stream_kernel(kernels, "the benchmark's timing", 1, kWarpThreads);
  kernel.launches = static_cast<Count>(std::ceil(recipe.timing_launches));
  kernel.hidden_launch = 1 - recipe.timing_launches / real(kernel.launches);
}

void add_scale_layout(Kernels& kernels, const GemmContext& context) {
  const HelperRecipe& recipe = context.recipe.helpers;
  const Format& format = format_of(context.shape.dtype);
  if (recipe.layout_kernels == 0 || format.weight_scale_rows == 1) return;
  const L2Spec& l2 = context.gpu.l2;
  const Count rows = context.shape.products * context.shape.n;
  const Count blocks = ceil_div(context.shape.k, format.scale_block);
  const double bytes = real(rows * blocks) * kFloatBytes;
  const double miss = miss_ratio(bytes, l2);

  // PyTorch's gather gives each row a CTA if rows are whole vectors, and each scale a thread if
  // not.
  const bool by_rows = blocks % kVectorFloats == 0;
  const Count threads =
      by_rows ? std::min(round_up(blocks / kVectorFloats, kWarpThreads), recipe.threads)
              : recipe.threads;
  const Count ctas = by_rows ? rows : ceil_div(rows * blocks, threads);
  add_pass(add_stream_kernel(kernels, "scale layout", ctas, threads),
           {.name = "gather",
            .trips = 2,  // an index, and then its row
            .read_bytes = bytes,
            .write_bytes = bytes,
            .write_miss = miss},
           l2);
  if (recipe.layout_kernels == 1) return;

  // The other kernels make the indices and pack each scale into a byte. They share that work.
  const Count launches = recipe.layout_kernels - 1;
  const double vectors = real(recipe.layout_rows * blocks) / real(kVectorFloats * recipe.threads);
  const double trips = 1 + vectors / (real(launches) * recipe.unroll);
  Kernel& pack = add_stream_kernel(kernels, "scale layout", ceil_div(rows, recipe.layout_rows),
                                   recipe.threads);
  pack.launches = launches;
  add_pass(pack,
           {.name = "pack",
            .trips = trips,
            .read_bytes = bytes / real(launches),
            .read_miss = miss,
            .write_bytes = bytes / (kFloatBytes * real(launches)),
            .write_miss = miss,
            .serial_cycles = recipe.layout_latency / trips},
           l2);
}

}  // namespace warpline
