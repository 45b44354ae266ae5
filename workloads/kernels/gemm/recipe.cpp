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

/// One [[tiles]] table: every tile_m with every tile_n.
struct TileFamily {
  Counts tile_m;
  Counts tile_n;
  TileOption common;
  std::optional<bool> tma;  ///< the tiles are only for GPUs with TMA, or only for those without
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
          .add("source", &TileFamily::source, "")
          .nest("", &TileFamily::common,
                Schema<TileOption>()
                    .add("depth", &TileOption::depth, "", between(4, 4096, Dimension::bytes))
                    .add("cluster_m", &TileOption::cluster_m, "", between(1, 64))
                    .add("cluster_n", &TileOption::cluster_n, "", between(1, 64))
                    .add("stages", &TileOption::stages, "", between(1, 64))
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
    if (family.tma.value_or(gpu.has_tma()) != gpu.has_tma()) continue;
    TileOption option = family.common;
    for (const Count tile_m : family.tile_m) {
      option.tile_m = tile_m;
      for (const Count tile_n : family.tile_n) {
        option.tile_n = tile_n;
        options.push_back(option);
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
  static const Choices choices{{"fastest", "least_traffic", "fewest_waves", "fullest_wave"}};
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
          .nest("helpers.", &R::helpers, helper_schema());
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
