// `compare --sensitivity`, against the same changes tried one by one.
#include <map>
#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/app.hpp"

namespace warpline {
namespace {

constexpr const char* kRankedMix =
    "op,weight,m,n,k,gpus,bytes,model,seq_len\n"
    "gemm,1,4096,4096,4096,,,,\n"
    "gemm,4,16,8192,8192,,,,\n"
    "collective,2,,,,16,4MiB,,\n"
    "block,0.2,,,,,,llama3-8b,1024\n";

Outcome ranked(const std::string& flags, const std::string& cases) {
  return run_line("compare - --sensitivity --format csv " + flags, cases);
}

/// By key.
std::map<std::string, std::string> ranked_cells(const Outcome& ranking, std::string_view column) {
  const std::vector<std::string> cells = ranking.column(column);
  std::map<std::string, std::string> by_key;
  for (std::size_t row = 0; const std::string& key : ranking.column("key"))
    by_key[key] = cells[row++];
  return by_key;
}

TEST(Sensitivity, EachGainIsThatOfItsChangeAndTheLargestIsFirst) {
  const Outcome ranking = ranked("--hw h100", kRankedMix);
  const std::vector<std::string> changes = ranking.column("change");
  const Outcome tried =
      run_line("compare - --hw h100 --format csv --try " + join(changes, " --try "), kRankedMix);
  ASSERT_GT(changes.size(), 40U);
  for (std::size_t row = 0; row < changes.size(); ++row) {
    const double gain = ranking.number("gain_pct", row);
    EXPECT_NEAR(gain, 100 * (tried.number("speedup", row + 1) - 1), 0.002) << changes[row];
    EXPECT_NEAR(ranking.number("energy_saving_pct", row),
                100 * (1 - tried.number("energy_ratio", row + 1)), 0.002);
    EXPECT_LE(gain, ranking.number("gain_pct", std::max<std::size_t>(row, 1) - 1));
  }
}

TEST(Sensitivity, StreamingWeightsGainsAndLosesAlmostATenthWithDram) {
  const Outcome ranking = ranked("--hw h100", "m,n,k\n1,65536,65536\n");
  EXPECT_EQ(ranking.column("key").front(), "dram.bandwidth");
  EXPECT_NEAR(ranking.number("gain_pct"), 9.5, 0.6);
  EXPECT_NEAR(ranking.number("loss_pct"), 9.5, 0.6);
  EXPECT_EQ(ranked_cells(ranking, "gain_pct").at("nvlink.bandwidth"), "0");
}

TEST(Sensitivity, DelaysShrinkAndCountsMoveByAtLeastOne) {
  const Outcome ranking = ranked("--hw h100 --set nvlink.domain=2", "m,n,k\n16,16,16\n");
  const auto changes = ranked_cells(ranking, "change");
  EXPECT_EQ(changes.at("launch.kernel"), "launch.kernel=0.9x");
  EXPECT_GT(std::stod(ranked_cells(ranking, "gain_pct").at("launch.kernel")), 1);
  EXPECT_EQ(changes.at("power.dram_energy"), "power.dram_energy=0.9x");
  EXPECT_EQ(changes.at("sm.count"), "sm.count=145");
  EXPECT_EQ(changes.at("nvlink.domain"), "nvlink.domain=3");
  EXPECT_EQ(ranked_cells(ranking, "step_pct").at("nvlink.domain"), "50");
  EXPECT_EQ(ranked_cells(ranking, "worse_value").at("nvlink.domain"), "1");
}

TEST(Sensitivity, ListsATotalWithoutItsTwinAndNothingThatTheGpuLacks) {
  const auto keys = ranked_cells(ranked("--hw l40s", "m,n,k\n16,16,16\n"), "key");
  EXPECT_TRUE(keys.contains("l2.bandwidth"));
  for (const char* key : {"l2.sm_bandwidth", "tmem.size", "nvlink.latency", "dram.efficiency"})
    EXPECT_FALSE(keys.contains(key)) << key;
}

TEST(Sensitivity, AStepThatCannotRunAnItemHasItsReasonAndNoFigure) {
  // The operands take 2 x 3 x 4096^2 bytes, which is 100.7 MB.
  const Outcome ranking = ranked("--hw h100 --set dram.size=105MB", "m,n,k\n4096,4096,4096\n");
  EXPECT_EQ(ranked_cells(ranking, "loss_pct").at("dram.size"), "");
  EXPECT_EQ(ranked_cells(ranking, "gain_pct").at("dram.size"), "0");
  EXPECT_THAT(ranked_cells(ranking, "error").at("dram.size"), testing::HasSubstr("do not fit"));
}

TEST(Sensitivity, EachCandidateGetsARankingOrItsReason) {
  const std::string cases = "dtype,m,n,k\nfp8,4096,4096,4096\n";
  const Outcome ranking = ranked("--hw a100 --try b200", cases);
  EXPECT_THAT(ranking.column("error").front(), testing::HasSubstr("fp8"));
  auto gains = ranked_cells(ranking, "gain_pct");
  gains.erase("");
  EXPECT_EQ(gains, ranked_cells(ranked("--hw b200", cases), "gain_pct"));
}

TEST(Sensitivity, LikeRowsAreSolvedOnce) {
  std::string rows = "name,m,n,k\n";
  for (int row = 0; row < 3000; ++row)
    rows += fmt::format("row {},{},4096,4096\n", row, row % 3 == 0 ? 16 : 2048);
  const Outcome ranking = ranked("--hw h100 --sample-size 2", rows);
  EXPECT_THAT(ranking.err, testing::Not(testing::HasSubstr("distinct items")));
  EXPECT_EQ(ranking.out,
            ranked("--hw h100", "m,n,k,weight\n16,4096,4096,1000\n2048,4096,4096,2000\n").out);
}

TEST(Sensitivity, ASampleByTimeIsCloseToTheWholeOnAnyCountOfThreads) {
  std::mt19937 random(14);
  std::string rows = "weight,m,n,k\n";
  for (int row = 0; row < 600; ++row) {
    const std::array draws{random(), random(), random(), random()};
    rows += fmt::format("{},{},{},{}\n", 1 + draws[0] % 50, 1U << draws[1] % 13,
                        128 * (4 + draws[2] % 60), 128 * (4 + draws[3] % 60));
  }
  const Outcome sampled = ranked("--hw h100 --sample-size 150 --jobs 3", rows);
  EXPECT_THAT(sampled.err, testing::HasSubstr("comes from 150 of the"));
  EXPECT_EQ(sampled.out, ranked("--hw h100 --sample-size 150 --jobs 1", rows).out);
  const auto gains = ranked_cells(sampled, "gain_pct");
  for (const auto& [key, gain] : ranked_cells(ranked("--hw h100", rows), "gain_pct"))
    EXPECT_NEAR(std::stod(gains.at(key)), std::stod(gain), 0.5) << key;
}

}  // namespace
}  // namespace warpline
