// Fits the host costs of serving engines to measured runs.
#pragma once

#include "validation/calibration.hpp"
#include "validation/runs/run_scores.hpp"

namespace warpline {

struct EngineCalibration {
  Calibration calibration;  ///< its errors are TPOT's
  Rows errors;              ///< of each figure, on the runs that were fitted and on the others
};

/// Fits the costs that `names` lists, or else all six, of each engine that the runs use. The runs
/// of the models in `held_out` take no part; with none, each third run is held out. Throws
/// InputError.
EngineCalibration calibrate_engines(std::span<const MeasuredRun> runs,
                                    std::span<const std::string> names,
                                    std::span<const std::string> held_out, const Context& context);

}  // namespace warpline
