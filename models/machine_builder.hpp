#pragma once

#include "hw/spec.hpp"
#include "sim/machine.hpp"

namespace warpline {

/// A hardware file's values as the solver's costs, capacities and energies.
Machine build_machine(const GpuSpec& gpu);

}  // namespace warpline
