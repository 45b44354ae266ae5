// Mamba-2's selective scan, in the chunked form of Dao and Gu (arXiv 2405.21060).
#pragma once

#include "sim/kernel.hpp"
#include "workloads/kernels/attention/problem.hpp"
#include "workloads/kernels/scan/problem.hpp"
#include "workloads/recipe_file.hpp"

namespace warpline {

struct ScanRecipe {
  std::string name;
  bool builtin = false;
  Count threads = 0;
  double decay_instructions = 0;  ///< per pair of tokens in a chunk
  double backward_ratio = 0;      ///< backward work relative to forward

  static const Schema<ScanRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("scan"); }
  static ScanRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<ScanRecipe>(reference, gpu);
  }
};

/// The last kernel is the one that writes the output.
void add_scan_kernels(Kernels& kernels, const Scan& problem, double cold, const ScanRecipe& recipe,
                      const GpuSpec& gpu);

}  // namespace warpline
