// Fits the host costs of serving engines to measured runs.
#pragma once

#include "validation/calibration.hpp"
#include "validation/runs/run_scores.hpp"

namespace warpline {

struct EngineCalibration {
  Calibration calibration;  ///< its errors are TPOT's
  Rows errors;              ///< of each figure, on the runs that were fitted and on the others
};

/// Fits the costs that `names` lists, or else all six, of each engine that the runs use. Runs of
/// the models in `held_out` are scored but not fitted. If `held_out` is empty, every third run is
/// held out; if it says "none", no run is. Throws InputError.
EngineCalibration calibrate_engines(std::span<const MeasuredRun> runs,
                                    std::span<const std::string> names,
                                    std::span<const std::string> held_out, const Context& context);

}  // namespace warpline
