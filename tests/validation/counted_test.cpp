// Launches that are predicted from their counters.
#include <filesystem>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/app.hpp"
#include "tests/support/files.hpp"
#include "tests/support/property.hpp"
#include "workloads/kernels/counted/anchor.hpp"

namespace warpline {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Has no knee, launch or power limit, and DRAM reaches its peak, so that times add up by hand.
std::string ideal_gpu(const Scratch& scratch) {
  return scratch.write("ideal.toml",
                       "inherits = \"h100\"\nsm.overlap_loss = 0\ndram.efficiency = 1\n"
                       "launch.kernel = \"1 ns\"\npower.limit = \"100000 W\"\n");
}

double counters_us(const std::string& flags) {
  return run_line("counters --format csv --profiled-us 100 " + flags).number("time_us");
}

TEST(Counters, OnlyTheCountedWorkFollowsItsResource) {
  const Scratch scratch;
  const std::string gpu = "--hw " + ideal_gpu(scratch) + " ";
  const std::string streams = gpu + "--profiled-dram-pct 80 --profiled-tensor-pct 10 ";
  EXPECT_NEAR(counters_us(streams + "--set dram.bandwidth=2x"), 40 + 20, 0.01);
  EXPECT_NEAR(counters_us(streams + "--set dram.bandwidth=0.5x"), 160 + 20, 0.01);
  EXPECT_NEAR(counters_us(streams + "--set tensor.rate=2x"), 100, 0.01);
  // 268 MB is 80 us of 3350 GB/s.
  EXPECT_NEAR(counters_us(gpu + "--profiled-dram-bytes 268MB --set dram.bandwidth=2x"), 60, 0.01);

  const std::string multiplies = gpu + "--profiled-dram-pct 30 --profiled-tensor-pct 90 ";
  EXPECT_NEAR(counters_us(multiplies + "--set tensor.rate=2x"), 45 + 10, 0.01);
  EXPECT_NEAR(counters_us(multiplies + "--set tensor.rate=9x"), 30 + 10, 0.01);
  EXPECT_NEAR(counters_us(multiplies + "--set dram.bandwidth=2x"), 100, 0.01);
  EXPECT_NEAR(counters_us(multiplies + "--profiled-mhz 900 --locked-mhz 1800"), 50, 0.01);
}

TEST(Counters, AGridKeepsItsWavesUnlessItWasSizedForTheSms) {
  const Scratch scratch;
  const std::string launch = "--hw " + ideal_gpu(scratch) +
                             " --profiled-issue-pct 40 --profiled-threads 1024 "
                             "--profiled-registers 64 --set sm.count=165 --profiled-ctas ";
  EXPECT_NEAR(counters_us(launch + "100"), 100, 0.01);
  EXPECT_NEAR(counters_us(launch + "132"), 100.0 * 132 / 165, 0.01);
  EXPECT_NEAR(counters_us(launch + "150"), 50, 0.01);  // two waves become one
  EXPECT_NEAR(counters_us(launch + "200"), 100, 0.01);
}

TEST(Counters, WaitsForMemoryFollowItsLatency) {
  const Scratch scratch;
  const std::string launch =
      "--hw " + ideal_gpu(scratch) + " --profiled-issue-pct 20 --profiled-memory-stall-pct 75 ";
  EXPECT_NEAR(counters_us(launch + "--set dram.latency=2x"), 20 + 20 + 2 * 60, 0.01);
  EXPECT_NEAR(counters_us(launch + "--set clock.max=2x"), 10 + 10 + 60, 0.01);
}

TEST(Counters, TheSummarysBusiestUnitGoesToTheLikeliestUncountedOne) {
  const auto limiter = [](const std::string& flags) {
    return run_line("counters --hw h100 --format csv --profiled-us 100 " + flags).column("limiter");
  };
  EXPECT_THAT(limiter("--profiled-sm-pct 85 --dtype bf16"), ElementsAre("tensor"));
  EXPECT_THAT(limiter("--profiled-sm-pct 85"), ElementsAre("issue"));
  EXPECT_THAT(limiter("--profiled-memory-pct 85"), ElementsAre("dram"));
  EXPECT_THAT(limiter("--profiled-memory-pct 85 --profiled-dram-pct 5"), ElementsAre("l2"));
  EXPECT_THAT(limiter("--profiled-sm-pct 10 --profiled-memory-pct 10"), ElementsAre("latency"));
}

Case any_counted_case(std::string_view gpu) {
  CountedKernel launch{.profiled_on = std::string(gpu),
                       .profiled_us = real(any_size(16)) / 2,
                       .profiled_mhz = *rc::gen::element(0.0, 1100.0, 1700.0),
                       .ctas = one_in(4) ? 0 : any_size(16),
                       .threads = 32 * any_size(5),
                       .registers = *rc::gen::element<Count>(0, 32, 168),
                       .smem_bytes = *rc::gen::element<Count>(0, 40'000, 220'000),
                       .cluster = *rc::gen::element<Count>(0, 2, 4, 16)};
  for (const CountedResource& counted : kCountedResources) {
    if (one_in(2)) launch.percents[counted.resource] = any_in(0, 101);
  }
  for (auto* percent : {&launch.sm_pct, &launch.memory_pct, &launch.active_pct,
                        &launch.memory_stall_pct, &launch.l2_hit_pct}) {
    if (one_in(2)) *percent = any_in(0, 101);
  }
  return {.problem = launch, .run = {.locked_mhz = launch.profiled_mhz}};
}

TEST(Counters, AnyLaunchTakesItsMeasuredTimeWhereItRanWhateverIsMissing) {
  check_property([] {
    const Platform& platform = any_platform();
    const Case item = any_counted_case(platform.name());
    const double measured = std::get<CountedKernel>(item.problem).profiled_us * kMicro;
    const double seconds = predict(item, platform).estimate.seconds;
    RC_ASSERT(std::abs(seconds / measured - 1) < 1e-4);
    RC_ASSERT(!range_of_times(item, platform, seconds)->is_wide());
  });
}

TEST(Counters, MoreHardwareIsNeverSlower) {
  check_property([] {
    const Case item = any_counted_case(any_platform().name());
    const Platform& base = any_platform();
    const double before = predict(item, base).estimate.seconds;
    const std::string factor = std::to_string(1 + real(any_size(8)) / 100) + "x";
    for (const char* key : {"sm.count", "clock.max", "tensor.rate", "sm.issue_rate", "sm.exp_rate",
                            "sm.registers", "sm.max_threads", "sm.max_cluster", "smem.size",
                            "smem.bandwidth", "l2.bandwidth", "dram.bandwidth", "power.limit"}) {
      Platform changed = base;
      changed.set(key, factor);
      if (predict(item, changed).estimate.seconds > 1.001 * before) RC_FAIL(key);
    }
  });
}

TEST(Counters, RefusesWhatItCannotAnchorOrRun) {
  expect_refused(run_line("counters --hw h100 --profiled-dram-pct 50"), {"profiled_us is missing"});
  expect_refused(run_line("counters --hw h100 --profiled-us 5 --profiled-dram-pct 101"),
                 {"profiled_dram_pct", "'101'"});
  expect_refused(run_line("counters --hw h100 --profiled-us 5 --profiled-on v200"),
                 {"profiled_on", "v200"});
  const std::string fp8 = " --profiled-us 5 --profiled-tensor-pct 50 --dtype fp8";
  expect_refused(run_line("counters --hw a100 --profiled-on h100" + fp8), {"a100 lacks", "fp8"});
  expect_refused(run_line("counters --hw h100 --profiled-on a100" + fp8), {"profiled GPU", "fp8"});
  EXPECT_THAT(run_line("counters --hw h100 --profiled-us 5 --profiled-dram-bytes 1GB").out,
              HasSubstr("Check profiled_on"));
}

/// A details page with a streaming kernel and a GEMM, each of 100 us at 1200 MHz.
std::string details_page(std::string_view capability, int sms, double dram_gb_per_s) {
  std::string text =
      "ID,Process ID,Kernel Name,Block Size,Grid Size,CC,Metric Name,Metric Unit,Metric Value\n";
  for (const int id : {0, 1}) {
    const double dram_pct = id == 0 ? 88 : 20;
    for (const std::string& metric :
         {std::string("SM Frequency,Ghz,1.20"), std::string("Duration,us,100"),
          fmt::format("DRAM Throughput,%,{}", dram_pct),
          fmt::format("Memory Throughput,%,{}", dram_pct),
          fmt::format("Memory Throughput,Gbyte/s,{:.2f}", dram_gb_per_s * dram_pct / 100),
          fmt::format("L2 Cache Throughput,%,{}", id == 0 ? 80 : 20),
          fmt::format("Compute (SM) Throughput,%,{}", id == 0 ? 10 : 90),
          std::string("Dynamic Shared Memory Per Block,Kbyte/block,32.77"),
          std::string("L2 Hit Rate,%,104.20"), std::string("Cluster Size,,unknown"),
          fmt::format("# SMs,SM,{}", sms)}) {
      text += fmt::format("{},1,{},\"(128, 2, 1)\",\"(4096, 8, 1)\",{},{}\n", id,
                          id == 0 ? "copy_kernel" : "my_gemm_f16", capability, metric);
    }
  }
  return text;
}

const std::string h100_page = details_page("9.0", 132, 3350);

TEST(CountedProfile, TheDetailsPageBecomesColumnsThatPredictTheSame) {
  const Outcome rows = imported(h100_page);
  EXPECT_EQ(rows.err, "");
  EXPECT_THAT(rows.column("op"), Each("counters"));
  EXPECT_THAT(rows.column("dtype"), ElementsAre("", "fp16"));
  EXPECT_THAT(rows.column("profiled_dram_bytes"), ElementsAre("294800000", "67000000"));
  for (const auto& [column, value] : {std::pair("profiled_ctas", "32768"),
                                      {"profiled_threads", "256"},
                                      {"profiled_smem_bytes", "32770"},
                                      {"profiled_mhz", "1200"},
                                      {"profiled_l2_hit_pct", "100"}})
    EXPECT_THAT(rows.column(column), Each(value)) << column;
  EXPECT_EQ(run_line("predict - --hw b200", rows.out).out,
            run_line("predict - --hw b200", h100_page).out);
}

TEST(CountedProfile, EachLaunchGainsFromItsOwnLimiterAlone) {
  const Outcome same = run_line("predict -", h100_page);
  EXPECT_THAT(same.column("time_us"), Each("100"));
  EXPECT_THAT(same.column("limiter"), ElementsAre("dram", "tensor"));
  EXPECT_THAT(same.column("validated"), Each("false"));
  const Outcome memory = run_line("predict - --set dram.bandwidth=2x", h100_page);
  EXPECT_LT(memory.number("time_us", 0), 60);
  EXPECT_GT(memory.number("time_us", 1), 99);
  const Outcome tensor = run_line("predict - --set tensor.rate=2x", h100_page);
  EXPECT_GT(tensor.number("time_us", 0), 99);
  EXPECT_LT(tensor.number("time_us", 1), 60);
}

TEST(CountedProfile, MissingCountersAreNamedAndLeaveARange) {
  const Outcome outcome = run_line("predict - --set tensor.rate=2x", h100_page);
  EXPECT_THAT(outcome.column("missing_counters"), Each("tensor issue fma alu sfu smem"));
  // The busiest pipe may not have been the tensor cores.
  EXPECT_EQ(outcome.number("fastest_us", 1), outcome.number("time_us", 1));
  EXPECT_NEAR(outcome.number("slowest_us", 1), 100, 0.01);
  EXPECT_THAT(outcome.err,
              testing::AllOf(HasSubstr("missing for tensor, issue"), HasSubstr("may be from")));
}

TEST(CountedProfile, AnUnnamedGpuIsToldByItsCapabilitySmsAndBandwidth) {
  for (const auto& [page, gpu] : std::vector<std::pair<std::string, std::string>>{
           {h100_page, "h100"},
           {details_page("9.0", 132, 4800), "h200"},
           {details_page("9.0", 114, 2000), "h100_pcie"},
           {details_page("10.0", 152, 8000), "gb200"},
           {details_page("8.0", 108, 1555), "a100 with 1.555 TB/s"},
           {details_page("8.6", 72, 600), "l40s with 72 SMs and 600 GB/s"}}) {
    const Outcome outcome = run_line("predict -", page);
    EXPECT_THAT(outcome.err, HasSubstr("taken to be " + gpu + ";"));
    EXPECT_NEAR(outcome.number("time_us", 0), 100, 0.01) << gpu;
    EXPECT_NEAR(outcome.number("time_us", 1), 100, 0.01) << gpu;
  }
  const std::string a10 = details_page("8.6", 72, 600);
  EXPECT_LT(run_line("predict - --set dram.bandwidth=2x", a10).number("time_us"), 65);
  EXPECT_LT(run_line("predict - --hw h100", a10).number("time_us"), 30);
  EXPECT_THAT(imported(h100_page, " --hw gh200").column("profiled_on"), Each("gh200"));
}

TEST(CountedProfile, ADeviceThatIsNotBuiltInHasAStandIn) {
  const std::string raw =
      "ID,Process ID,Kernel Name,CC,device__attribute_display_name,launch__sm_count,"
      "gpu__time_duration.sum,dram__bytes_read.sum\n,,,,,SM,us,Mbyte\n0,1,k,8.9,NVIDIA "
      "L4,58,50,12\n";
  const Outcome outcome = run_line("predict -", raw);
  EXPECT_NEAR(outcome.number("time_us"), 50, 0.01);
  EXPECT_THAT(outcome.err, HasSubstr("l40s with 58 SMs stands in for 'NVIDIA L4'"));
  expect_refused(run_line("predict - --kernel k --m 8 --n 8 --k 8", raw), {"no built-in GPU"});
}

TEST(CountedProfile, WithNoDurationACountAndItsPercentageGiveTheTime) {
  const std::string raw =
      "ID,Process ID,Kernel Name,CC,dram__bytes_read.sum,"
      "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed\n,,,,Mbyte,%\n"
      "0,1,both,9.0,167.5,50\n1,1,share,9.0,,50\n";
  const Outcome outcome = run_line("predict -", raw);
  EXPECT_THAT(outcome.column("time_us"), ElementsAre("100", ""));  // 50 us of 3350 GB/s, twice
  EXPECT_THAT(outcome.column("slowest_us"), Each(""));
  EXPECT_THAT(outcome.err, HasSubstr("no duration to anchor 1 row"));
}

TEST(CountedProfile, IsNeverScoredAgainstItsOwnAnchor) {
  const Scratch scratch;
  for (const std::string& input : {h100_page, imported(h100_page).out}) {
    expect_refused(run_line("validate - --hw h100", input), {"no case describes"});
    expect_refused(run_line("calibrate - --hw h100 -o " + scratch.path("fit.toml"), input),
                   {"no case describes"});
  }
  const Outcome moved = run_line("validate - --rows --format csv",
                                 "op,hw,profiled_on,profiled_us,profiled_dram_pct,measured_us\n"
                                 "counters,h100,h100,100,90,100\ncounters,h100,,100,90,100\n"
                                 "counters,h200,h100,100,90,72\n");
  EXPECT_THAT(moved.column("hw"), ElementsAre("h200"));
  EXPECT_THAT(moved.err, HasSubstr("left out 2 rows of counters"));
}

TEST(CountedProfile, AnAttachedCaseWins) {
  const std::string shapes = " --m 4096 --n 4096 --k 4096";
  const Outcome outcome = run_line("predict - --hw h100 --kernel gemm" + shapes, h100_page);
  EXPECT_THAT(outcome.column("op"), ElementsAre("counters", "gemm"));
  EXPECT_EQ(outcome.number("time_us", 1),
            run_line("gemm --hw h100 --locked-mhz 1200 --format csv" + shapes).number("time_us"));
  EXPECT_THAT(imported(h100_page, " --kernel _" + shapes).out, Not(HasSubstr("profiled_")));
  const Outcome added = imported(h100_page, " --kernel gemm --profiled-tensor-pct 40");
  EXPECT_THAT(added.column("profiled_tensor_pct"), ElementsAre("", "40"));
  EXPECT_THAT(added.column("profiled_us"), Each("100"));
}

TEST(CountedProfile, IsComparedAndReported) {
  const Outcome outcome =
      run_line("compare - --try hw=h200 --try tensor.rate=2x --format csv", h100_page);
  EXPECT_NEAR(outcome.number("time_us", 0), 200, 0.01);
  EXPECT_GT(outcome.number("speedup", 1), 1.1);
  EXPECT_GT(outcome.number("speedup", 2), 1.2);
  const Scratch scratch;
  EXPECT_EQ(
      run_line("report predict - --hw b200 -o " + scratch.path("page.html"), h100_page).status, 0);
}

class SharedCounters : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(path(""))) GTEST_SKIP() << "there is no ../shared";
  }
  static std::string path(const std::string& name) {
    return in_root("../shared/files/ncu/" + name);
  }
};

TEST_F(SharedCounters, EveryTimedLaunchKeepsItsTime) {
  for (const char* name : {"a100_llama8b_raw_scaled_units.csv", "b200_cublaslt_fp8_details.log",
                           "b200_sdpa_cudnn_decode_raw.csv", "h100_cublas_bf16_4096_raw.csv"}) {
    const Outcome outcome = run_line("predict " + path(name));
    const auto predicted = outcome.column("time_us");
    const auto measured = outcome.column("measured_us");
    ASSERT_FALSE(predicted.empty()) << name;
    for (std::size_t row = 0; row < predicted.size(); ++row)
      EXPECT_NEAR(std::stod(predicted[row]) / std::stod(measured[row]), 1, 1e-4) << name << row;
  }
}

TEST_F(SharedCounters, AMovedGemmAgreesWithTheOneFromShapes) {
  for (const std::string hw : {"a100", "h200", "h100_pcie", "b200"}) {
    const Outcome moved =
        run_line("predict --hw " + hw + " " + path("h100_cublas_bf16_4096_raw.csv"));
    EXPECT_EQ(moved.number("locked_mhz"), 1368);  // 31,392 instructions at 11.18% in 205.152 us
    const double from_shapes =
        run_line("gemm --m 4096 --n 4096 --k 4096 --locked-mhz 1368 --format csv --hw " + hw)
            .number("time_us");
    EXPECT_NEAR(moved.number("time_us") / from_shapes, 1, 0.15) << hw;
  }
}

}  // namespace
}  // namespace warpline
