// `validate` and `calibrate`, on times that the model itself makes for a known GPU.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/file.hpp"
#include "base/table.hpp"
#include "hw/gpu_file.hpp"
#include "tests/support/app.hpp"
#include "tests/support/files.hpp"
#include "validation/measurements.hpp"

namespace warpline {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

/// Rows labelled `hw`, with the times of that GPU under `settings`, each passed through `spoil`.
std::string synthetic(const std::string& hw, const std::string& settings,
                      const std::function<double(const Gemm&, double)>& spoil) {
  const Outcome swept = run_line(fmt::format(
      "sweep gemm --hw {} --m 1:4096:x8 --n 256:16384:x4 --k 256:16384:x4 {}", hw, settings));
  const Table table = parse_table(swept.out, "", {"m"});
  std::string text = "op,hw,m,n,k,measured_us\n";
  for (const TableRow& row : table.rows) {
    const auto cell = [&](const char* column) { return std::string(cell_of(table, row, column)); };
    const Gemm gemm{std::stol(cell("m")), std::stol(cell("n")), std::stol(cell("k"))};
    text += fmt::format("gemm,{},{},{},{},{}\n", hw, gemm.m, gemm.n, gemm.k,
                        spoil(gemm, std::stod(cell("time_us"))));
  }
  return text;
}

std::string scaled(const std::string& hw, double factor, const std::string& settings = "") {
  return synthetic(hw, settings, [=](const Gemm& /*gemm*/, double us) { return us * factor; });
}

TEST(Validate, ScoresEachGroupAndGates) {
  const std::string rows = scaled("h100", 1.25) + scaled("b200", 0.8);
  const Outcome outcome = run_line("validate - --format csv", rows);
  EXPECT_THAT(outcome.column("hw"), ElementsAre("b200", "h100"));
  EXPECT_THAT(outcome.column("impl"), ElementsAre("cublas", "cublas"));
  EXPECT_THAT(outcome.column("rows"), ElementsAre("80", "80"));
  EXPECT_THAT(outcome.column("mape_pct"), ElementsAre("25", "20"));
  EXPECT_THAT(outcome.column("bias_pct"), ElementsAre("25", "-20"));
  EXPECT_THAT(run_line("validate - --format csv --by op", rows).column("mape_pct"),
              ElementsAre("22.5"));
  EXPECT_THAT(run_line("validate - --format csv --hw h100", rows).column("rows"),
              ElementsAre("80"));
  EXPECT_THAT(run_line("validate - --worst 1", rows).out,
              ContainsRegex("The worst rows\n[^\n]*\nb200[^\n]*line [0-9]+\n$"));

  EXPECT_EQ(run_line("validate - --max-error 26%", rows).status, 0);
  const Outcome failed = run_line("validate - --max-error 21", rows);
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.err, HasSubstr("gemm b200 cublas: the mean error is 25.00%"));
}

TEST(Validate, ItsRowsFlagIsNotTheParameter) {
  EXPECT_EQ(run_line("validate - --rows --format csv",
                     "op,hw,rows,columns,measured_us\nquantize,b200,256,512,9\n")
                .column("case"),
            std::vector<std::string>{"quantise 256 x 512 to nvfp4, along rows"});
}

TEST(Validate, WithNoFileChecksThePublishedFiguresWithTheirCitations) {
  const Outcome rows = run_line("validate --rows --format csv");
  EXPECT_GE(rows.column("place").size(), 30);
  EXPECT_THAT(rows.column("place"), testing::Each(testing::ContainsRegex("arXiv|github|commit")));
  // 4 x 16384^2 x 32 x 64 FLOP at 497 TFLOP/s.
  EXPECT_NEAR(rows.number("measured_us"), 4424.6, 0.1);
  EXPECT_EQ(run_line("validate --by op --max-error 15").status, 0);
}

TEST(Validate, TheRooflineIsTheDatasheets) {
  // 2 x 8192^3 / 989.43e12 = 1111.3 us
  const Outcome outcome =
      run_line("validate - --format csv", "hw;m;n;k;Measured (ms)\nh100;8192;8192;8192;2,2226\n");
  EXPECT_NEAR(outcome.number("roofline_mape_pct"), 50, 0.01);
}

TEST(Validate, UnusableTimesAreNamed) {
  const auto validate = [](const char* rows) {
    return run_line("validate -", std::string("hw,m,n,k,measured_us\n") + rows);
  };
  expect_refused(validate("h100,1,1,1,0\n"), {"line 2: measured_us must be above zero"});
  expect_refused(validate("h100,1,1,1,NaN\n"), {"line 2: measured_us", "NaN"});
  expect_refused(validate(""), {"no measured rows"});
  expect_refused(run_line("validate -", "hw,m,n,k\nh100,1,1,1\n"), {"no measured_us column"});
  expect_refused(run_line("validate - --hw gb200", scaled("b200", 1)),
                 {"no measured rows for hw 'gb200'"});
  EXPECT_THAT(validate("h100,1,1,1,\nh100,1,1,1,3\n").err,
              HasSubstr("skipped 1 row with no measured_us"));
}

TEST(Calibrate, AConstantMovesInTheRecipesThatInheritIt) {
  const Scratch scratch;
  const std::string truth =
      scratch.write("truth.toml",
                    "inherits = 'l40s'\nkernels.tuning = 'library'\nrecipes.attention.fa2.trip = "
                    "'1500 cycles'\n");
  const Outcome timed = run_line(
      "sweep attention --impl flashinfer --heads 8 --head-dim 64 --q-len 512:16384:x1.3 --hw " +
      truth);
  std::string rows = "op,hw,impl,heads,head_dim,q_len,measured_us\n";
  const std::vector<std::string> times = timed.column("time_us");
  for (std::size_t i = 0; const std::string& length : timed.column("q_len"))
    rows += "attention,l40s,flashinfer,8,64," + length + "," + times[i++] + "\n";
  const std::string output = scratch.path("mine.toml");
  ASSERT_EQ(run_line("calibrate - --fit recipes.attention.fa2.trip -o " + output, rows).status, 0);
  const Platform fitted(output);
  EXPECT_NEAR(as_number(fitted.get(fitted.key("recipes.attention.flashinfer.trip"))), 1500, 15);
}

TEST(Calibrate, RecoversKnownConstantsWithoutTheHeldOutShapes) {
  const Scratch scratch;
  const std::string rows = synthetic(
      "h100", "--set dram.efficiency=0.75 --set launch.kernel=2us --set kernels.tuning=library",
      [](const Gemm& gemm, double us) { return is_held_out({gemm}) ? 2 * us : us; });
  const std::string output = scratch.path("mine.toml");
  const Outcome outcome = run_line(
      "calibrate - --fit dram.efficiency,launch.kernel --fit sm.exp_rate -o " + output, rows);
  EXPECT_THAT(outcome.out,
              ContainsRegex("fitted +[0-9]+ +[0-9.]+ +0.0\nheld out +[0-9]+ +[0-9.]+ +50.0"));
  EXPECT_THAT(outcome.err, HasSubstr("so they are unchanged: sm.exp_rate"));
  const GpuFile gpu = load_gpu(output);
  EXPECT_NEAR(gpu.spec.dram.efficiency, 0.75, 0.001);
  EXPECT_NEAR(gpu.spec.launch.kernel, 2e-6, 1e-8);
  EXPECT_EQ(gpu.provenances.at("launch.kernel").status, Status::fitted);
  EXPECT_LT(run_line("validate - --format csv --hw " + output, rows).number("median_pct"), 0.1);
}

TEST(Calibrate, NamesConstantsThatTheDataCannotSeparate) {
  const Scratch scratch;
  const Outcome outcome =
      run_line("calibrate - --fit dram.efficiency,dram.bandwidth -o " + scratch.path("a.toml"),
               scaled("h100", 1));
  EXPECT_THAT(outcome.out, ContainsRegex("dram.efficiency[^\n]*not separable from dram.bandwidth"));
}

TEST(Calibrate, KeepsItsParentAndSettingsAndNeverOverwritesAnInput) {
  const Scratch scratch;
  const std::string parent =
      scratch.write("gpus/parent.toml", "inherits = 'h100'\nsm.count = 120\n");
  const std::string rows = scratch.write("rows.csv", scaled("h100", 1));
  const std::string command = fmt::format(
      "calibrate {} --fit launch.kernel --hw {} --set power.limit=0.5x -o ", rows, parent);
  ASSERT_EQ(run_line(command + scratch.path("child.toml")).status, 0);
  EXPECT_THAT(read_text(scratch.path("child.toml")), HasSubstr("inherits = \"gpus/parent.toml\""));
  EXPECT_EQ(load_gpu(scratch.path("child.toml")).spec.sm.count, 120);
  EXPECT_EQ(load_gpu(scratch.path("child.toml")).spec.power.limit, 350);
  expect_refused(run_line(command + parent), {"is one of the inputs"});
  expect_refused(run_line(command + rows), {"is one of the inputs"});
  expect_refused(run_line(fmt::format("validate {0} -o {0}", rows)), {"is one of the inputs"});
}

TEST(Calibrate, TheFileReproducesAFitOfAUsersRecipeOnChangedHardware) {
  const Scratch scratch;
  const std::string recipe = scratch.write("cublas2.toml", "inherits = 'cublas'\nname = 'other'\n");
  const std::string output = scratch.path("out.toml");
  const std::string rows =
      scaled("h100", 1, "--set recipes.gemm.cublas.setup=2x --set l2.size=8MiB");
  const std::string command = fmt::format(
      "calibrate - --impl {} --set l2.size=1MiB --set l2.size=8MiB --fit "
      "recipes.gemm.file_cublas2.setup -o ",
      recipe);
  ASSERT_EQ(run_line(command + output, rows).status, 0);
  EXPECT_LT(run_line(fmt::format("validate - --format csv --impl {} --hw {}", recipe, output), rows)
                .number("mape_pct"),
            0.05);
  expect_refused(run_line(command + recipe, rows), {"is one of the inputs"});
}

TEST(Calibrate, BadRequestsWriteNothing) {
  const Scratch scratch;
  const std::string command = "calibrate - -o " + scratch.path("out.toml");
  expect_refused(run_line(command, scaled("h100", 1) + scaled("b200", 1)), {"one GPU at a time"});
  expect_refused(run_line(command + " --fit sm.count", scaled("h100", 1)), {"cannot be fitted"});
  expect_refused(run_line(command + " --fit launch.kernal", scaled("h100", 1)),
                 {"did you mean 'launch.kernel'"});
  expect_refused(run_line("calibrate -", scaled("h100", 1)), {"give -o"});
  EXPECT_EQ(scratch.file_count(), 0U);
}

}  // namespace
}  // namespace warpline
