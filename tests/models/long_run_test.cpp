#include "models/long_run.hpp"

#include <gtest/gtest.h>

#include "hw/gpu_file.hpp"

namespace warpline {
namespace {

TEST(LongRun, AHotGpuLosesPowerAndACoolerOneLosesLess) {
  GpuSpec gpu = load_gpu("h100").spec;
  gpu.power.hot_loss = 100;
  gpu.power.spread = 0.01;
  const auto lost = [&](Count gpus) {
    return slowest_when_hot(gpu, gpus).power.idle - gpu.power.idle;
  };
  EXPECT_NEAR(lost(1), 100, 1e-9);
  EXPECT_NEAR(lost(1000), 100 + 7 * 3.2414, 0.7);  // the largest of 1000 normal draws
  gpu.power.limit = 350;
  EXPECT_NEAR(lost(1), 50, 1e-9);
}

}  // namespace
}  // namespace warpline
