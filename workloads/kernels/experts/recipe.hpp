// How one library runs a layer's experts: which grouped GEMMs, and what kernels around them.
#pragma once

#include "models/data_type.hpp"
#include "workloads/recipe_file.hpp"

namespace warpline {

/// One of the kernels of a library whose GEMMs gather their rows. `m` counts tokens, and `n` rows
/// of weights.
struct ExpertTile {
  DataType dtype = DataType::bf16;
  DataType weight_dtype = DataType::bf16;
  Count m = 0;
  Count n = 0;
  Count k = 0;
  Count stages = 0;
  Count cluster_n = 1;      ///< 2 for a pair of CTAs, each of which loads half of the tokens
  Count warps = 8;          ///< of a CTA
  Count band = 1;           ///< rasterisation band, in tiles of tokens
  Count band_from = 0;      ///< fewest tokens per local expert for `band` to apply
  Count max_tokens = 0;     ///< most tokens for the untuned rule to pick it; 0 for any
  bool tma_gather = false;  ///< TMA gathers the rows, and not threads
  bool tuned_only = false;  ///< only the library's tuner picks it
};

/// How a GEMM's tiles are dealt to CTAs.
enum class TileSchedule : std::uint8_t {
  grid,        ///< a CTA for each tile
  persistent,  ///< a CTA on each SM, whose epilogue runs beside its next tile
  stream_k,    ///< each SM takes an equal run of trips, and so may share a tile with the next
};
const Choices& choices_of(TileSchedule);

/// What a library does with the token-expert pairs that belong to other GPUs.
enum class ForeignRows : std::uint8_t {
  skipped,         ///< its buffers have no rows for them
  zeroed_by_gemm,  ///< they have rows, in which the GEMMs' spare CTAs write zeros
  zeroed_ahead,    ///< they have rows, and a kernel zeroes all of the results first
};
const Choices& choices_of(ForeignRows);

/// The constants of a library whose GEMMs read each token's row through a sorted list, so that no
/// permuted copy is written. recipe.cpp says what each one means. Delays are in SM cycles.
struct ExpertGatherRecipe {
  std::vector<ExpertTile> tiles;  ///< by rising m; empty if the library permutes
  double tile_fill = 0;
  bool smaller_tile = false;
  Count integer_group = 0;
  Count mxfp4_hidden_step = 1;
  Count mxfp4_ffn_step = 1;

  Count sort_kernels = 0;
  Count split_sort_kernels = 0;
  double unsorted_share = 0;
  double sort_latency = 0;
  double count_latency = 0;
  ForeignRows foreign_rows = ForeignRows::skipped;
  bool fused_activation = false;
  Count block_activation_rows = 1;
  double block_activation_instructions = 0;
  double hidden_launch = 0;

  TileSchedule schedule = TileSchedule::grid;
  bool swap_operands = false;
  bool sync_mma = false;
  Count thread_registers = 0;
  double overlap = 1;
  double setup = 0;
  double trip = 0;
  double tile_change = 0;
  double epilogue = 0;
  double idle_tile = 0;
  double handover = 0;
  double promotion = 0;
  double tuned_promotion = 0;
  double padding_row = 0;
  double scale_word = 0;
  double widening_cost = 1;
  double integer_widening_cost = 1;
  double drift = 0;
  double strided_share = 0;
};

/// Latencies are in SM cycles, and `_instructions` count thread instructions.
struct ExpertsRecipe {
  std::string name;
  bool builtin = false;
  std::vector<DataType> types;
  std::vector<DataType> default_for;
  std::string gemm;               ///< name of the grouped GEMMs' recipe
  std::string block_gemm;         ///< replaces `gemm` for fp8_block
  Count row_padding = 1;          ///< an expert's rows are padded to a multiple of this
  double benchmark_activity = 1;  ///< tensor energy in a benchmark, relative to a GEMM

  Count threads = 0;
  Count index_kernels = 0;      ///< small kernels that turn counts into GEMM addresses
  Count fused_sort_tokens = 0;  ///< most tokens that one CTA sorts
  double kernel_latency = 0;
  double cold_misses = 0;  ///< serial DRAM loads before a cold kernel starts
  double activation_instructions = 0;
  double sum_instructions = 0;
  double cast_instructions = 0;
  double block_cast_instructions = 0;
  double microscale_instructions = 0;
  double padding_instructions = 0;
  double expert_latency = 0;  ///< to look up one local expert's rows
  double row_instructions = 0;
  double search_instructions = 0;
  double padding_latency = 0;
  Count block_cast_ctas = 0;  ///< on each SM; 0 for as many as the work has
  double block_cast_latency = 0;
  double result_cost = 1;  ///< traffic of a byte that `gemm` writes, relative to a plain GEMM's

  std::vector<DataType> split_engine_for;  ///< types for which engines prefer it under EP
  double pick_latency = 0;
  double sort_token_latency = 0;
  double sum_unroll = 1;
  double output_instructions = 0;
  Counts direct_sum_topk;  ///< values of topk whose final sum skips `output_instructions`
  ExpertGatherRecipe gather;

  /// Whether its GEMMs gather their rows. Otherwise it permutes them, and runs `gemm`.
  [[nodiscard]] bool gathers() const { return !gather.tiles.empty(); }

  static const Schema<ExpertsRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("experts"); }
  /// Loads a built-in recipe or a TOML file as it stands on `gpu`. Throws InputError.
  static ExpertsRecipe load(std::string_view reference, GpuFile& gpu);
};

}  // namespace warpline
