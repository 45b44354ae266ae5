#include "validation/least_squares.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <thread>

#include <Eigen/Cholesky>
#include <Eigen/SVD>

#include "base/text.hpp"
#include "base/workers.hpp"

namespace warpline {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double kSoftness = 0.03;  // the loss turns linear at about the measurement noise
/// Finite-difference steps. They are wide, to span the small jumps from waves and tile choices.
constexpr auto kDifferences = std::to_array({0.1, 0.02});
constexpr int kMostRetries = 8;
constexpr double kLeastGain = 1e-4;  // of the loss, for one iteration
/// A direction is open (unconstrained) if a unit step along it moves the RMS residual by less than
/// this.
constexpr double kOpenDirection = 0.004;
constexpr double kLeastShare = 0.3;  // of an open direction, for an unknown to be reported

VectorXd as_vector(const Numbers& numbers) {
  return Eigen::Map<const VectorXd>(numbers.data(), std::ssize(numbers));
}

class Fitter {
 public:
  explicit Fitter(const FitProblem& problem)
      : problem_(problem),
        lower_(as_vector(problem.lower)),
        upper_(as_vector(problem.upper)),
        start_(clamped(as_vector(problem.start))),
        x_(start_),
        residuals_(residuals(x_)),
        weights_(problem.weights.empty() ? VectorXd::Ones(residuals_.size()).eval()
                                         : as_vector(problem.weights)) {
    weights_ /= weights_.sum();
  }

  FitResult run() {
    for (const double difference : kDifferences) {
      damping_ = 1e-3;
      for (int i = 0; i < problem_.most_iterations && improve(jacobian(difference)); ++i) {
      }
    }
    FitResult result{.solution = Numbers(x_.begin(), x_.end())};
    diagnose(jacobian(kDifferences.back()), result);
    return result;
  }

 private:
  [[nodiscard]] VectorXd clamped(const VectorXd& x) const {
    return x.cwiseMax(lower_).cwiseMin(upper_);
  }
  [[nodiscard]] VectorXd residuals(const VectorXd& x) const {
    return as_vector(problem_.residuals(Numbers(x.begin(), x.end())));
  }
  static Eigen::ArrayXd stretch(const VectorXd& residuals) {
    return (1 + (residuals.array() / kSoftness).square()).sqrt();
  }
  [[nodiscard]] double loss(const VectorXd& x, const VectorXd& residuals) const {
    return 2 * kSoftness * kSoftness * (weights_.array() * (stretch(residuals) - 1)).sum() +
           problem_.pull * (x - start_).squaredNorm();
  }

  [[nodiscard]] MatrixXd jacobian(double difference) const {
    MatrixXd slopes = MatrixXd::Zero(residuals_.size(), x_.size());
    std::atomic<Index> next = 0;
    const auto fill_columns = [&] {
      for (Index j = next++; j < x_.size(); j = next++) {
        const VectorXd step = VectorXd::Unit(x_.size(), j) * difference;
        const VectorXd above = clamped(x_ + step);
        const VectorXd below = clamped(x_ - step);
        if (above[j] == below[j]) continue;
        slopes.col(j) = (residuals(above) - residuals(below)) / (above[j] - below[j]);
      }
    };
    std::vector<std::future<void>> helpers;
    for (Index i = 1; i < std::min<Index>(usual_threads(), x_.size()); ++i) {
      helpers.push_back(std::async(std::launch::async, fill_columns));
    }
    try {
      fill_columns();
    } catch (...) {
      next = x_.size();  // so that the helpers start no other column, as after Ctrl-C
      throw;
    }
    for (auto& helper : helpers) helper.get();
    return slopes;
  }

  /// Takes one step, and says whether it gained enough to try another.
  bool improve(const MatrixXd& slopes) {
    const VectorXd weights = weights_.array() / stretch(residuals_);
    MatrixXd curvature = slopes.transpose().lazyProduct(weights.asDiagonal() * slopes);
    curvature.diagonal().array() += problem_.pull;
    VectorXd gradient = slopes.transpose().lazyProduct(weights.cwiseProduct(residuals_)) +
                        problem_.pull * (x_ - start_);
    for (Index j = 0; j < x_.size(); ++j) {
      const bool pinned = gradient[j] > 0 ? x_[j] <= lower_[j] : x_[j] >= upper_[j];
      if (!pinned) continue;
      curvature.row(j).setZero();
      curvature.col(j).setZero();
      gradient[j] = 0;
    }
    const double before = loss(x_, residuals_);
    for (int retry = 0; retry < kMostRetries; ++retry, damping_ *= 4) {
      const MatrixXd damped = curvature + damping_ * MatrixXd::Identity(x_.size(), x_.size());
      const VectorXd x = clamped(x_ - damped.llt().solve(gradient));
      const VectorXd moved = residuals(x);
      const double after = loss(x, moved);
      if (after >= before) continue;
      x_ = x;
      residuals_ = moved;
      damping_ /= 4;
      return before - after > kLeastGain * before;
    }
    return false;
  }

  /// Finds the directions that barely move the residuals, from the singular vectors of J'J. Each
  /// column is first normalised by the number of rows that it affects, so that a rare kernel's
  /// constant does not look weakly constrained.
  static void diagnose(MatrixXd slopes, FitResult& result) {
    for (Index j = 0; j < slopes.cols(); ++j) {
      const auto moved = static_cast<double>((slopes.col(j).array() != 0).count());
      if (moved == 0) result.idle.push_back(static_cast<std::size_t>(j));
      slopes.col(j) /= std::sqrt(std::max(moved, 1.0));
    }
    MatrixXd gram = slopes.transpose().lazyProduct(slopes);
    for (const std::size_t j : result.idle) gram.diagonal()[static_cast<Index>(j)] = 1;
    const Eigen::JacobiSVD<MatrixXd, Eigen::NoQRPreconditioner> svd(gram, Eigen::ComputeFullV);
    for (Index d = gram.cols(); d-- > 0;) {  // the weakest first
      if (svd.singularValues()[d] > kOpenDirection * kOpenDirection) break;
      const VectorXd shares = svd.matrixV().col(d).cwiseAbs();
      std::vector<std::size_t> members;
      for (Index j = 0; j < shares.size(); ++j) {
        if (shares[j] >= kLeastShare * shares.maxCoeff()) members.push_back(std::size_t(j));
      }
      if (!contains(result.inseparable, members)) result.inseparable.push_back(members);
    }
  }

  const FitProblem& problem_;
  VectorXd lower_;
  VectorXd upper_;
  VectorXd start_;
  VectorXd x_;
  VectorXd residuals_;
  VectorXd weights_;  ///< they sum to 1
  double damping_ = 0;
};

}  // namespace

FitResult fit_least_squares(const FitProblem& problem) { return Fitter(problem).run(); }

}  // namespace warpline
