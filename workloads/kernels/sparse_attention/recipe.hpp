// How one library runs the parts of sparse attention. Delays are in SM cycles, `_instructions`
// count thread instructions, and a trip is one iteration of a kernel's main loop.
#pragma once

#include <string>
#include <vector>

#include "workloads/kernels/sparse_attention/shape.hpp"
#include "workloads/platform.hpp"

namespace warpline {

/// What engines choose a library by.
enum class SparseUse : std::uint8_t {
  indexer,
  select,
  prefill,  ///< attention over picked tokens of a 16-bit latent cache, as is `decode`
  decode,
  fp8_prefill,
  fp8_decode,
  pooled,  ///< attention over pooled entries or a window
  other,   ///< blocks, grouped heads, a 16-bit indexer, and the backward pass
};
const Choices& choices_of(SparseUse);

struct IndexerRecipe {
  Count rows = 128;  ///< of a tile: its queries times their heads
  Count keys = 256;  ///< of a trip
  Count threads = 512;
  double stages = 3;
  bool splits_prompts = false;  ///< prefill divides a query's keys among SMs, as decode always does
  double setup = 0;
  double tile = 0;
  double trip = 0;
  double tensor_activity = 1;
};

/// A CTA takes one row of scores. In decode, the `decode_` values replace their namesakes.
struct SelectRecipe {
  Count threads = 1024;
  double unroll = 1;            ///< loads that a thread has in flight
  double instructions = 0;      ///< for a score, in each of the two passes
  double row_instructions = 0;  ///< of each thread, to scan the histogram and refine its last bin
  double row = 0;               ///< delay of that scan and refinement
  double short_row = 0;         ///< delay of a row with at most topk scores
  double decode_unroll = 1;
  double decode_row = 0;
};

/// A CTA takes some heads of one query, and gathers that query's entries.
struct GatherRecipe {
  Count rows = 64;         ///< most heads of a CTA
  Count row_step = 64;     ///< heads are padded to a multiple of this
  Count prompt_group = 1;  ///< in prefill, CTAs that share a query's picks, however few heads
  Count entries = 64;      ///< of a trip
  Count threads = 384;
  Count split_trips = 1;         ///< fewest trips of a part, where a query's entries are split
  bool overlap_softmax = true;   ///< the softmax overlaps the GEMMs
  bool walks_all_slots = false;  ///< unused top-k slots take trips too, if picks_tokens()
  bool clears_slots = true;      ///< unused slots are zeroed, and so take no tensor energy
  bool pads_queries = false;     ///< the heads are padded in memory, not just on chip
  bool prompt_kernel = false;  ///< prefill has its own kernel, which reads 16 bits and never splits
  double widening_instructions = 0;  ///< for an FP8 element; 0 if the products are FP8
  double line = 0;                   ///< delay to ask for 128 bytes of an entry
  double trip = 0;
  double tile = 0;
  double setup = 0;
  double decode_setup = 0;  ///< in place of `setup`
  double tensor_activity = 1;
};

/// The small kernels between the module's GEMMs.
struct ModuleRecipe {
  Count small_kernels = 0;  ///< on the critical path, each over a few vectors of a token

  double join_instructions = 0;  ///< to copy an element of a query beside its rotary part
};

struct SparseRecipe {
  std::string name;
  bool builtin = false;
  std::vector<SparsePart> parts;
  /// Supported types of the index keys, scores or cache. Empty if there is no kernel for this GPU.
  std::vector<DataType> types;
  std::vector<SparseUse> default_for;
  IndexerRecipe indexer;
  SelectRecipe select;
  GatherRecipe gather;
  ModuleRecipe module;

  static const Schema<SparseRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("sparse_attention"); }
  static SparseRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<SparseRecipe>(reference, gpu);
  }
};

/// The named recipe or, for an empty name, the one that an engine would use for that part of the
/// problem. A module's recipe is that of its attention. Throws InputError.
const SparseRecipe& sparse_recipe(const Platform& platform, std::string_view impl, SparsePart part,
                                  const SparseShape& shape);

}  // namespace warpline
