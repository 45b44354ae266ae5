// How a case is run and timed, so that the time means what the model's does.
#pragma once

#include "validation/harness/plan.hpp"

namespace warpline {

/// The columns that measure() may fill.
const Names& timing_columns();

class Measurer {
 public:
  Measurer(Bench& bench, bool wants_counters) : bench_(bench), wants_counters_(wants_counters) {}

  /// Throws Unsupported or MeasureError.
  std::vector<Assignment> measure(const HarnessJob& job);
  /// Why there are no counters; empty if there are, or none was asked for.
  [[nodiscard]] const std::string& denial() const { return denial_; }

 private:
  Bench& bench_;
  bool wants_counters_;
  std::string denial_;
};

}  // namespace warpline
