// The datasheet's figures, derived from a spec's per-SM rates.
#pragma once

#include "hw/spec.hpp"
#include "models/data_type.hpp"
#include "sim/breakdown.hpp"

namespace warpline {

/// Dense FLOP/s; 0 for a type that the GPU lacks. Datasheets quote tensor peaks at a clock of
/// their own, and FP32 at the boost clock.
double peak_flops(const GpuSpec& gpu, DataType type);

/// The roofline of an operation that only moves bytes.
inline Roofline memory_roofline(double bytes, const GpuSpec& gpu) {
  return {.bytes = bytes,
          .peak_flops = peak_flops(gpu, DataType::fp32),
          .peak_bytes = gpu.dram.bandwidth};
}

}  // namespace warpline
