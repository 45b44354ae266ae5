#include "workloads/kernels/sparse_attention/recipe.hpp"

#include <fmt/core.h>

namespace warpline {
namespace {

constexpr Rule kCtaThreads = between(32, 1024);
constexpr Rule kTileSide = between(1, 1024);
constexpr Rule kInstructionCount = between(0, 1e4);
constexpr Rule kActivity = between(0, 100);

Schema<IndexerRecipe> indexer_schema() {
  using R = IndexerRecipe;
  return Schema<R>()
      .add("rows", &R::rows, "rows of a tile: its queries times their heads", kTileSide)
      .add("keys", &R::keys, "keys of a trip", kTileSide)
      .add("threads", &R::threads, "threads that multiply and sum", kCtaThreads)
      .add("stages", &R::stages, "pipeline stages of keys", between(1, 64))
      .add("splits_prompts", &R::splits_prompts, "prefill divides a query's keys among SMs too")
      .add("setup", &R::setup, "delay before the kernel's first load", kCycles)
      .add("tile", &R::tile, "delay to find a tile's keys, and to read its head weights", kCycles)
      .add("trip", &R::trip, "delay of a trip's barriers and shuffles", kCycles)
      .add("tensor_activity", &R::tensor_activity, "MMA energy relative to a GEMM's", kActivity);
}

Schema<SelectRecipe> select_schema() {
  using R = SelectRecipe;
  constexpr Rule kUnroll = between(0.1, 1024);
  return Schema<R>()
      .add("threads", &R::threads, "threads that share a row of scores", kCtaThreads)
      .add("unroll", &R::unroll, "scores that a thread has in flight", kUnroll)
      .add("instructions", &R::instructions, "instructions for a score, in each of two passes",
           kInstructionCount)
      .add("row_instructions", &R::row_instructions,
           "instructions with which each thread scans the histogram and refines a bin",
           kInstructionCount)
      .add("row", &R::row, "delay of that scan and refinement", kCycles)
      .add("short_row", &R::short_row, "delay of a row that is taken whole", kCycles)
      .add("decode_unroll", &R::decode_unroll, "as unroll, in decode", kUnroll)
      .add("decode_row", &R::decode_row, "as row, in decode", kCycles);
}

Schema<GatherRecipe> gather_schema() {
  using R = GatherRecipe;
  return Schema<R>()
      .add("rows", &R::rows, "most heads of a CTA", kTileSide)
      .add("row_step", &R::row_step, "a CTA's heads are padded to a multiple of this", kTileSide)
      .add("prompt_group", &R::prompt_group,
           "CTAs that share the picked tokens of a prompt's query, however few its heads",
           between(1, 2))
      .add("entries", &R::entries, "cache entries of a trip", kTileSide)
      .add("threads", &R::threads, "threads in a CTA", kCtaThreads)
      .add("overlap_softmax", &R::overlap_softmax, "the softmax runs beside the products")
      .add("walks_all_slots", &R::walks_all_slots,
           "a query with fewer than topk tokens takes as many trips as a full one")
      .add("clears_slots", &R::clears_slots,
           "unused slots are zeroed, and so take no tensor energy")
      .add("split_trips", &R::split_trips,
           "fewest trips of a part, where a query's entries are split", kTileSide)
      .add("pads_queries", &R::pads_queries, "the padded heads are read and written too")
      .add("prompt_kernel", &R::prompt_kernel,
           "prefill has its own kernel, which reads a 16-bit cache and never splits the entries")
      .add("widening_instructions", &R::widening_instructions,
           "instructions to cast an element of an FP8 cache to 16 bits; 0 if the products are FP8",
           kInstructionCount)
      .add("line", &R::line, "delay to ask for 128 bytes of an entry", kCycles)
      .add("trip", &R::trip, "delay of a trip's barriers and row maxima", kCycles)
      .add("tile", &R::tile, "delay to start and finish a query", kCycles)
      .add("setup", &R::setup, "delay before the kernel's first load", kCycles)

      .add("decode_setup", &R::decode_setup, "as setup, in decode, with the work around the kernel",
           kCycles)
      .add("tensor_activity", &R::tensor_activity, "MMA energy relative to a GEMM's", kActivity);
}

Schema<ModuleRecipe> module_schema() {
  using R = ModuleRecipe;
  return Schema<R>()
      .add("small_kernels", &R::small_kernels,
           "norms, rotations, casts and cache writes on the module's critical path",
           between(0, 1000))

      .add("join_instructions", &R::join_instructions,
           "instructions to copy an element of a query beside its rotary part", kInstructionCount);
}

SparseUse use_of(SparsePart part, const SparseShape& shape) {
  if (part == SparsePart::select) return SparseUse::select;
  if (shape.block > 1 || shape.kv_heads > 1 || shape.backward()) return SparseUse::other;
  if (part == SparsePart::indexer)
    return format_of(shape.index_dtype).quantized() ? SparseUse::indexer : SparseUse::other;
  if (!shape.values_in_keys) return SparseUse::other;
  if (!shape.picks_tokens()) return SparseUse::pooled;
  if (shape.cache_type() == DataType::fp8)
    return shape.is_decode() ? SparseUse::fp8_decode : SparseUse::fp8_prefill;
  return shape.is_decode() ? SparseUse::decode : SparseUse::prefill;
}

DataType type_read(SparsePart part, const SparseShape& shape) {
  if (part == SparsePart::select) return DataType::fp32;
  return part == SparsePart::indexer ? shape.index_dtype : shape.cache_type();
}

/// What keeps the recipe from running that part; empty if it can.
std::string lack_of(const SparseRecipe& recipe, SparsePart part, DataType type,
                    const GpuSpec& gpu) {
  if (recipe.types.empty())
    return fmt::format("kernels for {} instructions", name(gpu.tensor.instruction));
  if (!contains(recipe.parts, part)) return fmt::format("kernel for the part '{}'", name(part));
  return contains(recipe.types, type) ? "" : fmt::format("kernel for {} keys", name(type));
}

}  // namespace

const Choices& choices_of(SparseUse /*tag*/) {
  static const Choices choices{
      {"indexer", "select", "prefill", "decode", "fp8_prefill", "fp8_decode", "pooled", "other"}};
  return choices;
}

const Schema<SparseRecipe>& SparseRecipe::schema() {
  using R = SparseRecipe;
  static const auto schema =
      Schema<R>()
          .add("parts", &R::parts, "parts that the library has kernels for")
          .add("types", &R::types, "types of the index keys, scores or cache that they read")
          .add("default_for", &R::default_for, "uses for which this recipe is the default")
          .nest("indexer.", &R::indexer, indexer_schema())
          .nest("select.", &R::select, select_schema())
          .nest("gather.", &R::gather, gather_schema())
          .nest("module.", &R::module, module_schema());
  return schema;
}

const SparseRecipe& sparse_recipe(const Platform& platform, std::string_view impl, SparsePart part,
                                  const SparseShape& shape) {
  const SparsePart kernel = part == SparsePart::module ? SparsePart::attention : part;
  const DataType type = type_read(kernel, shape);
  const auto can_run = [&](const SparseRecipe& recipe) {
    return contains(recipe.parts, kernel) && contains(recipe.types, type);
  };
  if (impl.empty()) {
    // Where the GPU has no special kernel, engines fall back on a general one.
    for (const SparseUse use : {use_of(kernel, shape), SparseUse::other}) {
      const auto* usual = platform.find_recipe<SparseRecipe>([&](const SparseRecipe& recipe) {
        return recipe.builtin && contains(recipe.default_for, use) && can_run(recipe);
      });
      if (usual != nullptr) return *usual;
    }
    throw InputError(fmt::format("no built-in recipe runs the part '{}' on {}; give impl",
                                 name(kernel), platform.name()));
  }
  const auto& named = platform.recipe_named<SparseRecipe>(impl);
  if (can_run(named)) return named;
  Names able;
  for (const std::string_view other : SparseRecipe::family().shelf.names()) {
    if (can_run(platform.recipe_named<SparseRecipe>(other))) able.push_back(other);
  }
  throw InputError(fmt::format("impl '{}' cannot run this on {}: it has no {}; {} can", named.name,
                               platform.name(), lack_of(named, kernel, type, platform.gpu()),
                               able.empty() ? "no built-in one" : join(able)),
                   "impl");
}

}  // namespace warpline
