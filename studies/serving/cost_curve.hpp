// What a part of a step costs at each size. The scheduler is asked at a few sizes, and the sizes
// between them are interpolated.
#pragma once

#include <map>

#include "workloads/plan/schedule.hpp"

namespace warpline {

/// How much one step counts for in a run's totals.
struct StepWeight {
  double steps = 0;
  double decoders = 0;  ///< requests that wait for it to get their next token

  [[nodiscard]] StepWeight operator*(double share) const {
    return {steps * share, decoders * share};
  }
};

struct CostTotals {
  Cost of_steps;
  Cost seen_by_decoders;  ///< each step's cost times its decoders
};

/// The largest of 1, 2, 3, 4, 6, 8, 12, ... that is at most `size`, and the next in that series.
std::pair<Count, Count> half_octave_around(Count size);

/// Starts with knots half an octave apart. If a run often asks for sizes between two knots, the
/// size asked for becomes a knot too. So the most frequent steps are the most exact.
class CostCurve {
 public:
  /// It solves no two sizes that are closer than 1 / `resolution` of the smaller.
  CostCurve(std::function<Cost(Count size)> solve, Count resolution)
      : solve_(std::move(solve)), resolution_(resolution) {}

  /// The seconds at `size`, which must be at least 1. Also adds the step to the totals.
  double seconds(Count size, StepWeight weight);
  /// Adds the totals since the last call.
  void take_totals(CostTotals& totals);

 private:
  struct Knot {
    Cost cost;
    StepWeight weight;
    Count visits = 0;  ///< to sizes between this knot and the next
  };
  using Knots = std::map<Count, Knot>;

  Knots::iterator knot_at(Count size);

  std::function<Cost(Count)> solve_;
  Count resolution_;
  Knots knots_;
};

/// A cost that depends on three sizes. It keeps a CostCurve for each pair of levels of `first` and
/// `second`, half an octave apart, and interpolates between the curves.
class CostSurface {
 public:
  CostSurface(std::function<Cost(Count size, Count first, Count second)> solve, Count resolution)
      : solve_(std::move(solve)), resolution_(resolution) {}

  /// `first` and `second` are at least 1.
  double seconds(Count size, double first, double second, StepWeight weight);
  void take_totals(CostTotals& totals);

 private:
  std::function<Cost(Count, Count, Count)> solve_;
  Count resolution_;
  std::map<std::pair<Count, Count>, CostCurve> curves_;
};

}  // namespace warpline
