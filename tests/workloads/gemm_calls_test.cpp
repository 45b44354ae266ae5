// GEMMs as programs call them: older kernels, layouts, unaligned rows, epilogues and stream-K.
#include <gmock/gmock.h>

#include "tests/support/files.hpp"
#include "tests/support/predictions.hpp"
#include "tests/support/property.hpp"
#include "workloads/kernels/gemm/operands.hpp"

namespace warpline {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr GemmMapping kPlainTile{128, 128, 64, 1, 1, 3, 1};

Prediction call(std::string_view gpu, const Gemm& gemm, const std::string& impl = "") {
  return predict({gemm, "", impl}, *shared_platform(gpu));
}

double call_seconds(std::string_view gpu, const Gemm& gemm, const std::string& impl = "") {
  return call(gpu, gemm, impl).estimate.seconds;
}

std::vector<std::string> call_notes(std::string_view gpu, const Gemm& gemm) {
  const Case item{gemm};
  return operation_of(item).notes(item, call(gpu, gemm).lowered, *shared_platform(gpu));
}

TEST(AmpereKernels, AreCublasOwnWhereMmaSyncIsTheInstruction) {
  for (const std::string_view gpu : {"a100", "l40s", "rtx_pro_6000"}) {
    for (const Count m : {1, 300, 8192})
      EXPECT_EQ(call_seconds(gpu, {m, 4096, 4096}, "cublas_sm80"),
                call_seconds(gpu, {m, 4096, 4096}));
  }
}

TEST(AmpereKernels, RunAtTheRateOfMmaSyncOnLaterGpus) {
  const Gemm gemm{.m = 1024, .n = 1024, .k = 512, .mapping = kPlainTile};
  const double flop = 2.0 * 1024 * 1024 * 512;
  EXPECT_DOUBLE_EQ(call("h100", gemm, "cublas_sm80").estimate.work[Resource::tensor], flop / 0.63);
  const auto [lowered, estimate] = call("b200", gemm, "cublas_sm80");
  EXPECT_DOUBLE_EQ(estimate.work[Resource::tensor], flop / 0.25);
  EXPECT_EQ(lowered.kernels[0].footprint.tmem_bytes, 0);
  EXPECT_FALSE(lowered.kernels[0].one_per_sm);
}

TEST(KernelNames, EveryRealTileRuns) {
  struct Named {
    std::string_view gpu;
    std::string impl;
    GemmMapping mapping;
  };
  // cuBLAS's first side is along n.
  const std::vector<Named> kernels{
      {"h100", "cublas", {128, 320, 64, 2, 1, 3, 1}},       // nvjet_tst_320x128_64x3_1x2
      {"h100", "cublas", {208, 192, 64, 1, 2, 4, 1}},       // nvjet_tst_192x208_64x4_2x1
      {"h100", "cublas", {272, 128, 64, 1, 2, 4, 1}},       // nvjet_tst_128x272_64x4_2x1
      {"h100", "cublas", {160, 256, 64, 2, 1, 4, 1}},       // nvjet_tst_256x160_64x4_1x2
      {"h100", "cublas", {8, 512, 64, 1, 2, 3, 1}},         // nvjet_tst_512x8_64x3_2x1
      {"h100", "cublas", {8, 64, 64, 1, 4, 16, 4}},         // nvjet_tst_64x8_64x16_4x1_splitK
      {"h100", "cublas", {64, 448, 64, 1, 2, 2, 1}},        // nvjet_tst_448x64_64x2_2x1
      {"b200", "cublas", {256, 128, 64, 1, 2, 6, 1}},       // nvjet_tst_128x256_64x6_2x1_2cta
      {"b200", "cublas", {256, 256, 64, 2, 2, 4, 1}},       // nvjet_tst_256x256_64x4_2x2_2cta
      {"b200", "cublas", {24, 128, 64, 2, 4, 11, 1}},       // nvjet_tst_128x24_64x11_4x2
      {"h100", "cublas_sm80", {32, 32, 128, 1, 1, 2, 1}},   // cutlass_80_wmma_32x32_128x2
      {"h100", "cublas_sm80", {16, 16, 128, 1, 1, 1, 1}},   // cutlass_80_wmma_16x16_128x1
      {"b200", "cublas_sm80", {128, 256, 64, 1, 1, 3, 1}},  // cutlass_80_tensorop_256x128_64x3
      {"a100", "cublas_sm80", {128, 160, 32, 1, 1, 4, 3}},  // sm80_xmma_160x128x32_stage4
      {"a100", "cublas_sm80", {64, 64, 64, 1, 1, 6, 1}}};   // ampere_64x64_stages_64x6
  for (const auto& [gpu, impl, mapping] : kernels) {
    const auto [lowered, estimate] =
        call(gpu, {.m = 1000, .n = 4096, .k = 4096, .mapping = mapping}, impl);
    EXPECT_EQ(std::get<GemmMapping>(lowered.mapping), mapping);
    EXPECT_GT(estimate.seconds, lowered.roofline.seconds());
  }
}

TEST(Alignment, FollowsEachLayoutsLeadingDimensions) {
  const auto bytes = [](Count m, Count n, Count k, GemmLayout layout) {
    return row_alignment_bytes({.m = m, .n = n, .k = k, .layout = layout});
  };
  using enum GemmLayout;
  EXPECT_EQ(bytes(141, 768, 768, nt), 16);
  EXPECT_EQ(bytes(141, 768, 768, nn), 16);
  EXPECT_EQ(bytes(141, 768, 768, tn), 2);
  EXPECT_EQ(bytes(768, 768, 140, nt), 8);
  EXPECT_EQ(bytes(768, 768, 140, nn), 8);
  EXPECT_EQ(bytes(768, 768, 141, tn), 16);
  EXPECT_EQ(bytes(141, 30522, 512, nt), 4);  // BERT's head, whose kernel is named align2
  EXPECT_EQ(bytes(1, 50257, 768, nt), 16);   // C is a vector
  EXPECT_EQ(row_alignment_bytes({.m = 8, .n = 50257, .k = 768, .alignment = 64}), 16);
  EXPECT_EQ(row_alignment_bytes({.m = 8, .n = 64, .k = 64, .alignment = 2}), 4);
}

TEST(Alignment, Gpt2sHeadDropsToNarrowLoadsUnlessItIsPadded) {
  for (const std::string_view gpu : {"a100", "h100", "b200"}) {
    const auto seconds = [&](Count n) { return call_seconds(gpu, {8192, n, 768}); };
    EXPECT_GT(seconds(50257), 1.2 * seconds(50258)) << gpu;
    EXPECT_GT(seconds(50258), seconds(50260)) << gpu;
    EXPECT_GT(seconds(50260), seconds(50304)) << gpu;
    EXPECT_NEAR(
        call_seconds(gpu, {.m = 8192, .n = 50257, .k = 768, .alignment = 8}) / seconds(50304), 1,
        0.03);
    EXPECT_FALSE(call(gpu, {8192, 50257, 768}).lowered.plain);
    EXPECT_THAT(call_notes(gpu, {8192, 50257, 768}), Contains(HasSubstr("only 2 bytes")));
  }
  const Lowered lowered = call("h100", {8192, 50257, 768}).lowered;
  EXPECT_EQ(lowered.impl, "cublas_sm80");
  EXPECT_EQ(std::get<GemmMapping>(lowered.mapping).stages, 2);  // cp.async cannot copy 2 bytes
}

TEST(Alignment, EachNarrowCopyHoldsSharedMemoryAsAVectorDoes) {
  const auto smem = [](Count alignment) {
    return call("a100",
                {.m = 128, .n = 128, .k = 64, .mapping = kPlainTile, .alignment = alignment})
        .estimate.work[Resource::smem];
  };
  // One stage and C are 32 KiB each, and take four times as many copies.
  EXPECT_DOUBLE_EQ(smem(2) - smem(8), 3 * 65536);
}

TEST(Layout, CostsNothingIn16BitsAndATransposeIn8OnHopper) {
  Gemm gemm{.m = 2048, .n = 4096, .k = 1024, .layout = GemmLayout::tn};
  EXPECT_EQ(call_seconds("h100", gemm), call_seconds("h100", {2048, 4096, 1024}));
  EXPECT_FALSE(call("h100", gemm).lowered.plain);
  gemm.dtype = DataType::fp8;
  EXPECT_THAT(kernel_names(call("h100", gemm)), ElementsAre("transpose", "transpose", "GEMM"));
  EXPECT_THAT(kernel_names(call("b200", gemm)), ElementsAre("GEMM"));
  gemm.layout = GemmLayout::nn;
  EXPECT_THAT(kernel_names(call("h100", gemm)), ElementsAre("transpose", "GEMM"));
}

TEST(Layout, GradientsOfAnOddBatchStayAligned) {
  const Case forward{Gemm{141, 1024, 512}};
  const Gradient gradient = operation_of(forward).gradient(forward, DataType::bf16);
  EXPECT_EQ(std::get<Gemm>(gradient.input->problem).layout, GemmLayout::nn);
  EXPECT_EQ(std::get<Gemm>(gradient.weights->problem).layout, GemmLayout::tn);
  EXPECT_EQ(predict(*gradient.weights, hopper()).lowered.impl, "cublas");
}

TEST(Epilogue, AddsItsInstructionsAndChangesWhatIsWritten) {
  const auto with = [](GemmEpilogue epilogue, Count split_k = 1) {
    Gemm gemm{.m = 1024, .n = 1024, .k = 512, .mapping = kPlainTile, .epilogue = epilogue};
    gemm.mapping.split_k = split_k;
    return call("h100", gemm);
  };
  using enum GemmEpilogue;
  constexpr double kSums = 1024 * 1024;
  const Demand plain = with(none).estimate.work;
  EXPECT_DOUBLE_EQ(with(gelu).estimate.work[Resource::sfu], kSums / 32);
  EXPECT_DOUBLE_EQ(with(gelu, 4).estimate.work[Resource::sfu], kSums / 32);  // once, after the sum
  EXPECT_DOUBLE_EQ(with(relu).estimate.work[Resource::alu] - plain[Resource::alu], kSums / 32);
  EXPECT_NEAR(with(bias).estimate.work[Resource::dram] - plain[Resource::dram], 2 * 1024, 1e-6);
  for (const GemmEpilogue halving : {swiglu, cast}) {
    EXPECT_DOUBLE_EQ(plain[Resource::dram] - with(halving).estimate.work[Resource::dram], kSums);
    EXPECT_FALSE(with(halving).lowered.plain);
  }
  EXPECT_GT(with(bias_gelu).estimate.seconds, with(none).estimate.seconds);
}

TEST(StreamK, FillsAWaveThatWouldBeNearlyEmpty) {
  // 144 tiles on 132 SMs.
  Gemm gemm{.m = 1536, .n = 1536, .k = 4096, .mapping = {128, 128, 64, 1, 1, 0, 1}};
  const Prediction waves = call("h100", gemm);
  gemm.mapping.stream_k = true;
  const Prediction streamed = call("h100", gemm);
  EXPECT_THAT(kernel_names(streamed), ElementsAre("GEMM", "passing partial sums"));
  EXPECT_EQ(streamed.lowered.kernels[0].ctas, 132);
  EXPECT_EQ(streamed.lowered.kernels[1].ctas, 132 - 12);  // every 11th share ends with a tile
  EXPECT_LT(streamed.estimate.seconds, 0.8 * waves.estimate.seconds);
  EXPECT_GT(streamed.estimate.seconds, 144.0 / 264 * waves.estimate.seconds);
}

TEST(StreamK, ChangesNothingWhereWavesAreFull) {
  Gemm gemm{.m = 128L * 12, .n = 128L * 22, .k = 4096, .mapping = kPlainTile};
  const double waves = call_seconds("h100", gemm);
  gemm.mapping.stream_k = true;
  EXPECT_EQ(call_seconds("h100", gemm), waves);
}

TEST(StreamK, DoesTheSameProductsAsWholeTiles) {
  check_property([] {
    Gemm gemm{.m = any_size(13), .n = 8 * any_size(11), .k = 8 * any_size(12)};
    gemm.batch = any_size(2);
    gemm.mapping = {64, 128, 64, 1, 1, 0, 1};
    const Platform& platform = any_platform();
    const Estimate whole = predict({gemm}, platform).estimate;
    gemm.mapping.stream_k = true;
    const auto [lowered, estimate] = predict({gemm}, platform);
    RC_ASSERT(close(estimate.work[Resource::tensor], whole.work[Resource::tensor]));
    RC_ASSERT(estimate.work[Resource::dram] >= lowered.roofline.bytes * (1 - 1e-9));
  });
}

TEST(GemmCalls, ThatAreAtOddsAreRefused) {
  const auto error = [](std::string_view gpu, const Gemm& gemm, const std::string& impl = "") {
    return error_of([&] { call(gpu, gemm, impl); });
  };
  using enum GemmEpilogue;
  EXPECT_THAT(error("h100", {.m = 8, .n = 63, .k = 64, .epilogue = swiglu}),
              HasSubstr("n '63' is odd"));
  EXPECT_THAT(error("h100", {.m = 8, .n = 64, .k = 64, .accumulate = true, .epilogue = gelu}),
              HasSubstr("epilogue 'gelu' cannot be added"));
  EXPECT_THAT(error("a100", {.m = 8, .n = 64, .k = 64, .epilogue = cast}),
              HasSubstr("a100 lacks the cast epilogue's 'fp8'"));
  EXPECT_THAT(
      error("h100", {.m = 8, .n = 64, .k = 64, .mapping = {.split_k = 2, .stream_k = true}}),
      HasSubstr("split_k '2' does not go with stream_k"));
  EXPECT_THAT(error("h100", {8, 64, 64, DataType::fp8}, "cublas_sm80"),
              HasSubstr("no kernel for dtype 'fp8'"));
}

}  // namespace
}  // namespace warpline
