#include "models/long_run.hpp"

#include <algorithm>
#include <numbers>

#include <boost/math/special_functions/erf.hpp>

namespace warpline {

// Blom's approximation (1958), which is within 2% for any count.
double expected_largest(Count count) {
  const double quantile = (real(count) - 0.375) / (real(count) + 0.25);
  return std::numbers::sqrt2 * boost::math::erf_inv(2 * quantile - 1);
}

GpuSpec slowest_when_hot(GpuSpec gpu, Count gpus) {
  PowerSpec& power = gpu.power;
  const double heat = power.limit / std::max(power.limit, power.hot_limit);
  power.idle += power.hot_loss * heat + power.spread * power.limit * expected_largest(gpus);
  return gpu;
}

}  // namespace warpline
