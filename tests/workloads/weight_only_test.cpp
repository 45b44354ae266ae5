// Integer GEMMs, and those whose weights are stored in a narrower type than is multiplied.
#include <gmock/gmock.h>

#include "base/file.hpp"
#include "models/peaks.hpp"
#include "models/widening.hpp"
#include "tests/support/corpus.hpp"
#include "tests/support/files.hpp"
#include "tests/support/predictions.hpp"
#include "tests/support/property.hpp"
#include "validation/scoring.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr auto kStoredTypes =
    std::to_array({DataType::int4, DataType::int8, DataType::fp8, DataType::fp8_block,
                   DataType::mxfp8, DataType::nvfp4, DataType::mxfp4});

Gemm with_weights(DataType stored, Count m, Count n = 8192, Count k = 8192) {
  return {.m = m, .n = n, .k = k, .dtype = DataType::fp16, .weight_dtype = stored};
}

Prediction widened_on(std::string_view gpu, const Gemm& gemm, const std::string& impl = "",
                      RunConditions run = {}) {
  return predict({gemm, "", impl, run}, *shared_platform(gpu));
}

TEST(Widening, TakesTheInstructionsThatTheKernelsHave) {
  const auto count = [](StoredWeights weights, DataType inputs) {
    const Instructions mix = widening_instructions(weights, inputs);
    return mix.alu + mix.fma;
  };
  EXPECT_EQ(count({DataType::int4}, DataType::fp16), 9.0 / 8);
  EXPECT_EQ(count({DataType::int8}, DataType::fp16), 4.0 / 4);
  EXPECT_EQ(count({DataType::int4, 128}, DataType::bf16), 7.0 / 4 + 1.0 / 8);
  EXPECT_EQ(count({DataType::mxfp4}, DataType::bf16), 9.0 / 4);
}

TEST(Int8, PeaksAreTheDatasheets) {
  const std::map<std::string_view, double> tops{
      {"a100", 624},         {"h100", 1979}, {"h100_pcie", 1513}, {"h20", 296},      {"b200", 4500},
      {"rtx_pro_6000", 936}, {"l40s", 733},  {"rtx_4090", 661},   {"rtx_5090", 838}, {"b300", 150}};
  for (const auto& [gpu, peak] : tops) {
    EXPECT_NEAR(peak_flops(shared_platform(gpu)->gpu(), DataType::int8) / (peak * 1e12), 1, 0.02)
        << gpu;
  }
}

TEST(Int8, RunsOnEveryGpuAndIsSlowOnB300) {
  const auto speedup = [](const Platform& platform) {
    return predict({Gemm{4096, 8192, 8192}}, platform).estimate.seconds /
           predict({Gemm{4096, 8192, 8192, DataType::int8}}, platform).estimate.seconds;
  };
  for (const Platform& platform : platforms())
    EXPECT_EQ(speedup(platform) > 1.5, !platform.name().ends_with("b300")) << platform.name();
  const Case item{Gemm{64, 64, 64, DataType::int8}};
  const Platform& b300 = *shared_platform("b300");
  EXPECT_THAT(operation_of(item).notes(item, predict(item, b300).lowered, b300),
              ElementsAre(HasSubstr("--weight-dtype int8")));
}

TEST(Int8, IsAbsentFromAHardwareFileThatDoesNotStateIt) {
  const Platform old(in_root("tests/kept/format1/gpu.toml"));
  EXPECT_THAT(error_of([&] {
                predict({Gemm{64, 64, 64, DataType::int8}}, old);
              }),
              HasSubstr("lacks dtype 'int8'"));
  EXPECT_GT(predict({with_weights(DataType::int4, 64)}, old).estimate.seconds, 0);
}

TEST(WeightOnly, MovesThePackedBytes) {
  const auto bytes = [](DataType stored, Count group = 0, bool zero_points = false) {
    Gemm gemm = with_weights(stored, 16, 1024, 1024);
    gemm.weight_group = group;
    gemm.zero_points = zero_points;
    // Marlin's weights are contiguous, so DRAM's demand is the bytes themselves.
    const double all = widened_on("a100", gemm).estimate.work[Resource::dram];
    return (all - 2 * 2 * 16 * 1024) / (1024 * 1024);
  };
  EXPECT_NEAR(bytes(DataType::int4), 0.5 + 2.0 / 1024, 1e-9);
  EXPECT_NEAR(bytes(DataType::int4, 128, true), 0.5 + 2.5 / 128, 1e-9);
  EXPECT_NEAR(bytes(DataType::mxfp4), 0.53125, 1e-9);
  EXPECT_NEAR(bytes(DataType::nvfp4), 0.5625, 1e-9);
  EXPECT_NEAR(bytes(DataType::fp8), 1, 1e-9);
}

TEST(WeightOnly, WidensAgainForEachTileOfRows) {
  for (const Count tile_m : {16, 64}) {
    Gemm gemm = with_weights(DataType::int4, 256, 1024, 1024);
    gemm.mapping = {tile_m, 128, 64, 1, 1, 4, 1};
    const Demand work = widened_on("a100", gemm).estimate.work;
    // Five logic instructions for eight weights, and one to pack two results.
    const double widened = real(256 / tile_m) * 1024 * 1024;
    EXPECT_DOUBLE_EQ(work[Resource::alu], (widened * 5 / 8 + 256 * 1024 / 2.0) / 32);
    // The tensor cores wait while nine instructions for eight weights issue, at 128 a cycle.
    EXPECT_DOUBLE_EQ(work[Resource::tensor],
                     2.0 * 256 * 1024 * 1024 + widened * 9 / 8 / 128 * 2048);
  }
}

TEST(WeightOnly, ByDefaultIsWhatAnEngineRuns) {
  const auto impl = [](std::string_view gpu, DataType stored) {
    return widened_on(gpu, with_weights(stored, 16)).lowered.impl;
  };
  EXPECT_EQ(impl("a100", DataType::fp8), "marlin");
  EXPECT_EQ(impl("h100", DataType::int4), "machete");
  EXPECT_EQ(impl("h100", DataType::mxfp4), "marlin");
  EXPECT_EQ(impl("b200", DataType::int4), "marlin");
  EXPECT_EQ(impl("h100", DataType::fp16), "cublas");
}

TEST(WeightOnly, SpeedsUpDecodeButNotPrefillOnEveryGpu) {
  for (const Platform& platform : platforms()) {
    for (const DataType stored : kStoredTypes) {
      const auto speedup = [&](Count m) {
        return predict({with_weights(DataType::fp16, m, 28672)}, platform).estimate.seconds /
               predict({with_weights(stored, m, 28672)}, platform).estimate.seconds;
      };
      SCOPED_TRACE(platform.name() + " " + std::string(name(stored)));
      EXPECT_GT(speedup(1), 1.1);
      EXPECT_LT(speedup(8192), 1.1);
    }
  }
}

TEST(WeightOnly, BlackwellReadsMxfp4BesideFp8AsItIsStored) {
  const Gemm both{16, 8192, 8192, DataType::mxfp8};
  Gemm mixed = both;
  mixed.weight_dtype = DataType::mxfp4;
  const auto [lowered, estimate] = widened_on("b200", mixed);
  EXPECT_EQ(lowered.impl, "cublas");
  EXPECT_LT(estimate.seconds, 0.9 * widened_on("b200", both).estimate.seconds);
}

TEST(Trtllm, TakesCudaCoresForAFewRowsAndKeepsItsTimingToItself) {
  const Gemm few{2, 4096, 4096, DataType::int8};
  const Prediction timed = widened_on("a100", few, "trtllm");
  EXPECT_THAT(kernel_names(timed), ElementsAre("GEMV", "the benchmark's timing"));
  EXPECT_EQ(timed.estimate.work[Resource::tensor], 0);
  EXPECT_DOUBLE_EQ(timed.estimate.work[Resource::imul], 2.0 * 4096 * 4096 / 4 / 32);  // DP4A
  EXPECT_THAT(kernel_names(widened_on("a100", few, "trtllm", {.sustained = true})),
              ElementsAre("GEMV"));
}

TEST(Trtllm, SplitsKOnlyIntoEqualPartsThatTakeTurns) {
  const Prediction thin =
      widened_on("a100", with_weights(DataType::int4, 64, 256, 65536), "trtllm");
  EXPECT_EQ(std::get<GemmMapping>(thin.lowered.mapping).split_k, 4);
  EXPECT_EQ(thin.lowered.kernels[1].phases[0].trips, 3);
}

TEST(Trtllm, MeetsItsTargetsOnHeldOutShapes) {
  const std::string path = in_corpus("more/gemm_int.csv");
  if (!std::filesystem::exists(path)) GTEST_SKIP() << kNoCorpus;
  Measurements measurements;
  read_measurements(parse_cases(read_text(path), path), {}, measurements);
  const std::vector<GroupScore> groups =
      score_groups(compare(measurements.rows), std::array{Facet::hw});
  ASSERT_EQ(groups.size(), 3);
  for (const GroupScore& group : groups) {
    const std::string& gpu = group.labels.at(static_cast<std::size_t>(Facet::hw));
    EXPECT_LE(group.held_out.mean, gpu == "h200" ? 0.12 : 0.10) << gpu;  // H200 is never fitted
  }
}

TEST(WeightOnly, NeverBeatsItsRooflineOrSlowsWithMoreBandwidth) {
  check_property([] {
    const bool is_plugin = one_in(2);
    Gemm gemm = with_weights(kStoredTypes[any_in<std::size_t>(0, is_plugin ? 2 : 7)], any_size(13),
                             any_size(15), any_size(15));
    gemm.groups = one_in(4) ? any_size(4) : 1;
    const Case item{gemm, "", is_plugin ? "trtllm" : ""};
    Platform platform = any_platform();
    const auto [lowered, estimate] = predict(item, platform);
    RC_ASSERT(estimate.seconds > lowered.roofline.bytes / lowered.roofline.peak_bytes);
    if (!one_in(8)) return;
    platform.set("dram.bandwidth", "2x");
    RC_ASSERT(predict(item, platform).estimate.seconds <= estimate.seconds * 1.001);
  });
}

TEST(WeightOnly, TypesThatDoNotGoTogetherAreRefused) {
  const auto error = [](const Gemm& gemm, const std::string& impl = "") {
    return error_of([&] { widened_on("a100", gemm, impl); });
  };
  using enum DataType;
  EXPECT_THAT(error({8, 64, 64, int4}), HasSubstr("Give weight_dtype int4"));
  EXPECT_THAT(error(with_weights(fp32, 8)),
              HasSubstr("weight_dtype 'fp32' does not go with dtype 'fp16'"));
  EXPECT_THAT(error(with_weights(int4, 8), "cublas"), HasSubstr("give impl marlin, trtllm"));
  EXPECT_THAT(error(with_weights(int4, 8), "machete"), HasSubstr("impl 'machete' has no kernel"));
  EXPECT_THAT(error(with_weights(mxfp4, 8), "trtllm"),
              HasSubstr("no kernel for weight_dtype 'mxfp4'"));
  EXPECT_THAT(error({8, 64, 64}, "marlin"), HasSubstr("give weight_dtype"));
  EXPECT_THAT(error({.m = 8, .n = 64, .k = 64, .layout = GemmLayout::nn, .weight_dtype = int4}),
              HasSubstr("layout 'nn'"));
  EXPECT_THAT(error({.m = 8, .n = 64, .k = 64, .weight_group = 128}),
              HasSubstr("weight_group '128'"));
  EXPECT_THAT(error({.m = 8, .n = 64, .k = 64, .weight_dtype = fp8, .zero_points = true}),
              HasSubstr("zero_points"));
}

}  // namespace
}  // namespace warpline
