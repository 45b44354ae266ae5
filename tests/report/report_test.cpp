// What a page holds. pages_test.py opens them in a browser.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/file.hpp"
#include "base/random.hpp"
#include "report/html/labels.hpp"
#include "report/html/page.hpp"
#include "report/html/scale.hpp"
#include "report/html/table.hpp"
#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr std::string_view kGemm = "gemm --hw h100 --m 4096 --n 8192 --k 8192 ";

std::string line(std::string_view start, std::string_view middle, std::string_view end = "") {
  return std::string(start).append(middle).append(end);
}

/// The data behind one chart of a report.
Outcome chart_data(const std::string& command, std::string_view name) {
  const Scratch scratch;
  const Outcome page = run_line("report " + command + " --charts " + scratch.path(""));
  EXPECT_EQ(page.status, 0) << page.err;
  return {.out = read_text(scratch.path(name))};
}

/// What lies between the first `start` and the next `end`.
std::string between(const std::string& text, std::string_view start, std::string_view end) {
  const std::size_t at = text.find(start);
  if (at == std::string::npos) return {};
  const std::size_t first = at + start.size();
  return text.substr(first, text.find(end, first) - first);
}

std::string answer_of_page(const std::string& command, const std::string& input = "") {
  return between(run_line("report " + command, input).out, "<p class=\"answer\">", "</p>");
}

std::string speedup_text(const std::string& before, const std::string& after) {
  const auto time = [](const std::string& command) {
    return run_line(command + " --format csv").number("time_us");
  };
  return fmt::format("{:.2f}x", time(before) / time(after));
}

/// The ceilings that the first roofline names: before any is asked for, and on request.
std::pair<std::string, std::string> ceilings_named(const std::string& command) {
  const std::string page = run_line("report " + command).out;
  return {between(page, "<div class=\"wide\">", "<g class=\"extra\""),
          between(page, "<g class=\"extra\"", "</g>")};
}

TEST(Report, ARooflineShowsTheBindingCeilingsAndKeepsTheOthersForLater) {
  const auto [shown_first, on_request] = ceilings_named(line(kGemm, "--dtype fp8"));
  for (const std::string binding : {">FP8 1979", ">DRAM 3.35"})
    EXPECT_THAT(shown_first, HasSubstr(binding));
  for (const std::string other : {">BF16 989", ">FP32 ", ">shared memory "}) {
    EXPECT_THAT(shown_first, Not(HasSubstr(other)));
    EXPECT_THAT(on_request, HasSubstr(other));
  }
}

TEST(Report, AWhatIfIsAnArrowFromWhereTheStockGpuWas) {
  const std::string thin = "gemm --hw h100 --m 16 --n 8192 --k 8192";
  const std::string changed = thin + " --set dram.bandwidth=2x";
  EXPECT_THAT(answer_of_page(changed), HasSubstr(speedup_text(thin, changed) + " as fast"));
  EXPECT_THAT(run_line("report " + changed).out, HasSubstr("<path class=\"arrow"));
  EXPECT_THAT(run_line("report " + thin).out, Not(HasSubstr("<path class=\"arrow")));
  const Outcome data = chart_data(changed, "1-roofline-h100.csv");
  EXPECT_NEAR(data.number("before_tflops", data.column("name").size() - 1),
              run_line(thin + " --format csv").number("tflops"), 0.01);
}

TEST(Report, ACandidateIsAnArrowFromTheBase) {
  const std::string page =
      run_line("report compare - --hw h100 --try b200", "m,n,k\n16,8192,8192\n").out;
  EXPECT_THAT(page, HasSubstr("Roofline: base to b200"));
  EXPECT_THAT(page, HasSubstr("<path class=\"arrow"));
}

TEST(Report, TheAnswerNamesTheFastestGpuWhicheverIsListedFirst) {
  for (const std::string study :
       {"gemm --m 4096 --n 8192 --k 8192", "dropout --model llama3-8b --seq-len 8K"}) {
    const std::string gain = speedup_text(study + " --hw h100", study + " --hw b200");
    for (const std::string list : {" --hw h100,b200", " --hw b200,h100"})
      EXPECT_THAT(answer_of_page(study + list),
                  testing::ContainsRegex("(fastest on b200.*|^b200 is )" + gain + " as fast"));
  }
}

TEST(Report, ASweepsAnswerSaysWhereTheLimiterChangesOrComparesItsGpus) {
  const std::string sizes = " --n 8192 --k 8192 --m ";
  EXPECT_THAT(
      answer_of_page("sweep gemm --hw h100" + sizes + "4096,1,16,8192"),
      testing::ContainsRegex("m goes from 1 to 8192, time rises.*tensor cores from m 4096 on"));
  EXPECT_THAT(answer_of_page("sweep gemm --hw h100,b200" + sizes + "16,4096"),
              testing::AllOf(testing::StartsWith("Compared with h100, b200 is"),
                             HasSubstr(speedup_text("gemm --hw h100" + sizes + "16",
                                                    "gemm --hw b200" + sizes + "16"))));
  EXPECT_THAT(
      answer_of_page("sweep gemm --hw h100,b200 --metric tflops" + sizes + "16,4096"),
      HasSubstr(speedup_text("gemm --hw h100" + sizes + "16", "gemm --hw b200" + sizes + "16")));
}

TEST(Report, ASweepShowsHardwareAsPeopleWriteItAndSavesItInBaseUnits) {
  const std::string sweep = line("sweep ", kGemm, "--set dram.bandwidth=2TB/s,4TB/s");
  EXPECT_THAT(run_line("report " + sweep).out,
              testing::AllOf(HasSubstr(">4 TB/s</text>"), HasSubstr("dram.bandwidth (TB/s)"),
                             Not(HasSubstr(">4000000000000<"))));
  EXPECT_EQ(
      chart_data(sweep, "1-time-us-by-dram-bandwidth.csv").number("dram.bandwidth_bytes_per_s"),
      2e12);
}

TEST(Report, ATableGivesEachCellAUnitWhereNoOneUnitSuitsTheColumn) {
  Rows rows(words_of("bytes time_us step_ms"));
  rows.add({Count{1} << 10, Number{2.5}, Number{1500}});
  rows.add({Count{1} << 20, Number{1000}, Number{2500}});
  rows.add({Count{1} << 30, Number{3e6}, Number{900}});
  const std::string html = table_html(rows);
  for (const std::string cell :
       {"1 KiB", "1 MiB", "1 GiB", "2.5 us", "1 ms", "3 s", "step (s)", "0.9"})
    EXPECT_THAT(html, HasSubstr('>' + cell + '<'));
}

TEST(Report, AWideTableNamesItsConstantColumnsOnceAndSavesThem) {
  const std::string sweep = "sweep gemm --hw h100 --m 16,4096 --n 8192 --k 4096";
  EXPECT_THAT(run_line("report " + sweep).out,
              testing::AllOf(testing::ContainsRegex("In every row, hw is h100.*k is 4096"),
                             HasSubstr("<button>m<"), Not(HasSubstr("<button>k<"))));
  EXPECT_THAT(chart_data(sweep, "2-points.csv").column("k"), ElementsAre("4096", "4096"));
}

TEST(Report, TheFrontsOfSeveralGpusShareOneChart) {
  const Outcome data = chart_data(
      "serve --hw h100,b200 --model llama3-8b --input-len 512 --output-len 128 --max-tpot 20ms",
      "1-pareto-fronts.csv");
  EXPECT_THAT(data.column("front"),
              testing::IsSupersetOf({"h100, aggregated", "b200, aggregated"}));
}

TEST(Report, AProfilesRepeatsOfOneCaseAreOneOperation) {
  const Scratch scratch;
  run_line("report predict - --charts " + scratch.path(""),
           "name,op,hw,m,n,k,launches,measured_us\n"
           "first,gemm,h100,4096,4096,4096,1,200\n"
           "second,gemm,h100,4096,4096,4096,3,240\n"
           "mystery,,h100,,,,1,5\n");
  const Outcome data{.out = read_text(scratch.path("4-operations.csv"))};
  EXPECT_THAT(data.column("calls"), ElementsAre("4"));
  EXPECT_NEAR(data.number("measured_us"), (200 + 3 * 240) / 4.0, 1e-6);
}

TEST(Report, JoinedDotsAreALineForEachSeries) {
  Rows rows(words_of("time_ms memory_gb kind"));
  for (const Count time : {0, 1, 2}) {
    rows.add({time, 10 * time, "activations"});
    rows.add({time, Count{5}, "weights"});
  }
  const Answer answer{.explain = [&](const Rows&, Explanation& out) {
    out.exhibits = {{"Memory", "", shared(rows),
                     Dots{.x = "time_ms", .y = "memory_gb", .series = "kind", .joined = true}}};
  }};
  const std::string chart = page_of(answer).sections.at(0).wide;
  for (const std::string hue : {"c0", "c1"}) {
    EXPECT_THAT(chart, testing::ContainsRegex(line("thick ", hue, "\" d=\"M( [0-9.]+){6}\"")));
    EXPECT_THAT(chart, Not(HasSubstr("dot " + hue)));
  }
}

TEST(Report, TheRooflineHasTheDatasheetsCeilingsAndTheOperationsIntensity) {
  const Outcome data = chart_data(std::string(kGemm), "1-roofline-h100.csv");
  const std::vector<std::string> names = data.column("name");
  const auto row = [&](std::string_view name) {
    return static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
  };
  EXPECT_NEAR(data.number("tflops", row("BF16 ceiling")), 989, 1);
  EXPECT_LT(data.number("sustained_tflops", row("BF16 ceiling")), 989);
  EXPECT_NEAR(data.number("tb_per_s", row("DRAM ceiling")), 3.35, 0.01);
  // 2 x 4096 x 8192^2 FLOP over 2 x (2 x 4096 x 8192 + 8192^2) bytes.
  EXPECT_NEAR(data.number("flop_per_byte", names.size() - 1), 2048, 0.5);
  EXPECT_NEAR(data.number("tflops", names.size() - 1),
              run_line(line(kGemm, "--format csv")).number("tflops"), 0.5);
}

TEST(Report, ThePathFromTheDatasheetSumsToThePrediction) {
  const Outcome path = chart_data("llama3-8b --phase decode",
                                  "3-from-the-datasheet-to-the-prediction-h100-in-de.csv");
  const std::size_t last = path.column("step").size() - 1;
  double sum = 0;
  for (std::size_t i = 0; i < last; ++i) sum += path.number("time_us", i);
  EXPECT_NEAR(sum, path.number("time_us", last), 0.1);
  // Decode reads all weights but the embedding once: 2 x 7.505e9 bytes, and 0.537e9 of cache.
  EXPECT_NEAR(path.number("time_us"), 15.547e9 / 3.35e6, 30);
}

TEST(Report, RecordsItsCommandVersionAndHardware) {
  const std::string page = run_line(line("report ", kGemm, "--set dram.bandwidth=2x")).out;
  EXPECT_THAT(page, HasSubstr(line("warpline report ", kGemm, "--set dram.bandwidth=2x<")));
  EXPECT_THAT(page, HasSubstr(std::string(trim(run_line("--version").out))));
  EXPECT_THAT(page, HasSubstr("dram.bandwidth 6.7"));
  EXPECT_THAT(run_line(line("report ", kGemm)).out, HasSubstr("no change to the hardware"));
}

TEST(Report, SetsAMeasurementBesideThePredictionOnItsOwnGpuOnly) {
  const std::string cases = "hw,m,n,k,measured_ms\nh100,4096,4096,4096,0.2\n";
  EXPECT_THAT(run_line("report predict -", cases).out, HasSubstr("Measured: 200 us"));
  for (const std::string flag : {"--hw b200", "--m 64", "--set sm.count=100"})
    EXPECT_THAT(run_line("report predict - " + flag, cases).out, Not(HasSubstr("Measured: ")));
}

TEST(Report, AdviceOnManyCasesCountsTheShortOnesToo) {
  std::string cases = "m,n,k\n";
  for (int i = 0; i < 5600; ++i) cases += i < 600 ? "1024,4096,4096\n" : "8,4096,4096\n";
  EXPECT_THAT(run_line("report predict - --hw h100", cases).out,
              HasSubstr("What would help most is doubling dram.bandwidth"));
}

TEST(Report, ASavedChartSaysWhatHardwareItIsOf) {
  const Scratch scratch;
  const std::string file =
      scratch.write("fast.toml", "inherits = 'h100'\n[dram]\nbandwidth = '6 TB/s'\n");
  run_line(line("report ", kGemm, "--hw ") + file + " -o " + scratch.path("chart.SVG"));
  EXPECT_THAT(read_text(scratch.path("chart.SVG")),
              testing::AllOf(testing::StartsWith("<svg"),
                             HasSubstr("starts from h100, with dram.bandwidth 6 TB/s")));
  expect_refused(run_line(line("report ", kGemm, "-o ") + scratch.path("x.pdf")),
                 {"x.pdf", ".html"});
}

TEST(Report, ASweepLeavesOutWhatCouldNotRunAndNamesWhatDoesNotFit) {
  const std::string page =
      run_line("report sweep gemm --hw a100,h100 --dtype fp8 --m 64,128 --n 64,128 --k 64").out;
  EXPECT_THAT(page, HasSubstr("by m and n: h100"));
  EXPECT_THAT(page, Not(HasSubstr("by m and n: a100")));
  EXPECT_THAT(run_line("report sweep train --hw h100 --model llama3-70b --seq-len 8K --tp 1,2").out,
              HasSubstr("At 2 points, the work does not fit in memory"));
}

TEST(Report, ComparesTotalsOnlyWhereTheGpusDoTheSameWork) {
  const std::string cases = "hw,m,n,k\nh100,64,64,64\nb200,4096,4096,4096\n";
  EXPECT_THAT(run_line("report predict -", cases).out, Not(HasSubstr("Side by side")));
  EXPECT_THAT(run_line("report predict - --hw h100,b200", cases).out, HasSubstr("Side by side"));
}

TEST(Report, ASweepIsLinesOrAHeatMapWithItsLimiters) {
  const std::string sweep = "report sweep gemm --hw h100 --k 8192 --m 1:8192:x2 --n ";
  const std::string lines = run_line(sweep + "8192").out;
  EXPECT_THAT(lines, HasSubstr("<h2>Time by m</h2>"));
  EXPECT_THAT(lines, HasSubstr(">DRAM</text>"));
  EXPECT_THAT(lines, HasSubstr(">tensor cores</text>"));
  EXPECT_THAT(run_line(sweep + "1024:8192:x2").out, HasSubstr("<h2>Time by m and n</h2>"));
  expect_refused(run_line(sweep + "64 --metric tflop"), {"tflop", "tflops"});
}

TEST(Report, TheSequentialTimelineMakesTheMaskBeforeItsAttention) {
  const Outcome data =
      chart_data("dropout --hw h100 --model llama3-8b --seq-len 8K", "1-timelines.csv");
  std::vector<std::string> order;
  for (std::size_t i = 0; const std::string& name : data.column("name")) {
    if (data.column("schedule")[i++] == "sequential") order.push_back(name);
  }
  EXPECT_THAT(std::vector(order.end() - 2, order.end()), ElementsAre("rng", "attention"));
}

TEST(Report, BadInputLeavesNoFile) {
  const Scratch scratch;
  const std::string output = " -o " + scratch.path("page.html");
  expect_refused(run_line(line("report ", kGemm, "--dtype nvfp4") + output), {"nvfp4", "h100"});
  expect_refused(run_line("report predict -" + output, "m,n,k\n"), {"no case"});
  expect_refused(run_line(line("report ", kGemm, "--charts /dev/null/x") + output),
                 {"/dev/null/x"});
  EXPECT_EQ(scratch.file_count(), 0U);
}

TEST(Report, AModelOrAFileNeedsNoCommand) {
  EXPECT_EQ(run_line("report llama3-8b").out, run_line("report model --model llama3-8b").out);
  EXPECT_THAT(run_line("report " + in_root("examples/cases.csv")).out,
              HasSubstr("warpline report predict "));
}

TEST(Charts, LabelsNeverMeetEachOtherOrAMark) {
  LabelPlacer placer({0, 0, 400, 300});
  std::vector<Spot> marks;
  std::vector<Box> boxes;
  for (std::uint64_t i = 0; i < 30; ++i) {
    const Spot mark{static_cast<double>(mix_bits(2 * i) % 400),
                    static_cast<double>(mix_bits(2 * i + 1) % 300)};
    placer.add_mark(marks.emplace_back(mark), 4);
  }
  for (const Spot& mark : marks) {
    const std::optional<Box> box = placer.place(mark, 4, 50);
    if (!box) continue;
    for (const Box& other : boxes) EXPECT_FALSE(box->meets(other));
    for (const Spot& at : marks) EXPECT_FALSE(box->meets({at.x - 4, at.y - 4, at.x + 4, at.y + 4}));
    boxes.push_back(*box);
  }
  EXPECT_GT(boxes.size(), 20U);
}

TEST(Charts, NearlyEqualValuesLieFlatAndCloseTicksDiffer) {
  const Scale flat = Scale::suiting("", std::array{675.9, 676.3}, false);
  EXPECT_LT(flat.share(676.3) - flat.share(675.9), 0.01);
  EXPECT_EQ((Scale{"", 1e6, 1.0009e6}.text(1.0002e6)), "1.0002M");
  EXPECT_EQ(tick_text(1.735e-7, 4), "173.5n");
}

TEST(Charts, ALongNameKeepsItsEndAndItsCharacters) {
  const std::string name = fitted("模型.layers.12.self_attn.q_proj.重み", 150);
  EXPECT_THAT(name, testing::AllOf(testing::StartsWith("模型."), testing::EndsWith(".重み")));
  EXPECT_LE(text_width(name), 150);
  EXPECT_EQ(escaped("a\uFFFE<"), "a\uFFFD&#60;");
}

TEST(Charts, QuantitiesHaveTheUnitsThatPeopleWrite) {
  EXPECT_EQ(Quantity::of("time_us").text(1000), "1 ms");
  EXPECT_EQ(Quantity::of("step_ms").text(4210), "4.21 s");
  EXPECT_EQ(Quantity::of("l2.size_bytes").text(50 << 20), "50 MiB");
  EXPECT_EQ(Quantity::of("bytes").text(1 << 30), "1 GiB");
  EXPECT_EQ(Quantity::of("power.dram_energy_j").text(3e-11), "30 pJ");
  EXPECT_EQ(Quantity::of("clock.max_hz").title(1.98e9), "clock.max (MHz)");
  EXPECT_EQ(Quantity::of("sm.exp_rate_per_clk").title(16), "sm.exp_rate (ops/clk)");
  const Scale sizes = Scale{"", 0, 100 << 20}.of(Quantity::of("bytes"));
  EXPECT_EQ(sizes.text(sizes.ticks(6).at(1)), "20 MiB");
  EXPECT_EQ((Scale{"", 0, 5000}.of(Quantity::of("time_ms")).text(500)), "0.5 s");
}

TEST(Charts, TicksAreRound) {
  EXPECT_THAT((Scale{"", 0, 103}.ticks(6)), ElementsAre(0, 20, 40, 60, 80, 100));
  EXPECT_THAT((Scale{"", 0.5, 2000, true}.ticks(5)), ElementsAre(1, 10, 100, 1000));
}

}  // namespace
}  // namespace warpline
