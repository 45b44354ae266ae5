// `serve` request by request, its search, and `validate` and `calibrate` on measured runs.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/file.hpp"
#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

Outcome small_server(const std::string& flags) {
  return run_line("serve --hw h100 --model llama3-8b --format csv " + flags);
}

Outcome small_chat(const std::string& flags) {
  return small_server("--input-len 500 --output-len 50 " + flags);
}

TEST(ServeByEngine, APromptWithNoGraphWaitsForEachLaunch) {
  const auto ttft_ms = [](const std::string& launch) {
    return small_chat("--concurrency 1 --engine sglang --set recipes.engine.sglang.launch=" +
                      launch)
        .number("ttft_ms");
  };
  const double launches = ttft_ms("3ms") - ttft_ms("2ms");
  EXPECT_NEAR(launches, std::round(launches), 0.01);
  EXPECT_GT(launches, 32 * 8);  // each layer has four GEMMs, two norms, attention and an activation
  EXPECT_LT(launches, 32 * 16);
}

TEST(ServeByEngine, OneUsersTpotIsTheSteadyStates) {
  const std::string no_host =
      "--concurrency 1 --dependent-launch true --set recipes.engine.{0}.step=1us --set "
      "recipes.engine.{0}.request=1us "
      "--engine {0}";
  const Outcome queue = small_chat(fmt::format(fmt::runtime(no_host), "vllm"));
  const Outcome steady = small_chat(fmt::format(fmt::runtime(no_host), "batching"));
  EXPECT_NEAR(queue.number("tpot_ms") / steady.number("tpot_ms"), 1, 0.02);  // it interpolates
  EXPECT_NEAR(queue.number("itl_p99_ms") / queue.number("tpot_ms"), 1, 0.01);
  EXPECT_EQ(queue.number("used_requests"), 10);
  EXPECT_THAT(steady.column("ttft_p99_ms"), ElementsAre(""));
}

TEST(ServeByEngine, TheOpeningBurstIsTheTailOfTtft) {
  const std::string flags = "--engine vllm --concurrency 64 --length-spread 0.5";
  const Outcome outcome = small_chat(flags);
  EXPECT_GT(outcome.number("ttft_p99_ms"), 4 * outcome.number("ttft_p50_ms"));
  EXPECT_EQ(small_chat(flags).out, outcome.out);
  EXPECT_NE(small_chat(flags + " --seed 1").number("ttft_ms"), outcome.number("ttft_ms"));
  // Half of the requests meet their median.
  const Outcome limited =
      small_chat(flags + " --slo-ttft " + outcome.column("ttft_p50_ms")[0] + "ms");
  EXPECT_NEAR(limited.number("goodput_per_s") / outcome.number("requests_per_s"), 0.5, 0.01);
  EXPECT_LT(small_chat(flags + " --prefix-hit-rate 0.9").number("ttft_ms"),
            0.7 * outcome.number("ttft_ms"));
}

TEST(ServeByEngine, AnOverloadedServerSaysSoAndKeepsUpBelowItsCapacity) {
  const Outcome over = small_chat("--arrival-rate 500 --request-count 4000");
  ASSERT_THAT(over.column("overloaded"), ElementsAre("true"));
  EXPECT_THAT(over.err, HasSubstr("overloaded"));
  const double capacity = over.number("capacity_per_s");
  const Outcome under =
      small_chat(fmt::format("--arrival-rate {} --request-count 4000", 0.7 * capacity));
  EXPECT_THAT(under.column("overloaded"), ElementsAre("false"));
  EXPECT_NEAR(under.number("requests_per_s") / capacity, 0.7, 0.04);
}

TEST(ServeByEngine, PrefillWorkersKeepPromptsOutOfTheDecodeSteps) {
  const std::string flags =
      "--engine sglang --input-len 4000 --output-len 100 --length-spread 0.3 --concurrency 8 ";
  const Outcome together = small_server(flags + "--tp 1 --dp 2");
  const Outcome apart = small_server(flags + "--prefill-workers 1");
  EXPECT_EQ(apart.number("used_gpus"), 2);
  EXPECT_LT(4 * apart.number("itl_p99_ms"), together.number("itl_p99_ms"));
  EXPECT_LT(small_server(flags + "--prefill-workers 1 --prefill-hw b200").number("ttft_ms"),
            apart.number("ttft_ms"));
}

TEST(ServeByEngine, DraftsCostALayerAndAHeadAndGainTheirAcceptance) {
  const Outcome plain = small_chat("--engine trtllm --concurrency 1");
  const Outcome none_kept =
      small_chat("--engine trtllm --concurrency 1 --draft-tokens 2 --acceptance 1");
  // Two more layers of 32, and two more heads, each as large as 2.4 layers.
  EXPECT_NEAR(none_kept.number("tpot_ms") / plain.number("tpot_ms"), 1.2, 0.08);
  const Outcome kept =
      small_chat("--engine trtllm --concurrency 1 --draft-tokens 2 --acceptance 2.45");
  EXPECT_NEAR(none_kept.number("tpot_ms") / kept.number("tpot_ms"), 2.45, 0.03);
  const double layer = 4096.0 * (6144 + 4096 + 3 * 14336 + 2 * 4096);
  EXPECT_NEAR(kept.number("weights_gb") - plain.number("weights_gb"), 2 * layer / 1e9, 0.015);
}

TEST(ServeByEngine, APipelineHoldsAModelThatOneStageCannot) {
  const std::string flags =
      "serve --hw h100 --model llama3-70b --input-len 100 --output-len 20 --concurrency 4 --format "
      "csv ";
  expect_refused(run_line(flags + "--engine vllm"), {"do not fit"});
  const Outcome staged = run_line(flags + "--pp 4");
  EXPECT_EQ(staged.number("used_gpus"), 4);
  EXPECT_NEAR(staged.number("weights_gb"), 141.1 / 4, 0.1);
  EXPECT_GT(staged.number("tpot_ms"),
            2.5 * run_line(flags + "--engine vllm --tp 4").number("tpot_ms"));
}

TEST(ServeByEngine, EveryPolicyRoutesInEveryDeployment) {
  for (const std::string layout :
       {"--dp 4", "--dp 4 --micro-batches 2", "--dp 2 --pp 2", "--dp 4 --draft-tokens 1",
        "--dp 4 --prefill-workers 1 --prefill-tp 2"}) {
    const Outcome outcome = run_line(
        "sweep serve --hw h200 --model qwen3-30b-a3b --engine sglang --input-len 64 --output-len 8 "
        "--concurrency 8 "
        "--requests-per-user 1 --replication 1.5 --load zipf --draws 1 --policy "
        "eplb,metro,optimal,nearest,balanced,fastest " +
        layout);
    ASSERT_EQ(outcome.column("error").size(), 6) << outcome.err;
    EXPECT_THAT(outcome.column("error"), Each("")) << layout;
    EXPECT_LT(outcome.number("experts_ms", 1), outcome.number("experts_ms", 0)) << layout;
  }
}

TEST(RequestTraces, AreTheSameInEveryFormAndOrder) {
  const Scratch scratch;
  const auto served = [&](const std::string& name, const std::string& text) {
    const Outcome outcome = small_server("--requests " + scratch.write(name, text));
    return std::array{outcome.number("ttft_ms"), outcome.number("tpot_ms"),
                      outcome.number("requests_per_s")};
  };
  const auto azure =
      served("a.csv",
             "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-16 23:59:59.7500000,900,40\n"
             "2023-11-17 00:00:00.0000000,2000,10\n");
  EXPECT_EQ(azure,
            served("b.csv",
                   "\xEF\xBB\xBFtimestamp;input_len;output_len\r\n0,25;2000;10\r\n0;900;40\r\n"));
  EXPECT_EQ(azure,
            served("c.csv",
                   "TIMESTAMP,ContextTokens,GeneratedTokens\n2024-05-10T02:00:00.25+02:00,2000,10\n"
                   "2024-05-10 00:00:00+00:00,900,40\n"));
  EXPECT_EQ(
      azure,
      served(
          "d.jsonl",
          R"({"timestamp": 1250, "input_length": 2000, "output_length": 10, "hash_ids": [4, 5, 6, 7]}

{"timestamp": 1000, "input_length": 900, "output_length": 40, "hash_ids": [0, 1]})"));
}

TEST(RequestTraces, AreRefusedWithTheLineAndTheNumbers) {
  const Scratch scratch;
  const auto served = [&](const std::string& rows) {
    return small_server("--requests " +
                        scratch.write("t.csv", "timestamp,input_len,output_len\n0,5,5\n" + rows));
  };
  expect_refused(served("1,-4,5\n"), {"line 3", "input_len", "-4"});
  expect_refused(served("2023-02-30 10:00:00,4,5\n"), {"line 3", "2023-02-30"});
  expect_refused(served("2023-02-03 10:00:00,4,5\n"), {"line 3", "the first row's is a number"});
  expect_refused(served("2023-02-03 01:00:00 PM,4,5\n"), {"line 3", "PM", "must be"});
  expect_refused(served("1700000000000,4,5\n"), {"line 3", "timestamp_ms"});
  expect_refused(served("1,900000,5\n"), {"line 3", "900000", "GB"});
  expect_refused(small_server("--requests " +
                              scratch.write("t.jsonl", R"({"timestamp": 0, "input_length": 5})")),
                 {"line 1", "output_length"});
  expect_refused(small_chat("--engine vllm --concurrency 1000000"), {"1000000", "limit"});
  expect_refused(small_chat("--concurrency 1 --draft-tokens 1 --acceptance 2.5"),
                 {"acceptance", "2.5"});
  expect_refused(small_chat("--concurrency 1 --prefill-tp 2"), {"prefill_workers is missing"});
}

TEST(RequestTraces, SharePrefixesByHashesOfEitherKindUnlessTheRateIsZero) {
  const Scratch scratch;
  const auto hit_pct = [&](const std::string& first, const std::string& second,
                           const std::string& flags) {
    const std::string sizes = R"("input_length": 1024, "output_length": 2, "hash_ids": )";
    const std::string lines = fmt::format(
        "{{\"timestamp\": 0, {0}{1}}}\n{{\"timestamp\": 9000, {0}{2}}}\n", sizes, first, second);
    return small_server("--requests " + scratch.write("t.jsonl", lines) + flags)
        .number("prefix_hit_pct");
  };
  EXPECT_EQ(hit_pct("[1, 2]", "[1, 3]", ""), 25);  // one of four blocks
  EXPECT_EQ(hit_pct(R"(["a1", "b2"])", R"(["a1", "c3"])", ""), 25);
  EXPECT_EQ(hit_pct("[1, 2]", "[1, 3]", " --prefix-hit-rate 0"), 0);
}

TEST(RequestTraces, ABurstThatPassesGetsAWarning) {
  std::string rows = "timestamp,input_len,output_len\n";
  for (int i = 0; i < 100; ++i) rows += "0,8000,2\n";
  for (int i = 1; i <= 300; ++i) rows += fmt::format("{},100,2\n", i);
  const Scratch scratch;
  const Outcome outcome = small_server("--requests " + scratch.write("t.csv", rows));
  EXPECT_THAT(outcome.column("overloaded"), ElementsAre("false"));
  EXPECT_THAT(outcome.err, HasSubstr("falls behind for a time"));
}

TEST(ServingSearch, GoesOnWithoutAGpuThatCannotMeetTheTarget) {
  const Outcome outcome = run_line(
      "serve --hw a100,b200 --model llama3-8b --gpus 1 --engine vllm --input-len 100 --output-len "
      "20 --max-tpot 6ms --format csv");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.column("hw"), Each("b200"));
  EXPECT_THAT(outcome.err, HasSubstr("a100 is left out"));
}

TEST(ServingSearch, MeetsAPercentileAndTriesPrefillWorkersDraftsAndGpus) {
  const std::string search =
      "serve --model llama3-8b --gpus 2 --engine sglang --input-len 2000 --output-len 40 "
      "--length-spread 0.2 "
      "--requests-per-user 3 --max-tpot 12ms --percentile 99 --format csv ";
  const Outcome both = run_line(search + "--hw h100,h200 --max-draft-tokens 1");
  ASSERT_EQ(both.status, 0) << both.err;
  for (const std::string& tpot : both.column("tpot_p99_ms")) EXPECT_LE(std::stod(tpot), 12);
  EXPECT_THAT(both.column("hw"), testing::IsSupersetOf({"h100", "h200"}));
  EXPECT_THAT(both.column("used_draft_tokens"), Contains("1"));
  EXPECT_THAT(run_line(search + "--hw h100 --disaggregate true").column("used_prefill_workers"),
              Each("1"));
  EXPECT_THAT(run_line(search + "--hw h100 --disaggregate false").column("used_prefill_workers"),
              Each(""));
  expect_refused(run_line(search + "--hw h100 --max-ttft 1ms"), {"max_ttft", "cannot be met"});
}

/// Runs as they would be measured on a server whose steps cost the host 2 ms.
std::string slow_host_runs() {
  std::string text =
      "model,hw,engine,input_len,output_len,concurrency,measured_tpot_ms,measured_ttft_ms\n";
  for (const int users : {1, 2, 4, 8, 16, 32}) {
    const Outcome run = small_chat(
        fmt::format("--engine vllm --concurrency {} --set recipes.engine.vllm.step=2ms", users));
    text += fmt::format("llama3-8b,h100,vllm,500,50,{},{},{}\n", users, run.number("tpot_ms"),
                        run.number("ttft_ms"));
  }
  return text;
}

TEST(MeasuredRuns, CalibrationFindsTheHostsCostAndScoresTheOtherRuns) {
  const Scratch scratch;
  const std::string runs = scratch.write("runs.csv", slow_host_runs());
  const Outcome before = run_line("validate --format csv " + runs);
  EXPECT_THAT(before.column("impl"), ElementsAre("vllm"));
  EXPECT_GT(before.number("mape_pct"), 5);
  EXPECT_EQ(run_line("validate --max-error 5 " + runs).status, 1);
  const std::string fitted = scratch.path("fitted.toml");
  const Outcome fit = run_line(fmt::format("calibrate {} --fit step -o {}", runs, fitted));
  EXPECT_THAT(fit.out, HasSubstr("held out"));
  EXPECT_THAT(read_text(fitted), HasSubstr("recipes.engine.vllm.step"));
  EXPECT_LT(
      run_line(fmt::format("validate --format csv {} --hw {}", runs, fitted)).number("mape_pct"),
      2);
  EXPECT_EQ(run_line("predict " + runs).column("ttft_p99_ms").size(), 6);
}

TEST(MeasuredRuns, TakeWhatTheBenchmarkClientsWrite) {
  const Scratch scratch;
  const Outcome closed = small_chat("--engine vllm --concurrency 4 --request-count 20");
  const std::string vllm = scratch.write(
      "vllm.json", fmt::format(R"({{
    "backend": "vllm", "model_id": "meta-llama/Llama-3.1-8B", "request_rate": "inf", "max_concurrency": 4,
    "completed": 20, "total_input_tokens": 10000, "total_output_tokens": 1000, "itls": [[0.1], []],
    "mean_ttft_ms": {}, "mean_tpot_ms": {}}})",
                               closed.number("ttft_ms"), 2 * closed.number("tpot_ms")));
  const Outcome scored = run_line("validate --format csv --hw h100 --model llama3-8b " + vllm);
  EXPECT_NEAR(scored.number("tpot_bias_pct"), -50, 0.1) << scored.err;
  EXPECT_NEAR(scored.number("ttft_bias_pct"), 0, 0.1);
  expect_refused(run_line("validate --model llama3-8b " + vllm), {"hw"});

  const Outcome open =
      small_chat("--engine sglang --arrival-rate 3 --request-count 50 --length-spread 0.6");
  const std::string line =
      R"({{"backend": "sglang", "dataset_name": "random", "request_rate": {}, "max_concurrency": null, )"
      R"("total_input_tokens": 25000, "total_output_tokens": 2500, "median_ttft_ms": {}, )"
      R"("random_range_ratio": 0.25, "completed": 50}})"
      "\n";
  const std::string sglang =
      scratch.write("sglang.jsonl", fmt::format(fmt::runtime(line), 3, open.number("ttft_p50_ms")) +
                                        fmt::format(fmt::runtime(line), "Infinity", 100));
  const Outcome rows =
      run_line("validate --rows --format csv --hw h100 --model llama3-8b " + sglang);
  EXPECT_NEAR(rows.number("ttft_error_pct"), 0, 0.1) << rows.err;
  EXPECT_EQ(rows.number("concurrency", 1), 50);
}

}  // namespace
}  // namespace warpline
