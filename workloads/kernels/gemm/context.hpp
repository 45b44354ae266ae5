#pragma once

#include <optional>

#include "models/widening.hpp"
#include "sim/machine.hpp"
#include "workloads/kernels/gemm/problem.hpp"
#include "workloads/kernels/gemm/recipe.hpp"

namespace warpline {

/// What stays the same from one mapping of a GEMM to the next.
struct GemmContext {
  const GemmShape& shape;
  const GemmRecipe& recipe;
  const GpuSpec& gpu;
  const Machine& machine;
  double input_bytes = 0;
  double weight_bytes = 0;
  double cold = 1;            ///< the share of W and C that comes from or goes to DRAM
  double input_cold = 1;      ///< as `cold`, for A, which a cast may have just left in L2
  double result_traffic = 1;  ///< bytes of C moved, relative to writing it once
  std::optional<StoredWeights> widened;  ///< set if the kernel must dequantise the weights
  double copy_bytes = kVectorBytes;      ///< that a thread copies at once; fewer if unaligned

  [[nodiscard]] bool is_narrow() const { return copy_bytes < kVectorBytes; }
  /// Whether the kernel multiplies with mma.sync although the GPU has a later instruction.
  [[nodiscard]] bool is_legacy() const {
    return runs_legacy(recipe, gpu, shape.dtype, widened.has_value());
  }
  [[nodiscard]] MmaKind mma_kind() const {
    return is_legacy() ? MmaKind::mma_sync : gpu.tensor.instruction;
  }
};

}  // namespace warpline
