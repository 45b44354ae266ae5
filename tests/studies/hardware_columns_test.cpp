// Rows of `predict` that have hardware values of their own.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/app.hpp"
#include "workloads/setting_columns.hpp"

namespace warpline {
namespace {

Outcome gemm_row_with(const std::string& columns, const std::string& cells) {
  return run_line("predict -",
                  fmt::format("op,hw,m,n,k,{}\ngemm,h100,64,4096,4096,{}\n", columns, cells));
}

TEST(HardwareColumns, EveryKeyIsTakenWithoutAWarning) {
  for (const FieldInfo& field : GpuSpec::schema().fields()) {
    if (!field.is_numeric()) continue;
    const Outcome outcome = gemm_row_with(field.name, "1x");
    EXPECT_EQ(outcome.status, 0) << field.name;
    EXPECT_EQ(outcome.err, "") << field.name;
  }
}

TEST(HardwareColumns, ARowIsWhatSetGives) {
  const Outcome rows =
      run_line("predict -",
               "op,hw,m,n,k,dram.bandwidth_bytes_per_s,sm.count,recipes.gemm.cublas.setup_cycles\n"
               "gemm,h100,64,4096,4096,6e12,,\n"
               "gemm,b200,64,4096,4096,6e12,100,\n"
               "gemm,h100,64,4096,4096,,,9000\n");
  for (std::size_t row = 0;
       const std::string flags :
       {"h100 --set dram.bandwidth=6TB/s", "b200 --set dram.bandwidth=6TB/s --set sm.count=100",
        "h100 --set recipes.gemm.cublas.setup=9000"}) {
    EXPECT_EQ(
        rows.number("time_us", row++),
        run_line("gemm --m 64 --n 4096 --k 4096 --format csv --hw " + flags).number("time_us"));
  }
}

TEST(HardwareColumns, AMisspeltOneIsNeverSilent) {
  expect_refused(gemm_row_with("sm.cuont", "100"), {"sm.cuont", "sm.count"});
  for (const std::string column : {"darm.bandwidth", "dram_bandwidth", "DRAM bandwidth"})
    EXPECT_THAT(gemm_row_with(column, "2x").err, testing::HasSubstr("mean 'dram.bandwidth'"));
  EXPECT_THAT(gemm_row_with("sm.count,dram_bandwith", "100,2x").err,
              testing::HasSubstr("mean 'dram.bandwidth'"));
  EXPECT_THAT(gemm_row_with("sm.count,hbm.speed", "100,2x").err,
              testing::HasSubstr("'hbm.speed' is not used"));
  EXPECT_EQ(gemm_row_with("sm.count,author", "100,me").err, "");
}

}  // namespace
}  // namespace warpline
