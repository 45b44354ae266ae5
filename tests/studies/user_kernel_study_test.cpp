// A described kernel through each way of asking.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/file.hpp"
#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// One CTA that only waits, for m x laps x delay cycles.
constexpr std::string_view kWaitingKernel = R"(format = 1
[sizes]
m = 10
laps = "2 * m / m"
share = 1.0
[constants]
delay = { value = "1000 cycles", fit = ["10 cycles", "100000 cycles"] }
[launch]
grid = 1
threads = 128
[[phase]]
trips = "m * laps * share"
step.wait.cycles = "delay"
)";

class OwnKernel : public testing::Test {
 protected:
  [[nodiscard]] Outcome asked(std::string_view flags, std::string_view command = "kernel") const {
    return run_line(fmt::format("{} --hw h100 --file {} {} --format csv", command, file, flags));
  }
  [[nodiscard]] double time(std::string_view flags) const { return asked(flags).number("time_us"); }

  Scratch scratch;
  std::string file = scratch.write("waits.toml", kWaitingKernel);
};

TEST_F(OwnKernel, ASizeIsAFlagAndAColumn) {
  EXPECT_NEAR(time("--m 1K") - time("--m 34"), 990 * 2 * 1000 / 1980.0, 0.01);
  EXPECT_EQ(time("--sizes m=5,laps=4"), time(""));
  EXPECT_EQ(time("--m=40 --share 0.25"), time(""));
  EXPECT_THAT(asked("").column("laps"), ElementsAre("2"));
  EXPECT_THAT(asked("").column("validated"), ElementsAre("false"));
  EXPECT_THAT(asked("--help").out, HasSubstr("--laps"));
  EXPECT_EQ(run("kernel", {{"hw", "h100"}, {"file", file}, {"m", "7"}}).number("time_us"),
            time("--m 7"));
}

TEST_F(OwnKernel, BadSizesAreRefused) {
  expect_refused(asked("--lapz 3"), {"--lapz", "--laps"});
  expect_refused(asked("--sizes lapz=3"), {"unknown size 'lapz'", "laps"});
  expect_refused(asked("--m 1.5"), {"m must be a whole number", "1.5"});
  expect_refused(asked("--m=-1"), {"m must be at least 0"});
  expect_refused(asked("--m 0"), {"waits.toml, line 4", "divides by zero", "m = 0"});
  expect_refused(run_line("kernel --hw h100"), {"file is missing"});
  expect_refused(run_line("kernel --hw h100 --file nothing.toml"), {"cannot read 'nothing.toml'"});
  expect_refused(asked("-o " + file), {"waits.toml"});
}

TEST_F(OwnKernel, SweepsTakeListsAndRangesOfSizesAndConstants) {
  const Outcome swept = asked("--m 0:2 --sizes laps=3,4 --jobs 2", "sweep kernel");
  EXPECT_THAT(swept.column("m"), ElementsAre("0", "0", "1", "1", "2", "2"));
  EXPECT_THAT(swept.column("error").front(), HasSubstr("no phase runs"));
  EXPECT_EQ(swept.number("time_us", 5), time("--m 2 --laps 4"));
  const Outcome delays = asked("--set recipes.kernel.file_waits.delay=1x,3x", "sweep kernel");
  EXPECT_EQ(delays.number("time_us", 1), time("--m 30"));

  const std::string study = scratch.write(
      "study.toml", "command = 'kernel'\nhw = 'h100'\nm = '1:4'\nfile = 'waits.toml'\n");
  EXPECT_EQ(run_line("sweep " + study + " --laps 5").number("time_us", 3), time(""));
  // A sweep's output is a file of cases.
  EXPECT_EQ(run_line("predict -", asked("--m 7,9", "sweep kernel").out).number("time_us", 1),
            time("--m 9"));
}

TEST_F(OwnKernel, ARowFindsItsFileBesideTheTable) {
  const std::string cases =
      scratch.write("cases.csv",
                    "op,hw,file,m,n,k,laps,sizes\nkernel,h100,waits.toml,5,,,,\n"
                    "kernel,h100,waits.toml,5,,,6,\nkernel,h100,waits.toml,,,,,m=3\ngemm,h100,"
                    "notes.txt,64,64,64,,\n");
  const Outcome predicted = run_line("predict " + cases);
  EXPECT_EQ(predicted.err, "");
  EXPECT_EQ(predicted.column("file").front(), "waits.toml");
  EXPECT_EQ(predicted.number("time_us", 0), time("--m 5"));
  EXPECT_EQ(predicted.number("time_us", 1), time("--m 15"));
  EXPECT_EQ(predicted.number("time_us", 2), time("--m 3"));
  EXPECT_EQ(run_line("predict " + cases + " --sizes laps=4").number("time_us", 1), time(""));

  double total = 0;
  for (std::size_t row = 0; row < 4; ++row) total += predicted.number("time_us", row);
  EXPECT_NEAR(
      run_line("compare " + cases + " --hw h100 --try hw=b200 --format csv").number("time_us"),
      total, 0.01);
  EXPECT_THAT(
      run_line("predict " + scratch.write("slip.csv", "hw,file,lapss\nh100,waits.toml,3\n")).err,
      HasSubstr("did you mean 'laps'"));
}

TEST_F(OwnKernel, JsonLinesTakeSizesAndInlineText) {
  const std::string lines =
      scratch.write("cases.jsonl", R"({"op": "kernel", "hw": "h100", "file": "waits.toml", "m": 7}
{"op": "kernel", "hw": "h100", "file": "waits.toml", "sizes": {"m": 7}}
{"op": "kernel", "hw": "h100", "toml": "launch = {grid = 1, threads = 32}\nphase.step.wait.cycles = 14000"}
)");
  EXPECT_THAT(run_line("predict " + lines + " --format csv").column("time_us"),
              testing::Each(asked("--m 7").column("time_us").front()));
  const Outcome served = run_line("predict " + lines);
  EXPECT_EQ(served.err, "");
  EXPECT_THAT(served.out, Not(HasSubstr("\"unused\": [\"")));
  EXPECT_THAT(
      run_line("predict -", R"({"op": "kernel", "hw": "h100", "file": "gemm", "sizes": {"mm": 1}})"
                            "\n")
          .out,
      HasSubstr("unknown size 'mm'"));
}

TEST_F(OwnKernel, ARewrittenFileIsReadAgain) {
  const double before = time("--m 20");
  std::string text(kWaitingKernel);
  file = scratch.write("waits.toml", text.replace(text.find("1000 cycles"), 1, "2"));
  EXPECT_EQ(time(""), before);
}

TEST_F(OwnKernel, CalibrationRecoversTheFilesConstantAndLeavesTheGpu) {
  std::string rows = "op,hw,file,m,measured_us\n";
  for (int m = 1; m <= 20; ++m)
    rows += fmt::format("kernel,h100,waits.toml,{},{}\n", m, time(fmt::format("--m {}", 3 * m)));
  const std::string fitted = scratch.path("fitted.toml");
  const Outcome outcome = run_line(
      fmt::format("calibrate {} -o {} --format csv", scratch.write("rows.csv", rows), fitted));
  EXPECT_THAT(outcome.column("key"), ElementsAre("recipes.kernel.file_waits.delay"));
  EXPECT_THAT(outcome.column("after"), ElementsAre("3000 cycles"));
  EXPECT_EQ(time("--hw " + fitted), time("--m 30"));
}

TEST_F(OwnKernel, ItRunsBesideAnotherOperationAndHasAPage) {
  const Result pair = run("corun", {{"hw", "h100"},
                                    {"operations", "kernel --file " + file + " --laps 200"},
                                    {"operations", "kernel --file norm_cast --sizes rows=64"}});
  EXPECT_EQ(pair.number("alone_us"), time("--laps 200"));
  EXPECT_LT(pair.number("total_us"), pair.number("sequential_us"));
  for (const std::string_view command :
       {"kernel --file gemm_swiglu --ffn 1024", "sweep kernel --file norm_cast --rows 1:4096:x4"}) {
    const Outcome page = run_line(fmt::format("report {} --hw h100,b200", command));
    EXPECT_THAT(page.out, HasSubstr("<svg")) << page.err;
  }
}

TEST(OwnKernelManual, ItsWorkedExampleGivesWhatItSays) {
  const std::string page = read_text(in_root("docs/own-kernels.md"));
  const std::size_t start = page.find("```toml\n") + 8;
  const Scratch scratch;
  const std::string command =
      "kernel --hw h100 --format csv --file " +
      scratch.write("softmax.toml", page.substr(start, page.find("```", start) - start));
  EXPECT_NEAR(run_line(command).number("time_us"), 85, 4);
  EXPECT_THAT(run_line(command).column("limiter"), ElementsAre("dram"));
  EXPECT_THAT(run_line(command + " --columns 128").column("limiter"), ElementsAre("latency"));
  const std::string refusal = run_line(command + " --columns 64K").err;
  EXPECT_THAT(page, HasSubstr(refusal.substr(refusal.find("softmax.toml"))));
}

}  // namespace
}  // namespace warpline
