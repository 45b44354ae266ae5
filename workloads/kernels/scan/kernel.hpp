// Mamba-2's selective scan, in the chunked form of Dao and Gu (arXiv 2405.21060).
#pragma once

#include "sim/kernel.hpp"
#include "workloads/kernels/attention/problem.hpp"
#include "workloads/kernels/recurrence/chunk_walk.hpp"
#include "workloads/kernels/scan/problem.hpp"
#include "workloads/recipe_file.hpp"

namespace warpline {

enum class ScanForm : std::uint8_t {
  streams,  ///< three ideal kernels, limited only by memory and the compute pipes
  tiles,    ///< the five Triton kernels of the reference implementation
  fused,    ///< one kernel, in which a CTA keeps a head's state on chip
};
const Choices& choices_of(ScanForm);

struct ScanRecipe {
  std::string name;
  bool builtin = false;
  Count threads = 0;
  double decay_instructions = 0;  ///< per pair of tokens in a chunk
  double backward_ratio = 0;      ///< backward work relative to forward
  ScanForm form = ScanForm::streams;
  /// Empty if it has no kernel for this GPU.
  std::vector<DataType> types{DataType::bf16, DataType::fp16};
  ChunkWalkRecipe walk;  ///< of the fused form

  static const Schema<ScanRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("scan"); }
  static ScanRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<ScanRecipe>(reference, gpu);
  }
};

/// The `streams` form. The last kernel is the one that writes the output.
void add_scan_kernels(Kernels& kernels, const Scan& problem, double cold, const ScanRecipe& recipe,
                      const GpuSpec& gpu);

}  // namespace warpline
