// How one library runs a layer's experts: which grouped GEMMs, and what kernels around them.
#pragma once

#include "models/data_type.hpp"
#include "workloads/recipe_file.hpp"

namespace warpline {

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

  static const Schema<ExpertsRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("experts"); }
  static ExpertsRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<ExpertsRecipe>(reference, gpu);
  }
};

}  // namespace warpline
