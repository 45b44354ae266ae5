// A described kernel's demand, against values derived by hand and against the built-in kernels.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/app.hpp"
#include "tests/support/files.hpp"
#include "workloads/catalogue.hpp"
#include "workloads/kernels/user/expression.hpp"

namespace warpline {
namespace {

using testing::HasSubstr;

Prediction described(const std::string& toml, std::string_view gpu = "h100",
                     Count replay_copies = 0) {
  UserKernel kernel;
  UserKernel::schema().assign(kernel, "toml", toml);
  return predict({.problem = kernel, .run = {replay_copies}}, *shared_platform(gpu));
}

/// A kernel of one step. `launch` is on lines 2 and on, and may go on with other tables.
std::string one_step(std::string_view step, std::string_view launch = "grid = 132\nthreads = 128",
                     std::string_view phase = "") {
  return fmt::format("[launch]\n{}\n[[phase]]\n{}\n[[phase.step]]\n{}\n", launch, phase, step);
}

Demand described_work(const std::string& toml, std::string_view gpu = "h100") {
  return described(toml, gpu).estimate.work;
}

std::string described_error(const std::string& toml, std::string_view gpu = "h100") {
  return error_of([&] { described(toml, gpu); });
}

/// With x = 6 and zero = 0. A fault comes back as an error.
double worked_out(std::string_view text) {
  const Expression expression(text, [](std::string_view name) -> std::size_t {
    if (name != "x" && name != "zero") throw InputError("unknown " + std::string(name));
    return name == "x" ? 0 : 1;
  });
  std::string_view fault;
  const double value = expression.value(std::array{6.0, 0.0}, fault);
  if (!fault.empty()) throw InputError(std::string(fault));
  return value;
}

TEST(Expression, FollowsTheUsualRules) {
  const std::vector<std::pair<std::string, double>> cases{
      {"1 + 2 * 3", 7},
      {"(1 + 2) * 3", 9},
      {"10 - 4 - 3", 3},
      {"2 ^ 3 ^ 2", 512},
      {"-2 ^ 2", -4},
      {"2 ^ -1", 0.5},
      {"7 / 2", 3.5},
      {"7 // 2", 3},
      {"7 % 4", 3},
      {"X * 2", 12},
      {"1.5e3", 1500},
      {"8K", 8192},
      {"48 KiB + 1", 49153},
      {"300 cycles", 300},
      {"ceil_div (x, 4)", 2},
      {"round_up(x, 4)", 8},
      {"min(9, x, max(7, 8))", 6},
      {"max(x)", 6},
      {"x > 5 && x != 7", 1},
      {"zero || x", 1},
      {"zero && x", 0},
      {"!x", 0},
      {"x < 5 ? 1 : x < 7 ? 2 : 3", 2},
      {"bytes(nvfp4) + scale_bytes(nvfp4)", 0.5625},
      {"bf16 == fp8", 0},
      {"true + true", 2},
      {"zero ? x / zero : 5", 5},
      {"zero && x / zero", 0},
      {"log2(sqrt(64))", 3}};
  for (const auto& [text, value] : cases) EXPECT_EQ(worked_out(text), value) << text;
}

TEST(Expression, NoFaultIsHiddenAndLimitsHold) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"min(1, x / zero)", "divides by zero"},
      {"1 / 0 > 3", "divides by zero"},
      {"ceil_div(x, zero)", "divides by zero"},
      {"x % zero", "divides by zero"},
      {"sqrt(-x)", "negative"},
      {"10 ^ 999 > 1", "overflows"},
      {"bytes(99)", "no data type"},
      {"x +", "ends too soon"},
      {"", "ends too soon"},
      {"2 x", "at 'x'"},
      {"x = 3", "at '= 3'"},
      {"1, 2", "at ', 2'"},
      {"1.2.3", "no finite number"},
      {"ciel(x)", "did you mean 'ceil'"},
      {"ceil(1, 2)", "takes 1 argument, and has 2"},
      {"y", "unknown y"},
      {std::string(33, '(') + "1" + std::string(33, ')'), "32 deep"},
      {std::string(1000, '-') + "1", "1000 characters"}};
  for (const auto& [text, message] : cases) {
    const std::string& expression = text;
    EXPECT_THAT(error_of([&] { worked_out(expression); }), HasSubstr(message)) << text;
  }
  EXPECT_EQ(worked_out(std::string(32, '(') + "1" + std::string(32, ')')), 1);
  EXPECT_EQ(worked_out(std::string(999, '-') + "1"), -1);
}

TEST(UserKernel, InstructionsAndBytesReachTheirResources) {
  const Demand work =
      described_work(one_step("instructions = { fma = 3200, sfu = 640 }\nload = { bytes = 4096, "
                              "width = 4 }\nsmem = 100\ntimes = 2",
                              "grid = 132\nthreads = 128", "trips = 5"));
  const double runs = 132 * 5 * 2;
  EXPECT_DOUBLE_EQ(work[Resource::fma], runs * 100);
  EXPECT_DOUBLE_EQ(work[Resource::sfu], runs * 20);
  EXPECT_DOUBLE_EQ(work[Resource::issue], runs * (100 + 20 + 32));
  EXPECT_DOUBLE_EQ(work[Resource::smem], runs * 100);
  EXPECT_DOUBLE_EQ(work[Resource::l2], runs * 4096);
  EXPECT_DOUBLE_EQ(work[Resource::dram], runs * 4096);
  EXPECT_DOUBLE_EQ(work[Resource::dispatch], 132);
}

TEST(UserKernel, AnMmaIsPaddedToWholeInstructions) {
  const std::string toml = one_step("mma = { m = 40, n = 128, k = 64, dtype = 'fp8', count = 3 }");
  const double useful = 132.0 * 3 * 2 * 40 * 128 * 64;
  EXPECT_DOUBLE_EQ(described(toml).lowered.roofline.flop, useful);
  EXPECT_DOUBLE_EQ(described_work(toml)[Resource::tensor], useful * 64 / 40 / 2);
  EXPECT_DOUBLE_EQ(described_work(toml, "b200")[Resource::tensor], useful * 128 / 40 / 2);
}

TEST(UserKernel, ARolesStepsAddAndRolesOverlap) {
  const auto cycles = [](std::string_view second_role, int groups) {
    const Estimate estimate =
        described(
            one_step(fmt::format("role = 'a'\nwait.cycles = 3e6\n[[phase.step]]\nrole = '{}'\n"
                                 "instructions.sfu = 16e6",
                                 second_role),
                     fmt::format("grid = 1\n[roles]\na = {{ warps = 8, groups = {} }}\nb.warps = 4",
                                 groups)))
            .estimate;
    return estimate.seconds * estimate.clock_hz;
  };
  // H100 has 16 special functions a cycle. A second group works while the first one waits.
  EXPECT_NEAR(cycles("a", 1), 4e6, 1e4);
  EXPECT_NEAR(cycles("b", 1), 3e6, 1e4);
  EXPECT_NEAR(cycles("a", 2), 3.5e6, 1e4);
}

TEST(UserKernel, OneWarpReachesAQuarterOfAPipe) {
  const auto seconds = [](int threads) {
    return described(
               one_step("instructions.fma = 1e9", fmt::format("grid = 1\nthreads = {}", threads)))
        .estimate.seconds;
  };
  EXPECT_NEAR(seconds(32) / seconds(128), 4, 0.01);
  EXPECT_NEAR(seconds(256) / seconds(128), 1, 0.01);
}

TEST(UserKernel, SharedDataComesFromDramOnceUnlessItOverflowsL2) {
  const auto reads = [](std::string_view size, std::string_view more = "") {
    return described_work(one_step(
        fmt::format("stages = 4\nload = {{ tensor = 'w', bytes = '{} / 64' }}", size),
        fmt::format(
            "grid = 1320\nthreads = 128\npersistent = true\n{}\n[tensors]\nw.shared = 'all'", more),
        "trips = 64"));
  };
  EXPECT_NEAR(reads("1e6")[Resource::dram], 1e6, 1e3);
  EXPECT_NEAR(reads("1e9")[Resource::dram], 10 * 1e9, 1e7);  // once for each of ten waves
  EXPECT_DOUBLE_EQ(reads("1e6")[Resource::l2_port], 1320 * 1e6);
  EXPECT_NEAR(reads("1e6", "cluster = 2")[Resource::l2] / reads("1e6")[Resource::l2], 0.5, 0.01);
}

TEST(UserKernel, AskingForMoreThanATensorHoldsIsASecondReadOrPadding) {
  const auto work = [](double bytes, std::string_view tiled) {
    return described_work(one_step(
        fmt::format("load = {{ tensor = 'x', bytes = {} }}", 2 * bytes),
        fmt::format("grid = 132\nthreads = 128\n[tensors]\nx = {{ bytes = {}, tiled = {} }}",
                    132 * bytes, tiled)));
  };
  EXPECT_NEAR(work(1e3, "false")[Resource::dram], 132e3, 1);
  EXPECT_DOUBLE_EQ(work(1e3, "false")[Resource::l2_port], 2 * 132e3);
  EXPECT_NEAR(work(1e8, "false")[Resource::dram], 2 * 132e8, 1e4);
  EXPECT_DOUBLE_EQ(work(1e8, "true")[Resource::dram], 132e8);
  EXPECT_DOUBLE_EQ(work(1e8, "true")[Resource::l2_port], 132e8);
}

TEST(UserKernel, ABenchmarkLoopThatFitsL2LeavesDramAlone) {
  const std::string toml = one_step("load.bytes = 1000\nstore.bytes = 1000");
  EXPECT_DOUBLE_EQ(described(toml).estimate.work[Resource::dram], 132 * 2000);
  EXPECT_EQ(described(toml, "h100", 4).estimate.work[Resource::dram], 0);
}

TEST(UserKernel, ManyPhasesAreStillOneLaunch) {
  std::string toml = "[launch]\ngrid = 1\nthreads = 128\n";
  for (int i = 0; i < 14; ++i)
    toml +=
        "[[phase]]\nstep.wait.cycles = 1000\n[[phase]]\ncadence = 'between'\nstep.wait.cycles = "
        "500\n";
  EXPECT_NEAR(
      described(toml).estimate.seconds,
      described(one_step("wait.cycles = 21000", "grid = 1\nthreads = 128")).estimate.seconds, 1e-9);
  EXPECT_THAT(described_error(toml + "[[phase]]\nstep.smem = 1"), HasSubstr("28 phases"));
}

TEST(UserKernel, TheLongestCtaSetsTheTimeOfOneWave) {
  const auto seconds = [](std::string_view phase) {
    return described(one_step("wait.cycles = 1e6", "grid = 132\nthreads = 128", phase))
        .estimate.seconds;
  };
  EXPECT_NEAR(seconds("trips = 10\nlongest_trips = 19") / seconds("trips = 19"), 1, 0.001);
}

TEST(UserKernel, ErrorsGiveTheLineAndTheNumbers) {
  const auto launched = [](std::string_view more) {
    return one_step("smem = 1",
                    fmt::format("grid = 1\nthreads = 1024\n{}\n[sizes]\nrows = 0", more));
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {launched("smem = 'rowz'"), "line 4: smem: unknown size 'rowz'; did you mean 'rows'"},
      {launched("smem = '8 / rows'"),
       "line 4: smem: it divides by zero ('8 / rows', where rows = 0)"},
      {launched("smen = 1"), "line 4: unknown key 'smen'; did you mean 'smem'"},
      {launched("smem = 'sm.cuont'"), "did you mean 'sm.count'"},
      {launched("smem = 'recipes.gemm.cublas.setpu'"), "did you mean 'recipes.gemm.cublas.setup'"},
      {launched("smem = '300 KiB'"),
       "line 4: smem: the kernel does not fit on h100: it needs 308224 bytes of shared memory, and "
       "an SM has 233472"},
      {launched("registers = 65"),
       "line 4: registers: the kernel does not fit on h100: it needs 73728 registers, and an SM "
       "has 65536"},
      {launched("registers = 256"),
       "line 4: registers: a thread needs 256 registers, and may have 255"},
      {launched("tmem = 1"),
       "line 4: tmem: the kernel does not fit on h100: it needs 16384 bytes of tensor memory, and "
       "an SM has 0"},
      {launched("cluster = 16"),
       "line 4: cluster: the kernel does not fit on h100: it needs a cluster of 16"},
      {one_step("smem = 1", "grid = 1\nthreads = 2048"),
       "line 3: threads: the kernel does not fit: it needs 2048 threads, and a CTA may have 1024"},
      {one_step("smem = 1", "grid = '3 / 2'\nthreads = 32"),
       "line 2: grid: it is 1.5, and must be a whole number"},
      {one_step("smem = 1", "grid = [1e9, 1e9]\nthreads = 32"), "the most is 2^48"},
      {one_step("smem = 1", "threads = 32"), "grid is missing"},
      {one_step("smem = 1", "grid = 1\nthreads = 32\n[sizes]\nhw = 1"),
       "line 5: a size cannot be called 'hw'"},
      {one_step("smem = -1"), "line 7: smem: it is -1, and must be at least 0"},
      {one_step("role = 'loader'"), "line 7: unknown role 'loader'"},
      {one_step("load = { bytes = 1, tensor = 'x' }"), "line 7: unknown tensor 'x'"},
      {one_step("load = 5"), "line 7: load must be a table"},
      {one_step("mma = { m = 64, n = 64 }"), "line 7: k is missing"},
      {one_step("mma = { m = 64, n = 64, k = 64, dtype = 'nvfp4' }"),
       "line 7: dtype: h100 lacks dtype 'nvfp4'"},
      {one_step("mma = { m = 64, n = 64, k = 64, pair = true }"),
       "line 7: pair: a pair of CTAs needs tcgen05"},
      {one_step("smem = 1", "grid = 1\nthreads = 32", "cadence = 'trailing'"),
       "line 5: a trailing or between phase"},
      {one_step("smem = 1", "grid = 1\nthreads = 32", "trips = 0"), "no phase runs"}};
  for (const auto& [toml, message] : cases) EXPECT_THAT(described_error(toml), HasSubstr(message));
}

TEST(UserKernel, TheRestatedGemmAgreesWithTheBuiltInOne) {
  for (const std::string_view gpu : {"h100", "b200"}) {
    for (const std::string_view sizes :
         {"--m 4096 --n 8192 --k 8192", "--m 8192 --n 8192 --k 8192",
          "--m 16384 --n 16384 --k 16384", "--m 2048 --n 4096 --k 1024",
          "--m 1000 --n 5000 --k 3000", "--m 512 --n 14336 --k 4096", "--m 16 --n 16384 --k 4096",
          "--m 128 --n 8192 --k 2048", "--m 32768 --n 1024 --k 512",
          "--m 1024 --n 1024 --k 1024 --replay-copies 4",
          "--m 4096 --n 4096 --k 4096 --dtype fp8 --sustained"}) {
      const Outcome built_in = run_line(
          fmt::format("gemm --hw {} {} --impl cublas --split-k 1 --format csv", gpu, sizes));
      std::string mapping;
      for (const std::string name : {"tile_m", "tile_n", "tile_k", "cluster_m", "cluster_n"})
        mapping += fmt::format(" --{} {}", name, built_in.column("used_" + name).front());
      const Outcome restated = run_line(
          fmt::format("kernel --hw {} --file gemm {}{} --format csv", gpu, sizes, mapping));
      ASSERT_EQ(restated.status, 0) << restated.err;
      EXPECT_NEAR(restated.number("time_us") / built_in.number("time_us"), 1, 0.03)
          << gpu << sizes << mapping;
    }
    const auto time = [&](std::string_view command) {
      return run_line(fmt::format("{} --hw {} --format csv", command, gpu)).number("time_us");
    };
    EXPECT_NEAR(time("kernel --file gemm") / time("gemm --m 4096 --n 8192 --k 8192"), 1, 0.03);
  }
}

TEST(UserKernel, TheOtherExamplesAreNearTheBuiltInKernelsThatTheyResemble) {
  for (const std::string_view gpu : {"h100", "b200"}) {
    const auto time = [&](std::string_view command) {
      const Outcome outcome = run_line(fmt::format("{} --hw {} --format csv", command, gpu));
      EXPECT_EQ(outcome.status, 0) << outcome.err;
      return outcome.number("time_us");
    };
    const std::string attention =
        "attention --batch 4 --q-len 8192 --heads 32 --kv-heads 8 --head-dim 128";
    EXPECT_NEAR(time("kernel --file attention") / time(attention), 1, 0.15) << gpu;
    EXPECT_NEAR(time("kernel --file attention --causal") / time(attention + " --causal"), 1, 0.15)
        << gpu;
    EXPECT_NEAR(time("kernel --file gemm_swiglu") / time("gemm --m 4096 --n 28672 --k 4096"), 1,
                0.1)
        << gpu;
    EXPECT_NEAR(time("kernel --file norm_cast") /
                    time("elementwise --function cast --rows 8192 --columns 8192"),
                1, 0.25)
        << gpu;
  }
}

}  // namespace
}  // namespace warpline
