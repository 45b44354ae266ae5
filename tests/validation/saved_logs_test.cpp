// Logs as people save them, and the hosts that an nccl-tests log states.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/arithmetic.hpp"
#include "tests/support/app.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string nccl_titles =
    "#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong";

/// `hosts` gives each host's count of ranks.
std::string rank_lines(const std::vector<int>& hosts, std::string_view gpu = "H100 80GB HBM3",
                       bool has_one_name = false) {
  std::string text;
  int rank = 0;
  for (std::size_t host = 0; host < hosts.size(); ++host) {
    for (int device = 0; device < hosts[host]; ++device) {
      text += fmt::format("#  Rank {} Group 0 Pid 1 on node{} device {} [0000:1{}:00] NVIDIA {}\n",
                          rank++, has_one_name ? 0 : host, device, device, gpu);
    }
  }
  return text;
}

/// An all-to-all of 4 GiB a rank, at 100 GB/s.
std::string all_to_all(const std::string& ranks, int count) {
  return fmt::format(
      "# Collective test starting: alltoall_perf\n{0}{1}\n"
      "4294967296 1 float none -1 42950 100.00 {2:.2f} 0 42950 100.00 {2:.2f} 0\n",
      ranks, nccl_titles, 100.0 * (count - 1) / count);
}

/// The share of 4 GiB that leaves each GPU's host, at H100's 50 GB/s.
void expect_on_the_network(const std::string& log, double share) {
  const Outcome outcome = run_line("predict -", log);
  const double least_us = share * 4294967296 / 50e3;
  EXPECT_THAT(outcome.number("time_us"),
              testing::AllOf(testing::Gt(least_us), testing::Lt(1.03 * least_us)))
      << log;
  EXPECT_THAT(outcome.column("limiter"), ElementsAre("network"));
  EXPECT_THAT(outcome.column("validated"), ElementsAre("false"));
}

TEST(NcclHosts, ACollectiveCrossesTheNetworkWhereItsHostsSaySo) {
  expect_on_the_network(all_to_all(rank_lines({1, 1}), 2), 0.5);
  expect_on_the_network(all_to_all(rank_lines({4, 4}), 8), 0.5);
  expect_on_the_network(all_to_all(rank_lines({2, 2, 2, 2}), 8), 0.75);
  expect_on_the_network(all_to_all(rank_lines({3, 3, 3, 3}), 12), 0.75);  // which no stride gives
  expect_on_the_network(all_to_all(rank_lines({4, 4}, "H100 80GB HBM3", true), 8), 0.5);
  expect_on_the_network(all_to_all(rank_lines({4, 1}), 16), 0.75);  // a list that is cut
}

TEST(NcclHosts, AnImportedRowKeepsItsLinks) {
  const std::string log = all_to_all(rank_lines({3, 3, 3, 3}), 12);
  EXPECT_EQ(run_line("predict -", imported(log).out).number("time_us"),
            run_line("predict -", log).number("time_us"));
  EXPECT_THAT(imported(all_to_all(rank_lines({4, 4}), 8)).column("stride"), ElementsAre("2"));
}

TEST(NcclHosts, TheRanksOfASplitGroupMayEachBeOnAHostOfTheirOwn) {
  std::string ranks;
  for (int rank = 0; rank < 16; ++rank) {
    ranks += fmt::format("#  Rank {0} Group {1} Pid 1 on node{2} device {1} [0x1{1}] NVIDIA H100\n",
                         rank, rank % 8, rank / 8);
  }
  expect_on_the_network(all_to_all(ranks, 2), 0.5);
}

TEST(NcclHosts, FullHostsAndOneHostNeedNothing) {
  for (const auto& [hosts, count] : {std::pair(std::vector{8, 8}, 16), {{4}, 4}}) {
    const Outcome outcome = imported(all_to_all(rank_lines(hosts), count));
    EXPECT_THAT(outcome.out, testing::AllOf(Not(HasSubstr("stride")), Not(HasSubstr("domain"))));
    EXPECT_EQ(outcome.err, "");
  }
  EXPECT_THAT(imported(all_to_all(rank_lines({16}), 16)).column("nvlink.domain"),
              ElementsAre("16"));
}

TEST(NcclHosts, WhatIsAssumedIsSaid) {
  EXPECT_THAT(imported(all_to_all(rank_lines({8, 2}), 10)).err, HasSubstr("from 2 to 8 ranks"));
  const Outcome rack = run_line("predict -", all_to_all(rank_lines({4, 4}, "GB200"), 8));
  EXPECT_LT(rack.number("time_us"), 42950 / 2);  // half of what the network would take
  EXPECT_THAT(rack.err, HasSubstr("--set nvlink.domain=4"));
}

TEST(NcclRanks, TheBusBandwidthCorrectsACutListWhoeverNamesTheKind) {
  const auto outcome = [](std::string_view bus, const std::string& kind) {
    return imported(
        fmt::format("#  Rank 23 Group 0 Pid 100 on node-c device 7 [0x01] NVIDIA B200\n{0}\n"
                    "536870912 134217728 float sum -1 2000.0 268.44 {1} 0 2000.0 268.44 {1} 0\n",
                    nccl_titles, bus),
        " --kind " + kind);
  };
  for (const Outcome& sixteen :
       {outcome("503.32", "all_reduce"), outcome("251.66", "all_gather")}) {
    EXPECT_THAT(sixteen.column("gpus"), ElementsAre("16"));
    EXPECT_THAT(sixteen.err, testing::AllOf(HasSubstr("gpus is 16"), Not(HasSubstr("--kind"))));
  }
  // A broadcast has the ratio of an all-reduce of two.
  EXPECT_THAT(outcome("268.44", "all_reduce").err, HasSubstr("not that of --kind all_reduce"));
}

std::string replaced_in(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

std::string two_tables(const std::string& first_titles) {
  const std::string ranks = rank_lines({8});
  return "# Collective test starting: all_reduce_perf\n" + ranks + first_titles +
         "\n268435456 67108864 float sum -1 1100.0 244.03 427.06 0 1100.0 244.03 427.06 0\n"
         "536870912 134217728 float sum -1 2100.0 255.65 447.39 0 2100.0 255.65 447.39 0\n"
         "# Collective test starting: all_gather_perf\n" +
         ranks + nccl_titles +
         "\n268435456 8388608 float none -1 750.0 357.91 313.17 0 750.0 357.91 313.17 0\n";
}

TEST(NcclText, ColoursAndOddSpacesLoseNoTable) {
  const std::string log = two_tables(nccl_titles);
  const Outcome clean = imported(log);
  EXPECT_THAT(clean.column("measured_us"), ElementsAre("1100", "2100", "750"));
  for (const std::string& saved :
       {two_tables("\x1B[32m" + nccl_titles + "\x1B[0m"),
        two_tables("^[[1;32m" + nccl_titles + "^[[m"),
        two_tables(replaced_in(nccl_titles, " ", "\u00A0")), two_tables(nccl_titles.substr(1)),
        replaced_in(log, " ", "\u00A0"), replaced_in(log, " ", "\u2002"),
        replaced_in(log, "\n", "\u200B\x1B[0m\n\x1B[36m")}) {
    const Outcome outcome = imported(saved);
    EXPECT_EQ(outcome.out, clean.out) << saved;
    EXPECT_EQ(outcome.err, "");
  }
}

TEST(NcclText, RowsUnderNoHeaderAreReported) {
  const Outcome outcome = imported(two_tables("#"));
  EXPECT_THAT(outcome.column("measured_us"), ElementsAre("750"));
  EXPECT_THAT(outcome.err, HasSubstr("left out 2 rows under no header"));
}

TEST(NsightGui, EachCellHasItsOwnUnit) {
  const std::string summary =
      "Time,Total Time,Instances,Avg,Med,Min,Max,StdDev,Name\n"
      "75.0%,3.000 ms,10,300.000 \u03BCs,300.000 \u03BCs,290.000 \u03BCs,310.000 \u03BCs,900 "
      "ns,toy_gemm\n"
      "25.0%,1.000 ms,200,5.000 \u03BCs,5.000 \u03BCs,900 ns,6.000 \u03BCs,100 ns,toy_norm\n"
      "0.0%,1.500 s,1,1.500 s,1.500 s,1.500 s,1.500 s,0 ns,toy_long\n";
  const Outcome outcome = imported(summary);
  EXPECT_THAT(outcome.column("launches"), ElementsAre("10", "200", "1"));
  EXPECT_THAT(outcome.column("measured_us"), ElementsAre("300", "5", "1500000"));
  EXPECT_THAT(outcome.column("min_us"), ElementsAre("290", "0.9", ""));
  const std::string pasted = replaced_in(summary, ",", "\t");
  for (const std::string& saved :
       {pasted, replaced_in(pasted, ".", ","), replaced_in(summary, "\u03BC", "\u00B5"),
        replaced_in(summary, "\u03BC", "u"), replaced_in(summary, "0 ", "0"),
        replaced_in(summary, "0 ", "0\u00A0"), replaced_in(summary, "\n", "\x1B[0m\r\n")})
    EXPECT_EQ(imported(saved).out, outcome.out) << saved;
  expect_refused(imported(replaced_in(summary, "3.000 ms", "3.000 MB")), {"line 2", "3.000 MB"});
}

TEST(NsightGui, ATracesDurationsHaveUnitsToo) {
  EXPECT_THAT(imported("Start,Duration,GrdX,GrdY,GrdZ,Name\n1.2345s,3.000 \u03BCs,1,1,1,k\n"
                       "1.2346s,1.001 ms,1,1,1,k\n")
                  .column("measured_us"),
              ElementsAre("502"));
}

}  // namespace
}  // namespace warpline
