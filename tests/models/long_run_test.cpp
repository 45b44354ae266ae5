#include "models/long_run.hpp"

#include <cmath>
#include <numbers>

#include <gtest/gtest.h>

#include "hw/gpu_file.hpp"

namespace warpline {
namespace {

TEST(LongRun, TheExpectedLargestDrawMatchesTheTablesOfOrderStatistics) {
  EXPECT_EQ(expected_largest(1), 0);
  EXPECT_NEAR(expected_largest(2) * std::sqrt(std::numbers::pi), 1, 0.05);
  EXPECT_NEAR(expected_largest(8) / 1.4236, 1, 0.02);
  EXPECT_NEAR(expected_largest(1000) / 3.2414, 1, 0.02);
}

TEST(LongRun, AHotGpuLosesPowerAndACoolerOneLosesLess) {
  GpuSpec gpu = load_gpu("h100").spec;
  gpu.power.hot_loss = 100;
  gpu.power.spread = 0.01;
  const auto lost = [&](Count gpus) { return slowest_when_hot(gpu, gpus).power.idle - gpu.power.idle; };
  EXPECT_NEAR(lost(1), 100, 1e-9);
  EXPECT_NEAR(lost(1000), 100 + 7 * 3.2414, 0.5);
  gpu.power.limit = 350;
  EXPECT_NEAR(lost(1), 50, 1e-9);
}

}  // namespace
}  // namespace warpline
