// The datasheet's figures, derived from a spec's per-SM rates.
#pragma once

#include "hw/spec.hpp"
#include "models/data_type.hpp"

namespace warpline {

/// Dense FLOP/s; 0 for a type that the GPU lacks. Datasheets quote tensor peaks at a clock of
/// their own, and FP32 at the boost clock.
double peak_flops(const GpuSpec& gpu, DataType type);

}  // namespace warpline
