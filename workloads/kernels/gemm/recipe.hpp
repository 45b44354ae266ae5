// How one library builds its GEMM kernels on one family of matrix instructions.
#pragma once

#include <array>
#include <bitset>
#include <limits>
#include <string>
#include <vector>

#include "base/lazy.hpp"
#include "models/data_type.hpp"
#include "workloads/kernels/input_cast.hpp"
#include "workloads/recipe_file.hpp"

namespace warpline {

inline constexpr std::size_t kLongestShortlist = 16;

enum class TileRule : std::uint8_t {
  fastest,        ///< by the solver, as a well-tuned heuristic would
  least_traffic,  ///< DeepGEMM's rule for Hopper
  fewest_waves,   ///< DeepGEMM's rule for Blackwell
  fullest_wave,   ///< FlashInfer's rule for block-scaled types
  timed,          ///< solves every mapping, like a library that autotunes
};
const Choices& choices_of(TileRule);

/// When a library's kernels use stream-K without being asked.
enum class StreamRule : std::uint8_t {
  never,
  always,
  last_wave,  ///< CUTLASS's: in a cooperative kernel, if the last wave is under half full
};
const Choices& choices_of(StreamRule);

/// One kernel that the library can pick when a GEMM's m and n are within these bounds.
struct TileOption {
  Count tile_m = 0;
  Count tile_n = 0;
  Count depth = 0;  ///< operand bytes along k in one stage
  Count cluster_m = 1;
  Count cluster_n = 1;
  Count min_m = 1;
  Count max_m = std::numeric_limits<Count>::max();
  Count min_n = 1;
  Count max_n = std::numeric_limits<Count>::max();
  Count stages = 0;  ///< 0 for as many as fit
  /// The types of A, and of the stored weights, that it is for. Empty stands for any.
  std::bitset<kCountOf<DataType>> types;
  std::bitset<kCountOf<DataType>> weight_types;
};

struct TileTable;

struct HelperRecipe {
  Count threads = 0;
  double unroll = 0;          ///< loads in flight per thread
  Count layout_kernels = 0;   ///< kernels that lay out the weight scales
  Count layout_rows = 1;      ///< rows of scales per CTA
  double layout_latency = 0;  ///< SM cycles
};

/// A library's weight-only quantised kernels, which widen (dequantise) the weights before the MMA.
struct WideningRecipe {
  std::vector<DataType> inputs;       ///< input types whose kernels widen the weights
  std::vector<DataType> weights;      ///< weight types that those kernels take
  std::vector<DataType> default_for;  ///< weight types for which this is the default
  Count warps = 4;                    ///< of an mma.sync kernel
  double instructions = 0;            ///< for a weight, besides those of models/widening.hpp
  double stall = 0;     ///< cycles that the tensor cores wait, for each issue cycle of widening
  double activity = 1;  ///< energy of the products, relative to 16-bit weights'
};

/// A library's kernel for a few rows; see cuda_core_kernel.hpp.
struct CudaCoreRecipe {
  Count max_rows = 0;  ///< a tile of at most this many rows runs on CUDA cores
  Count threads = 128;
  Count registers = 32;     ///< of a thread, besides weights and sums
  double instructions = 0;  ///< for a widened weight, besides widening and multiplying
  double waits = 1;         ///< loads that a thread waits for in a trip, one after another
};

/// One library's GEMM kernels. Delays are in SM cycles; a trip is one main-loop iteration.
struct GemmRecipe {
  std::string name;  ///< as `impl` gives it: a built-in name or a path
  bool builtin = false;
  std::vector<DataType> types;
  std::vector<DataType> default_for;

  std::vector<TileOption> tiles;
  TileRule tile_rule = TileRule::fastest;
  double rule_l2_rate = 1;        ///< B/clk per SM, as least_traffic assumes
  Count shortlist = 2;            ///< mappings that the `fastest` rule solves in full
  double shortlist_margin = 1.1;  ///< limit on their rough time, relative to the best
  Count max_stages = 0;
  Count max_split_k = 1;
  Count split_trips = 1;  ///< fewest trips per split of k
  Count split_waves = 1;  ///< most waves that split-K may fill

  bool persistent = false;
  bool pad_clusters = true;
  bool shorter_side_first = true;
  Count band = 0;            ///< tiles per rasterisation band; 0 for one band
  double drift = 0;          ///< how far CTAs drift apart, as a share of k
  double strided_share = 1;  ///< share of DRAM reads that pay dram.strided_cost

  bool swap_operands = false;
  bool overlap_epilogue = false;
  bool wide_fp4 = false;
  Count thread_registers = 0;  ///< besides accumulators
  Count spill_from = 0;        ///< accumulators per thread that cause a spill; 0 for never
  double spill_registers = 0;
  double setup = 0;         ///< delay before the first load
  double trip = 0;          ///< delay per trip
  double epilogue = 0;      ///< delay to drain 128 accumulators
  double group_switch = 0;  ///< delay to switch to another group's operands

  InputCastRecipe quantize;
  HelperRecipe helpers;
  double hidden_launch = 0;   ///< share of the launch that overlaps the kernel before
  bool fixes_stages = false;  ///< some of `tiles` say how many stages they have
  /// `tiles`, indexed for the search and built on first use, for each type. Once these are built,
  /// change `tiles` only in a copy of the recipe.
  std::array<Lazy<TileTable>, kCountOf<DataType>> tables;

  std::vector<DataType> sync_types;  ///< whose kernels use mma.sync on every GPU
  std::string unaligned_impl;        ///< the built-in recipe that takes over unaligned rows
  double narrow_copy = 0;            ///< instructions for each copy of under 16 B; 0 if it has none
  StreamRule stream_k = StreamRule::never;
  bool clears_locks = false;
  bool serial_split = false;
  bool even_splits = false;
  std::vector<DataType> split_types;  ///< whose kernels can split k; empty for all
  bool timed_at_powers_of_two = false;
  double handover = 0;         ///< delay for one CTA to pass its sums to the next
  double int8_activity = 1;    ///< energy of an INT8 tensor cycle, relative to BF16's
  double timing_launches = 0;  ///< the benchmark's timing overhead, in units of launch.kernel
  WideningRecipe widening;
  CudaCoreRecipe cuda_cores;

  static const Schema<GemmRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("gemm"); }
  /// Loads a built-in recipe or a TOML file for `gpu`. The hardware file's own entries for the
  /// recipe apply too, and the constants' provenance is recorded in `gpu`. If the recipe has no
  /// kernels for the GPU's instructions, its `types` is empty. Throws InputError.
  static GemmRecipe load(std::string_view reference, GpuFile& gpu);
};

/// Whether the recipe's kernel uses mma.sync although the GPU has a later instruction. A kernel
/// that widens weights has them in registers, which tcgen05 cannot read.
inline bool runs_legacy(const GemmRecipe& recipe, const GpuSpec& gpu, DataType type, bool widens) {
  const MmaKind native = gpu.tensor.instruction;
  return native != MmaKind::mma_sync &&
         (contains(recipe.sync_types, type) || (widens && native == MmaKind::tcgen05));
}

/// Whether the recipe has kernels that copy unaligned rows of the type in pieces of under 16 bytes.
/// Only mma.sync kernels can. FP32 kernels copy single elements anyway, and quantised types need
/// padding.
inline bool has_narrow_kernels(const GemmRecipe& recipe, const GpuSpec& gpu, DataType type) {
  return recipe.narrow_copy > 0 && type != DataType::fp32 && !format_of(type).quantized() &&
         contains(recipe.types, type) &&
         (gpu.tensor.instruction == MmaKind::mma_sync || runs_legacy(recipe, gpu, type, false));
}

}  // namespace warpline
