// Converts a launch's counters to demand on the profiled GPU.
#pragma once

#include "workloads/kernels/counted/resources.hpp"
#include "workloads/platform.hpp"

namespace warpline {

/// The GPU that the launch ran on. If it names none, that is the platform's before any change.
/// Throws InputError.
Hardware profiled_hardware(const CountedKernel& launch, const Platform& platform);

/// The type of the launch's tensor work.
inline DataType tensor_type(const CountedKernel& launch) {
  return launch.dtype.value_or(DataType::bf16);
}

struct CountedDemand {
  Demand known;  ///< of the whole launch
  /// The most work that the suspected resource can have had.
  Demand suspected;
  /// The measured time. With none, it is the least that the counts and percentages allow together.
  double seconds = 0;
  double clock_hz = 0;
  bool uses_tensor_cores = false;
};

/// `suspect` is a resource with no counter, which the caller supposes to have been busy. Throws
/// InputError.
CountedDemand counted_demand(const CountedKernel& launch, const Hardware& profiled,
                             std::optional<Resource> suspect);

}  // namespace warpline
