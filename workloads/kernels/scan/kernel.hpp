// Mamba-2's selective scan, in the chunked form of Dao and Gu (arXiv 2405.21060).
#pragma once

#include "sim/kernel.hpp"
#include "workloads/kernels/attention/problem.hpp"
#include "workloads/recipe_file.hpp"

namespace warpline {

/// One scan over a batch of sequences.
struct Scan {
  Count batch = 1;
  Count seq_len = 0;  ///< 1 updates a stored state
  Count heads = 0;
  Count head_dim = 64;
  Count state = 128;  ///< state elements per channel
  Count groups = 1;   ///< groups of heads that share B and C
  Count chunk = 128;  ///< tokens per chunk
  Pass pass = Pass::forward;

  /// Throws InputError if a size is missing, too large or at odds.
  void check() const;
  /// The size of all sequences' FP32 states at one position.
  [[nodiscard]] double state_bytes() const {
    return real(batch) * real(heads) * real(head_dim) * real(state) * kFloatBytes;
  }
  /// The size of the 16-bit inputs (x, B, C and the step sizes) and the output.
  [[nodiscard]] double token_bytes() const;

  static const Schema<Scan>& schema();
};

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
