// Linear attention, and the scan as libraries run it.
#include <gmock/gmock.h>

#include "tests/support/files.hpp"
#include "tests/support/predictions.hpp"
#include "tests/support/property.hpp"
#include "workloads/kernels/scan/engine_choice.hpp"

namespace warpline {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// Qwen3.5's heads.
LinearAttention delta_net(Count batch, Count seq_len) { return {batch, seq_len, 32, 16}; }

Prediction recurrence_on(std::string_view gpu, const Case& item) {
  return predict(item, *shared_platform(gpu));
}

double recurrence_seconds(std::string_view gpu, const Case& item) {
  return recurrence_on(gpu, item).estimate.seconds;
}

std::string recurrence_refusal(std::string_view gpu, const Case& item) {
  return error_of([&] { recurrence_on(gpu, item); });
}

TEST(LinearAttention, DecodeMovesEachStateInAndOutOnce) {
  const Prediction step = recurrence_on("h100", {delta_net(256, 1)});
  const double states = 256.0 * 32 * 128 * 128 * 4;
  const double tokens = 256.0 * (2 * 16 * 128 * 2 + 2 * 32 * 128 * 2 + 32 * 2 * 4);
  EXPECT_DOUBLE_EQ(step.lowered.roofline.bytes, 2 * states + tokens);
  EXPECT_DOUBLE_EQ(step.lowered.roofline.flop, 6 * states / 4);
  EXPECT_EQ(step.lowered.kernels[0].ctas, 256 * 32 * 4);  // a warp for 32 columns
  EXPECT_EQ(name(step.estimate.limiter()), "dram");
  EXPECT_TRUE(step.lowered.plain);
}

TEST(LinearAttention, DraftedTokensEachStoreAState) {
  const Prediction one = recurrence_on("h100", {delta_net(256, 1)});
  const Prediction four = recurrence_on("h100", {delta_net(256, 4)});
  EXPECT_NEAR(four.estimate.work[Resource::dram] / one.estimate.work[Resource::dram], 2.5, 0.03);
  EXPECT_EQ(four.lowered.regime, "decode");
  EXPECT_FALSE(four.lowered.plain);
}

TEST(LinearAttention, TheChunkedKernelsWriteEveryChunksState) {
  const Prediction chunked = recurrence_on("h100", {.problem = delta_net(8, 8192), .impl = "fla"});
  EXPECT_THAT(kernel_names(chunked), ElementsAre("normalise", "sum decays", "clear", "invert",
                                                 "corrections", "pass states", "output"));
  EXPECT_EQ(chunked.lowered.kernels[3].ctas, 8 * 32 * 128);
  EXPECT_EQ(chunked.lowered.kernels[5].ctas, 8 * 32 * 4);
  EXPECT_EQ(chunked.lowered.kernels[5].phases[0].trips, 128);
  const double per_token_and_head = chunked.estimate.work[Resource::dram] / (8.0 * 8192 * 32);
  EXPECT_GT(per_token_and_head, 4096);
  EXPECT_LT(per_token_and_head, 6144);

  const Prediction fused = recurrence_on("h100", {delta_net(8, 8192)});
  EXPECT_NEAR(fused.estimate.work[Resource::dram] / fused.lowered.roofline.bytes, 1, 1e-9);
}

TEST(LinearAttention, TheFusedKernelsTimeRisesByWavesOfHeads) {
  const double one = recurrence_seconds("h100", {delta_net(1, 4096)});
  EXPECT_LT(recurrence_seconds("h100", {delta_net(4, 4096)}), 1.15 * one);  // 128 of 132 SMs
  EXPECT_NEAR(recurrence_seconds("h100", {delta_net(5, 4096)}) / one, 2, 0.1);
  const Case lone{delta_net(1, 4096)};
  EXPECT_THAT(operation_of(lone).notes(lone, predict(lone, hopper()).lowered, hopper()),
              ElementsAre(HasSubstr("only 32 of 132 SMs")));
}

TEST(LinearAttention, DefaultsToWhatAnEngineRuns) {
  EXPECT_EQ(recurrence_on("h100", {delta_net(1, 4096)}).lowered.impl, "flashinfer");
  EXPECT_EQ(recurrence_on("gb300", {delta_net(1, 4096)}).lowered.impl, "flashinfer");
  EXPECT_EQ(recurrence_on("a100", {delta_net(1, 4096)}).lowered.impl, "fla");
  EXPECT_EQ(recurrence_on("b200", {delta_net(64, 1)}).lowered.impl, "fla");
  EXPECT_EQ(recurrence_on("h100", {LinearAttention{1, 4096, 8, 8, 512}}).lowered.impl, "fla");
}

TEST(LinearAttention, ChannelDecaysAndBackwardCostMoreAndAreNotMeasured) {
  const Case plain{.problem = delta_net(4, 4096), .impl = "fla"};
  Case kda = plain;
  std::get<LinearAttention>(kda.problem).channel_decay = true;
  const Case backward = *operation_of(plain).gradient(plain, DataType::bf16).input;
  for (const Case& item : {kda, backward}) {
    const Prediction prediction = recurrence_on("h100", item);
    EXPECT_GT(prediction.estimate.seconds, 1.1 * recurrence_seconds("h100", plain));
    EXPECT_FALSE(prediction.lowered.plain);
    EXPECT_THAT(operation_of(item).notes(item, prediction.lowered, hopper()),
                ElementsAre(HasSubstr("No measurement")));
  }
  const Case fused{.problem = delta_net(4, 4096), .impl = "flashinfer"};
  EXPECT_EQ(recurrence_on("h100", *operation_of(fused).gradient(fused, DataType::bf16).input)
                .lowered.impl,
            "fla");
}

TEST(LinearAttention, RefusesWhatNoKernelRuns) {
  EXPECT_THAT(recurrence_refusal("h100", {LinearAttention{1, 512, 32, 5}}),
              HasSubstr("heads '32' is not a multiple of key_heads '5'"));
  EXPECT_THAT(recurrence_refusal("h100", {delta_net(2000000000, 2000000000)}),
              HasSubstr("overflow"));
  const auto fused = [](std::string_view gpu, const LinearAttention& problem) {
    return recurrence_refusal(gpu, {.problem = problem, .impl = "flashinfer"});
  };
  EXPECT_THAT(fused("a100", delta_net(1, 512)), HasSubstr("mma_sync instructions; fla can"));
  EXPECT_THAT(fused("h100", {.seq_len = 512, .heads = 8, .pass = Pass::backward}),
              HasSubstr("no backward kernel"));
  EXPECT_THAT(fused("h100", {.seq_len = 512, .heads = 8, .head_dim = 512}),
              HasSubstr("262144 elements"));
}

TEST(LinearAttention, RunsOnEveryGpuAndNeverBeatsItsRoofline) {
  check_property([] {
    const Platform& platform = any_platform();
    const Count key_heads = any_size(4);
    const LinearAttention problem{any_size(8),
                                  any_size(14),
                                  key_heads * any_size(2),
                                  key_heads,
                                  16 * any_size(4),
                                  16 * any_size(4),
                                  one_in(2),
                                  one_in(4) ? Pass::backward : Pass::forward};
    const Prediction prediction = predict({problem}, platform);
    RC_ASSERT(std::isfinite(prediction.estimate.seconds));
    RC_ASSERT(prediction.estimate.seconds >= prediction.lowered.roofline.seconds());
  });
}

/// Nemotron 3's heads.
Scan mamba(Count batch, Count seq_len, Count heads = 128) {
  return {batch, seq_len, heads, 64, 128, 8};
}

TEST(LibraryScan, ALoneScanKeepsItsDefault) {
  EXPECT_EQ(recurrence_on("b200", {mamba(1, 4096)}).lowered.impl, "chunked");
}

TEST(LibraryScan, TheFusedKernelWalksTheChunksOfEachHead) {
  const Prediction fused = recurrence_on("b200", {.problem = mamba(2, 4096), .impl = "trtllm"});
  ASSERT_THAT(kernel_names(fused), ElementsAre("chunk walk"));
  EXPECT_EQ(fused.lowered.kernels[0].ctas, 256);
  // x and the output, the step sizes, B and C; and each state in and out.
  const double tokens = 2.0 * 4096 * (128 * (2 * 64 + 1) + 2 * 8 * 128) * 2;
  EXPECT_DOUBLE_EQ(fused.estimate.work[Resource::dram], tokens + 2 * (256.0 * 64 * 128 * 4));
  EXPECT_THAT(recurrence_refusal("h100", {.problem = mamba(1, 512), .impl = "trtllm"}),
              AllOf(HasSubstr("wgmma"), HasSubstr("triton")));
}

TEST(LibraryScan, AnEngineTakesTheFasterOfItsKernels) {
  check_property([] {
    const Platform& platform = any_platform();
    Scan problem = mamba(any_size(6), any_size(14), 8 * any_size(5));
    if (one_in(5)) problem.pass = Pass::backward;
    const Case chosen = as_engine_runs(problem, platform);
    const Prediction prediction = predict(chosen, platform);
    RC_ASSERT(prediction.estimate.seconds >= prediction.lowered.roofline.seconds());
    if (platform.gpu().tensor.instruction != MmaKind::tcgen05) {
      RC_ASSERT(chosen.impl == "triton");
      return;
    }
    for (const char* impl : {"triton", "trtllm"}) {
      const double other = predict({.problem = problem, .impl = impl}, platform).estimate.seconds;
      RC_ASSERT(prediction.estimate.seconds <= 1.1 * other);
    }
  });
}

TEST(LibraryScan, DecodeUpdatesTheStateInOneKernel) {
  const Prediction step = recurrence_on("b200", as_engine_runs(mamba(128, 1), Platform("b200")));
  EXPECT_THAT(kernel_names(step), ElementsAre("state update"));
  EXPECT_EQ(name(step.estimate.limiter()), "dram");
  EXPECT_FALSE(step.lowered.plain);
}

}  // namespace
}  // namespace warpline
