#pragma once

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
};

}  // namespace warpline
