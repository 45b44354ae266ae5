// Fits the host costs of training frameworks, or any other keys, to measured steps.
#pragma once

#include "validation/calibration.hpp"
#include "validation/runs/measured_steps.hpp"

namespace warpline {

/// Fits the keys that `names` lists, or else the host costs that have a `fit` range in the steps'
/// frameworks. The steps of the models in `held_out` take no part; if it is empty, each third
/// step is held out, and if it says "none", no step is. Throws InputError.
Calibration calibrate_frameworks(std::span<const MeasuredStep> steps,
                                 std::span<const std::string> names,
                                 std::span<const std::string> held_out);

}  // namespace warpline
