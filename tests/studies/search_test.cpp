#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/app.hpp"
#include "workloads/kernels/attention/variant.hpp"

namespace warpline {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::Each;
using testing::HasSubstr;

constexpr std::string_view kShape = "--q-len 8192 --heads 32 --head-dim 128 --causal";

Outcome run_on(std::string_view command, std::string_view flags) {
  return run_line(fmt::format("{} {} {} --format csv", command, kShape, flags));
}

Outcome search(std::string_view flags) { return run_on("search attention", flags); }

std::vector<double> numbers(const Outcome& outcome, std::string_view column) {
  std::vector<double> all;
  for (const std::string& cell : outcome.column(column)) {
    if (!cell.empty()) all.push_back(std::stod(cell));
  }
  return all;
}

TEST(Search, ListsVariantsFastestFirstAndEachCanBeRunAgain) {
  for (const std::string flags :
       {"--hw a100", "--hw h100 --impl fa2", "--hw b200 --set sm.exp_rate=2x"}) {
    const Outcome found = search(flags + " --top 5");
    const std::vector<double> times = numbers(found, "time_us");
    ASSERT_EQ(times.size(), 5) << found.err;
    EXPECT_TRUE(std::ranges::is_sorted(times));
    EXPECT_LT(times.front(), run_on("attention", flags).number("time_us"));
    const Outcome again = run_line("predict -", found.out);
    EXPECT_EQ(again.column("time_us"), found.column("time_us")) << again.err;
    EXPECT_EQ(again.column("limiter"), found.column("limiter"));
  }
}

TEST(Search, IsNoWorseThanAWholeGrid) {
  for (const std::string hw : {"--hw h100", "--hw b200", "--hw b200 --set sm.exp_rate=0.5x"}) {
    const Outcome grid = run_on(
        "sweep attention",
        hw + " --tile-m 64,128,192,256 --tile-n 64:256:+32 --stages auto --cta-group 1,2 "
             "--emulated-exp 0,0.25,0.5 --overlap-softmax false,true --persistent false,true "
             "--rescale always,conditional --order longest_in_l2,longest_first");
    EXPECT_LE(search(hw).number("time_us"), 1.003 * std::ranges::min(numbers(grid, "time_us")))
        << hw;
  }
}

TEST(Search, TheLineageGainsAtEachStepFromTheRecipeToTheBest) {
  const std::string flags = "--hw b200 --impl fa2";
  const Outcome lineage = search(flags + " --lineage");
  const std::vector<double> times = numbers(lineage, "time_us");
  ASSERT_GE(times.size(), 3);
  EXPECT_EQ(times.front(), run_on("attention", flags).number("time_us"));
  EXPECT_EQ(times.back(), search(flags).number("time_us"));
  for (std::size_t step = 1; step < times.size(); ++step) {
    EXPECT_GT(lineage.number("gain_pct", step), 0);
    EXPECT_NEAR(lineage.number("gain_pct", step), 100 * (times[step - 1] / times[step] - 1), 0.06);
    EXPECT_NE(lineage.column("relieved")[step], "");
  }
  // From mma.sync, the way leads to tensor memory.
  EXPECT_THAT(lineage.out, HasSubstr("accumulators registers -> tmem"));
}

TEST(Search, ASlowExponentialUnitIsRelievedByEmulation) {
  const Outcome lineage = search("--hw b200 --set sm.exp_rate=0.25x --lineage");
  EXPECT_THAT(lineage.column("change").at(1), HasSubstr("emulated_exp"));
  EXPECT_EQ(lineage.column("relieved").at(1), "sfu");
}

TEST(Search, FlagsHoldSettingsToTheirValues) {
  const Outcome found = search("--hw h100 --tile-n 64,96 --persistent false --top 50");
  EXPECT_THAT(found.column("tile_n"), Each(AnyOf("64", "96")));
  EXPECT_THAT(found.column("persistent"), Each("false"));
}

TEST(Search, FindsWhatFitsWhereTheRecipeDoesNot) {
  const std::string small = "--hw h100 --set smem.size=64KiB";
  ASSERT_EQ(run_on("attention", small).status, 2);
  EXPECT_GT(search(small).number("time_us"), 0);
  for (const std::string flags :
       {"--accumulators registers", "--async-mma false", "--producer false"}) {
    EXPECT_THAT(search("--hw b200 " + flags).column("accumulators"),
                testing::Contains("registers"));
  }
}

TEST(Search, ASetOfShapesIsScoredByItsGeometricMean) {
  std::string held =
      " --hw b200 --format csv";  // at the recipe's own values, so one variant is left
  const Outcome usual = run_on("attention", "--hw b200");
  for (const auto& field : AttentionVariant::schema().fields()) {
    std::string flag = field.name;
    std::ranges::replace(flag, '_', '-');
    held += fmt::format(" --{} {}", flag, usual.column("used_" + field.name).front());
  }
  const std::string shapes = " --q-len 1024,16384 --heads 32 --head-dim 128";
  const std::vector<double> times = numbers(run_line("sweep attention" + shapes + held), "time_us");
  const double mean = std::sqrt(times.at(0) * times.at(1));
  EXPECT_NEAR(run_line("search attention" + shapes + held).number("time_us"), mean, mean * 1e-6);
  EXPECT_NEAR(run_line("search attention --cases -" + held,
                       "q_len,heads,head_dim\n1024,32,128\n16384,32,128\n")
                  .number("time_us"),
              mean, mean * 1e-6);
}

TEST(Search, TheTableHasTheLineageTheVariantsAndACaveat) {
  EXPECT_THAT(run_line("search mla_decode --hw b200 --batch 64 --kv-len 8192 --heads 128").out,
              AllOf(HasSubstr("From the recipe to the best"), HasSubstr("rank"),
                    HasSubstr("To run the best, add: --"), HasSubstr("Measured error: none")));
}

TEST(Search, RefusesBadInput) {
  expect_refused(search("--hw h100 --tile-m 256 --tile-n 512"),
                 {"search space is empty", "registers"});
  expect_refused(search("--hw a100 --tma true"), {"search space is empty", "tma"});
  expect_refused(search("--hw a100 --impl fa4"), {"impl 'fa4' cannot run"});
  expect_refused(search("--hw h100 --kv-heads 5"), {"heads '32'", "kv_heads '5'"});
  expect_refused(search("--hw h100 --tile-n 1:1000"), {"tile_n", "at most 64"});
  expect_refused(search(""), {"hw is missing"});
  expect_refused(run_line("search attention --hw h100 --cases -", "op,m,n,k\ngemm,1,1,1\n"),
                 {"line 2", "gemm"});
}

}  // namespace
}  // namespace warpline
