// The kernel that casts BF16 activations to a narrow type, and finds their scales.
#pragma once

#include "hw/spec.hpp"
#include "models/data_type.hpp"
#include "sim/kernel.hpp"

namespace warpline {

struct QuantizeRecipe {
  Count threads = 0;
  Count vector = 0;
  bool by_rows = false;
  Count warp_rows_from = 0;
  Count warp_rows_per_sm = 0;
  double instructions = 0;
  double latency = 0;

  static Schema<QuantizeRecipe> schema();
};

struct Quantize {
  Count rows = 0;
  Count columns = 0;
  DataType type = DataType::fp8;
  double cold = 1;  ///< the share of the input that comes from DRAM
};

void add_quantize_kernel(Kernels& kernels, const Quantize& problem, const QuantizeRecipe& recipe,
                         const GpuSpec& gpu);

}  // namespace warpline
