// Robust least squares within bounds. It knows nothing of GPUs, and only its source sees Eigen.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace warpline {

using Numbers = std::vector<double>;

struct FitProblem {
  /// Called from several threads at once.
  std::function<Numbers(const Numbers&)> residuals;
  Numbers start;
  Numbers lower;
  Numbers upper;
  Numbers weights;           ///< of the residuals, in any unit; empty for equal ones
  int most_iterations = 40;  ///< for each of the two finite-difference steps
  double pull = 1e-6;        ///< towards `start`; matters only where the data do not constrain
};

struct FitResult {
  Numbers solution;
  /// Unknowns that move no residual. They keep their starting values.
  std::vector<std::size_t> idle;
  /// Sets of unknowns that can change together (or, for one, alone) and barely move the residuals.
  std::vector<std::vector<std::size_t>> inseparable;
};

/// Levenberg-Marquardt under a soft L1 loss, which counts a large residual by its size and not its
/// square. Unknowns and residuals should be logarithms, since steps and tolerances are absolute.
FitResult fit_least_squares(const FitProblem& problem);

}  // namespace warpline
