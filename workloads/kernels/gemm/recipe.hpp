// How one library builds its GEMM kernels on one family of matrix instructions.
#pragma once

#include <string>
#include <vector>

#include "hw/gpu_file.hpp"
#include "models/data_type.hpp"
#include "workloads/kernels/quantize.hpp"

namespace warpline {

enum class TileRule : std::uint8_t {
  fastest,       ///< by the solver, as a well-tuned heuristic would
  fewest_waves,  ///< DeepGEMM's rule
};
const Choices& choices_of(TileRule);

/// One kernel that the library can pick, while a product's m is in [min_m, max_m].
struct TileOption {
  Count tile_m = 0;
  Count tile_n = 0;
  Count depth = 0;  ///< operand bytes along k in one stage
  Count cluster_m = 1;
  Count cluster_n = 1;
  Count min_m = 1;
  Count max_m = 0;
};

/// Each field's meaning is in recipe.cpp.
struct GemmRecipe {
  std::string name;  ///< as `impl` gives it: a built-in name or a path
  bool builtin = false;
  std::vector<DataType> types;
  std::vector<DataType> default_for;
  std::vector<TileOption> tiles;
  TileRule tile_rule = TileRule::fastest;
  Count max_stages = 0;
  Count max_split_k = 1;
  Count split_trips = 1;
  bool persistent = false;
  bool swap_operands = false;
  bool overlap_epilogue = false;
  bool wide_fp4 = false;
  Count band = 0;
  Count thread_registers = 0;
  Count scale_layout_kernels = 0;
  double setup = 0;
  double trip = 0;
  double epilogue = 0;
  double drift = 0;
  QuantizeRecipe quantize;

  static const Schema<GemmRecipe>& schema();
};

const Shelf& gemm_recipe_shelf();

/// The prefix that a recipe's keys have in a hardware file and in `--set`.
std::string gemm_recipe_prefix(std::string_view recipe_name);

/// Loads a built-in recipe or a TOML file as it stands on `gpu`, whose own entries for the recipe
/// apply too, and records its constants' provenance there. A recipe with no kernels for the GPU's
/// instructions comes back with no types. Throws InputError.
GemmRecipe load_gemm_recipe(std::string_view reference, GpuFile& gpu);

}  // namespace warpline
