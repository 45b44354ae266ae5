#include "workloads/kernels/experts/recipe.hpp"

#include "workloads/kernels/experts/tile_tables.hpp"

namespace warpline {
namespace {

constexpr Rule kExpertInstructions = between(0, 1e6);

Schema<ExpertGatherRecipe> gather_schema() {
  using G = ExpertGatherRecipe;
  constexpr Rule kUpToOne = between(0, 1);
  constexpr Rule kFactor = between(0.01, 100);
  constexpr Rule kStep = between(1, 4096);
  return Schema<G>()
      .add("tile_fill", &G::tile_fill,
           "the rule takes the first tile that tokens x topk / local_experts fills to this share "
           "at most; 0 goes by max_tokens alone",
           kUpToOne)
      .add("smaller_tile", &G::smaller_tile, "the rule then takes the tile before that one")
      .add("integer_group", &G::integer_group,
           "the only weight_group that its integer kernels take, with no zero points; 0 for any",
           between(0, 1e9))
      .add("mxfp4_hidden_step", &G::mxfp4_hidden_step,
           "with mxfp4 weights, hidden is padded to a multiple of this", kStep)
      .add("mxfp4_ffn_step", &G::mxfp4_ffn_step,
           "with mxfp4 weights, ffn is padded to a multiple of this", kStep)
      .add("sort_kernels", &G::sort_kernels, "kernels that list each expert's rows", between(0, 64))
      .add("split_sort_kernels", &G::split_sort_kernels,
           "further such kernels when some experts are on other GPUs", between(0, 64))
      .add(
          "unsorted_share", &G::unsorted_share,
          "nothing is sorted if all experts are local and the pairs are at most this share of them",
          kUpToOne)
      .add("sort_latency", &G::sort_latency, "delay of each kernel that sorts", kCycles)
      .add("count_latency", &G::count_latency,
           "delay for every 1024 pairs, which one CTA counts first; 0 if there is no such kernel",
           kCycles)
      .add("foreign_rows", &G::foreign_rows, "what becomes of the pairs of other GPUs' experts")
      .add("fused_activation", &G::fused_activation,
           "the first GEMM's epilogue applies the activation, except for fp8_block")
      .add("block_activation_rows", &G::block_activation_rows,
           "rows for each CTA of the fp8_block activation, which takes one block of each", kStep)
      .add("block_activation_instructions", &G::block_activation_instructions,
           "instructions per thread of that kernel", kExpertInstructions)
      .add("hidden_launch", &G::hidden_launch,
           "share of a dependent launch that overlaps the kernel before", kUpToOne)
      .add("schedule", &G::schedule, "how the GEMMs' tiles are dealt to CTAs")
      .add("swap_operands", &G::swap_operands, "the weights lie along the instruction's rows")
      .add("sync_mma", &G::sync_mma, "the GEMMs use mma.sync on every GPU")
      .add("thread_registers", &G::thread_registers, "registers of a thread, besides accumulators",
           between(0, 1024))
      .add("overlap", &G::overlap,
           "how many of a CTA's operand reads, widenings and multiplies run at a time", kFactor)
      .add("setup", &G::setup, "delay of a GEMM that comes once, whatever its size", kCycles)
      .add("trip", &G::trip, "delay of barriers in each trip", kCycles)
      .add("tile_change", &G::tile_change, "delay to find a tile's expert and rows", kCycles)
      .add("epilogue", &G::epilogue, "delay to finish and store 128 accumulators", kCycles)
      .add("idle_tile", &G::idle_tile, "delay of a tile that gets no rows of a local expert",
           kCycles)
      .add("handover", &G::handover,
           "with stream_k, delay to pass a tile's partial sums to the next CTA", kCycles)
      .add("promotion", &G::promotion, "delay in each trip to apply fp8_block's scales", kCycles)
      .add("tuned_promotion", &G::tuned_promotion,
           "that delay in a tuned run; 0 if it stays the same", kCycles)
      .add("padding_row", &G::padding_row,
           "delay for each 128 B of a padding row, where TMA gathers the rows", kCycles)
      .add("scale_word", &G::scale_word, "delay to gather four bytes of the tokens' microscales",
           kCycles)
      .add(
          "widening_cost", &G::widening_cost,
          "instructions to widen a floating-point weight, relative to the count in Marlin's source",
          kFactor)
      .add("integer_widening_cost", &G::integer_widening_cost, "the same for an integer weight",
           kFactor)
      .add("drift", &G::drift, "how far CTAs that share weights drift apart, as a share of k",
           kUpToOne)
      .add("strided_share", &G::strided_share, "share of DRAM reads that pay dram.strided_cost",
           kUpToOne);
}

}  // namespace

const Choices& choices_of(TileSchedule /*tag*/) {
  static const Choices choices{{"grid", "persistent", "stream_k"}};
  return choices;
}

const Choices& choices_of(ForeignRows /*tag*/) {
  static const Choices choices{{"skipped", "zeroed_by_gemm", "zeroed_ahead"}};
  return choices;
}

const Schema<ExpertsRecipe>& ExpertsRecipe::schema() {
  using R = ExpertsRecipe;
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
               "most tokens that one CTA sorts, or with `tiles` the top-k kernel itself",
               between(0, 1e9))
          .add("kernel_latency", &R::kernel_latency, "delay of each top-k, sort or index kernel",
               kCycles)
          .add("cold_misses", &R::cold_misses,
               "serial DRAM loads before a kernel can start with a cold L2", between(0, 1e3))
          .add("activation_instructions", &R::activation_instructions,
               "instructions per activation element", kExpertInstructions)
          .add("sum_instructions", &R::sum_instructions,
               "instructions per thread and pick, in the final sum", kExpertInstructions)
          .add("cast_instructions", &R::cast_instructions,
               "instructions to quantise an input element", kExpertInstructions)
          .add("block_cast_instructions", &R::block_cast_instructions,
               "instructions per element of the separate fp8_block cast, or with `tiles` of any "
               "cast "
               "to blocks",
               kExpertInstructions)
          .add("microscale_instructions", &R::microscale_instructions,
               "instructions to place the microscale of a thread's eight elements",
               kExpertInstructions)
          .add("padding_instructions", &R::padding_instructions,
               "instructions per thread for a padding row of scales", kExpertInstructions)
          .add("expert_latency", &R::expert_latency,
               "delay per local expert, when padding scales or starting an fp8_block GEMM", kCycles)
          .add("row_instructions", &R::row_instructions,
               "instructions per thread to find a row, in the permute and the activation",
               kExpertInstructions)
          .add("search_instructions", &R::search_instructions,
               "instructions per step of the binary search for a microscaled row's expert",
               kExpertInstructions)
          .add("padding_latency", &R::padding_latency, "delay of a pass that pads the microscales",
               kCycles)
          .add("block_cast_ctas", &R::block_cast_ctas,
               "most CTAs of the fp8_block cast for each SM; 0 for no limit", between(0, 1024))
          .add("block_cast_latency", &R::block_cast_latency,
               "delay of a warp's reduction and divisions, for each block that it casts", kCycles)
          .add("result_cost", &R::result_cost,
               "traffic of a byte of `gemm`'s results, relative to a plain GEMM's",
               between(0.1, 100))
          .add("split_engine_for", &R::split_engine_for,
               "types for which engines prefer it when the experts are split among GPUs")
          .add("pick_latency", &R::pick_latency,
               "delay for every 32 scores, in each of the top-k kernel's rounds", kCycles)
          .add("sort_token_latency", &R::sort_token_latency,
               "delay for each token, where one CTA sorts them all", kCycles)
          .add("sum_unroll", &R::sum_unroll, "rows that a thread of the final sum loads at once",
               between(1, 64))
          .add("output_instructions", &R::output_instructions,
               "instructions per element of the final sum's result", kExpertInstructions)
          .add("direct_sum_topk", &R::direct_sum_topk,
               "values of topk whose final sum has its own kernel, without output_instructions",
               between(1, 65536))
          .nest("", &R::gather, gather_schema());
  return schema;
}

ExpertsRecipe ExpertsRecipe::load(std::string_view reference, GpuFile& gpu) {
  const std::vector<Layer> chain = family().shelf.load(reference);
  ExpertsRecipe recipe{.builtin = chain.back().builtin};
  recipe.name = recipe.builtin ? chain.back().name : reference;
  for (const Layer& layer : chain) {
    ExpertTileTables tables;
    for (const Entry& entry : layer.entries) {
      const auto [key, applies] = section_key(entry, gpu.spec);
      if (applies && !tables.take(key, entry)) set_constant(recipe, key, entry, gpu);
    }
    // A file that lists tiles replaces the ones that it inherits.
    if (auto tiles = tables.tiles(); !tiles.empty()) recipe.gather.tiles = std::move(tiles);
    set_gpu_constants(recipe, layer, gpu);
  }
  at_place(reference, [&] { check_complete(schema(), recipe); });
  return recipe;
}

}  // namespace warpline
