// What the program says of GPUs that are odd, impossible or not built in, and of slips in its
// input.
#include <filesystem>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "hw/contradictions.hpp"
#include "hw/gpu_file.hpp"
#include "tests/support/app.hpp"
#include "tests/support/files.hpp"
#include "validation/harness/card_file.hpp"

namespace warpline {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

Outcome small_gemm(const std::string& flags) {
  return run_line("gemm --m 16 --n 256 --k 256 " + flags);
}

TEST(GpuFiles, OneWithNoDescriptionSaysWhatItIsDerivedFrom) {
  const Scratch scratch;
  const Outcome shown =
      run_line("hw show " + scratch.write("gpu.toml", "inherits = 'a100'\nsm.count = 142"));
  EXPECT_THAT(shown.out, HasSubstr("gpu.toml: derived from a100\n"));
  EXPECT_THAT(run_line("hw show a100").out, HasSubstr("a100: NVIDIA A100 SXM 80GB\n"));
}

TEST(GpuFiles, OneWithNoNvlinkSendsOverPcie) {
  const Scratch scratch;
  const std::string hw =
      "--hw " + scratch.write("gpu.toml", "inherits = 'h100'\nnvlink.bandwidth = '0 GB/s'");
  EXPECT_EQ(small_gemm(hw).status, 0);
  const Outcome sent = run_line("collective --gpus 8 --bytes 1GiB --format csv " + hw);
  EXPECT_EQ(sent.column("limiter")[0], "pcie");
  EXPECT_EQ(sent.column("validated")[0], "false");
  EXPECT_EQ(sent.err, "");
}

TEST(Contradictions, EveryCommandWarnsOnceOfDramThatL2CannotServe) {
  const Scratch scratch;
  const std::string file =
      scratch.write("gpu.toml", "inherits = 'gb300'\ndram.bandwidth = '22 TB/s'");
  const std::string cases = scratch.write("cases.csv", "op,m,n,k\ngemm,8,64,64\n");
  const std::string own = scratch.write("own.csv", "op,hw,m,n,k\ngemm," + file + ",8,64,64\n");
  for (const Outcome& outcome :
       {run_line("hw show " + file), small_gemm("--hw " + file),
        small_gemm("--hw gb300 --set dram.bandwidth=22TB/s"),
        run_line(fmt::format("predict {} --hw {}", cases, file)), run_line("predict " + own),
        run_line("sweep gemm --m 8 --n 64 --k 64 --hw gb300 --set dram.bandwidth=8TB/s,22TB/s")}) {
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr("dram.bandwidth '22 TB/s'"));
    EXPECT_THAT(outcome.err, HasSubstr("l2.bandwidth '"));
    EXPECT_EQ(outcome.err.find("warning"), outcome.err.rfind("warning")) << outcome.err;
  }
  EXPECT_EQ(small_gemm("--hw " + file + " --set l2.bandwidth=60TB/s").err, "");
}

TEST(Contradictions, NoBuiltInGpuHasOne) {
  for (const std::string_view gpu : gpu_shelf().names())
    EXPECT_THAT(warnings_about(load_gpu(gpu).spec), IsEmpty()) << gpu;
}

TEST(Contradictions, AnImpossibleSettingIsRefusedButItsFileStillLoads) {
  expect_refused(small_gemm("--hw h100 --set power.idle=800W"), {"power.idle '800 W'"});
  expect_refused(run_line("hw show h100 --set smem.reserved=1MiB"), {"smem.reserved '1 MiB'"});
  EXPECT_EQ(small_gemm("--hw h100 --set power.idle=800W --set power.limit=2kW").status, 0);
  const Scratch scratch;
  const Outcome kept =
      small_gemm("--hw " + scratch.write("gpu.toml", "inherits = 'h100'\npower.idle = '800 W'"));
  EXPECT_EQ(kept.status, 0);
  EXPECT_THAT(kept.err, HasSubstr("power.idle '800 W' exceeds power.limit '700 W'"));
}

TEST(ProductNames, StandForTheBuiltInPartAndForNoOther) {
  for (const auto& [product, gpu] :
       {std::pair("NVIDIA H100 PCIe", "h100_pcie"),
        {"NVIDIA GeForce RTX 4090", "rtx_4090"},
        {"NVIDIA GeForce RTX 5090", "rtx_5090"},
        {"NVIDIA RTX PRO 6000 Blackwell Server Edition", "rtx_pro_6000"},
        {"NVIDIA GH200 480GB", "gh200"},
        {"NVIDIA H20", "h20"},
        {"NVIDIA L40S", "l40s"},
        {"NVIDIA H100 NVL", ""},
        {"NVIDIA A100 80GB PCIe", ""},
        {"NVIDIA H20-3e", ""},
        {"NVIDIA GH200 144G HBM3e", ""},
        {"GH200 HBM3e", ""},
        {"NVIDIA GeForce RTX 4090 D", ""},
        {"NVIDIA RTX PRO 6000 Blackwell Workstation Edition", ""}})
    EXPECT_EQ(gpu_shelf().builtin_name(product), gpu) << product;
  EXPECT_EQ(nearest_gpu({.name = "NVIDIA L4", .capability = 89}), "l40s");
  EXPECT_EQ(nearest_gpu({.name = "NVIDIA GeForce RTX 5080", .capability = 120}), "rtx_pro_6000");
}

TEST(ProductNames, AnImportSaysWhenItsGpuIsNotBuiltIn) {
  const auto from = [](const std::string& device) {
    return imported(R"({"deviceProperties": [{"id": 0, "name": ")" + device + R"("}],
        "traceEvents": [{"ph": "X", "cat": "kernel", "name": "toy", "ts": 1, "dur": 5,
                         "args": {"device": 0}}]})");
  };
  EXPECT_EQ(from("NVIDIA H100 PCIe").column("hw")[0], "h100_pcie");
  EXPECT_THAT(from("NVIDIA H100 PCIe").err, Not(HasSubstr("not built in")));
  EXPECT_THAT(from("NVIDIA H100 NVL").err, HasSubstr("'NVIDIA H100 NVL' is not built in"));
}

TEST(Suggestions, AreOnlyForSlipsOfTheKeyboard) {
  for (const std::string gpu : {"a10", "l40", "h800", "b100", "v100", "h200_nvl", "rtx_4080"}) {
    const Outcome outcome = small_gemm("--hw " + gpu);
    expect_refused(outcome, {gpu, "not built in", "a TOML file can describe it"});
    EXPECT_THAT(outcome.err, Not(HasSubstr("did you mean")));
  }
  expect_refused(small_gemm("--hw rtx4090"), {"did you mean 'rtx_4090'"});
  expect_refused(run_line("moe --pp 2"), {"pipeline parallelism is not modelled"});
  for (const Outcome& outcome :
       {run_line("serve --pp 2"), run_line("model llama3-13b"), small_gemm("--hw h100 --dtype fp6"),
        small_gemm("--hw h100 --j 2")})
    EXPECT_THAT(outcome.err, Not(HasSubstr("did you mean")));
}

TEST(Counts, MayAllBeWrittenWithK) {
  const Outcome gemm =
      run_line("gemm --hw h100 --m 8K --n 4k --k 0.5K --set sm.registers=64K --format csv");
  EXPECT_EQ(gemm.number("m"), 8192);
  EXPECT_EQ(gemm.number("n"), 4096);
  EXPECT_EQ(gemm.number("k"), 512);
  EXPECT_EQ(run_line("collective --hw h100 --gpus 1K --bytes 8K --format csv").number("bytes"),
            8192);
  EXPECT_EQ(run_line("sweep gemm --hw h100 --m 1K:3K:+1K --n 64 --k 64").number("m", 2), 3072);
  EXPECT_EQ(run_line("predict - --hw h100", "op,m,n,k\ngemm,8K,64,64\n").status, 0);
}

TEST(HugeFiles, AreRefusedByTheirSize) {
  const Scratch scratch;
  const std::string junk = scratch.write("junk.json", "junk");
  std::filesystem::resize_file(junk, 100'000'000);  // sparse, so it takes no room
  expect_refused(run_line("model " + junk), {"over the limit of 64 MiB"});
  expect_refused(run_line("hw show " + junk), {"over the limit of 8 MiB"});
  expect_refused(run_line("sweep gemm --study " + junk), {"over the limit of 8 MiB"});
}

}  // namespace
}  // namespace warpline
