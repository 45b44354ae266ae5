// train and numerics as commands, and their examples.
#include <gmock/gmock.h>

#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

Outcome train_llama(const std::string& flags) {
  return run_line("train --hw b200 --model llama3-8b --seq-len 4096 --format csv " + flags);
}

TEST(Train, ItsGemmsAreThreeForEachLinearLayerAndTheHead) {
  const auto three_ms = [](const std::string& dtype, int n, int k) {
    const auto ms = [&](int rows, int columns, int depth, const std::string& more) {
      return run_line("gemm --hw b200 --impl cublas --sustained --format csv --dtype " + dtype +
                      " --m " + std::to_string(rows) + " --n " + std::to_string(columns) + " --k " +
                      std::to_string(depth) + more)
                 .number("time_us") /
             1e3;
    };
    return ms(4096, n, k, "") + ms(4096, k, n, "") + ms(n, k, 4096, " --accumulate");
  };
  const double layer = three_ms("nvfp4", 6144, 4096) + three_ms("nvfp4", 4096, 4096) +
                       three_ms("nvfp4", 28672, 4096) + three_ms("nvfp4", 4096, 14336);
  const Outcome step = train_llama("--dtype nvfp4");
  EXPECT_NEAR(step.number("gemm_ms"), 32 * layer + three_ms("bf16", 128256, 4096), 0.01);
  double parts = 0;
  for (const std::string part :
       {"gemm", "quantize", "attention", "scan", "other", "optimizer", "communication"})
    parts += step.number(part + "_ms");
  EXPECT_NEAR(parts, step.number("step_ms"), 0.02);
  EXPECT_NEAR(step.number("speedup_over_fp8"), train_llama("--dtype fp8").number("step_ms") / parts,
              0.002);
  EXPECT_EQ(train_llama("").number("quantize_ms"), 0);
  EXPECT_EQ(train_llama("--dtype fp8").number("attention_ms"),
            train_llama("").number("attention_ms"));
}

TEST(Train, MicroBatchesRepeatAllButTheWeightsCastsAndTheOptimiser) {
  const Outcome one = train_llama("--dtype nvfp4");
  const Outcome four = train_llama("--dtype nvfp4 --batch 4 --micro-batch 1");
  EXPECT_NEAR(four.number("gemm_ms"), 4 * one.number("gemm_ms"), 0.02);
  EXPECT_LT(four.number("quantize_ms"), 3 * one.number("quantize_ms"));
  EXPECT_EQ(four.number("optimizer_ms"), one.number("optimizer_ms"));
  EXPECT_EQ(four.number("memory_gb"), one.number("memory_gb"));
}

TEST(Train, TheFp8BaselineKeepsNoLayersInBf16) {
  const std::string line =
      "train --hw b200 --model nemotron-h-12b --dtype nvfp4 --seq-len 1024 --format csv";
  EXPECT_EQ(run_line(line).number("speedup_over_fp8"),
            run_line(line + " --first-bf16 2 --last-bf16 8").number("speedup_over_fp8"));
}

TEST(Train, LeavesAModelsUnquantisedLayersAsTheyAre) {
  const Scratch scratch;
  const std::string line =
      "train --hw b200 --seq-len 1024 --format csv --model " +
      scratch.write(
          "m.toml",
          "inherits = 'llama3-8b'\nlayers = 2\ndtype = 'fp8'\nunquantized_layers = [0, 1]\n");
  EXPECT_EQ(run_line(line).number("quantize_ms"), 0);
  EXPECT_GT(run_line(line + " --dtype fp8").number("quantize_ms"), 0);
}

TEST(Train, MemoryIsEighteenBytesAWeightAndReplicasShareTwelve) {
  const auto state = [](const Outcome& step) {
    return step.number("memory_gb") - step.number("activations_gb") - step.number("working_gb");
  };
  EXPECT_NEAR(state(train_llama("")), 18 * 8.03, 0.1);
  EXPECT_NEAR(state(train_llama("--dp 4 --tp 2")), (6 + 3) * 8.03 / 2, 0.1);
  const Outcome large = train_llama("--batch 16");
  EXPECT_EQ(large.status, 0);
  EXPECT_THAT(large.err, HasSubstr("does not fit"));
  EXPECT_THAT(large.column("fits"), ElementsAre("false"));
}

TEST(Train, GradientTransfersHideBehindLongPassesAndNotShortOnes) {
  EXPECT_EQ(train_llama("").number("communication_ms"), 0);
  const double exposed = train_llama("--dp 16 --seq-len 128").number("communication_ms");
  EXPECT_GT(exposed, 50);
  EXPECT_LT(train_llama("--dp 16 --seq-len 8192").number("communication_ms"), exposed / 2);
  EXPECT_GT(train_llama("--tp 8").number("communication_ms"), 32 * 4 * 0.1);
}

TEST(Train, ARecipeFileStandsForItsFlags) {
  const Scratch scratch;
  const std::string recipe =
      scratch.write("mine.toml", "inherits = \"paper\"\nhadamard = false\nfused = false\n");
  EXPECT_EQ(train_llama("--dtype nvfp4 --recipe " + recipe).number("step_ms"),
            train_llama("--dtype nvfp4 --hadamard false --fused false").number("step_ms"));
}

TEST(Train, BadInputIsRefused) {
  expect_refused(train_llama("--dtype nvfp4 --hw h100"), {"h100 lacks dtype 'nvfp4'"});
  expect_refused(train_llama("--batch 6 --dp 4"), {"batch '6'", "dp '4'"});
  expect_refused(train_llama("--dtype fp8 --first-bf16 20 --last-bf16 20"), {"'20'", "32 layers"});
  expect_refused(run_line("dropout --hw h100 --model nemotron-h-12b --seq-len 1024"), {"hybrid"});
}

TEST(TrainingExamples, Nvfp4LosesOnFewTokensAndWinsOnMany) {
  const Outcome rows = run_study("nvfp4_break_even");
  const std::size_t last = rows.column("step_ms").size() - 1;
  for (const char* speedup : {"speedup_over_bf16", "speedup_over_fp8"})
    EXPECT_LT(rows.number(speedup), 1);
  EXPECT_GT(rows.number("speedup_over_bf16", last), 1.1);
  EXPECT_GT(rows.number("speedup_over_fp8", last), 1.05);
}

TEST(TrainingExamples, EachPartOfTheRecipeHasAPrice) {
  const Outcome rows = run_study("nvfp4_recipe");
  for (const std::size_t without : {1U, 2U, 4U, 8U, 16U})
    EXPECT_LT(rows.number("step_ms", without), rows.number("step_ms")) << without;
  const Outcome paper =
      run_line("train --hw b200 --model nemotron-h-12b --dtype nvfp4 --seq-len 8192 --format csv");
  EXPECT_EQ(paper.number("used_first_bf16"), 2);
  EXPECT_EQ(paper.number("used_last_bf16"), 8);
  EXPECT_EQ(train_llama("--dtype nvfp4").number("used_last_bf16"), 0);
}

TEST(TrainingExamples, B300IsSomewhatFasterThanB200InEveryType) {
  const Outcome rows = run_study("nvfp4_b200_b300");
  for (std::size_t type = 0; type < 4; ++type) {
    EXPECT_THAT(rows.number("step_ms", type) / rows.number("step_ms", type + 4),
                testing::AllOf(testing::Gt(1), testing::Lt(1.2)));
  }
}

TEST(Numerics, WeighsErrorAgainstTime) {
  const std::string line = "numerics --rows 256 --columns 1024 --format csv ";
  const Outcome rows = run_line(line + "--dtype bf16,fp8,mxfp4");
  EXPECT_THAT(rows.column("recipe"),
              testing::IsSupersetOf({"bf16", "fp8", "mxfp4", "mxfp4 wgrad"}));
  // A format of p significant bits has about 6.02 p + 7.44 dB, and a product of two has 3 dB less.
  EXPECT_NEAR(rows.number("snr_db", 0), 6.02 * 8 + 7.44, 0.2);
  EXPECT_NEAR(rows.number("snr_db", 1), 6.02 * 4 + 7.44, 0.2);
  EXPECT_NEAR(rows.number("gemm_snr_db", 1), rows.number("snr_db", 1) - 3.01, 0.2);
  EXPECT_EQ(
      rows.column("gemm_us")[1],
      run_line("gemm --hw b200 --impl cublas --dtype fp8 --m 256 --n 4096 --k 1024 --format csv")
          .column("time_us")[0]);
  EXPECT_EQ(run_line(line).out, run_line(line).out);
  EXPECT_EQ(run_line(line + "--hw h100").column("time_us").back(), "");
  expect_refused(run_line(line + "--hw h100 --dtype nvfp4"), {"h100 lacks dtype 'nvfp4'"});
  expect_refused(run_line(line + "--tensor gausian"), {"'gaussian'"});
}

TEST(Numerics, ReportsWhatIsNotFiniteInAFile) {
  using namespace std::string_literals;
  const Scratch scratch;
  const std::string path = scratch.write(
      "a.npy",
      "\x93NUMPY\x01\x00\x37\x00{'descr': '<f2', 'fortran_order': False, 'shape': (3,)}\x00\x7E\x00\x7C\x33\x3C"s);
  const Outcome outcome = run_line("numerics --format csv " + path);
  EXPECT_THAT(outcome.err, HasSubstr("1 NaN and 1 infinite"));
  EXPECT_THAT(outcome.column("nans"), Each("1"));
  expect_refused(run_line("numerics --columns 8 " + path), {"columns is '8'", "has 3"});
}

}  // namespace
}  // namespace warpline
