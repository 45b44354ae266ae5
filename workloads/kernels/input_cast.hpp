// The kernel with which an inference library casts a GEMM's BF16 input, and finds its scales.
#pragma once

#include "hw/spec.hpp"
#include "models/data_type.hpp"
#include "sim/kernel.hpp"

namespace warpline {

struct InputCastRecipe {
  Count threads = 0;
  Count vector = 0;            ///< elements per load
  bool by_rows = false;        ///< each CTA loops over one row
  Count warp_rows_from = 0;    ///< row count from which each warp takes a row; 0 for never
  Count warp_rows_per_sm = 0;  ///< added to warp_rows_from per SM
  double instructions = 0;     ///< per element
  double latency = 0;          ///< SM cycles after each load
  double unroll = 1;           ///< loads that a thread has in flight along its row

  static Schema<InputCastRecipe> schema();
};

struct InputCast {
  Count rows = 0;
  Count columns = 0;
  DataType type = DataType::fp8;
  double cold = 1;  ///< the share of the input that comes from DRAM
};

void add_input_cast(Kernels& kernels, const InputCast& problem, const InputCastRecipe& recipe,
                    const GpuSpec& gpu);

}  // namespace warpline
