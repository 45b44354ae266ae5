// What an answer says of the measurements behind it.
#include "studies/evidence.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "studies/accuracy/speedups.hpp"
#include "tests/support/app.hpp"

namespace warpline {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kMeasuredGemm = "gemm --hw h100 --m 4096 --n 8192 --k 8192";
constexpr std::string_view kMeasuredPrefill =
    "attention --hw h100 --q-len 4096 --heads 32 --kv-heads 8 --head-dim 128 --causal --write-kv";
constexpr std::string_view kMeasuredCollective = "collective --hw h100 --gpus 8 --bytes 1MiB";
constexpr std::string_view kPublishedServer =
    "serve --hw h200 --model llama3-70b --tp 4 --dtype fp8 --input-len 1024 --output-len 1024 "
    "--concurrency 64";

struct Backing {
  std::string text;  ///< the table, on one line
  bool validated;
  bool has_interval;
};

Backing backing_of(std::string_view command, std::string_view flags = "") {
  const std::string line(trim(fmt::format("{} {}", command, flags)));
  const Outcome row = run_line(line + " --format csv");
  EXPECT_EQ(row.status, 0) << line << row.err;
  std::string text = run_line(line).out;
  std::ranges::replace(text, '\n', ' ');
  return {text, row.column("validated").at(0) == "true", !row.column("time_low_us").at(0).empty()};
}

struct Departure {
  std::string_view flags;
  std::string_view words;
  bool keeps_interval;
};

void expect_unbacked(std::string_view command, std::initializer_list<Departure> departures) {
  EXPECT_TRUE(backing_of(command).validated) << command;
  for (const auto& [flags, words, keeps_interval] : departures) {
    const Backing backing = backing_of(command, flags);
    EXPECT_FALSE(backing.validated) << flags;
    EXPECT_EQ(backing.has_interval, keeps_interval) << flags;
    EXPECT_THAT(backing.text, AllOf(HasSubstr("Measured error: none"), HasSubstr(words)));
  }
}

TEST(Evidence, NamesWhatNoMeasuredGemmHad) {
  expect_unbacked(kMeasuredGemm, {{"--sustained", "a sustained load", true},
                                  {"--locked-mhz 1500", "a locked clock", true},
                                  {"--replay-copies 6 --replays 1000", "so long a loop", true},
                                  {"--dtype fp8", "quantize_input false", true},
                                  {"--m 65536", "m 65536 (only 1 to 32768)", true},
                                  {"--m 65537", "m 65537", false},
                                  {"--n 16", "n 16 (only 128 to 65536)", false},
                                  {"--dtype fp16", "cublas in fp16", false},
                                  {"--batch 2", "batch 2", false},
                                  {"--tile-m 64", "tile_m 64", false},
                                  {"--k 8201", "cublas_sm80", false}});
}

TEST(Evidence, NamesWhatNoMeasuredAttentionHad) {
  expect_unbacked(kMeasuredPrefill,
                  {{"--write-kv false", "write_kv false", true},
                   {"--causal false", "a full mask with heads of 128", true},
                   {"--head-dim 96", "heads of 96", true},
                   {"--kv-dtype fp8", "dtype bf16 with kv_dtype fp8", true},
                   {"--kv-heads 1 --heads 64", "heads/kv_heads 64", true},
                   {"--head-dim 64 --window 2048", "window 2048 (only 128)", false},
                   {"--q-len 128K", "q_len 131072", false},
                   {"--kv-len 8192", "after cached ones", false},
                   {"--dropout fused", "dropout fused", false},
                   {"--write-kv false --pass backward", "fa3 backward", false}});
}

TEST(Evidence, SizesMustBeInRangeTogether) {
  const std::string_view decode =
      "attention --hw a100 --q-len 1 --heads 32 --kv-heads 8 --head-dim 128 --write-kv "
      "--replay-copies 1";
  EXPECT_TRUE(backing_of(decode, "--batch 1024 --kv-len 128").validated);
  EXPECT_TRUE(backing_of(decode, "--batch 1 --kv-len 64K").validated);
  EXPECT_THAT(backing_of(decode, "--batch 1024 --kv-len 64K").text,
              HasSubstr("no measurement has flop"));
}

TEST(Evidence, OnlyTheCountsOfGpusThatRanAreMeasured) {
  expect_unbacked(kMeasuredCollective, {{"--gpus 6", "gpus 6 (only 2, 4, 8)", true},
                                        {"--gpus 16", "no measurement has gpus 16", false},
                                        {"--gpus 4 --stride 2", "stride 2", true},
                                        {"--replay-copies 1", "a replayed graph", true},
                                        {"--bytes 4GiB", "bytes 4294967296", false}});
}

TEST(Evidence, ALoneKernelIsBackedOnlyWhereTheLoopWasColdToo) {
  // Six copies of three 2 MiB operands fit in H100's 50 MiB of L2, and six of 8 MiB ones do not.
  const std::string_view small = "gemm --hw h100 --m 1024 --n 1024 --k 1024";
  EXPECT_FALSE(backing_of(small).validated);
  EXPECT_THAT(backing_of(small).text, HasSubstr("a cold L2 at this size (--replay-copies 6"));
  EXPECT_TRUE(backing_of(small, "--replay-copies 6").validated);

  const std::string large = "gemm --hw h100 --m 2048 --n 2048 --k 2048";
  EXPECT_TRUE(backing_of(large).validated);
  EXPECT_FALSE(backing_of(large, "--replay-copies 1").validated);
  const double looped = run_line(large + " --replay-copies 6 --format csv").number("time_us");
  EXPECT_THAT(backing_of(large).text, HasSubstr(fmt::format("this case takes {:.4g} us", looped)));
}

TEST(Evidence, ARowWithAnUnreadParameterIsNotValidated) {
  const Outcome rows = run_line("predict -",
                                "op,hw,m,n,k,id,gemm_dtype,causal\n"
                                "gemm,h100,4096,4096,4096,7,,\ngemm,h100,4096,4096,4096,8,fp8,"
                                "\ngemm,h100,4096,4096,4096,9,,true\n");
  EXPECT_THAT(rows.column("validated"), testing::ElementsAre("true", "false", "false"));
  EXPECT_THAT(rows.err, AllOf(HasSubstr("takes no gemm_dtype"), HasSubstr("takes no causal")));
  const auto answer = [](const std::string& more) {
    return run_line("predict -", R"({"op":"gemm","hw":"h100","m":16,"n":8192,"k":8192,)" + more)
        .out;
  };
  EXPECT_THAT(answer(R"("id":1})"), HasSubstr(R"("validated": true)"));
  EXPECT_THAT(answer(R"("weight_dtype":"int4"})"), HasSubstr(R"("validated": false)"));
}

TEST(Evidence, AGpuThatNothingMeasuredNamesWhoseValuesItHas) {
  for (const auto& [hw, parent] : std::initializer_list<std::pair<std::string, std::string>>{
           {"h100_pcie", "h100"},
           {"h20", "h100"},
           {"gh200", "h100"},
           {"gb200", "b200"},
           {"b300", "b200"},
           {"gb300", "b200"},
           {"rtx_4090", "(l40s|a100)"},
           {"rtx_5090", "(rtx_pro_6000|a100)"}}) {
    const Backing backing = backing_of(kMeasuredGemm, "--hw " + hw);
    EXPECT_FALSE(backing.validated || backing.has_interval) << hw;
    EXPECT_THAT(backing.text, AllOf(testing::ContainsRegex(fmt::format(
                                        "Nothing measured {}, which inherits {}'s", hw, parent)),
                                    HasSubstr("12 to 28% on GEMMs and 25 to 42% on attention")));
  }
  for (const std::string hw : {"a100", "h200", "b200", "l40s", "rtx_pro_6000"})
    EXPECT_TRUE(backing_of(kMeasuredGemm, "--hw " + hw).validated) << hw;
}

TEST(Evidence, ChangedHardwareQuotesOnlyTheErrorOfASpeedup) {
  const auto errors = speedup_errors();
  const auto h200 = std::ranges::find_if(errors, [](const SpeedupError& error) {
    return error.family == "gemm" && error.hw == "h200";
  });
  ASSERT_NE(h200, errors.end());
  const Backing backing = backing_of(kMeasuredGemm, "--set dram.bandwidth=2x");
  EXPECT_FALSE(backing.validated || backing.has_interval);
  EXPECT_THAT(backing.text, AllOf(HasSubstr(fmt::format("off by {:.1f}%", kPercent * h200->mean)),
                                  Not(HasSubstr("held-out"))));
  EXPECT_THAT(speedup_evidence({"rng"}), HasSubstr("No speed-up"));
  EXPECT_TRUE(backing_of(kMeasuredGemm, "--set dram.bandwidth=1x").validated);
  EXPECT_FALSE(backing_of(kMeasuredGemm, "--set recipes.gemm.cublas.setup=2x").validated);
}

TEST(Evidence, NoWholeStudyQuotesAnErrorOnImaginaryHardware) {
  for (const std::string_view study :
       {kPublishedServer, std::string_view("block --model llama3-8b --seq-len 1024"),
        std::string_view("train --model llama3-8b --seq-len 1024 --batch 8 --dp 8"),
        std::string_view("moe --model qwen3-30b-a3b --gpus 8 --batch 8")}) {
    for (const std::string_view hw : {"h200 --set dram.bandwidth=2x", "gh200"}) {
      const std::string line = fmt::format("{} --hw {}", study, hw);
      EXPECT_THAT(run_line(line).out, AllOf(HasSubstr("Measured error: none"),
                                            HasSubstr(hw == "gh200" ? "inherits" : "speed-up")));
      EXPECT_THAT(run_line(line + " --format csv").column("validated"), testing::Each("false"));
    }
  }
}

TEST(Evidence, AServerIsBackedByThePublishedRunsOfItsLayout) {
  EXPECT_THAT(backing_of(kPublishedServer).text,
              HasSubstr("published runs of llama3-70b in fp8 on h200"));
  expect_unbacked(kPublishedServer, {{"--model llama3-8b", "this model in fp8 on h200", false},
                                     {"--dtype bf16", "this model in bf16", false},
                                     {"--kv-dtype bf16", "kv_dtype bf16", false},
                                     {"--dp 2", "dp 2", false},
                                     {"--concurrency 1", "concurrency 1", false},
                                     {"--input-len 8K --output-len 8K", "tokens 16384", false},
                                     {"--chunk 2048", "chunk 2048", false},
                                     {"--prefill false", "prefill false", false}});
}

TEST(Evidence, TheIntervalHoldsThePredictionInEveryFormat) {
  for (const std::string_view command :
       {kMeasuredGemm, kMeasuredPrefill, kMeasuredCollective, kPublishedServer}) {
    const Outcome row = run_line(fmt::format("{} --format csv", command));
    EXPECT_LE(row.number("time_low_us"), row.number("time_us")) << command;
    EXPECT_GE(row.number("time_high_us"), row.number("time_us")) << command;
    EXPECT_LT(row.number("time_low_us"), row.number("time_high_us")) << command;
    EXPECT_THAT(run_line(command).out, HasSubstr("8 in 10"));
    EXPECT_THAT(run_line(fmt::format("{} --format json", command)).out, HasSubstr("time_high_us"));
    EXPECT_THAT(run_line(fmt::format("report {} -o -", command)).out, HasSubstr("8 in 10"));
  }
  EXPECT_EQ(run_line("predict -", "hw,m,n,k\nh100,4096,8192,8192\n").column("time_low_us"),
            run_line(fmt::format("sweep {}", kMeasuredGemm)).column("time_low_us"));
}

TEST(Evidence, TheRecordHasTheSizesThatCasesAreComparedBy) {
  const std::map<std::string, Case> cases{
      {"gemm", {Gemm{}}},
      {"attention", {Attention{.q_len = 1, .heads = 1, .head_dim = 64}}},
      {"mla_decode", {MlaDecode{}}},
      {"experts", {Experts{.tokens = 1, .hidden = 128, .ffn = 128, .topk = 1, .experts = 1}}},
      {"collective", {Collective{}}},
      {"exchange", {Exchange{}}},
      {"linear_attention", {LinearAttention{.seq_len = 1, .heads = 1}}},
      {"sparse_attention", {SparseAttention{}}},
      {"scan", {Scan{}}}};
  for (const MeasuredError& kind : measured_errors()) {
    EXPECT_TRUE(std::ranges::equal(kind.sizes, traits_of(cases.at(kind.op), {}).size_names, {},
                                   &SizeRange::name))
        << kind.op << ": run scripts/update-docs";
  }
}

}  // namespace
}  // namespace warpline
