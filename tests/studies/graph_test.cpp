// model, block, corun and dropout as commands, and their examples.
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

Outcome block(const std::string& flags) {
  return run_line("block --hw h100 --model llama3-8b --seq-len 2048 " + flags);
}

/// The row of an example at which the overlap gains most, among `count` from `first`.
std::size_t peak_row(const Outcome& outcome, std::size_t first, std::size_t count) {
  std::size_t peak = first;
  for (std::size_t row = first; row < first + count; ++row) {
    if (outcome.number("speedup_over_sequential", row) >
        outcome.number("speedup_over_sequential", peak))
      peak = row;
  }
  return peak;
}

TEST(ModelCommand, GivesTheCountsAndWarnsOfAnUnknownQuantisation) {
  const Outcome outcome = run_line("model llama3-8b --format csv");
  EXPECT_THAT(outcome.column("parameters"), ElementsAre("8029995008"));
  EXPECT_THAT(outcome.column("kv_bytes_per_token"), ElementsAre("131072"));
  const Scratch scratch;
  const std::string path = scratch.write(
      "config.json", R"({"num_hidden_layers": 2, "hidden_size": 512, "num_attention_heads": 8,
      "vocab_size": 100, "intermediate_size": 1024, "quantization_config": {"quant_method": "aqlm"}})");
  EXPECT_EQ(run_line("model " + path).status, 0);
  EXPECT_THAT(run_line("model " + path).err, HasSubstr("'aqlm' is not modelled"));
  expect_refused(block("--model " + path), {"'aqlm'", "give dtype"});
  EXPECT_EQ(block("--dtype bf16 --model " + path).status, 0);
}

TEST(BlockCommand, ItsRowsAddUpToTheSweepsAndEachIsTheOperationAlone) {
  const Outcome rows = block("--format csv");
  double sum = 0;
  for (const std::string& cell : rows.column("time_us")) sum += std::stod(cell);
  EXPECT_NEAR(sum,
              run_line("sweep block --hw h100 --model llama3-8b --seq-len 2048").number("time_us"),
              1e-2);
  EXPECT_EQ(rows.column("time_us").at(1),
            run_line("gemm --hw h100 --m 2048 --n 6144 --k 4096 --sustained --format csv")
                .column("time_us")
                .at(0));
}

TEST(BlockCommand, RefusesBadInputAndASweepGoesOn) {
  expect_refused(block("--tp 3"), {"tp '3'", "heads"});
  EXPECT_THAT(block("--dtype nvfp4").err, HasSubstr("widen"));
  expect_refused(run_line("block --hw h100 --seq-len 8"), {"model is missing"});
  expect_refused(run_line("sweep block --hw h100 --model llama3-8b"), {"seq_len is missing"});
  expect_refused(run_line("rng --hw h100 --q-len 8 --heads 1 --bits 12"), {"bits", "'12'"});
  EXPECT_THAT(
      run_line("sweep block --hw h100 --model llama3-8b --seq-len 8 --tp 3,4").column("error"),
      ElementsAre(HasSubstr("tp '3'"), ""));
}

TEST(CorunCommand, TakesOperationsAsWordsOrAFile) {
  const Outcome file = run_line("corun - --hw h100 --carve-out 1 --format csv",
                                "op,m,n,k,q_len,heads\ngemm,8192,8192,8192,,\nrng,,,,8192,32\n");
  EXPECT_THAT(file.column("name"), ElementsAre("gemm", "rng"));
  EXPECT_GT(file.number("slowdown", 1), file.number("slowdown", 0));
  EXPECT_LT(file.number("total_us"), file.number("sequential_us"));
  // A tab stands for the spaces within quotes.
  EXPECT_EQ(run_line("corun --hw h100 --carve-out 1 --format csv gemm\t--m\t8192\t--n=8192\tk=8192 "
                     "rng\tq_len=8192\theads=32")
                .out,
            file.out);
}

TEST(CorunCommand, TheExampleWaitsForItsMask) {
  const Outcome outcome =
      run_line("corun --carve-out 2 --format csv " + in_root("examples/graphs/overlap.csv"));
  EXPECT_EQ(outcome.number("start_us", 2), 0);
  EXPECT_EQ(outcome.number("start_us", 3),
            std::max(outcome.number("end_us", 1), outcome.number("end_us", 2)));
}

TEST(CorunCommand, RefusesBadGraphs) {
  const auto corun = [](const std::string& rows) {
    return run_line("corun -", "hw,m,n,k,name,after\n" + rows);
  };
  expect_refused(corun("h100,8,8,8,a,b\nh100,8,8,8,b,a\n"),
                 {"cycle", "'a' waits for 'b' waits for 'a'"});
  expect_refused(corun("h100,8,8,8,a,\nh100,8,8,8,b,c\n"), {"line 3: after", "'c'"});
  expect_refused(corun("h100,8,8,8,a,\nh100,8,8,8,a,\n"), {"line 3", "'a' is given twice"});
  expect_refused(corun("h100,8,8,8,a,\nb200,8,8,8,b,\n"), {"line 3", "one GPU"});
  expect_refused(corun("h100,8,8,8,a,\n"), {"two or more"});
  expect_refused(run_line("corun --hw h100 gemm\tmm=8 rng"), {"unknown parameter 'mm'"});
}

TEST(Timelines, KeepNamesAsTextAndKernelsWithinTheirOperations) {
  const Scratch scratch;
  const Outcome outcome =
      run_line("corun - --trace " + scratch.path("t.json") + " --graphviz " + scratch.path("g.dot"),
               "hw,m,n,k,dtype,quantize_input,name,after\nh100,64,64,64,fp8,true,\"a\"\"\\\","
               "\nh100,8,8,8,,,b,\"a\"\"\\\"\n");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  std::vector<nlohmann::json> spans;
  const auto trace = nlohmann::json::parse(read_text(scratch.path("t.json")));
  std::ranges::copy_if(trace["traceEvents"], std::back_inserter(spans),
                       [](const auto& event) { return event["ph"] == "X"; });
  ASSERT_EQ(spans.size(), 5);  // two operations, a cast and two products
  EXPECT_EQ(spans[0]["name"], "a\"\\");
  EXPECT_NEAR(spans[2]["dur"].get<double>() + spans[3]["dur"].get<double>(), spans[0]["dur"], 1e-9);
  EXPECT_EQ(spans[1]["ts"], spans[0]["dur"]);
  EXPECT_THAT(read_text(scratch.path("g.dot")),
              AllOf(HasSubstr(R"(label="a\"\\\n)"), HasSubstr("0->1")));
}

TEST(Timelines, NoFileIsWrittenUnlessAllCanBe) {
  const Scratch scratch;
  EXPECT_NE(
      block("--trace " + scratch.path("t.json") + " --graphviz " + scratch.path("no/g.dot")).status,
      0);
  EXPECT_EQ(scratch.file_count(), 0);
}

TEST(DropoutCommand, ShowsItsChoicesAndThatNothingMeasuredThem) {
  const std::string line = "dropout --hw h100 --model llama3-70b --seq-len 8192 --dtype fp8";
  EXPECT_THAT(run_line(line).out,
              AllOf(HasSubstr("7 rounds and 32 bits"), testing::ContainsRegex("choose +overlap"),
                    HasSubstr("has not been measured")));
  EXPECT_EQ(run_line(line + " --format csv").out, run_line("sweep " + line).out);
}

TEST(Examples, WiderModelsGainMostAtLongerSequences) {
  const Outcome map = run_study("dropout_map");  // seven lengths for each of six widths
  EXPECT_LT(map.number("seq_len", peak_row(map, 0, 7)),
            map.number("seq_len", peak_row(map, 35, 7)));
}

TEST(Examples, MoreRoundsLeaveMoreToHide) {
  const Outcome rounds = run_study("dropout_rounds");
  for (const std::size_t row : {1U, 2U, 3U, 5U, 6U, 7U}) {
    EXPECT_GT(rounds.number("speedup_over_sequential", row),
              rounds.number("speedup_over_sequential", row - 1));
  }
}

TEST(Examples, B200PeaksHigherAndSooner) {
  const Outcome gpus = run_study("dropout_b200");
  const std::size_t hopper = peak_row(gpus, 0, 8);
  const std::size_t blackwell = peak_row(gpus, 8, 8);
  EXPECT_LT(gpus.number("seq_len", blackwell), gpus.number("seq_len", hopper));
  EXPECT_GT(gpus.number("speedup_over_sequential", blackwell),
            gpus.number("speedup_over_sequential", hopper));
}

TEST(Examples, FasterTensorCoresHideLessOfALongMask) {
  const Outcome rates = run_study("dropout_tensor_rate");
  EXPECT_LT(rates.number("none_us", 7), rates.number("none_us", 3));
  EXPECT_EQ(rates.number("rng_us", 7), rates.number("rng_us", 3));
  EXPECT_GT(rates.number("exposed_rng_us", 7), rates.number("exposed_rng_us", 3));
}

}  // namespace
}  // namespace warpline
