#include "workloads/kernels/gemm/recipe.hpp"

namespace warpline {

namespace {

constexpr std::string_view kTilesPrefix = "tiles.";
constexpr Rule kRegisters = between(0, 1024);

Schema<HelperRecipe> helper_schema() {
  using H = HelperRecipe;
  return Schema<H>()
      .add("threads", &H::threads, "threads in a CTA of a helper kernel", between(32, 1024))
      .add("unroll", &H::unroll, "loads in flight per helper thread", between(0.1, 1024))
      .add("layout_kernels", &H::layout_kernels,
           "kernels that lay out the weights' scales whenever the input is quantised",
           between(0, 64))
      .add("layout_rows", &H::layout_rows, "rows of scales per layout CTA", between(1, 1e6))
      .add("layout_latency", &H::layout_latency, "delay of each layout kernel", kCycles);
}

Schema<WideningRecipe> widening_schema() {
  using W = WideningRecipe;
  return Schema<W>()
      .add("inputs", &W::inputs, "those of `types` whose kernels need narrower weights")
      .add("weights", &W::weights, "values of weight_dtype that those kernels take")
      .add("default_for", &W::default_for,
           "values of weight_dtype for which this recipe is the default")
      .add("warps", &W::warps, "warps of an mma.sync kernel; four split n, and more split k",
           between(4, 32))
      .add("instructions", &W::instructions,
           "thread instructions for a weight, besides unpacking it and a group's scale",
           between(0, 1e3))
      .add("stall", &W::stall,
           "cycles that the tensor cores wait for their operands, for each issue cycle of widening",
           between(0, 100))
      .add("activity", &W::activity, "energy of the products, relative to 16-bit weights'",
           between(0.01, 100));
}

Schema<CudaCoreRecipe> cuda_core_schema() {
  using C = CudaCoreRecipe;
  return Schema<C>()
      .add("max_rows", &C::max_rows, "a tile of at most this many rows runs on CUDA cores",
           between(0, 64))
      .add("threads", &C::threads, "threads in a CTA of that kernel", between(32, 1024))
      .add("registers", &C::registers, "a thread's registers besides weights and sums", kRegisters)
      .add("instructions", &C::instructions,
           "thread instructions for a widened weight, besides widening and multiplying it",
           between(0, 1e3))
      .add("waits", &C::waits, "loads that a thread waits for in a trip, one after another",
           between(0.1, 1024));
}

/// One [[tiles]] table: every tile_m with every tile_n and every count of stages.
struct TileFamily {
  Counts tile_m;
  Counts tile_n;
  TileOption common;
  std::optional<bool> tma;    ///< the tiles are only for GPUs with TMA, or only for those without
  std::optional<bool> wgmma;  ///< the same for that instruction
  std::vector<DataType> types;
  std::vector<DataType> weight_types;
  Counts stages;
  std::string source;
  std::string table;  ///< its key, with its index
  std::string place;
};

const Schema<TileFamily>& family_schema() {
  constexpr Rule kTile = between(1, 4096);
  static const auto schema =
      Schema<TileFamily>()
          .add("tile_m", &TileFamily::tile_m, "", kTile)
          .add("tile_n", &TileFamily::tile_n, "", kTile)
          .add("tma", &TileFamily::tma, "", {.optional = true})
          .add("wgmma", &TileFamily::wgmma, "", {.optional = true})
          .add("types", &TileFamily::types, "")
          .add("weight_types", &TileFamily::weight_types, "")
          .add("stages", &TileFamily::stages, "", between(1, 64))
          .add("source", &TileFamily::source, "")
          .nest("", &TileFamily::common,
                Schema<TileOption>()
                    .add("depth", &TileOption::depth, "", between(4, 8192, Dimension::bytes))
                    .add("cluster_m", &TileOption::cluster_m, "", between(1, 64))
                    .add("cluster_n", &TileOption::cluster_n, "", between(1, 64))
                    .add("min_m", &TileOption::min_m, "")
                    .add("max_m", &TileOption::max_m, "")
                    .add("min_n", &TileOption::min_n, "")
                    .add("max_n", &TileOption::max_n, ""));
  return schema;
}

std::vector<TileOption> expand(const std::vector<TileFamily>& families, const GpuSpec& gpu) {
  std::vector<TileOption> options;
  for (const TileFamily& family : families) {
    if (family.tile_m.empty() || family.tile_n.empty() || family.common.depth == 0) {
      throw InputError(family.place + ": a tiles table needs tile_m, tile_n and depth");
    }
    const bool has_wgmma = gpu.tensor.instruction == MmaKind::wgmma;
    if (family.tma == !gpu.has_tma() || family.wgmma == !has_wgmma) continue;
    TileOption option = family.common;
    for (const DataType type : family.types) option.types.set(static_cast<std::size_t>(type));
    for (const DataType type : family.weight_types)
      option.weight_types.set(static_cast<std::size_t>(type));
    for (const Count tile_m : family.tile_m) {
      option.tile_m = tile_m;
      for (const Count tile_n : family.tile_n) {
        option.tile_n = tile_n;
        for (const Count stages : family.stages.empty() ? Counts{0} : family.stages) {
          option.stages = stages;
          options.push_back(option);
        }
      }
    }
  }
  return options;
}

/// Builds a recipe from its files' entries, oldest first.
class RecipeReader {
 public:
  RecipeReader(GemmRecipe& recipe, GpuFile& gpu) : recipe_(recipe), gpu_(gpu) {}

  /// A file that lists tiles replaces the ones that it inherits.
  void read(const Layer& layer) {
    std::vector<TileFamily> families;
    for (const Entry& entry : layer.entries) {
      const auto [key, applies] = section_key(entry, gpu_.spec);
      if (!applies) {
        check_known(key, entry);
        continue;
      }
      if (!key.starts_with(kTilesPrefix)) {
        set_constant(recipe_, key, entry, gpu_);
        continue;
      }
      const std::size_t last_dot = entry.key.rfind('.');
      const std::string table = entry.key.substr(0, last_dot);
      if (families.empty() || families.back().table != table)
        families.push_back({.table = table, .place = entry.place});
      TileFamily& family = families.back();
      apply_entry(family_schema(), family, std::string_view(entry.key).substr(last_dot + 1), entry);
    }
    if (!families.empty()) recipe_.tiles = expand(families, gpu_.spec);
    set_gpu_constants(recipe_, layer, gpu_);
  }

 private:
  static void check_known(std::string_view key, const Entry& entry) {
    at_place(entry.place, [&] {
      return key.starts_with(kTilesPrefix) ? family_schema().at(key.substr(key.rfind('.') + 1)).kind
                                           : GemmRecipe::schema().at(key).kind;
    });
  }

  GemmRecipe& recipe_;
  GpuFile& gpu_;
};

}  // namespace

const Choices& choices_of(TileRule /*tag*/) {
  static const Choices choices{
      {"fastest", "least_traffic", "fewest_waves", "fullest_wave", "timed"}};
  return choices;
}

const Choices& choices_of(StreamRule /*tag*/) {
  static const Choices choices{{"never", "always", "last_wave"}};
  return choices;
}

const Schema<GemmRecipe>& GemmRecipe::schema() {
  using R = GemmRecipe;
  static const auto schema =
      Schema<R>()
          .add("types", &R::types, "types that the library has kernels for")
          .add("default_for", &R::default_for, "types for which this recipe is the default")
          .add("tile_rule", &R::tile_rule, "how the library picks a tile")
          .add("rule_l2_rate", &R::rule_l2_rate, "L2 bandwidth of an SM, as least_traffic sees it",
               between(1e-3, 1e9, Dimension::bytes_per_cycle))
          .add("shortlist", &R::shortlist,
               "unsplit mappings, and as many split-K ones, that the fastest rule solves",
               between(1, kLongestShortlist))
          .add("shortlist_margin", &R::shortlist_margin,
               "limit on a shortlisted mapping's rough time, relative to the best", between(1, 1e6))
          .add("max_stages", &R::max_stages, "most pipeline stages; fewer if they do not fit",
               between(1, 64))
          .add("max_split_k", &R::max_split_k, "most splits of k", between(1, 1024))
          .add("split_trips", &R::split_trips, "fewest loop trips per split of k", between(1, 1e6))
          .add("split_waves", &R::split_waves, "most waves that split-K may fill", between(1, 64))
          .add("persistent", &R::persistent, "one CTA on each SM works through the tiles")
          .add("pad_clusters", &R::pad_clusters, "the grid is rounded up to whole clusters")
          .add("shorter_side_first", &R::shorter_side_first,
               "rasterise along the grid's shorter side instead of along m")
          .add("band", &R::band, "tiles per rasterisation band; 0 for one band", between(0, 1e9))
          .add("drift", &R::drift, "how far CTAs run apart in a wave of 64 trips, as a share of k",
               between(0, 1))
          .add("strided_share", &R::strided_share, "share of DRAM reads that pay dram.strided_cost",
               between(0, 1))
          .add("swap_operands", &R::swap_operands, "the instruction's rows may run along n")
          .add("overlap_epilogue", &R::overlap_epilogue,
               "a tile is drained during the next one's main loop, if two accumulators fit")
          .add("wide_fp4", &R::wide_fp4, "use the deeper FP4 instruction if the GPU has it")
          .add("thread_registers", &R::thread_registers,
               "a thread's registers besides accumulators", kRegisters)
          .add("spill_from", &R::spill_from,
               "accumulators in a thread from which a kernel with no cluster spills; 0 for never",
               kRegisters)
          .add("spill_registers", &R::spill_registers,
               "registers that a spilling thread spills per trip", kRegisters)
          .add("setup", &R::setup, "delay before a CTA's first load", kCycles)
          .add("hidden_launch", &R::hidden_launch,
               "share of launch.kernel that a programmatic dependent launch hides", between(0, 1))
          .add("trip", &R::trip, "barrier and wait delay per main-loop trip", kCycles)
          .add("epilogue", &R::epilogue, "delay for a warpgroup to drain 128 accumulators", kCycles)
          .add("group_switch", &R::group_switch, "delay to point TMA at another group's operands",
               kCycles)
          .nest("quantize.", &R::quantize, InputCastRecipe::schema())
          .nest("helpers.", &R::helpers, helper_schema())
          .add("sync_types", &R::sync_types, "types whose kernels use mma.sync on every GPU")
          .add("unaligned_impl", &R::unaligned_impl,
               "built-in recipe that takes over when rows do not start on 16 bytes")
          .add("narrow_copy", &R::narrow_copy,
               "instructions for the address and bounds of a copy of under 16 bytes; 0 if the "
               "library has no such kernels",
               between(0, 1e3))
          .add("stream_k", &R::stream_k, "when the library uses stream-K unasked")
          .add("clears_locks", &R::clears_locks,
               "CTAs that pass on their sums need a launch that clears their locks")
          .add("serial_split", &R::serial_split,
               "the parts of a split k add to C in turn, with no second kernel")
          .add("even_splits", &R::even_splits,
               "the timed rule splits k only into equal parts of whole stages")
          .add("split_types", &R::split_types,
               "types for which the timed rule splits k; empty for all")
          .add("timed_at_powers_of_two", &R::timed_at_powers_of_two,
               "the timed rule sees m rounded up to a power of two")
          .add("handover", &R::handover,
               "delay for a CTA to pass its sums to the next, besides L2's latency", kCycles)
          .add("int8_activity", &R::int8_activity, "energy of an INT8 tensor cycle over BF16's",
               between(0.01, 100))
          .add("timing_launches", &R::timing_launches,
               "what the library's benchmark adds when it times one call with no graph, in units "
               "of launch.kernel",
               between(0, 1e3))
          .nest("widening.", &R::widening, widening_schema())
          .nest("cuda_cores.", &R::cuda_cores, cuda_core_schema());
  return schema;
}

GemmRecipe GemmRecipe::load(std::string_view reference, GpuFile& gpu) {
  const std::vector<Layer> chain = family().shelf.load(reference);
  GemmRecipe recipe{.builtin = chain.back().builtin};
  recipe.name = recipe.builtin ? chain.back().name : reference;
  RecipeReader reader(recipe, gpu);
  for (const Layer& layer : chain) reader.read(layer);
  recipe.fixes_stages = std::ranges::any_of(recipe.tiles, std::identity(), &TileOption::stages);
  if (recipe.types.empty()) return recipe;
  at_place(reference, [&] {
    check_complete(GemmRecipe::schema(), recipe);
    if (recipe.tiles.empty()) throw InputError("tiles is missing");
  });
  return recipe;
}

}  // namespace warpline
