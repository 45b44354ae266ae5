// The built-in GPU that is most like one which a profile or a driver only describes.
#pragma once

#include "base/arithmetic.hpp"
#include "base/text.hpp"

namespace warpline {

/// The built-in GPUs of a compute capability (90 for 9.0), the usual one first.
Names gpus_of_capability(Count capability);

/// A 0 means that the value is not known.
struct GpuDescription {
  Count capability = 0;
  Count sms = 0;
  double dram_bandwidth = 0;  ///< B/s
};

/// Of the GPUs with the nearest capability, the one with those SMs and the nearest bandwidth. It is
/// empty if the capability is not known.
std::string_view most_alike_gpu(const GpuDescription& gpu);

}  // namespace warpline
