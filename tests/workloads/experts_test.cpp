#include <gmock/gmock.h>

#include "models/tensor_core.hpp"
#include "tests/support/files.hpp"
#include "tests/support/property.hpp"
#include "workloads/catalogue.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// DeepSeek-V3's, on one GPU of eight.
Experts deepseek(Count tokens, Count active, Count routed, DataType type = DataType::fp8_block) {
  return {tokens, 7168, 2048, 8, 256, 32, active, routed, type};
}

Prediction on_b200(const Experts& problem) {
  static const Platform b200("b200");
  return predict({problem}, b200);
}

TEST(Experts, InDecodeTimeFollowsTheActiveExpertsAndNotTheTokens) {
  const double one = on_b200(deepseek(1, 1, 1)).estimate.seconds;
  const Estimate all = on_b200(deepseek(32, 32, 32)).estimate;
  EXPECT_GT(all.seconds, 5 * one);
  EXPECT_EQ(name(all.limiter()), "dram");
  EXPECT_LT(on_b200(deepseek(1024, 32, 1024)).estimate.seconds, 1.15 * all.seconds);
}

TEST(Experts, CountsThreeMatricesForEachRowAndEachActiveExpert) {
  const Roofline roofline = on_b200(deepseek(64, 5, 70, DataType::bf16)).lowered.roofline;
  EXPECT_DOUBLE_EQ(roofline.flop, 2.0 * 70 * 3 * 7168 * 2048);
  EXPECT_DOUBLE_EQ(roofline.bytes, 2.0 * (5 * 3 * 7168 * 2048 + 2 * 64 * 7168));
  Experts plain = deepseek(64, 5, 70, DataType::bf16);
  plain.gated = false;
  EXPECT_DOUBLE_EQ(on_b200(plain).lowered.roofline.flop, 2.0 * 70 * 2 * 7168 * 2048);
}

TEST(Experts, RunsOnlyTheKernelsThatAnExchangeLeavesIt) {
  const auto kernels = [](const Experts& problem) {
    Names names;
    for (const Kernel& kernel : on_b200(problem).lowered.kernels) names.push_back(kernel.name);
    return names;
  };
  Experts problem = deepseek(64, 5, 70, DataType::fp8);
  EXPECT_THAT(kernels(problem),
              ElementsAre("top-k", "quantise input", "sort", "permute", "GEMM addresses",
                          "grouped GEMM", "activation", "grouped GEMM", "un-permute"));
  problem.permute = problem.unpermute = false;
  EXPECT_THAT(kernels(problem),
              ElementsAre("GEMM addresses", "grouped GEMM", "activation", "grouped GEMM"));
}

TEST(Experts, HoppersBlockCastHasOneCtaOnEachSmUnlessItIsWide) {
  const Platform h100("h100");
  const auto cast_of = [&](const Experts& problem) {
    const Kernels kernels = predict({problem}, h100).lowered.kernels;
    return *std::ranges::find(kernels, "quantise rows", &Kernel::name);
  };
  const auto notes_of = [&](const Case& item) {
    return operation_of(item).notes(item, predict(item, h100).lowered, h100);
  };
  // 8192 rows of 56 blocks, at 8 warps a CTA, are 57,344 CTAs' work.
  Experts problem = deepseek(8192, 32, 8192);
  EXPECT_EQ(cast_of(problem).ctas, 132);
  EXPECT_EQ(cast_of(problem).phases[0].trips, 435);
  EXPECT_THAT(notes_of({problem}), ElementsAre(HasSubstr("--wide-cast")));
  problem.wide_cast = true;
  EXPECT_EQ(cast_of(problem).ctas, 57'344);
  EXPECT_THAT(notes_of({problem}), ElementsAre());
  EXPECT_FALSE(predict({problem}, h100).lowered.plain);
}

TEST(Experts, EachDoublingOfTheExpertsAddsAStepToAMicroscaledRowsSearch) {
  Platform b200("b200");
  b200.set("recipes.experts.cutlass.search_instructions", "20");
  const auto warp_instructions = [&](Count local_experts, DataType type) {
    const Experts problem{64, 7168, 2048, 8, 256, local_experts, 4, 64, type};
    const Kernels kernels = predict({problem}, b200).lowered.kernels;
    const Kernel& permute = *std::ranges::find(kernels, "permute", &Kernel::name);
    return permute.phases[0].steps[0].work[Resource::issue] * permute.phases[0].trips;
  };
  // Two more steps, for each of a CTA's 8 warps.
  EXPECT_NEAR(warp_instructions(32, DataType::nvfp4) - warp_instructions(8, DataType::nvfp4),
              2 * 20 * 8, 1e-6);
  EXPECT_EQ(warp_instructions(32, DataType::fp8), warp_instructions(8, DataType::fp8));
}

TEST(Experts, AListIsAnySpread) {
  Experts listed = deepseek(512, 0, 0);
  listed.expert_tokens = {128, 0, 128, 128, 128};
  const double even = on_b200(deepseek(512, 4, 512)).estimate.seconds;
  EXPECT_DOUBLE_EQ(on_b200(listed).estimate.seconds, even);
  listed.expert_tokens = {509, 0, 1, 1, 1};  // seven tiles of rows, and not four
  EXPECT_GT(on_b200(listed).estimate.seconds, 1.05 * even);
}

TEST(Experts, WhatIsNotGivenFollowsFromEvenRouting) {
  const Experts all = Experts{32, 64, 64, 8, 256}.completed();
  EXPECT_EQ(all.local_experts, 256);
  EXPECT_EQ(all.routed_tokens, 256);
  EXPECT_EQ(all.active_experts, 163);  // 256 x (1 - (31/32)^32)
  EXPECT_EQ(deepseek(4096, 0, 0).completed().routed_tokens, 4096);
  EXPECT_EQ(deepseek(1, 0, 0).completed().active_experts, 1);
}

TEST(Experts, SizesThatAreAtOddsAreRefusedWithTheirNumbers) {
  const auto error = [](const Experts& problem) { return error_of([&] { on_b200(problem); }); };
  EXPECT_THAT(error(deepseek(64, 33, 64)),
              HasSubstr("active_experts '33' is more than local_experts, 32"));
  EXPECT_THAT(error(deepseek(64, 9, 8)), HasSubstr("'9' is more than routed_tokens, 8"));
  EXPECT_THAT(error(deepseek(4, 32, 33)), HasSubstr("'33' is more than tokens x topk, 32"));
  EXPECT_THAT(error(deepseek(4, 2, 9)), HasSubstr("'9' is more than tokens x active_experts, 8"));
  EXPECT_THAT(error(deepseek(0, 0, 0)), HasSubstr("tokens is missing"));
}

TEST(Experts, NeverBeatTheRooflineAndTheirBreakdownAddsUp) {
  check_property([] {
    const Platform& platform = any_platform();
    const Count experts = any_size(9);
    Experts problem{any_size(14), any_size(13),
                    any_size(14), any_in<Count>(1, std::min<Count>(experts, 8) + 1),
                    experts,      any_in<Count>(1, experts + 1)};
    problem.dtype = static_cast<DataType>(any_in(1, 9));
    if (!supports(platform.gpu(), problem.dtype)) problem.dtype = DataType::bf16;
    const auto [lowered, estimate] = predict({problem}, platform);
    RC_ASSERT(estimate.seconds >= lowered.roofline.seconds());
    double parts = 0;
    for (const BreakdownItem& part :
         breakdown(lowered.kernels, lowered.main, lowered.roofline, platform.machine(), {}))
      parts += part.seconds;
    RC_ASSERT(close(parts, estimate.seconds));
  });
}

}  // namespace
}  // namespace warpline
