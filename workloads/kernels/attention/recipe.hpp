// How one library builds its attention kernels: which variant it picks for a problem, and what its
// code costs.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "workloads/kernels/attention/problem.hpp"
#include "workloads/recipe_file.hpp"

namespace warpline {

/// Properties of a problem that a VariantRule can test.
enum class Trait : std::uint8_t {
  causal,
  windowed,
  varlen,
  paged,
  decode,
  mla,
  backward,
  fp8,
  grouped,
  window_asked,  ///< also where the window is longer than the keys
};
const Choices& choices_of(Trait);

/// Variant settings, and the conditions under which they apply.
struct VariantRule {
  static constexpr Count kAny = std::numeric_limits<Count>::max();

  std::vector<Trait> when;
  std::vector<Trait> unless;
  Count min_head_dim = 0;
  Count max_head_dim = kAny;
  Count max_v_head_dim = kAny;
  Count min_rows = 0;  ///< query rows for each KV head of a sequence
  Count max_rows = kAny;
  double min_exp_rate = 0;
  std::string source;
  VariantSettings settings;
  Count max_smem = kAny;  ///< bytes of shared memory in an SM
};

/// An elementwise kernel.
struct CopyRecipe {
  Count threads = 0;
  Count vector = 0;         ///< elements per thread
  double instructions = 0;  ///< per element
  double latency = 0;       ///< SM cycles
};

/// One library's attention kernels. Delays are in SM cycles, `_instructions` count thread
/// instructions, and a trip is one iteration of the main loop.
struct AttentionRecipe {
  std::string name;  ///< as `impl` gives it: a built-in name or a path
  bool builtin = false;
  std::vector<DataType> types;
  std::vector<DataType> backward_types;
  std::vector<AttentionUse> uses;
  std::vector<AttentionUse> default_for;
  std::vector<VariantRule> rules;  ///< later ones win

  bool packed_math = false;          ///< an instruction does two FMAs or a three-way max
  Count working_registers = 0;       ///< per thread, besides its tiles
  double tensor_activity = 1;        ///< MMA energy relative to a GEMM's
  double score_instructions = 0;     ///< moves and addressing, per score
  double mask_instructions = 0;      ///< per score of a partly masked tile
  double copy_instructions = 0;      ///< per 16 bytes copied without TMA
  double fp8_copy_instructions = 0;  ///< extra per 16 bytes, to transpose an FP8 V
  double setup = 0;                  ///< delay before the first load
  double tile = 0;                   ///< delay per tile
  double trip = 0;                   ///< delay per trip
  double epilogue = 0;               ///< delay to drain 128 accumulators
  double ragged_store = 0;           ///< extra delay for 128 varlen outputs
  double vote = 0;                   ///< delay of a conditional rescale's vote
  double fence = 0;                  ///< delay of the fence after a rescale
  double backward_tile = 0;
  double backward_trip = 0;

  Count max_split_kv = 1;
  Count split_trips = 1;       ///< no KV split up to this many trips
  Count max_split_v = 1;       ///< most CTAs that share an MLA tile's columns
  bool fused_combine = false;  ///< the tile's last CTA sums a KV split
  double combine_unroll = 0;   ///< loads in flight per thread
  double combine_latency = 0;
  double planning = 0;              ///< delay of a tile-planning kernel
  Count repack_kernels = 0;         ///< copies of Q and O needed to pack heads
  bool casts_fp8_inputs = false;    ///< with write_kv, inputs arrive as BF16
  bool joins_mla_query = false;     ///< a kernel first joins an MLA query's two parts
  bool widens_mla_cache = false;    ///< an FP8 MLA cache is first cast to BF16
  bool reloads_mla_values = false;  ///< an MLA cache entry is loaded as K and again as V
  double cache_cast_instructions = 0;
  Count store_tokens = 1;  ///< per CTA of the KV cache write
  CopyRecipe cast;
  CopyRecipe store;
  /// Instructions to cast one element of an FP8 KV cache to the 16-bit type of Q. At 0, Q is cast
  /// to FP8 instead.
  double widening_instructions = 0;
  /// Instructions for each thread of the cache write to compute its address. Above 0, a CTA also
  /// has no more threads than its token's K has elements.
  double store_addressing = 0;
  /// Above 0, a prompt's cache write also does the cast, and each CTA takes this many K or V heads.
  Count casting_store_heads = 0;
  double join_cast_instructions = 0;  ///< per element, if the kernel that joins Q also casts it
  bool setup_has_launch = false;      ///< `setup` already includes the launch time
  double sequence_planning = 0;       ///< delay that each sequence adds to `planning`

  /// The variant that the library picks for this problem and GPU.
  [[nodiscard]] AttentionVariant variant_for(const AttentionShape& shape, const GpuSpec& gpu) const;

  static const Schema<AttentionRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("attention"); }
  /// As GemmRecipe::load().
  static AttentionRecipe load(std::string_view reference, GpuFile& gpu);
};

}  // namespace warpline
