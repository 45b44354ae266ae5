// GEMM's demand, against values worked by hand.
#include <gmock/gmock.h>

#include "tests/support/files.hpp"
#include "tests/support/predictions.hpp"

namespace warpline {
namespace {

using enum DataType;

using testing::ElementsAre;
using testing::HasSubstr;

Prediction on(std::string_view gpu, const Gemm& gemm, RunConditions run = {}) {
  Platform platform(gpu);
  platform.set("dram.strided_cost", "1");
  return predict({.problem = gemm, .run = run}, platform);
}

constexpr GemmMapping kSquare{128, 128, 64, 1, 1, 4, 1};
constexpr double kMi = 1024 * 1024;

/// The share of repeated reads that reach H100's L2.
double uncoalesced() { return 1 - load_gpu("h100").spec.l2.coalescing; }

TEST(Gemm, DemandOfOneWave) {
  const auto [lowered, estimate] = on("h100", {.m = 1024, .n = 1024, .k = 512, .mapping = kSquare});
  EXPECT_EQ(lowered.kernels[0].ctas, 64);
  EXPECT_EQ(lowered.kernels[0].footprint.smem_bytes, 4 * 32768 + 1024);
  EXPECT_DOUBLE_EQ(estimate.work[Resource::tensor], 2 * 512 * kMi);
  // A and W are 1 MiB each and are read 8 times; C is 2 MiB, and a write costs L2 two reads.
  EXPECT_DOUBLE_EQ(estimate.work[Resource::l2], (2 + 14 * uncoalesced() + 2 * 2) * kMi);
  EXPECT_DOUBLE_EQ(estimate.work[Resource::dram], 4 * kMi);
  EXPECT_DOUBLE_EQ(lowered.roofline.bytes, 4 * kMi);
}

TEST(Gemm, OperandsCostDramMoreThanTheOutputDoes) {
  Platform platform("h100");
  platform.set("dram.strided_cost", "1.25");
  const Case item{Gemm{.m = 1024, .n = 1024, .k = 512, .mapping = kSquare}};
  EXPECT_DOUBLE_EQ(predict(item, platform).estimate.work[Resource::dram], (2 * 1.25 + 2) * kMi);
}

TEST(Gemm, AClusterReadsItsSharedOperandOnce) {
  GemmMapping mapping = kSquare;
  mapping.cluster_m = 2;
  const Gemm gemm{.m = 1024, .n = 1024, .k = 512, .mapping = mapping};
  EXPECT_DOUBLE_EQ(on("h100", gemm).estimate.work[Resource::l2],
                   (2 + (7 + 3) * uncoalesced() + 2 * 2) * kMi);
  // Hopper still delivers all of W to both SMs, and a Blackwell pair stages half each.
  EXPECT_DOUBLE_EQ(on("h100", gemm).estimate.work[Resource::l2_port] -
                       on("b200", gemm).estimate.work[Resource::l2_port],
                   4 * kMi);
}

TEST(Gemm, PaddingIsMultipliedButNotReadFromDram) {
  const Estimate estimate =
      on("h100", {.m = 129, .n = 128, .k = 65, .mapping = kSquare, .alignment = 8}).estimate;
  EXPECT_DOUBLE_EQ(estimate.work[Resource::tensor], 2.0 * 256 * 128 * 128);
  EXPECT_DOUBLE_EQ(estimate.work[Resource::dram], 2 * (129 * 65 + 128 * 65 + 129 * 128));
}

TEST(Gemm, BlockScalesAreTraffic) {
  const auto bytes = [](DataType type) {
    return on("b200", {.m = 100, .n = 256, .k = 1024, .dtype = type}).lowered.roofline.bytes -
           100 * 256 * 2;
  };
  EXPECT_EQ(bytes(fp8), 356 * 1024);
  EXPECT_EQ(bytes(fp8_block), 356 * 1024 + (100 + 2) * 8 * 4);
  EXPECT_EQ(bytes(mxfp8), 356 * 1024 + (128 + 256) * 32);
  EXPECT_EQ(bytes(nvfp4), 356 * 512 + (128 + 256) * 64);
  EXPECT_EQ(bytes(mxfp4), 356 * 512 + (128 + 256) * 32);
}

TEST(Gemm, HopperScalesBlocksOnTheFmaPipe) {
  const auto fma_work = [](DataType type) {
    return on("h100", {.m = 128,
                       .n = 128,
                       .k = 1024,
                       .dtype = type,
                       .mapping = {128, 128, 128, 1, 1, 4, 1}})
        .estimate.work[Resource::fma];
  };
  EXPECT_DOUBLE_EQ(fma_work(fp8_block) - fma_work(fp8), 128 * 128 * 8 / 32.0);
}

TEST(Gemm, QuantisingTheInputIsAKernelOfItsOwn) {
  Gemm gemm{.m = 8192, .n = 128, .k = 16384, .dtype = fp8_block, .quantize_input = true};
  const Prediction cast = on("h100", gemm);
  EXPECT_THAT(kernel_names(cast), ElementsAre("quantise input", "GEMM"));
  EXPECT_THAT(kernel_names(on("b200", gemm)),
              ElementsAre("quantise input", "scale layout", "scale layout", "GEMM"));
  gemm.quantize_input = false;
  // It reads 2 bytes an element and writes 1, and 4 more for each 128.
  EXPECT_NEAR(cast.estimate.work[Resource::dram] - on("h100", gemm).estimate.work[Resource::dram],
              128 * kMi * (3 + 4 / 128.0), 0.01 * kMi);
  EXPECT_THAT(kernel_names(on("h100", {64, 64, 64, bf16, true})), ElementsAre("GEMM"));
}

TEST(Gemm, ALongThinProductSplitsK) {
  const Prediction split = on("h100", {.m = 16, .n = 128, .k = 65536});
  EXPECT_THAT(kernel_names(split), ElementsAre("GEMM", "split-K sum"));
  const Prediction whole = on("h100", {.m = 16, .n = 128, .k = 65536, .mapping = {.split_k = 1}});
  EXPECT_LT(3 * split.estimate.seconds, whole.estimate.seconds);
}

TEST(Gemm, EachGroupHasItsOwnWeightsAndTiles) {
  const auto [lowered, estimate] =
      on("h100", {.n = 256, .k = 64, .batch = 2, .group_m = {300, 0, 1}, .mapping = kSquare});
  EXPECT_EQ(lowered.kernels[0].ctas, 2 * (3 + 1) * 2);
  EXPECT_DOUBLE_EQ(lowered.roofline.flop, 2.0 * 602 * 256 * 64);
  EXPECT_DOUBLE_EQ(lowered.roofline.bytes, 2 * (602 * 64 + 4 * 256 * 64 + 602 * 256));
}

TEST(Gemm, BatchesEvenGroupsAndListedGroupsAgree) {
  const auto seconds = [](const Gemm& gemm) { return on("b200", gemm).estimate.seconds; };
  EXPECT_EQ(seconds({.m = 100, .n = 4096, .k = 2048, .batch = 3}),
            seconds({.m = 300, .n = 4096, .k = 2048, .groups = 3}));
  EXPECT_EQ(seconds({.n = 4096, .k = 2048, .group_m = {129, 128, 128}}),
            seconds({.m = 385, .n = 4096, .k = 2048, .groups = 3}));
  EXPECT_EQ(seconds({.m = 2, .n = 4096, .k = 2048, .groups = 64}),
            seconds({.m = 2, .n = 4096, .k = 2048, .groups = 2}));
}

TEST(Gemm, TheLimiterFollowsTheRegime) {
  EXPECT_EQ(on("h100", {8192, 8192, 8192}).estimate.limiter(), limiter_of(Resource::tensor));
  EXPECT_EQ(on("h100", {1, 16384, 16384}).estimate.limiter(), limiter_of(Resource::dram));
  EXPECT_EQ(on("b200", {1, 16, 16}).estimate.limiter(), Limiter::launch);
  EXPECT_EQ(on("a100", {4096, 4096, 4096, fp32}).estimate.limiter(), limiter_of(Resource::fma));
}

TEST(Gemm, HowItIsRunMatters) {
  const Gemm small{16, 1024, 1024};
  EXPECT_LT(on("h100", small, {.replay_copies = 1}).estimate.work[Resource::dram],
            0.01 * on("h100", small).estimate.work[Resource::dram]);
  const Gemm large{8192, 8192, 8192};
  const Estimate sustained = on("h100", large, {.sustained = true}).estimate;
  EXPECT_LT(sustained.clock_hz, on("h100", large).estimate.clock_hz);
  EXPECT_NEAR(sustained.joules / sustained.seconds, 700, 0.1);
}

TEST(Gemm, FewerStagesExposeLatency) {
  const auto seconds = [](Count stages) {
    return on("h100", {.m = 128, .n = 128, .k = 65536, .mapping = {128, 128, 64, 1, 1, stages, 1}})
        .estimate.seconds;
  };
  EXPECT_GT(seconds(1), seconds(2));
  EXPECT_GT(seconds(2), seconds(4));
}

TEST(Gemm, AMappingThatDoesNotFitNamesTheBudget) {
  const auto error = [](std::string_view gpu, GemmMapping mapping) {
    return error_of([&] { on(gpu, {.m = 4096, .n = 4096, .k = 64, .mapping = mapping}); });
  };
  EXPECT_THAT(error("h100", {256, 256}), HasSubstr("registers"));
  EXPECT_THAT(error("b200", {512, 256}), HasSubstr("524288 bytes of tensor memory"));
  EXPECT_THAT(error("h100", {128, 128, 64, 1, 1, 8}), HasSubstr("263168 bytes of shared memory"));
  EXPECT_THAT(error("a100", {.cluster_m = 2}), HasSubstr("cluster of 2"));
  EXPECT_THAT(error("h100", {.split_k = 65}), HasSubstr("more than k"));
}

TEST(Gemm, AHigherBoostClockKeepsTheTileAndNeverCostsTime) {
  Platform faster("b200");
  faster.set("clock.max", "2x");
  for (const Count m : {16, 200, 1000, 8192}) {
    const Gemm gemm{m, 4096, 4096};
    EXPECT_LE(predict({gemm}, faster).estimate.seconds,
              predict({gemm}, Platform("b200")).estimate.seconds * 1.0001)
        << m;
  }
}

TEST(Gemm, AClusterThatIsAskedForOrImpossibleReplacesTheRecipes) {
  EXPECT_EQ(on("h100", {.m = 4096, .n = 4096, .k = 64, .mapping = {.cluster_m = 8}})
                .lowered.kernels[0]
                .cluster,
            8);
  Platform lone("b200");
  lone.set("sm.count", "1");
  EXPECT_EQ(predict({Gemm{4096, 4096, 64}}, lone).lowered.kernels[0].cluster, 1);
}

TEST(Gemm, TheSearchPassesOverTilesThatDoNotFit) {
  Platform platform("h100");
  platform.set("sm.thread_registers", "100");
  const Prediction prediction = predict({Gemm{8192, 8192, 8192}}, platform);
  const auto& mapping = std::get<GemmMapping>(prediction.lowered.mapping);
  EXPECT_LE(mapping.tile_m * mapping.tile_n, (100 - 40) * 256);
}

}  // namespace
}  // namespace warpline
