// Power and the SM clock under a sustained load.
#pragma once

#include "validation/harness/bench.hpp"

namespace warpline {

/// The columns that measure_power() fills.
const Names& power_columns();

/// Keeps the load going for two more seconds, and returns the median readings of the last second.
/// It returns nothing if the GPU has no sensor. One call of `launch` takes `seconds` and runs
/// `kernels` kernels.
std::vector<Assignment> measure_power(Bench& bench, const std::function<void()>& launch,
                                      double seconds, Count kernels);

}  // namespace warpline
