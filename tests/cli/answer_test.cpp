// One case: `gemm`, `hw`, and the command line itself.
#include <regex>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/support/app.hpp"

namespace warpline {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

Outcome example(std::string_view more = "") {
  return run_line(fmt::format(
      "gemm --hw h100 --m 4096 --n 8192 --k 8192 --dtype fp8 --quantize-input {}", more));
}

TEST(Answer, ThePrintedBreakdownAddsUp) {
  const std::string text = example().out;
  const std::regex line(R"(\n  ([-+= ]) [A-Za-z][^\n]*? +([0-9]+)\.([0-9]) us(?=\n))");
  std::vector<int> tenths;
  for (std::sregex_iterator at(text.begin(), text.end(), line); at != std::sregex_iterator();
       ++at) {
    tenths.push_back(((*at)[1] == "-" ? -1 : 1) * std::stoi(at->str(2) + at->str(3)));
  }
  ASSERT_GT(tenths.size(), 6U);
  EXPECT_EQ(tenths.front(), 2778);  // 2 x 4096 x 8192 x 8192 / 1979e12
  EXPECT_EQ(std::accumulate(tenths.begin(), tenths.end() - 1, 0), tenths.back());
  EXPECT_THAT(tenths.back(), testing::AllOf(testing::Gt(4100), testing::Lt(5000)));  // silicon
}

TEST(Answer, JsonAndCsvAgreeAndTheAdviceHolds) {
  const auto json = nlohmann::json::parse(example("--format json").out);
  const double time = json["time_us"];
  EXPECT_NEAR(example("--format csv").number("time_us"), time, 1e-4);
  for (const char* parts : {"breakdown", "attribution"}) {
    double sum = 0;
    for (const auto& part : json[parts]) sum += part["time_us"].get<double>();
    EXPECT_NEAR(sum, time, 1e-9) << parts;
  }
  const auto& best = json["hardware_changes"][0];
  const std::string flag =
      fmt::format("--set {}={}", best["key"].get<std::string>(), best["factor"].get<std::string>());
  EXPECT_THAT(example().out, HasSubstr("help most\n  " + flag));
  EXPECT_EQ(example(flag + " --format csv").number("time_us"), best["time_us"].get<double>());
}

TEST(Answer, SaysWhenNoMeasurementBacksIt) {
  EXPECT_THAT(example().out,
              testing::ContainsRegex("Measured error: [0-9.]+% .* cutlass fp8 on h100"));
  EXPECT_THAT(example("--format csv").column("validated"), ElementsAre("true"));
  for (const char* change : {"--hw gb200", "--set sm.count=100", "--tile-m 64", "--batch 2",
                             "--dtype fp16", "--impl cublas", "--k 8200"}) {
    EXPECT_THAT(example(change).out, HasSubstr("Measured error: none")) << change;
    EXPECT_THAT(example(std::string(change) + " --format csv").column("validated"),
                ElementsAre("false"));
  }
}

TEST(Answer, NotesWhatWouldOtherwiseSurprise) {
  EXPECT_THAT(example("--impl cublas").out, testing::Not(HasSubstr("note")));
  EXPECT_THAT(example().out, HasSubstr("1.2x as long as cublas"));
  EXPECT_THAT(example("--dtype fp8_block --m 768 --n 4096").out, HasSubstr("spills registers"));
  EXPECT_THAT(example("--n 4097").out, HasSubstr("16-byte"));
  EXPECT_THAT(example("--hw gb300 --dtype nvfp4").out, HasSubstr("deeper FP4"));
  EXPECT_THAT(example("--set dram.bandwidth=4.8Tb/s").out,
              HasSubstr("dram.bandwidth 600 GB/s, and not 3.35 TB/s"));
  EXPECT_THAT(example("--sustained --set power.limit=50W").out, HasSubstr("even at clock.min"));
  EXPECT_THAT(example("--set tensor.rate=1PFLOP/s --set sm.count=66").out,
              HasSubstr("datasheet's 2000"));
}

TEST(Answer, WarnsIfTheOperandsDoNotFitInMemory) {
  EXPECT_EQ(example().err, "");
  const Outcome outcome = example("--set dram.size=100MB");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("dram.size is"));
}

TEST(CommandLine, BadInputExitsTwoAndNamesTheCause) {
  expect_refused(example("--m 0"), {"m must be above zero, not '0'"});
  expect_refused(example("--k -5"), {"k must", "'-5'"});
  expect_refused(example("--n 99999999999999999999999"), {"n must be at most 2147483647"});
  expect_refused(example("--m 2000000000 --n 2000000000"), {"overflow"});
  expect_refused(example("--hw h1000"), {"unknown GPU 'h1000'; did you mean 'h100'?"});
  expect_refused(example("--dtype nvfp4"), {"h100 lacks dtype 'nvfp4'"});
  expect_refused(example("--dtype bf61"), {"did you mean 'bf16'?"});
  expect_refused(example("--dtype fp4"), {"did you mean 'nvfp4'?"});
  expect_refused(example("--impl cutlas"), {"did you mean 'cutlass'?"});
  expect_refused(example("--set dram.bandwith=2x"), {"did you mean 'dram.bandwidth'?"});
  expect_refused(example("--set dram.bandwidth=3TB"), {"dram.bandwidth", "unknown unit 'TB'"});
  expect_refused(example("--set sm.count=0x"), {"sm.count must be above zero"});
  expect_refused(example("--set power.limit"), {"KEY=VALUE"});
  expect_refused(example("--sustained maybe"), {"sustained must be true or false, not 'maybe'"});
  expect_refused(example("--quantise-input"), {"did you mean '--quantize-input'?"});
  expect_refused(example("--format xml"), {"unknown format 'xml'"});
  expect_refused(example("--group-m 1+2"), {"group_m adds up to 3"});
  expect_refused(example("--batch"), {"--batch needs a value"});
  expect_refused(example("stray"), {"stray"});
  expect_refused(run_line("gemm --hw h100 --m 1 --n 1"), {"k is missing"});
  expect_refused(run_line("gemm --m 1 --n 1 --k 1"), {"hw is missing"});
  expect_refused(run_line("gem"), {"did you mean 'gemm'?"});
  expect_refused(run_line(""), {"needs a command"});
}

TEST(CommandLine, AFlagMayBeSpelledSeveralWays) {
  const std::string plain = example().out;
  for (const char* same : {"true", "--quantize_input=TRUE", "--sustained false", "--hw H100-SXM",
                           "--m=4096.0", "--set sm.count=1x"}) {
    EXPECT_EQ(example(same).out, plain) << same;
  }
  EXPECT_NE(example("false").out, plain);
}

TEST(CommandLine, EveryCommandHasHelpWithExamples) {
  for (const std::string command : {"",
                                    "gemm",
                                    "predict",
                                    "sweep",
                                    "sweep gemm",
                                    "hw",
                                    "hw list",
                                    "hw show",
                                    "validate",
                                    "calibrate",
                                    "attention",
                                    "mla_decode",
                                    "search",
                                    "search attention",
                                    "sweep attention",
                                    "sweep mla_decode",
                                    "rng",
                                    "elementwise",
                                    "model",
                                    "block",
                                    "corun",
                                    "dropout",
                                    "sweep block",
                                    "sweep dropout",
                                    "sweep rng",
                                    "sweep elementwise"}) {
    const Outcome outcome = run_line(command + " --help");
    EXPECT_EQ(outcome.status, 0) << command;
    EXPECT_THAT(outcome.out, HasSubstr("Examples:\n  warpline " + command));
  }
}

TEST(Hw, ListsAndShowsValuesWithTheirSources) {
  EXPECT_THAT(run_line("hw list --format csv").column("name"),
              ElementsAre("a100", "b200", "b300", "gb200", "gb300", "gh200", "h100", "h100_pcie",
                          "h20", "h200", "l40s", "rtx_4090", "rtx_5090", "rtx_pro_6000"));
  EXPECT_THAT(run_line("hw show h200").out,
              testing::ContainsRegex("dram.bandwidth +4.8 TB/s +datasheet +ml-engineering"));
  EXPECT_THAT(run_line("hw show h100 --set tensor.rate=2x").out,
              testing::ContainsRegex("peak.bf16 +1978.86 TFLOP/s"));
  const auto keys = run_line("hw show b200 --format csv").column("key");
  for (const char* key : {"sm.count", "sm.exp_rate", "tensor.rate", "clock.max", "power.limit",
                          "l2.size", "l2.bandwidth", "dram.bandwidth", "nvlink.bandwidth",
                          "nvlink.domain", "network.bandwidth"}) {
    EXPECT_THAT(keys, Contains(key));
  }
}

}  // namespace
}  // namespace warpline
