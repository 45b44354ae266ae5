// An expert layer, and its candidate tiles, for a library whose GEMMs gather their rows.
#pragma once

#include <array>
#include <vector>

#include "models/memory.hpp"
#include "sim/machine.hpp"
#include "workloads/kernels/experts/problem.hpp"
#include "workloads/kernels/experts/recipe.hpp"
#include "workloads/kernels/gemm/problem.hpp"

namespace warpline {

inline DataType weight_type(const Experts& problem) {
  return problem.weight_dtype.value_or(problem.dtype);
}

/// Whether the recipe has a kernel for the problem's inputs and weights. The GPU may still lack the
/// inputs' type.
bool has_kernel(const ExpertsRecipe& recipe, const Experts& problem);

/// The tile as a GemmMapping, which is how retuning identifies it.
GemmMapping mapping_of(const ExpertTile& tile);

/// Must not outlive its constructor's arguments.
class GatherLayer {
 public:
  /// The problem must come from Experts::completed(), and satisfy has_kernel(). Throws InputError
  /// if it is too large.
  GatherLayer(const Experts& completed, const ExpertsRecipe& library, const GpuSpec& spec,
              const Machine& capacity, Count replay_copies);
  GatherLayer(const GatherLayer&) = delete;
  GatherLayer& operator=(const GatherLayer&) = delete;

  const Experts& problem;
  const ExpertsRecipe& recipe;
  const GpuSpec& gpu;
  const Machine& machine;
  Count hidden;  ///< with the library's padding
  Count ffn;     ///< with the library's padding
  /// Token-expert pairs that the library is handed: those of all GPUs, or only its own if a
  /// dispatch has delivered them.
  Count pairs;
  Count buffer_rows;  ///< rows of the buffers between the kernels
  double memory_bytes = 0;
  double cold = 1;            ///< the share of the layer's data that comes from or goes to DRAM
  bool is_benchmark = false;  ///< the weights are zeros and constants, as in the benchmarks

  /// The first GEMM's columns: gate and up, or up alone.
  [[nodiscard]] Count up_columns() const { return (problem.gated ? 2 : 1) * ffn; }
  [[nodiscard]] bool fuses_activation() const {
    return recipe.gather.fused_activation && problem.dtype != DataType::fp8_block;
  }
  /// The delay in each trip to apply FP32 block scales; 0 for a type that has none.
  [[nodiscard]] double promotion_cycles(bool tuned) const;
  /// The size of one row of `depth` elements, with its scales.
  [[nodiscard]] double input_row_bytes(Count depth) const;
  [[nodiscard]] double weight_row_bytes(Count depth) const;
  /// The chance that a kernel's output is evicted to DRAM before it is read, given `bytes` of
  /// traffic.
  [[nodiscard]] double spilled(double bytes) const { return cold * miss_ratio(bytes, gpu.l2); }
  /// Row tiles over all experts. Each expert is padded to whole tiles.
  [[nodiscard]] Count row_tiles(Count tile_m) const { return rows_.row_tiles(tile_m); }

  /// The tile that the library's rule picks when its tuner has not run.
  [[nodiscard]] const ExpertTile& untuned_tile() const;
  /// The tiles that the library's tuner times: untuned_tile() first, and then those whose m is near
  /// the experts' real token counts.
  [[nodiscard]] std::vector<const ExpertTile*> tuner_tiles() const;
  /// The recipe's tile with that mapping; null if it has none.
  [[nodiscard]] const ExpertTile* tile_with(const GemmMapping& mapping) const;

 private:
  [[nodiscard]] bool has_types(const ExpertTile& tile) const {
    return tile.dtype == problem.dtype && tile.weight_dtype == weight_type(problem);
  }

  std::array<Gemm, 2> gemms_;
  GemmShape rows_;  ///< the shape of gemms_[0]
};

}  // namespace warpline
