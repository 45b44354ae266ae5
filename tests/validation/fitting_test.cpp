#include <gmock/gmock.h>

#include "validation/least_squares.hpp"
#include "validation/scoring.hpp"

namespace warpline {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::IsEmpty;

/// Fits the model to y = 2 + t / 2 at twenty points, of which one may be spoiled.
template <class Model>
FitResult fit_line(Model model, const Numbers& upper, double outlier = 0) {
  const auto residuals = [=](const Numbers& x) {
    Numbers errors;
    for (int t = -10; t < 10; ++t)
      errors.push_back(model(x, t) - (2 + 0.5 * t) - (t == 3 ? outlier : 0));
    return errors;
  };
  return fit_least_squares({residuals, Numbers(upper.size(), 0), Numbers(upper.size(), -9), upper});
}

double line(const Numbers& x, double t) { return x[0] + x[1] * t; }

TEST(LeastSquares, FindsTheTruthDespiteAnOutlier) {
  // Plain least squares would move the intercept by about 5.
  const FitResult fit = fit_line(line, {9, 9}, 100);
  EXPECT_THAT(fit.solution, ElementsAre(DoubleNear(2, 0.01), DoubleNear(0.5, 0.01)));
  EXPECT_THAT(fit.inseparable, IsEmpty());
}

TEST(LeastSquares, StopsAtABound) { EXPECT_EQ(fit_line(line, {1.5, 9}).solution[0], 1.5); }

TEST(LeastSquares, ReportsWhatTheDataCannotSettle) {
  const FitResult fit =
      fit_line([](const Numbers& x, double t) { return line(x, t) + x[2]; }, {9, 9, 9, 9});
  EXPECT_NEAR(fit.solution[0] + fit.solution[2], 2, 1e-3);
  EXPECT_THAT(fit.inseparable, ElementsAre(ElementsAre(0, 2)));
  EXPECT_THAT(fit.idle, ElementsAre(3));
  EXPECT_EQ(fit.solution[3], 0);
}

TEST(Scoring, SummarisesAbsoluteErrors) {
  const ErrorSummary summary = summarise({0.1, -0.2, 0.0, 0.4, -0.8});
  EXPECT_EQ(summary.rows, 5);
  EXPECT_DOUBLE_EQ(summary.mean, 0.3);
  EXPECT_DOUBLE_EQ(summary.median, 0.2);
  EXPECT_DOUBLE_EQ(summary.p90, 0.64);  // six tenths of the way from 0.4 to 0.8
  EXPECT_DOUBLE_EQ(summary.worst, 0.8);
  EXPECT_DOUBLE_EQ(summary.bias, -0.1);
}

TEST(Holdout, TakesAFifthOfShapesInEveryType) {
  int held_out = 0;
  for (Count m = 1; m <= 2000; ++m) {
    const bool held = is_held_out({Gemm{m * 128, 4096, 4096}});
    EXPECT_EQ(is_held_out({Gemm{m * 128, 4096, 4096, DataType::fp8, true}, "label", "cutlass"}),
              held);
    held_out += held ? 1 : 0;
  }
  EXPECT_NEAR(held_out, 400, 60);
}

}  // namespace
}  // namespace warpline
