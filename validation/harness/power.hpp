// Power and the SM clock under a load that has lasted.
#pragma once

#include "validation/harness/bench.hpp"

namespace warpline {

/// The columns that measure_power() fills.
const Names& power_columns();

/// Keeps the load going for two more seconds, and gives the medians of the second one's readings;
/// nothing if the GPU has no sensor. One call of `launch` takes `seconds` and runs `kernels`.
std::vector<Assignment> measure_power(Bench& bench, const std::function<void()>& launch,
                                      double seconds, Count kernels);

}  // namespace warpline
