#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kCases =
    "op,hw,dtype,m,n,k,Note\ngemm,h100,,64,4096,4096,first\ngemm,b200,nvfp4,8192,1024,1024,="
    "second\n";

TEST(Predict, EchoesEachRowAndAgreesWithTheCommand) {
  const Outcome outcome = run_line("predict -", kCases);
  EXPECT_THAT(outcome.out, StartsWith("op,hw,dtype,m,n,k,Note,time_us,limiter,"));
  EXPECT_THAT(outcome.out, HasSubstr("\ngemm,h100,,64,4096,4096,first,"));
  EXPECT_THAT(outcome.column("note"), ElementsAre("first", "'=second"));
  EXPECT_THAT(outcome.column("used_impl"), ElementsAre("cublas", "cutedsl"));
  EXPECT_EQ(outcome.number("time_us", 1),
            run_line("gemm --hw b200 --dtype nvfp4 --m 8192 --n 1024 --k 1024 --format csv")
                .number("time_us"));
  EXPECT_EQ(nlohmann::json::parse(run_line("predict - --format json", kCases).out)[1]["Note"],
            "=second");
}

TEST(Predict, ASpreadsheetsCopyGivesTheCleanResult) {
  const Outcome saved =
      run_line("predict -",
               "\xEF\xBB\xBFMy cases;;\r\nOP;HW;DType; M ;N;K;Note;\r\nGEMM;NVIDIA H100 "
               "SXM;;64,0;4.096;4096;first;\r\n;;;\r\n"
               "gemm;B200;NVFP4;8192;1024;1024;=second;\r\n");
  EXPECT_EQ(saved.out, run_line("predict -", kCases).out);
}

TEST(Predict, FlagsOverrideCellsAndAreShown) {
  const Outcome outcome =
      run_line("predict --sustained - --hw gb200 --set dram.bandwidth=2x", kCases);
  EXPECT_THAT(outcome.column("hw"), Each("gb200"));
  EXPECT_THAT(outcome.column("sustained"), Each("true"));
  EXPECT_EQ(outcome.number("dram.bandwidth_bytes_per_s"), 16e12);
}

TEST(Predict, ReadsHardwareColumnsAndASweepsOwnOutput) {
  const Outcome swept =
      run_line("sweep gemm --hw h100 --m 8 --n 8192 --k 8192 --set dram.bandwidth=1x,2x");
  const Outcome again = run_line("predict -", swept.out);
  EXPECT_EQ(again.column("time_us"), swept.column("time_us"));
  EXPECT_EQ(again.column("input_time_us"), swept.column("time_us"));
  EXPECT_EQ(again.column("input_dram_pct"), swept.column("dram_pct"));
  EXPECT_EQ(again.err, "");
  EXPECT_THAT(run_line("predict - --hw b200", swept.out).err,
              HasSubstr("changes the GPU of --hw too"));
  EXPECT_THAT(run_line("predict - --set dram.bandwidth=2x", swept.out).column("time_us"),
              Each(swept.column("time_us")[1]));
  EXPECT_EQ(run_line("predict -",
                     "hw,m,n,k,dram.bandwidth\nh100,8,8192,8192,\nh100,8,8192,8192,6.7 TB/s\n")
                .column("time_us"),
            swept.column("time_us"));
}

TEST(Predict, ABadRowLeavesNoResultAndNoFile) {
  const Scratch scratch;
  const std::string cases = std::string(kCases) + "gemm,h100,,0,1,1,\n";
  expect_refused(run_line("predict -", cases), {"standard input, line 4: m must be above zero"});
  expect_refused(run_line("predict - -o " + scratch.path("out.csv"), cases), {"line 4"});
  EXPECT_EQ(scratch.file_count(), 0U);
  expect_refused(run_line("predict -", "m,n,k\n1,1,1\n"), {"line 2: hw is missing"});
  expect_refused(run_line("predict -", "op,hw,m\ngemv,h100,1\n"), {"line 2: unknown op 'gemv'"});
  expect_refused(run_line("predict -", "hw,m,n,k,dram.bandwith\nh100,1,1,1,2x\n"),
                 {"did you mean 'dram.bandwidth'"});
}

TEST(Predict, TakesPlainAliasesAndWarnsOfDoubtfulColumns) {
  EXPECT_THAT(run_line("predict -", "GPU,M,N,K,Data Type\nh100,1,1,1,FP8\n").column("used_impl"),
              ElementsAre("cutlass"));
  EXPECT_THAT(run_line("predict -", "hw,m,n,k,batch_size\nh100,1,1,1,8\n").err,
              HasSubstr("did you mean 'batch'"));
  EXPECT_THAT(run_line("predict -", "hw,m,n,k,dtpye\nh100,1,1,1,fp8\n").err,
              HasSubstr("did you mean 'dtype'"));
}

TEST(Examples, AllRun) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(in_root("examples"))) {
    if (entry.is_directory() || entry.path().extension() == ".py") continue;
    const std::string path = entry.path().string();
    const bool is_mix = read_text(path).find("weight,") != std::string::npos ||
                        read_text(path).find(",weight") != std::string::npos;
    const std::string command = entry.path().extension() != ".csv" ? "sweep "
                                : is_mix ? "compare --hw h100 --try hw=h200 --format csv "
                                         : "predict ";
    const Outcome outcome = run_line(command + path);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_GT(outcome.number("time_us"), 0) << entry.path();
    ++count;
  }
  EXPECT_GE(count, 4);
}

/// These files are as users of that format keep them. Never edit them.
TEST(KeptFiles, FormatOneOpensWhole) {
  const std::string folder = in_root("tests/kept/format1/");
  const Outcome study = run_line("sweep " + folder + "study.toml");
  EXPECT_THAT(study.column("error"), ElementsAre("", "", "", "", "", "", "", ""));
  EXPECT_THAT(study.column("used_tile_n"), Each("96"));
  EXPECT_THAT(run_line("hw show " + folder + "gpu.toml").out,
              testing::ContainsRegex("sm.count +120 "));
  EXPECT_EQ(run_line("validate --format csv " + folder + "measurements.csv").number("rows"), 2);
  EXPECT_EQ(run_line("model --format csv " + folder + "model.toml").number("parameters"),
            43474878464);
  const std::string attention = "attention --hw b200 --q-len 8K --heads 8 --head-dim 64 --impl ";
  EXPECT_EQ(
      run_line(attention + folder + "attention_recipe.toml --format csv").number("used_tile_n"),
      64);
}

}  // namespace
}  // namespace warpline
