// `train` on a layout and a framework, `search train`, and `validate` and `calibrate` on steps.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/file.hpp"
#include "studies/wording.hpp"
#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Outcome step_of_8b(const std::string& flags) {
  return run_line("train --hw h100 --model llama3-8b --seq-len 4096 --format csv " + flags);
}

Outcome layouts_of_8b(const std::string& flags) {
  return run_line(
      "search train --hw h100 --model llama3-8b --framework megatron --seq-len 4096 --format csv " +
      flags);
}

TEST(TrainingLayout, ThePartsAddUpToTheStepAndTheKindsToTheMemory) {
  const Outcome step =
      step_of_8b("--framework megatron --dtype fp8 --tp 2 --cp 2 --pp 4 --vpp 2 --dp 2 --batch 16");
  double milliseconds = 0;
  for (const std::string part : {"gemm", "quantize", "attention", "scan", "other", "optimizer",
                                 "communication", "bubble", "host"})
    milliseconds += step.number(part + "_ms");
  EXPECT_NEAR(milliseconds / step.number("step_ms"), 1, 1e-4);
  double gigabytes = 0;
  for (const std::string kind : {"weights", "gradients", "optimizer", "activations", "working"})
    gigabytes += step.number(kind + "_gb");
  EXPECT_NEAR(gigabytes / step.number("memory_gb"), 1, 1e-3);
  EXPECT_GT(step.number("reserved_gb"), step.number("memory_gb"));
  EXPECT_EQ(step.number("gpus"), 32);
}

TEST(TrainingLayout, MfuDaysAndCostFollowFromTheStep) {
  const Outcome step =
      step_of_8b("--dp 8 --batch 32 --micro-batch 1 --zero 3 --total-tokens 1e12 --price 2");
  const double tokens_per_s = 32 * 4096 / (step.number("step_ms") / 1e3);
  EXPECT_NEAR(step.number("tokens_per_s") / tokens_per_s, 1, 1e-4);
  // Six FLOPs for each weight outside the embedding, and half of attention's 12 x layers x s x h.
  const double flop_per_token = 6 * (8.030e9 - 128256.0 * 4096) + 6.0 * 32 * 4096 * 4096;
  EXPECT_NEAR(step.number("mfu_pct"), 100 * flop_per_token * tokens_per_s / (8 * 989.4e12), 0.1);
  const double hours = 1e12 / tokens_per_s / 3600;
  EXPECT_NEAR(step.number("days") / (hours / 24), 1, 1e-3);
  EXPECT_NEAR(step.number("total_cost") / (hours * 8 * 2), 1, 1e-3);
}

TEST(TrainingLayout, RecomputationCostsTimeAndCountsForNoMfu) {
  const Outcome plain = step_of_8b("--dp 8");
  const Outcome again = step_of_8b("--dp 8 --recompute full");
  EXPECT_LT(again.number("activations_gb"), plain.number("activations_gb") / 4);
  EXPECT_NEAR(again.number("mfu_pct") * again.number("step_ms") /
                  (plain.number("mfu_pct") * plain.number("step_ms")),
              1, 1e-2);
  EXPECT_GT(again.number("step_ms"), 1.2 * plain.number("step_ms"));
}

TEST(TrainingLayout, SizesThatDoNotDivideNameTheNearestThatWould) {
  expect_refused(step_of_8b("--tp 6"), {"tp '6'", "32", "4 or 8"});
  expect_refused(step_of_8b("--batch 100 --dp 8 --micro-batch 2"),
                 {"batch '100'", "dp '8'", "micro_batch '2'", "96 or 112"});
  expect_refused(step_of_8b("--cp 3"), {"cp '3'", "4096", "2 or 4"});
  expect_refused(run_line("train --hw b200 --model deepseek-v3 --seq-len 4K --dp 48 --ep 24"),
                 {"ep '24'", "256", "48", "16 would"});
  expect_refused(step_of_8b("--ep 2 --dp 2"), {"no experts"});
  expect_refused(step_of_8b("--vpp 2"), {"vpp", "pp above 1"});
  expect_refused(step_of_8b("--pp 2 --stage-layers 10+10"), {"add up to 20", "32 layers"});
  expect_refused(step_of_8b("--framework megatrn"), {"did you mean 'megatron'"});
}

TEST(TrainingLayout, EachWayThatIsAdvisedMakesTheStepFit) {
  const std::string flags = "--framework megatron --dp 8 --batch 16 ";
  const Outcome large = step_of_8b(flags);
  ASSERT_THAT(large.column("fits"), ElementsAre("false"));
  EXPECT_THAT(large.err, HasSubstr("does not fit in memory, by "));
  const std::string_view lead = "it would fit with ";
  std::string advice = large.err.substr(large.err.find(lead) + lead.size());
  advice.resize(advice.find('\n'));
  advice.replace(advice.rfind(" or "), 4, ", ");
  const Names ways = split(advice, ',');
  EXPECT_GT(ways.size(), 1U);
  for (const std::string_view way : ways)
    EXPECT_THAT(step_of_8b(flags + std::string(trim(way))).column("fits"), Each("true")) << way;
}

TEST(TrainingLayout, AFrameworkFileChangesOnlyWhatItStates) {
  const Scratch scratch;
  const std::string flags = "--dp 16 --batch 32 --micro-batch 1 --framework ";
  const Outcome plain = step_of_8b(flags + "megatron");
  const Outcome overlapped = step_of_8b(
      flags + scratch.write("mine.toml", "inherits = 'megatron'\noverlap_sharded = true\n"));
  EXPECT_LT(overlapped.number("communication_ms"), plain.number("communication_ms"));
  EXPECT_EQ(overlapped.number("gemm_ms"), plain.number("gemm_ms"));
  expect_refused(step_of_8b(flags + scratch.write("slip.toml", "overlap_shraded = true\n")),
                 {"overlap_shraded", "overlap_sharded"});
}

TEST(TrainingLayout, OverlappedDropoutIsFasterThanSequentialAndKeepsItsMasks) {
  const auto with = [](const std::string& way) { return step_of_8b("--tp 8 --dropout " + way); };
  EXPECT_LT(with("none").number("step_ms"), with("overlap").number("step_ms"));
  EXPECT_LT(with("overlap").number("step_ms"), with("sequential").number("step_ms"));
  EXPECT_GT(with("overlap").number("activations_gb"), with("fused").number("activations_gb"));
}

TEST(TrainingLayout, Mxfp8IsBehindFp8OnBlackwell) {
  for (const std::string framework : {"ideal", "megatron_bridge"}) {
    const Outcome rows = run_line(
        "sweep train --hw gb200 --model llama3-70b --dtype fp8,mxfp8 --seq-len 8192 --batch 256 "
        "--tp 2 --pp 4 --vpp 5 --dp 8 --format csv --framework " +
        framework);
    EXPECT_LT(rows.number("step_ms", 0), rows.number("step_ms", 1)) << framework;
  }
}

TEST(TrainingLayout, FsdpCastsItsWeightsInEveryPassUnlessItGathersThemInFp8) {
  const auto growth = [](const std::string& dtype) {
    const std::string line =
        "train --hw b200 --model llama3-8b --framework megatron_bridge --seq-len 256 --dp 8 "
        "--zero 3 --micro-batch 1 --format csv --dtype " +
        dtype;
    return run_line(line + " --batch 64").number("quantize_ms") /
           run_line(line + " --batch 8").number("quantize_ms");
  };
  EXPECT_NEAR(growth("nvfp4"), 8, 0.01);
  EXPECT_LT(growth("fp8"), 7);
}

TEST(TrainingLayout, AWindowKeepsItsSavingWhenAGpuHasFewerTokensThanIt) {
  const Scratch scratch;
  const std::string model = scratch.write("window.toml", "inherits = 'llama3-8b'\nwindow = 1024\n");
  const auto attention_ms = [&](int cp) {
    return step_of_8b(fmt::format("--model {} --seq-len 8K --batch 16 --cp {}", model, cp))
        .number("attention_ms");
  };
  EXPECT_LT(attention_ms(16), attention_ms(8));
}

TEST(TrainingLayout, DeferredWeightGradientsKeepWhatWasRecomputed) {
  const std::string flags = "--pp 4 --batch 16 --recompute full --schedule ";
  EXPECT_GT(step_of_8b(flags + "zero_bubble").number("working_gb"),
            8 * step_of_8b(flags + "1f1b").number("working_gb"));
}

TEST(TrainingLayout, OverlappedDropoutLeavesTheGemmsTimeAsItIs) {
  const std::string flags = "--framework megatron_bridge --tp 8 --dropout ";
  EXPECT_NEAR(step_of_8b(flags + "overlap").number("gemm_ms") /
                  step_of_8b(flags + "sequential").number("gemm_ms"),
              1, 0.03);
}

TEST(TrainingLayout, WhatHasNoEffectOrIsOnlyPartlyModelledGetsAWarning) {
  EXPECT_THAT(step_of_8b("--model qwen3-30b-a3b --dp 8 --load zipf").err,
              HasSubstr("load has no effect"));
  EXPECT_THAT(step_of_8b("--tp 8 --dtype fp32").err, HasSubstr("only the GEMMs run in fp32"));
  expect_refused(step_of_8b("--gpus 8"), {"tp x cp x dp x pp"});
}

TEST(TrainingLayout, TheTokensOfARunAreCountedInDecimal) {
  EXPECT_EQ(step_of_8b("--tp 8 --total-tokens 1.5T").number("total_tokens"), 1.5e12);
  EXPECT_EQ(step_of_8b("--tp 8 --total-tokens 300B").number("total_tokens"), 3e11);
}

TEST(TrainingLayout, OverlappedReductionsDoNotHoldUpEachStageInTurn) {
  const std::string flags =
      "--model qwen3-235b-a22b --pp 8 --dp 32 --tp 4 --ep 32 --batch 256 --framework megatron";
  EXPECT_LT(step_of_8b(flags + " --set recipes.framework.megatron.overlap_sharded=true")
                .number("step_ms"),
            1.02 * step_of_8b(flags).number("step_ms"));
}

TEST(TrainingLayout, TheTraceHasEachStagesPasses) {
  const Scratch scratch;
  ASSERT_EQ(step_of_8b("--pp 4 --batch 8 --trace " + scratch.path("step.json")).status, 0);
  EXPECT_THAT(read_text(scratch.path("step.json")),
              testing::AllOf(HasSubstr("traceEvents"), HasSubstr("stage 0"), HasSubstr("stage 3")));
}

TEST(LayoutSearch, ListsWhatFitsFastestFirstAsTrainTimesIt) {
  const Outcome found = layouts_of_8b("--gpus 16 --batch 64");
  const std::size_t count = found.column("step_ms").size();
  ASSERT_EQ(count, 10U);
  for (std::size_t row = 0; row < count; ++row) {
    std::string flags = "--framework megatron --batch 64";
    for (const std::string name :
         {"tp", "sp", "cp", "pp", "vpp", "dp", "zero", "micro_batch", "recompute"})
      flags += fmt::format(" {} {}", flag_of(name), found.column(name)[row]);
    const Outcome step = step_of_8b(flags);
    EXPECT_EQ(step.number("step_ms"), found.number("step_ms", row)) << flags;
    EXPECT_EQ(step.number("gpus"), 16);
    EXPECT_THAT(step.column("fits"), ElementsAre("true"));
    EXPECT_GE(found.number("step_ms", row), found.number("step_ms", row > 0 ? row - 1 : 0));
  }
}

TEST(LayoutSearch, ItsBoundsDropNoLayoutThatBelongsOnTheList) {
  const std::vector<std::string> all =
      layouts_of_8b("--gpus 8 --batch 16 --top 10000").column("step_ms");
  ASSERT_GT(all.size(), 30U);
  EXPECT_EQ(layouts_of_8b("--gpus 8 --batch 16 --top 3").column("step_ms"),
            std::vector(all.begin(), all.begin() + 3));
}

TEST(LayoutSearch, HoldsWhatIsGivenAndSaysWhyNothingWorks) {
  EXPECT_THAT(layouts_of_8b("--gpus 16 --batch 64 --tp 4").column("tp"), Each("4"));
  expect_refused(layouts_of_8b("--gpus 1 --batch 1"), {"fits in memory", "GB"});
  expect_refused(layouts_of_8b("--gpus 8"), {"batch"});
}

/// Steps whose host is slow enough to set the pace, as if they had been measured.
std::string steps_with_launches_of(const std::string& launch) {
  std::string text = "hw,model,framework,seq_len,tp,measured_step_ms\n";
  for (const int tp : {2, 4, 8}) {
    for (const int length : {256, 512}) {
      const Outcome step = step_of_8b(fmt::format(
          "--framework megatron --tp {} --seq-len {} --set recipes.framework.megatron.launch={}",
          tp, length, launch));
      text += fmt::format("h100,llama3-8b,megatron,{},{},{}\n", length, tp, step.number("step_ms"));
    }
  }
  return text;
}

TEST(MeasuredSteps, AreScoredByTheirTimeAndTheirKindOfMemory) {
  const Scratch scratch;
  const Outcome step = step_of_8b("--framework megatron --tp 8");
  const std::string path = scratch.write(
      "steps.csv",
      fmt::format("hw,model,framework,seq_len,tp,measured_step_ms,measured_memory_gb,memory_kind\n"
                  "h100,llama3-8b,megatron,4096,8,{0},{1},allocated\n"
                  "h100,llama3-8b,megatron,4096,8,{0},{2},reserved\n"
                  "h100,llama3-8b,megatron,4096,3,{0},,\n",
                  2 * step.number("step_ms"), step.number("memory_gb") / 1.25,
                  step.number("reserved_gb")));
  const Outcome rows = run_line("validate --rows --format csv " + path);
  EXPECT_NEAR(rows.number("error_pct"), -50, 0.1);
  EXPECT_NEAR(rows.number("memory_error_pct", 0), 25, 0.1);
  EXPECT_NEAR(rows.number("memory_error_pct", 1), 0, 0.1);
  EXPECT_THAT(rows.column("error")[2], HasSubstr("tp '3'"));
  EXPECT_EQ(run_line("validate --format csv " + path).number("answered"), 2);
  EXPECT_EQ(run_line("validate --max-error 40 " + path).status, 1);
  EXPECT_EQ(rows.number("memory_gb", 1), step.number("reserved_gb"));
  expect_refused(run_line("validate --max-error 40 --record " + path), {"max_error", "record"});
  expect_refused(run_line("validate --counters " + path), {"for kernels", "training steps"});
  expect_refused(run_line("validate -", read_text(path)), {"measured_step_ms", "piped"});
}

TEST(MeasuredSteps, AColumnThatDescribesTheJobAndIsNotReadGetsAWarning) {
  const Scratch scratch;
  for (const std::string column :
       {"global_batch_size", "mbs", "tensor_parallel", "zero_stage", "gpus"}) {
    const std::string path = scratch.write(
        "steps.csv",
        fmt::format("hw,model,seq_len,dp,{},measured_step_ms\nh100,llama3-8b,4096,8,2,500\n",
                    column));
    EXPECT_THAT(run_line("validate " + path).err, HasSubstr("train takes no " + column));
  }
  expect_refused(run_line("validate -", "hw,model,seq_len,step time (s)\nh100,llama3-8b,4096,2\n"),
                 {"measured_step_ms"});
}

TEST(MeasuredSteps, CalibrationRecoversTheCostOfALaunch) {
  const Scratch scratch;
  const std::string steps = scratch.write("steps.csv", steps_with_launches_of("150us"));
  const auto error_pct = [&](const std::string& flags) {
    return run_line("validate --format csv " + steps + flags).number("mape_pct");
  };
  ASSERT_GT(error_pct(""), 20);
  const Outcome fit = run_line("calibrate " + steps + " -o " + scratch.path("mine.toml"));
  ASSERT_EQ(fit.status, 0) << fit.err;
  EXPECT_LT(error_pct(" --set recipes.framework.megatron.launch=150us"), 0.01);
  const std::string line = "--framework megatron --tp 4 --seq-len 256 ";
  EXPECT_NEAR(
      step_of_8b(line + "--hw " + scratch.path("mine.toml")).number("step_ms") /
          step_of_8b(line + "--set recipes.framework.megatron.launch=150us").number("step_ms"),
      1, 0.02);
}

TEST(MeasuredSteps, BackOnlyStepsThatAreLikeThem) {
  const Scratch scratch;
  const std::string line =
      "train --hw h100 --seq-len 4096 --tp 4 --dp 4 --batch 256 --micro-batch 2 --model " +
      scratch.write("small.toml", "inherits = 'llama3-8b'\nhidden = 2048\nlayers = 16\n") + " ";
  const Outcome like = run_line(line + "--framework nanotron --format csv");
  EXPECT_THAT(like.column("validated"), ElementsAre("true"));
  EXPECT_LE(like.number("step_low_ms"), like.number("step_ms"));
  EXPECT_GE(like.number("step_high_ms"), like.number("step_ms"));
  for (const char* other : {"--framework ideal", "--framework nanotron --cp 2",
                            "--framework nanotron --set dram.bandwidth=2x"})
    EXPECT_THAT(run_line(line + other).out, Not(HasSubstr("Measured error: a median"))) << other;
}

}  // namespace
}  // namespace warpline
