#include "workloads/kernels/experts/recipe.hpp"

namespace warpline {

const Schema<ExpertsRecipe>& ExpertsRecipe::schema() {
  using R = ExpertsRecipe;
  constexpr Rule kInstructions = between(0, 1e6);
  static const auto schema =
      Schema<R>()
          .add("types", &R::types, "types that the library has kernels for")
          .add("default_for", &R::default_for, "types for which this recipe is the default")
          .add("gemm", &R::gemm, "built-in recipe of the grouped GEMMs")
          .add("block_gemm", &R::block_gemm, "built-in GEMM recipe for fp8_block")
          .add("row_padding", &R::row_padding,
               "an expert's rows are read and written in multiples of this", between(1, 4096))
          .add("benchmark_activity", &R::benchmark_activity,
               "tensor energy in a benchmark loop, relative to a plain GEMM", between(0.01, 4))
          .add("threads", &R::threads, "threads in a CTA that works on a row", between(32, 1024))
          .add("index_kernels", &R::index_kernels,
               "small kernels that turn the counts into addresses, for `gemm`", between(0, 64))
          .add("fused_sort_tokens", &R::fused_sort_tokens,
               "most tokens that one CTA sorts; more take three kernels", between(0, 1e9))
          .add("kernel_latency", &R::kernel_latency, "delay of each top-k, sort or index kernel",
               kCycles)
          .add("cold_misses", &R::cold_misses,
               "serial DRAM loads before a kernel can start with a cold L2", between(0, 1e3))
          .add("activation_instructions", &R::activation_instructions,
               "instructions per activation element", kInstructions)
          .add("sum_instructions", &R::sum_instructions,
               "instructions per thread and pick, in the final sum", kInstructions)
          .add("cast_instructions", &R::cast_instructions,
               "instructions to quantise an input element", kInstructions)
          .add("block_cast_instructions", &R::block_cast_instructions,
               "instructions per element of the separate fp8_block cast", kInstructions)
          .add("microscale_instructions", &R::microscale_instructions,
               "instructions to place the microscale of a thread's eight elements", kInstructions)
          .add("padding_instructions", &R::padding_instructions,
               "instructions per thread for a padding row of scales", kInstructions)
          .add("expert_latency", &R::expert_latency,
               "delay per local expert, when padding scales or starting an fp8_block GEMM", kCycles)
          .add("row_instructions", &R::row_instructions,
               "instructions per thread to find a row, in the permute and the activation",
               kInstructions)
          .add("search_instructions", &R::search_instructions,
               "instructions per step of the binary search for a microscaled row's expert",
               kInstructions)
          .add("padding_latency", &R::padding_latency, "delay of a pass that pads the microscales",
               kCycles)
          .add("block_cast_ctas", &R::block_cast_ctas,
               "most CTAs of the fp8_block cast for each SM; 0 for no limit", between(0, 1024))
          .add("block_cast_latency", &R::block_cast_latency,
               "delay of a warp's reduction and divisions, for each block that it casts", kCycles)
          .add("result_cost", &R::result_cost,
               "traffic of a byte of `gemm`'s results, relative to a plain GEMM's",
               between(0.1, 100));
  return schema;
}

}  // namespace warpline
