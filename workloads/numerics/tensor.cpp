#include "workloads/numerics/tensor.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <Eigen/Core>
#include <fmt/core.h>

#include "base/interrupt.hpp"
#include "base/random.hpp"

namespace warpline {
namespace {

Count checked_size(Count rows, Count columns) {
  if (rows > 0 && columns > 0 && real(rows) * real(columns) <= real(kMostTensorElements))
    return rows * columns;
  throw InputError(
      fmt::format("a tensor of '{} x {}' is {}", rows, columns,
                  rows > 0 && columns > 0 ? "over the limit of 2^28 elements" : "empty"));
}

}  // namespace

Tensor::Tensor(Count row_count, Count column_count)
    : rows(row_count), columns(column_count), values(as_size(checked_size(rows, columns))) {}

const Choices& choices_of(Distribution /*tag*/) {
  static const Choices choices{{"gaussian", "heavy_tailed"},
                               {{"normal", "gaussian"}, {"student_t", "heavy_tailed"}}};
  return choices;
}

/// A radius times a cosine: Box and Muller's method, and Bailey's for the t distribution.
Tensor random_tensor(Count rows, Count columns, Distribution distribution, double freedom,
                     Count seed, Count use) {
  constexpr Count kBatch = 1024;
  constexpr float kBit = 0x1p-31F;
  using Batch = Eigen::Array<float, kBatch, 1>;
  Tensor tensor(rows, columns);
  Random random(seed, use);
  const auto nu = static_cast<float>(freedom);
  Batch uniform;
  Batch angle;
  for (Count first = 0; first < rows * columns; first += kBatch) {
    InterruptCheck::poll();
    for (Count i = 0; i < kBatch; ++i) {
      const std::uint64_t bits = random.next();
      uniform[i] = static_cast<float>(static_cast<std::int32_t>(bits >> 33U)) + 0.5F;
      angle[i] = static_cast<float>(static_cast<std::int32_t>(bits & 0x7FFFFFFFU));
    }
    Batch squared = -2 * (uniform * kBit).log();
    if (distribution == Distribution::heavy_tailed) squared = nu * ((squared / nu).exp() - 1);
    // Eigen's sqrt() starts from an estimate that differs between makes of processor.
    const Batch radius = squared.unaryExpr([](float x) { return std::sqrt(std::max(x, 0.0F)); });
    const Batch values = radius * (angle * (kBit * std::numbers::pi_v<float>)).cos();
    std::copy_n(values.data(), std::min(kBatch, rows * columns - first),
                &tensor.values[as_size(first)]);
  }
  return tensor;
}

}  // namespace warpline
