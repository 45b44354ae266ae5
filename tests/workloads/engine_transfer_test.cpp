// The serving engines' own all-reduce and exchanges.
#include <set>

#include <gmock/gmock.h>

#include "base/file.hpp"
#include "base/random.hpp"
#include "tests/support/corpus.hpp"
#include "tests/support/files.hpp"
#include "tests/support/predictions.hpp"
#include "tests/support/property.hpp"
#include "validation/scoring.hpp"
#include "workloads/kernels/collective/operation.hpp"
#include "workloads/kernels/exchange/copies.hpp"
#include "workloads/kernels/exchange/engine_choice.hpp"
#include "workloads/kernels/exchange/recipe.hpp"
#include "workloads/plan/operation_graph.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

double transfer_seconds(const Case& item, std::string_view gpu) {
  return predict(item, *shared_platform(gpu)).estimate.seconds;
}

Collective normed_rows(Count rows) {
  return {.gpus = 8, .bytes = rows * 8192 * 2, .norm_width = 8192};
}

/// DeepSeek-V3's sizes.
Exchange deepseek_dispatch(Count gpus, Count tokens) {
  return {ExchangePhase::dispatch, gpus, tokens, 7168, 8, 256, DataType::fp8_block};
}

TEST(FusedAllReduce, EndsTheEnginesKernelAndFollowsNccls) {
  for (const Count rows : {1, 64, 1024, 65536}) {
    const Case item = as_engine_runs(normed_rows(rows), hopper());
    const Prediction prediction = predict(item, hopper());
    EXPECT_THAT(kernel_names(prediction), ElementsAre("all_reduce", "residual and norm"));
    EXPECT_EQ(prediction.lowered.kernels[1].fused, item.impl == "low_latency");
    EXPECT_EQ(item.impl.empty(), rows == 65536) << rows;
    EXPECT_FALSE(prediction.lowered.plain);
  }
}

TEST(FusedAllReduce, CostsLessThanTwoMoreKernels) {
  Collective bare = normed_rows(16);
  bare.norm_width = 0;
  const double alone = transfer_seconds({bare, "", "low_latency"}, "h100");
  const double fused = transfer_seconds({normed_rows(16), "", "low_latency"}, "h100");
  EXPECT_GT(fused, alone);
  EXPECT_LT(fused, alone + hopper().machine().kernel_launch_seconds);
}

TEST(FusedAllReduce, MovesTheResidualAndBothResults) {
  const auto dram_bytes = [](const char* impl, DataType type) {
    Collective problem = normed_rows(1 << 16);  // 1 GiB, of which L2 keeps nothing
    problem.norm_dtype = type;
    const Kernel kernel = predict({problem, "", impl}, hopper()).lowered.kernels[1];
    return kernel.phases[0].steps[0].work[Resource::dram] * real(kernel.ctas) / real(problem.bytes);
  };
  EXPECT_NEAR(dram_bytes("low_latency", DataType::bf16), 3, 1e-6);
  EXPECT_NEAR(dram_bytes("low_latency", DataType::nvfp4), 2 + 0.5625 / 2, 1e-6);
  EXPECT_NEAR(dram_bytes("nccl", DataType::fp8), 3.5, 1e-6);
}

TEST(EngineAllReduce, OnAmpereLeavesLargeBuffersToNccl) {
  const Collective large{.gpus = 4, .bytes = 8 << 20};
  EXPECT_EQ(transfer_seconds({large, "", "low_latency"}, "a100"),
            transfer_seconds({large}, "a100"));
  EXPECT_LT(transfer_seconds({large, "", "low_latency"}, "h100"),
            transfer_seconds({large}, "h100"));
}

TEST(Copies, TheChanceToReachAGpuIsAsCountedByHand) {
  Exchange problem{.gpus = 4, .topk = 2, .experts = 8};
  EXPECT_DOUBLE_EQ(chance_to_reach(problem, 1), 1 - 15.0 / 28);  // pairs of the other 6, of all 8
  EXPECT_DOUBLE_EQ(chance_to_reach(problem, 4), 1);
  problem.groups = 2;
  problem.topk_groups = 1;
  EXPECT_DOUBLE_EQ(chance_to_reach(problem, 1), 0.5 * (1 - 1.0 / 6));
  EXPECT_DOUBLE_EQ(chance_to_reach(problem, 2), 0.5);
}

TEST(Copies, OneTokenCrossesTheNetworkOnceAndIsPassedOn) {
  // GPU 0's token has two experts on GPU 3 and one on GPU 2, which shares GPU 0's place.
  Exchange problem{.gpus = 4, .topk = 3, .experts = 16, .traffic = Counts(16)};
  problem.traffic[2] = 1;
  problem.traffic[3] = 2;
  const LinkLoad load = busiest_copies(problem, Topology(4, {.domain = 2}));
  EXPECT_DOUBLE_EQ(load.network, 1);
  EXPECT_DOUBLE_EQ(load.nvlink, 1);
  EXPECT_DOUBLE_EQ(load.sent, 2);
}

/// Routes whole tokens, fills in their traffic, and returns the copies that the busiest GPU sends.
LinkLoad count_copies(Exchange& problem, const Topology& topology) {
  Random random(7);
  problem.traffic.assign(as_size(problem.gpus * problem.gpus), 0);
  const Count groups = or_else(problem.groups, Count{1});
  const Count size = problem.experts / groups;
  LinkLoad most;
  for (Count sender = 0; sender < problem.gpus; ++sender) {
    LinkLoad own;
    for (Count token = 0; token < problem.tokens; ++token) {
      const Counts open = random.permutation(groups);
      std::set<Count> experts;
      while (std::ssize(experts) < problem.topk) {
        const Count group = open[as_size(random.below(or_else(problem.topk_groups, groups)))];
        experts.insert(group * size + random.below(size));
      }
      std::set<Count> gpus;
      std::set<Count> domains{topology.domain_of(sender)};
      for (const Count expert : experts) {
        const Count gpu = expert * problem.gpus / problem.experts;
        ++problem.traffic[as_size(sender * problem.gpus + gpu)];
        gpus.insert(gpu);
        domains.insert(topology.domain_of(gpu));
      }
      own.sent += real(std::ssize(gpus));
      own.network += real(std::ssize(domains) - 1);
    }
    most = {.network = std::max(most.network, own.network), .sent = std::max(most.sent, own.sent)};
  }
  return most;
}

TEST(Copies, AreAsCountedForWholeTokens) {
  for (Exchange problem :
       {Exchange{.gpus = 8, .topk = 8, .experts = 256},
        Exchange{.gpus = 16, .topk = 6, .experts = 16},
        Exchange{.gpus = 32, .topk = 8, .experts = 64},
        Exchange{.gpus = 32, .topk = 8, .experts = 256, .groups = 8, .topk_groups = 4},
        Exchange{.gpus = 16, .topk = 8, .experts = 256, .groups = 8, .topk_groups = 2}}) {
    problem.tokens = 512;
    const Topology topology(problem.gpus, {.domain = 8});
    const LinkLoad expected = busiest_copies(problem, topology);
    const LinkLoad counted = count_copies(problem, topology);
    for (const LinkLoad& load : {expected, busiest_copies(problem, topology)}) {
      EXPECT_NEAR(load.sent, counted.sent, 0.03 * counted.sent) << problem.gpus;
      EXPECT_NEAR(load.network, counted.network, 0.06 * counted.network) << problem.gpus;
    }
  }
}

TEST(Copies, EveryTokenGoesToAGpuThatGetsAllPairs) {
  const Exchange problem{.gpus = 2,
                         .topk = 4,
                         .experts = 16,
                         .traffic = {0, 400, 0, 0},
                         .groups = 2,
                         .topk_groups = 1};
  EXPECT_DOUBLE_EQ(busiest_copies(problem, Topology(2, {.domain = 2})).nvlink, 100);
}

TEST(EngineExchange, SendsATokenToEachGpuOnce) {
  // Both GPUs hold experts of every token.
  const Exchange problem{ExchangePhase::dispatch, 2, 100, 1024, 4, 4, DataType::nvfp4};
  for (const auto& [impl, bytes] : {std::pair{"deepep_normal", 512 + 64 + 4 + 4 * 12},
                                    {"nvlink_one_sided", 512 + 64 + 4 * 8}}) {
    const double cost = hopper().recipe_named<ExchangeRecipe>(impl).dispatch.nvlink_cost;
    EXPECT_NEAR(predict({problem, "", impl}, hopper()).estimate.work[Resource::nvlink],
                100 * bytes * cost, 1e-6);
  }
}

TEST(EngineExchange, NormalModeHoldsItsSmsAndSpeedsUpWithThem) {
  Exchange problem = deepseek_dispatch(8, 8192);
  problem.sms = 8;
  const auto [lowered, estimate] =
      predict({problem, "", "deepep_normal"}, *shared_platform("b200"));
  EXPECT_EQ(lowered.kernels[lowered.main].ctas, 8);
  problem.sms = 16;
  EXPECT_NEAR(estimate.seconds / transfer_seconds({problem, "", "deepep_normal"}, "b200"), 1.9,
              0.1);
}

TEST(EngineExchange, TheHookLetsAProductRunWhileTheNetworkWorks) {
  const auto with_product = [](bool hook) {
    Exchange problem = deepseek_dispatch(64, 128);
    problem.hook = hook;
    Node exchange{"dispatch", {problem}};
    exchange.priority = 1;
    const Timeline timeline =
        predict({exchange, {"product", {Gemm{4096, 4096, 2048}}, {}, 1}}, hopper(), {}).timeline;
    return (timeline.seconds - timeline.tasks[0].alone.seconds) / timeline.tasks[1].alone.seconds;
  };
  EXPECT_LT(with_product(true), 0.1);
  EXPECT_GT(with_product(false), 0.7);
}

TEST(EngineExchange, EndToEndAddsWhatTheKernelLacks) {
  Exchange problem = deepseek_dispatch(8, 64);
  problem.end_to_end = true;
  const auto names = [&](const char* impl) {
    return kernel_names(predict({problem, "", impl}, hopper()));
  };
  EXPECT_THAT(names("deepep_ll"), ElementsAre("dispatch"));
  EXPECT_THAT(names("deepep_normal"),
              ElementsAre("cast", "layout", "notify", "dispatch", "group by expert"));
  problem.phase = ExchangePhase::combine;
  EXPECT_THAT(names("nvlink_one_sided"), ElementsAre("local sum", "prepare", "combine"));
}

TEST(EngineExchange, IsChosenByTheBatchAndTheLinks) {
  const auto impl = [](std::string_view gpu, Count gpus, Count tokens) {
    return as_engine_runs(deepseek_dispatch(gpus, tokens), *shared_platform(gpu)).impl;
  };
  EXPECT_EQ(impl("h100", 32, 256), "deepep_ll");
  EXPECT_EQ(impl("h100", 32, 512), "deepep_normal");
  EXPECT_EQ(impl("b200", 8, 512), "deepep_ll");
  EXPECT_EQ(impl("b200", 8, 128), "deepep_ll");
  EXPECT_EQ(impl("h100", 32, 4096), "deepep_normal");
  EXPECT_EQ(impl("gb200", 32, 4096), "nvlink_one_sided");
  EXPECT_EQ(impl("gb200", 128, 4096), "deepep_normal");
  EXPECT_EQ(impl("l40s", 8, 4096), "deepep_ll");
}

Exchange any_exchange() {
  Exchange problem{static_cast<ExchangePhase>(any_in(0, 2)),
                   any_size(7),
                   any_size(13),
                   any_size(14),
                   any_size(3),
                   8 * any_size(6),
                   one_in(2) ? DataType::bf16 : DataType::nvfp4};
  if (one_in(2)) {
    Random random(any_in<Count>(0, 1000));
    for (Count cell = 0; cell < problem.gpus * problem.gpus; ++cell)
      problem.traffic.push_back(random.below(problem.tokens));
  }
  return problem;
}

TEST(EngineExchange, RunsOnAnyGpuWithOneLibraryForBothPhases) {
  check_property([] {
    const Platform& platform = any_platform();
    Exchange problem = any_exchange();
    problem.hook = one_in(2);
    const Case item = as_engine_runs(problem, platform);
    const auto [lowered, estimate] = predict(item, platform);
    RC_ASSERT(std::isfinite(estimate.seconds) && estimate.seconds >= lowered.roofline.seconds());
    problem.phase = ExchangePhase::combine;
    problem.dtype = DataType::bf16;
    RC_ASSERT(as_engine_runs(problem, platform).impl == item.impl);
  });
}

TEST(EngineExchange, NeverBeatsItsLinksOrSlowsWithMoreSms) {
  check_property([] {
    const Platform& platform = any_platform();
    Exchange problem = any_exchange();
    const bool fits = topology_of(problem.gpus, platform.gpu()).domains == 1;
    const char* impl = fits && one_in(2) ? "nvlink_one_sided" : "deepep_normal";
    problem.sms = 2 * any_size(4);
    const auto [lowered, estimate] = predict({problem, "", impl}, platform);
    RC_ASSERT(estimate.seconds >= lowered.roofline.seconds());
    problem.sms *= 2;
    RC_ASSERT(predict({problem, "", impl}, platform).estimate.seconds <= estimate.seconds * 1.01);
  });
}

TEST(EngineExchange, SaysWhyItCannotRun) {
  const auto refusal = [](const char* impl, Exchange problem) {
    problem.gpus = 16;
    problem.tokens = problem.topk = 8;
    problem.hidden = problem.experts = 64;
    return error_of([&] { predict({problem, "", impl}, hopper()); });
  };
  EXPECT_THAT(refusal("nvlink_one_sided", {}),
              HasSubstr("one nvlink.domain, which has 8, and gpus is '16'"));
  EXPECT_THAT(refusal("deepep_normal", {.sms = 7}), HasSubstr("sms '7' must be even"));
  EXPECT_THAT(refusal("deepep_normal", {.hook = true}), HasSubstr("has no hook"));
  EXPECT_THAT(refusal("", {.sms = 200}), HasSubstr("sms '200' is more than sm.count, 132"));
  EXPECT_THAT(refusal("", {.groups = 4}), HasSubstr("topk_groups is missing"));
  EXPECT_THAT(refusal("", {.groups = 4, .topk_groups = 5}), HasSubstr("topk_groups '5' is more"));
  EXPECT_THAT(refusal("", {.groups = 16, .topk_groups = 1}), HasSubstr("than the 4 experts in 1"));
}

TEST(FusedAllReduce, SaysWhyItCannotRun) {
  const auto refusal = [](Collective problem) {
    problem.gpus = 8;
    problem.bytes = 4096;
    return error_of([&] { predict({problem}, hopper()); });
  };
  EXPECT_THAT(refusal({.norm_width = 4096}), HasSubstr("'4096' is not a whole number of rows"));
  EXPECT_THAT(refusal({.kind = CollectiveKind::all_gather, .norm_width = 64}),
              HasSubstr("is for an all_reduce"));
  EXPECT_THAT(refusal({.norm_dtype = DataType::fp8}), HasSubstr("needs a norm_width"));
}

TEST(EngineTransfers, AreWithinSevenPercentOnHeldOutRows) {
  if (!has_reference_corpus()) GTEST_SKIP() << kNoCorpus;
  Measurements measurements;
  for (const char* file :
       {"more/all_reduce.csv", "more/exchange.csv", "more/exchange_normal.csv"}) {
    const std::string path = in_corpus(file);
    read_measurements(parse_cases(read_text(path), path), {}, measurements);
  }
  const auto groups = score_groups(compare(measurements.rows), std::array{Facet::hw, Facet::impl});
  EXPECT_EQ(groups.size(), 6);
  for (const GroupScore& group : groups)
    EXPECT_LE(group.held_out.mean, 0.07) << testing::PrintToString(group.labels);
}

}  // namespace
}  // namespace warpline
