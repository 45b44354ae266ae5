#include "models/long_run.hpp"

#include <algorithm>

#include "models/interconnect.hpp"

namespace warpline {

GpuSpec slowest_when_hot(GpuSpec gpu, Count gpus) {
  PowerSpec& power = gpu.power;
  const double heat = power.limit / std::max(power.limit, power.hot_limit);
  power.idle += power.hot_loss * heat + power.spread * power.limit * expected_largest(gpus);
  return gpu;
}

}  // namespace warpline
