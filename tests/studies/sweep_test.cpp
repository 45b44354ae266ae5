#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Outcome sweep(std::string_view more) {
  return run_line(fmt::format("sweep gemm --hw h100 --m 64 --n 512 --k 512 {}", more));
}

TEST(Sweep, RangesIncludeTheirEnds) {
  EXPECT_THAT(sweep("--m 1:3").column("m"), ElementsAre("1", "2", "3"));
  EXPECT_THAT(sweep("--m 128:400:+128,7").column("m"), ElementsAre("128", "256", "384", "7"));
  EXPECT_THAT(sweep("--m 1:1000:x10").column("m"), ElementsAre("1", "10", "100", "1000"));
  EXPECT_THAT(sweep("--set dram.efficiency=0.7:1:+0.1").column("dram.efficiency"),
              ElementsAre("0.7", "0.8", "0.9", "1"));
  EXPECT_THAT(sweep("--set clock.max=1GHz:2GHz:+500MHz").column("clock.max_hz"),
              ElementsAre("1000000000", "1500000000", "2000000000"));
}

TEST(Sweep, AFactorScalesEachGpusOwnValue) {
  const Outcome outcome = sweep("--hw h100,b200 --set sm.count=0.5x:1x:x2");
  EXPECT_THAT(outcome.column("hw"), ElementsAre("h100", "h100", "b200", "b200"));
  EXPECT_THAT(outcome.column("sm.count"), ElementsAre("66", "132", "74", "148"));
}

TEST(Sweep, EachRowIsTheCommandsOwnAndTheLastAxisIsFastest) {
  std::string expected;
  for (const char* limit : {"400W", "700W"}) {
    for (const char* m : {"1", "8192"}) {
      for (const char* dtype : {"bf16", "fp8"}) {
        const std::string csv = run_line(fmt::format("gemm --hw h100 --n 512 --k 512 --m {} "
                                                     "--dtype {} --set power.limit={} --format csv",
                                                     m, dtype, limit))
                                    .out;
        expected += expected.empty() ? csv : csv.substr(csv.find('\n') + 1);
      }
    }
  }
  EXPECT_EQ(sweep("--m 1,8192 --dtype bf16,fp8 --set power.limit=400W,700W").out, expected);
}

TEST(Sweep, ThreadsAndShardsLeaveTheOutputAsItIs) {
  const std::string axes = "--hw a100,b200 --m 1:1500 --dtype bf16,fp8 --set l2.size=1x,2x ";
  const std::string whole = sweep(axes + "-j 1").out;
  EXPECT_EQ(std::ranges::count(whole, '\n'), 12001);
  EXPECT_TRUE(sweep(axes + "-j 5").out == whole);
  std::string joined;
  for (int i = 1; i <= 7; ++i) {
    const std::string part = sweep(fmt::format("{} --shard {}/7", axes, i)).out;
    joined += i == 1 ? part : part.substr(part.find('\n') + 1);
  }
  EXPECT_TRUE(joined == whole);
  EXPECT_EQ(nlohmann::json::parse(sweep("--m 1:5000 --shard 2/2 --format json").out).size(), 2500U);
  EXPECT_EQ(nlohmann::json::parse(sweep("--shard 1/2 --format json").out).size(), 0U);
}

TEST(Sweep, APointThatCannotRunIsARowWithItsReason) {
  const Outcome outcome = sweep("--m 0:128:+128 --dtype nvfp4,bf16");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.column("m"), ElementsAre("0", "0", "128", "128"));
  EXPECT_THAT(outcome.column("error"), ElementsAre(HasSubstr("above zero"), HasSubstr("above zero"),
                                                   HasSubstr("lacks dtype"), ""));
  EXPECT_THAT(outcome.column("time_us"), ElementsAre("", "", "", testing::Ne("")));
  EXPECT_THAT(outcome.err, HasSubstr("3 of 4 points"));
  EXPECT_THAT(sweep("--m 0,1 --format table").out, HasSubstr("m must be above zero"));
}

TEST(Sweep, ARequestThatMakesNoSenseIsRefused) {
  expect_refused(sweep("--m 0"), {"m must be above zero"});
  expect_refused(sweep("--m 9:1"), {"m: the range '9:1' ends before it starts"});
  expect_refused(sweep("--m 1:9:+0"), {"step above zero"});
  expect_refused(sweep("--m 1:9:x1"), {"factor above 1"});
  expect_refused(sweep("--m 1,two"), {"'two'"});
  expect_refused(sweep("--dtype bf16,fp9"), {"'fp9'"});
  expect_refused(sweep("--impl cublas,cutlas"), {"'cutlas'"});
  expect_refused(sweep("--hw h100,h101"), {"'h101'"});
  expect_refused(sweep("--set l2.size=1MB:9MB"), {"needs a step"});
  expect_refused(sweep("--m 1:1e9 --n 1:1e9"), {"the most is 10^12"});
  expect_refused(sweep("--set sm.count=66,132 --set tensor.rate=1PFLOP/s"),
                 {"FLOP/clk or a factor"});
  expect_refused(sweep("--shard 0/4"), {"I from 1 to N, not '0/4'"});
  expect_refused(run_line("sweep gemm --hw h100 --m 1:9 --n 1"), {"k is missing"});
}

TEST(Study, EqualsItsFlagsAndYieldsToThem) {
  const Scratch scratch;
  const std::string study = scratch.write("s.toml",
                                          "command = 'gemm'\nhw = 'h100'\nn = 512\nk = 512\nm = "
                                          "[1, '4:8:x2']\n[set]\nl2.size = ['1x', '2x']\n");
  EXPECT_EQ(run_line("sweep " + study).out, sweep("--m 1,4,8 --set l2.size=1x,2x").out);
  EXPECT_EQ(run_line(fmt::format("sweep {} --m 5 -o {}", study, scratch.path("out.csv"))).out, "");
  EXPECT_EQ(read_text(scratch.path("out.csv")), sweep("--m 5 --set l2.size=1x,2x").out);
}

TEST(Study, ErrorsGiveTheLine) {
  const Scratch scratch;
  const auto study = [&](const char* text) {
    return run_line("sweep " + scratch.write("s.toml", text));
  };
  expect_refused(study("m = 1"), {"s.toml: command is missing"});
  expect_refused(study("command = 'gemm'\nhw = 'h100'\ndtyp = 'fp8'"),
                 {"s.toml, line 3", "did you mean 'dtype'"});
  expect_refused(study("command = 'gemm'\nset.l2.size = 5\nhw = 'h100'"),
                 {"s.toml, line 2", "needs a unit"});
}

}  // namespace
}  // namespace warpline
