// What a profiled run's kernels would take on a GPU, and how much of it has no model.
#pragma once

#include "validation/import/recording.hpp"

namespace warpline {

struct ReplayedRow {
  const TableRow* row = nullptr;
  double calls = 0;
  double measured_seconds = 0;  ///< of all its launches; 0 if the profile has no durations
  BoundCase bound;
  std::shared_ptr<const Prediction> prediction;  ///< of one call; none if it is not modelled

  [[nodiscard]] double predicted_seconds() const {
    return prediction ? calls * prediction->estimate.seconds : 0;
  }
};

struct Replay {
  std::vector<ReplayedRow> rows;
  std::shared_ptr<const Platform> platform;  ///< of the first case
  double measured_seconds = 0;
  double modelled_seconds = 0;   ///< measured time of the rows that have predictions
  double predicted_seconds = 0;  ///< for the same rows
  std::vector<std::string> warnings;
};

/// The result points into `profile`. Throws InputError.
Replay replay_of(const Table& profile, const Overrides& overrides);

}  // namespace warpline
