// moe and serve as commands.
#include <gmock/gmock.h>

#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

Outcome qwen(const std::string& flags) {
  return run_line("moe --hw b200 --model qwen3-235b-a22b --gpus 8 --draws 24 --format csv " +
                  flags);
}

Outcome llama(const std::string& flags) {
  return run_line(
      "serve --hw h200 --model llama3-70b --dtype fp8 --input-len 1000 --output-len 1001 --format "
      "csv " +
      flags);
}

double sum_of_parts(const Outcome& outcome, std::size_t row) {
  double sum = 0;
  for (const std::string part : {"attention", "all_reduce", "ffn", "routing", "dispatch", "permute",
                                 "experts", "combine", "head", "host"})
    sum += outcome.number(part + "_ms", row);
  return sum;
}

TEST(Moe, GivesARowForEachPolicyWhosePartsAddUp) {
  const std::string flags = "--batch 64 --replication 1.5 --load zipf --policy ";
  const Outcome all = qwen(flags + "random,metro,optimal,optimal_free,nearest,balanced");
  ASSERT_THAT(all.column("policy"),
              ElementsAre("random", "metro", "optimal", "optimal_free", "nearest", "balanced"));
  for (std::size_t row = 0; row < 6; ++row)
    EXPECT_NEAR(sum_of_parts(all, row), all.number("tpot_ms", row), 0.005);
  EXPECT_GT(all.number("routing_ms", 2) - all.number("routing_ms", 3), 94 * 0.150);
  EXPECT_EQ(all.number("experts_ms", 2), all.number("experts_ms", 3));
  EXPECT_EQ(qwen(flags + "metro").number("tpot_ms"), all.number("tpot_ms", 1));
  EXPECT_NE(qwen(flags + "metro --seed 1").number("max_tokens"), all.number("max_tokens", 1));
}

TEST(Moe, TheGpusSharesHoldEveryToken) {
  for (const std::string layout : {"", "--tp 2", "--ep 2", "--tp 8", "--phase prefill"}) {
    double tokens = 0;
    for (const std::string& cell :
         qwen("--batch 200 --replication 1.25 --policy metro --per-gpu " + layout).column("tokens"))
      tokens += std::stod(cell);
    EXPECT_NEAR(tokens, 200 * 8, 0.1) << layout;
  }
}

TEST(Moe, WeightsAreTheModelsOverItsGpus) {
  // 94 layers of 24 experts and all of the attention and the router, and both embeddings.
  const double layer = 24 * 3.0 * 4096 * 1536 + 4096.0 * (2 * 8192 + 2 * 512 + 128);
  const Outcome outcome = qwen("--batch 64 --replication 1.5 --policy eplb");
  EXPECT_NEAR(outcome.number("weights_gb"), 2 * (94 * layer + 2.0 * 151936 * 4096) / 1e9, 0.06);
  EXPECT_NEAR(outcome.number("cache_gb"), 8 * 2048 * 94 * 1024 * 2.0 / 1e9, 0.001);
}

TEST(Moe, ReplicationCostsEplbInDecodeAndMetroWinsItBack) {
  const Outcome rows = run_line("sweep " + in_root("examples/replication.toml"));
  for (std::size_t eplb = 3; eplb < 12; eplb += 3) {
    EXPECT_GT(rows.number("max_active_experts", eplb), rows.number("max_active_experts", eplb - 3));
    EXPECT_LE(rows.number("max_active_experts", eplb + 1),
              1.11 * rows.number("max_active_experts", eplb + 2));
    EXPECT_THAT(1 - rows.number("tpot_ms", eplb + 1) / rows.number("tpot_ms", eplb),
                testing::AllOf(testing::Gt(0.02), testing::Lt(0.22)));
  }
}

TEST(Moe, InPrefillReplicationHelpsAndKeepingExpertsWholeHurts) {
  const std::string flags = "--gpus 32 --phase prefill --batch 16384 --load zipf --draws 4 ";
  const Outcome spare = qwen(flags + "--replication 1.5 --policy eplb,metro");
  EXPECT_LT(spare.number("experts_ms"), qwen(flags + "--policy eplb").number("experts_ms"));
  EXPECT_GT(spare.number("experts_ms", 1), spare.number("experts_ms"));
}

TEST(Moe, FastestIsNoWorseThanEplbOrMetro) {
  for (const std::string step : {"16", "1024", "8192 --phase prefill --draws 4"}) {
    const Outcome rows =
        qwen("--replication 1.25 --load zipf --policy fastest,eplb,metro --batch " + step);
    EXPECT_LE(rows.number("tpot_ms"),
              std::min(rows.number("tpot_ms", 1), rows.number("tpot_ms", 2)));
  }
}

TEST(Moe, CountsMatchAnIndependentSimulation) {
  const std::string load =
      in_root("../shared/files/expert-load/deepseek_v3_sglang_decode_in2000out100.json");
  if (!std::filesystem::exists(load)) GTEST_SKIP() << "no ../shared";
  // From ../shared/facts/papers.md, B5, which has no group limit.
  for (const auto& [flags, expected] :
       {std::pair{"--batch 64 --replication 1.5", std::array{22.0, 12.9, 12.7}},
        {"--batch 1024 --replication 1.125", {18.0, 17.1, 16.9}},
        {"--batch 1024 --replication 1.5", {24.0, 17.0, 16.1}}}) {
    const Outcome rows = run_line(
        "moe --hw b200 --model deepseek-v3 --gpus 16 --format csv --policy "
        "eplb,metro,optimal --load " +
        load + " " + flags);
    for (std::size_t row = 0; row < expected.size(); ++row)
      EXPECT_NEAR(rows.number("max_active_experts", row), expected.at(row), 0.3) << flags;
  }
}

TEST(Moe, TopologyPlansAndStreamsMatter) {
  const auto deepseek = [](const std::string& column, const std::string& flags) {
    return run_line(
               "moe --hw b200 --model deepseek-v3 --gpus 16 --batch 1024 --replication 1.25 "
               "--load zipf --policy eplb --draws 8 --format csv " +
               flags)
        .number(column);
  };
  EXPECT_LT(2 * deepseek("combine_ms", "--set nvlink.domain=16"), deepseek("combine_ms", ""));
  EXPECT_GT(deepseek("max_tokens", "--plan-load uniform"), 1.3 * deepseek("max_tokens", ""));
  EXPECT_LT(deepseek("max_tokens", "--placement hierarchical"),
            deepseek("max_tokens", "--placement contiguous"));
  EXPECT_GT(deepseek("routing_ms", "--policy metro --dispatch all_to_all"),
            deepseek("routing_ms", "--policy metro"));
  EXPECT_LT(deepseek("tpot_ms", "--policy metro --streams 2"),
            deepseek("tpot_ms", "--policy metro --overlap-shared false"));
}

TEST(Moe, TakesAPlacementAndAnAssignment) {
  const Scratch scratch;
  const Outcome rows = run_line(
      "moe --hw b200 --model mixtral-8x7b --gpus 2 --batch 512 --policy eplb,file --per-gpu "
      "--format csv "
      "--placement " +
      scratch.write("slots.json", "[0, 1, 2, 3, 4, 3, 4, 5, 6, 7]") + " --assignment " +
      scratch.write("hosts.csv", "expert,gpu\n3,1\n4,1\n"));
  EXPECT_THAT(rows.column("active_experts"), ElementsAre("5", "5", "3", "5"));
}

TEST(Moe, BadInputIsRefusedWithTheNumbersAndInASweepIsARow) {
  expect_refused(qwen("--batch 64 --replication 1.1"), {"'1.1'", "141 slots", "8 GPUs"});
  expect_refused(qwen("--batch 64 --gpus 2"), {"do not fit", "243.", "192.3 GB"});
  expect_refused(qwen("--batch 64 --tp 3"), {"tp '3'", "gpus '8'"});
  expect_refused(qwen("--batch 64 --policy eplb,metor"), {"'metor'", "'metro'"});
  expect_refused(qwen("--batch 64 --policy file"), {"needs an assignment"});
  expect_refused(qwen("--batch 64 --model llama3-8b"), {"llama3-8b", "no experts"});
  expect_refused(qwen(""), {"batch is missing"});
  EXPECT_THAT(qwen("--batch 8192 --policy eplb").err, HasSubstr("the cache does not fit"));
  EXPECT_THAT(run_line("sweep moe --hw b200 --model qwen3-235b-a22b --batch 8 --gpus 2,3,4")
                  .column("error"),
              ElementsAre(HasSubstr("do not fit"), HasSubstr("do not divide"), ""));
}

TEST(Serve, OneUserSeesABlockForEachLayerAndNoOtherPrefill) {
  const Outcome alone = llama("--concurrency 1 --fuse-norms false --dependent-launch false");
  const auto layers_ms = [](const std::string& flags) {
    return 80 *
           run_line("sweep block --hw h200 --model llama3-70b --dtype fp8 " + flags)
               .number("time_us") /
           1e3;
  };
  const double around = alone.number("head_ms") + alone.number("host_ms");
  EXPECT_NEAR(alone.number("tpot_ms"), layers_ms("--phase decode --seq-len 1500") + around, 0.01);
  EXPECT_NEAR(alone.number("ttft_ms"), layers_ms("--seq-len 1000") + around, 0.02);
  EXPECT_EQ(alone.number("prefill_ms"), 0);
  EXPECT_NEAR(alone.number("output_tokens_per_s"),
              1001e3 / (alone.number("ttft_ms") + 1000 * alone.number("tpot_ms")), 0.01);
}

TEST(Serve, OthersPromptsAddToTpotUnlessPrefillIsElsewhere) {
  const Outcome busy = llama("--tp 4 --concurrency 64");
  EXPECT_NEAR(sum_of_parts(busy, 0), busy.number("tpot_ms"), 0.005);
  EXPECT_GT(busy.number("prefill_ms"), 1);
  EXPECT_NEAR(llama("--tp 4 --concurrency 64 --prefill false").number("tpot_ms"),
              busy.number("tpot_ms") - busy.number("prefill_ms"), 0.005);
  EXPECT_GT(llama("--tp 4 --concurrency 64 --chunk 250").number("ttft_ms"), busy.number("ttft_ms"));
}

TEST(Serve, DenseReplicasAreIndependent) {
  const Outcome one = llama("--concurrency 32");
  const Outcome eight = llama("--dp 8 --concurrency 256 --align-prefill false");
  for (const char* column : {"tpot_ms", "ttft_ms", "output_tokens_per_s_per_gpu"})
    EXPECT_EQ(eight.number(column), one.number(column)) << column;
}

TEST(Serve, ReplicasThatShareExpertsWaitForEachOthersPromptsUnlessAligned) {
  const Outcome rows = run_line(
      "sweep serve --hw b200 --model deepseek-v3 --dp 16 --input-len 1024 --output-len 1024 "
      "--concurrency 512 --align-prefill true,false");
  EXPECT_GT(rows.number("prefill_ms", 1), 2 * rows.number("prefill_ms"));
}

TEST(Serve, NoNumberOfUsersReadsLongPromptsMuchFasterThanOne) {
  for (const std::string lengths :
       {"--input-len 2048 --output-len 1", "--input-len 32768 --output-len 8"}) {
    const auto rate = [&](int users) {
      return llama(lengths + " --tp 4 --concurrency " + std::to_string(users))
          .number("total_tokens_per_s");
    };
    for (const int users : {2, 3, 4, 16})
      EXPECT_NEAR(rate(users) / rate(1), 1, 0.2) << lengths << users;
  }
}

TEST(Serve, MemoryLimitsTheBatchAndTheRestQueue) {
  const Outcome full = llama("--concurrency 1000");
  // 150.75 GB x 0.95 - 4 GB, less 72.65 GB of weights, over 1500 tokens of 160 KiB.
  EXPECT_EQ(full.number("running"), 270);
  EXPECT_THAT(full.column("batch_limit"), ElementsAre("memory"));
  EXPECT_THAT(full.err, HasSubstr("only 270 of concurrency '1000'"));
  const Outcome fitting = llama("--concurrency 270");
  EXPECT_EQ(full.number("tpot_ms"), fitting.number("tpot_ms"));
  EXPECT_NEAR((full.number("ttft_ms") - fitting.number("ttft_ms")) / 1e3,  // Little's law
              730 * 1001 / full.number("output_tokens_per_s"), 0.05);
  EXPECT_THAT(llama("--concurrency 64 --output-len 2 --chunk 1000").column("batch_limit"),
              ElementsAre("chunk"));
  expect_refused(llama("--concurrency 1 --hw h100 --dtype bf16"),
                 {"do not fit", "141.1 GB", "85.5 GB"});
  expect_refused(llama("--concurrency 1 --input-len 1000000"),
                 {"not one request fits", "'1000000'"});
  expect_refused(llama(""), {"concurrency is missing"});
}

TEST(Serve, TheFrontMeetsTheTargetAndEachPointIsWhatServeGives) {
  const Outcome front = llama("--gpus 4 --max-tpot 25ms");
  const std::size_t last = front.column("tpot_ms").size() - 1;
  ASSERT_GT(last, 5);
  for (std::size_t row = 1; row <= last; ++row) {
    EXPECT_GT(front.number("tpot_ms", row), front.number("tpot_ms", row - 1));
    EXPECT_GT(front.number("output_tokens_per_s", row),
              front.number("output_tokens_per_s", row - 1));
  }
  EXPECT_LE(front.number("tpot_ms", last), 25);
  EXPECT_EQ(llama("--gpus 4 --tp " + front.column("used_tp")[last] + " --concurrency " +
                  front.column("used_concurrency")[last])
                .number("tpot_ms"),
            front.number("tpot_ms", last));
  EXPECT_THAT(llama("--gpus 4 --tp 2 --max-tpot 25ms").column("used_tp"), Each("2"));
  expect_refused(llama("--max-tpot 1ms"), {"max_tpot '1 ms' cannot be met", "the nearest"});
}

TEST(Serve, MetroRaisesThroughputWithPrefillOnTheSameGpus) {
  const Outcome rows = run_line(
      "sweep serve --hw b200 --model qwen3-235b-a22b --dp 8 --replication 1.5 --input-len 1024 "
      "--output-len 2048 --concurrency 256 --policy eplb,metro");
  EXPECT_THAT(rows.number("total_tokens_per_s", 1) / rows.number("total_tokens_per_s"),
              testing::AllOf(testing::Gt(1.01), testing::Lt(1.21)));
}

}  // namespace
}  // namespace warpline
