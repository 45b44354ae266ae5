// How one library runs the gated delta rule.
#pragma once

#include <string>
#include <vector>

#include "workloads/kernels/recurrence/chunk_walk.hpp"
#include "workloads/kernels/recurrence/state_update.hpp"
#include "workloads/kernels/recurrence/tile_kernels.hpp"
#include "workloads/recipe_file.hpp"

namespace warpline {

/// Delays are in SM cycles.
struct LinearAttentionRecipe {
  std::string name;
  bool builtin = false;
  std::vector<DataType> types;  ///< empty if it has no kernel for this GPU
  bool fused = false;           ///< it has one prefill kernel, and none for decode or backward
  Count chunk = 0;              ///< tokens
  ChunkWalkRecipe walk;         ///< only if `fused`; the fields below only if not

  Count state_columns = 32;   ///< value columns of a CTA that passes the state on
  Count output_columns = 64;  ///< value columns of a CTA that makes the output
  double solve_row = 0;       ///< delay for each row of a chunk's triangular system

  TileKernelRecipe tiles;
  StateUpdateRecipe update;

  static const Schema<LinearAttentionRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("linear_attention"); }
  static LinearAttentionRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<LinearAttentionRecipe>(reference, gpu);
  }
};

}  // namespace warpline
