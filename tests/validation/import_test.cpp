// Profilers' files: the shared real ones, and small ones for each quirk.
#include <map>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/arithmetic.hpp"
#include "base/file.hpp"
#include "base/table.hpp"
#include "base/units.hpp"
#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class SharedProfiles : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(path("EXPECTED.tsv"))) GTEST_SKIP() << "there is no ../shared";
  }
  static std::string path(std::string_view name) {
    return in_root("../shared/files/" + std::string(name));
  }
};

/// The answer to one of EXPECTED.tsv's questions, or a part of it; empty if it is not asked here.
std::string answer(const Table& table, std::string_view quantity) {
  const auto number = [&](const TableRow& row, std::string_view column) {
    return parse_number(cell_of(table, row, column)).value_or(0);
  };
  std::map<std::string, double> sums;
  for (const TableRow& row : table.rows) {
    const std::string name(cell_of(table, row, "name"));
    const std::string program =
        name.starts_with("collective") ? "table" : name.substr(0, name.find(' ')) + "_perf";
    sums["kernel_launches"] += number(row, "launches");
    sums["total_kernel_us"] = sums["total_duration_us"] +=
        number(row, "launches") * number(row, "measured_us");
    sums[program + "_complete_rows"] = ++sums[program + " rows"];
    sums["ranks"] = number(row, "gpus");
    if (quantity == "device") return std::string(cell_of(table, row, "device"));
    if (quantity == program + "_out_of_place" && number(row, "bytes") == 1 << 30)
      return fmt::format("size=1073741824 time_us={}", number(row, "measured_us"));
    if (quantity == "first_mm_or_addmm" && cell_of(table, row, "operator") == "aten::addmm") {
      return number(row, "m") == 0 ? "shape absent"
                                   : fmt::format("aten::addmm M={} N={} K={}", number(row, "m"),
                                                 number(row, "n"), number(row, "k"));
    }
    if (quantity == "first_sdpa_qkv" && number(row, "q_len") > 0)
      return fmt::format("[[{}, {}, {}, {}]", number(row, "batch"), number(row, "heads"),
                         number(row, "q_len"), number(row, "head_dim"));
  }
  sums["kernel_rows"] = real(std::ssize(table.rows));
  if (quantity == "longest_kernel") {
    const TableRow& row = *std::ranges::max_element(
        table.rows, {}, [&](auto& one) { return number(one, "measured_us"); });
    return fmt::format("{:.3f} us {:.40}", number(row, "measured_us"), cell_of(table, row, "name"));
  }
  const auto sum = sums.find(std::string(quantity));
  return sum == sums.end() ? "" : sum->second == 0 ? "absent" : fmt::format("{:.9g}", sum->second);
}

TEST_F(SharedProfiles, GiveTheExpectedAnswers) {
  const std::string expected = read_text(path("EXPECTED.tsv"));
  std::map<std::string_view, Outcome> outcomes;
  int checked = 0;
  for (const std::string_view line : split(expected, '\n')) {
    const Names cells = split(line, '\t');
    if (cells.size() < 3 ||
        !contains(Names{"ncu", "nsys", "torch-trace", "nccl-tests"}, split(cells[0], '/')[0]))
      continue;
    if (!outcomes.contains(cells[0]))
      outcomes[cells[0]] = run_line("import --format csv " + path(cells[0]));
    const Outcome& outcome = outcomes[cells[0]];
    ++checked;
    if (cells[0].find("failed") != std::string_view::npos) {
      expect_refused(outcome, {"failed"});
    } else if (cells[1] == "memcpy_memset_rows" || cells[1] == "kernels_without_launch_event") {
      EXPECT_THAT(outcome.err, HasSubstr(fmt::format(" {} ", cells[2]))) << line;
    } else if (cells[1] != "gemm_ops") {
      const std::string found =
          answer(parse_table(outcome.out, "output", {"name", "launches", "op"}), cells[1]);
      const bool same = parse_number(cells[2]) ? parse_number(found) == parse_number(cells[2])
                                               : cells[2].starts_with(found);
      EXPECT_TRUE(same && !found.empty()) << line << " gave " << found;
    }
  }
  EXPECT_GE(checked, 60);
}

TEST_F(SharedProfiles, EachGemmOperatorIsCountedOnce) {
  const auto calls = [&](const char* file) {
    const Outcome outcome = run_line("import --format csv " + path(file));
    std::map<std::string, double> counts;
    for (std::size_t row = 0; row < outcome.column("op").size(); ++row) {
      if (outcome.column("op")[row] == "gemm" && !outcome.column("operator")[row].empty())
        counts[outcome.column("operator")[row]] += outcome.number("launches", row);
    }
    return counts;
  };
  using testing::Pair;
  EXPECT_THAT(calls("torch-trace/h100_bert_small.json.gz"), ElementsAre(Pair("aten::addmm", 26)));
  EXPECT_THAT(calls("torch-trace/h100_qwen1.5_0.5b.json.gz"),
              ElementsAre(Pair("aten::addmm", 72), Pair("aten::bmm", 1), Pair("aten::mm", 96)));
}

TEST_F(SharedProfiles, ValidateAsTheirImportedRowsDo) {
  for (const char* file :
       {"torch-trace/h100_qwen1.5_0.5b.json.gz", "nccl-tests/h100_8gpu_five_collectives.log"}) {
    const Outcome direct = run_line("validate --format csv " + path(file));
    EXPECT_EQ(direct.status, 0) << direct.err;
    EXPECT_EQ(
        direct.out,
        run_line("validate - --format csv", run_line("import --format csv " + path(file)).out).out);
  }
}

const std::string raw_page = R"csv(==PROF== Connected to process 1
{"the program": "printed this"}
"ID","Process ID","Kernel Name","Grid Size","gpu__time_duration.sum","dram__bytes_read.sum","dram__bytes_write.sum","sm__cycles_elapsed.avg.per_second"
"","","","","nsecond","Gbyte","Mbyte","cycle/nsecond"
"0","1","void gemm<256, 128>(float *)","(2, 66, 1)","205,000","0.1","33.5","1.4"
"1","1","=copy","(8, 1, 1)","1,500","n/a","0","1.4"
)csv";

TEST(NsightCompute, ScalesEachColumnByItsUnit) {
  const Outcome outcome = imported(raw_page);
  EXPECT_THAT(outcome.column("name"), ElementsAre("void gemm<256, 128>(float *)", "'=copy"));
  EXPECT_THAT(outcome.column("measured_us"), ElementsAre("205", "1.5"));
  EXPECT_THAT(outcome.column("counted_dram_bytes"), ElementsAre("133500000", ""));
  EXPECT_THAT(outcome.column("locked_mhz"), ElementsAre("1400", "1400"));
}

TEST(NsightCompute, ReadsUtf16AndARulesProse) {
  const std::string details =
      "ID;Process ID;Kernel Name;Metric Name;Metric Unit;Metric Value;Rule Description\r\n"
      "0;1;a;;;;\"two\r\nlines\"\r\n0;1;a;Duration;ms;1,25\r\n1;1;a;Duration;us;3\r\n";
  std::string wide = "\xFF\xFE";
  for (const char c : details) wide += {c, '\0'};
  EXPECT_THAT(imported(wide).column("measured_us"), ElementsAre("1250", "3"));
}

TEST(NsightCompute, NamesTheLineOfABadValue) {
  expect_refused(imported(raw_page + R"("2","1","k","","-4")"),
                 {"line 7", "gpu__time_duration.sum", "'-4'"});
  expect_refused(imported(raw_page + R"("2","1","k)"), {"truncated"});
  expect_refused(imported("==PROF== Connected\n==WARNING== No kernels were profiled.\n"),
                 {"No kernels were profiled"});
}

TEST(NsightCompute, PrefersTheWarningThatNoKernelRan) {
  const std::string none = "==WARNING== No kernels were profiled.\n";
  expect_refused(imported(none + "==WARNING== Child processes need --target-processes all\n"),
                 {"No kernels were profiled"});
  expect_refused(imported("==ERROR== It returned 1.\n" + none), {"It returned 1.", "No kernels"});
}

TEST(NsightCompute, KeepsEachDevicesSummary) {
  const Outcome outcome = imported(
      "Process ID,Kernel Name,Device,Invocations,Metric Name,Metric Unit,Average\n"
      "1,k,0,2,Duration,us,3\n1,k,1,5,Duration,us,4\n");
  EXPECT_THAT(outcome.column("total_us"), ElementsAre("6", "20"));
}

TEST(Attach, GivesKernelsTheirCasesAndSetsCountersBesideTheDemand) {
  const Scratch scratch;
  const std::string cases = scratch.write(
      "cases.csv", "Kernel;m;n;k;grid\nGEMM*128;4096;4096;4096;2x66x1\nconv;1;1;1;\n");
  const Outcome outcome =
      run_line("validate - --hw h100 --counters --format csv --cases " + cases, raw_page);
  EXPECT_THAT(outcome.column("resource"), ElementsAre("dram"));
  EXPECT_EQ(outcome.number("counted"), 133.5e6);
  EXPECT_GT(outcome.number("modelled"), 3 * 2 * 4096 * 4096 - 1);  // each matrix at least once
  EXPECT_THAT(outcome.err, HasSubstr("line 3: no kernel of standard input has 'conv'"));
  const std::string flags = " --kernel gemm --m 4096 --n 4096 --k 4096";
  EXPECT_EQ(run_line("validate - --hw h100 --counters --format csv" + flags, raw_page).out,
            outcome.out);
  EXPECT_THAT(imported(imported(raw_page).out, flags).column("op"), ElementsAre("gemm", ""));
  expect_refused(imported(raw_page, " --kernel flash --m 1"), {"no kernel", "'flash'"});
  expect_refused(imported(raw_page, " --m 1"), {"--kernel"});
  expect_refused(run_line("validate - --hw h100", raw_page), {"no case describes"});
}

TEST(NsightSystems, TakesOnlyTheFirstReportOfKernels) {
  const Outcome outcome = imported(
      "Time (%),Total Time (ns),Num Calls,Name\n90,500,9,cudaLaunchKernel\n\n"
      "Time (%),Total Time (us),Instances,Category,Operation\n"
      "60,\"1,200.5\",2,CUDA_KERNEL,\"k<1, 2>\"\n40,800,1,MEMORY_OPER,[CUDA memset]\n\n"
      "Start (ns),Duration (ns),GrdX,GrdY,GrdZ,Name\n1,600250,1,1,1,k\n");
  EXPECT_THAT(outcome.column("name"), ElementsAre("k<1, 2>"));
  EXPECT_THAT(outcome.column("measured_us"), ElementsAre("600.25"));
  EXPECT_THAT(outcome.err, HasSubstr("a second report"));
}

TEST(NsightSystems, JoinsARowThatAMessageInterrupts) {
  EXPECT_THAT(imported(" Time (%)  Total Time (ns)  Instances  Name\n --------  ---------------  "
                       "---------  ----\n"
                       "    100.0        3,0SKIPPED: a.sqlite does not contain GPU memory "
                       "data.\n00,000          4  k (int)\n")
                  .column("measured_us"),
              ElementsAre("750"));
  expect_refused(imported("SKIPPED: a.sqlite does not contain CUDA kernel data.\n"),
                 {"no kernels", "CUDA kernel data"});
}

const std::string summary_header = "Time (%),Total Time (ns),Instances,Name\n";

TEST(NsightSystems, TakesNoOtherReportOrTextAsKernels) {
  const std::string mpi =
      "Time (%),Total Time (ns),Instances,Source,Name\n100,9000,1,p2p,MPI_Send\n";
  const std::string sizes =
      "Total (MB),Count,Avg (MB),Min (MB),Operation\n8.0,2,4.0,4.0,[CUDA memset]\n";
  for (const std::string& after : {mpi, sizes, std::string("1 passed, 2 warnings in 3.1s\n")}) {
    const Outcome outcome = imported((mpi + summary_header).append("100,3000,2,k\n").append(after));
    EXPECT_THAT(outcome.column("measured_us"), ElementsAre("1.5")) << after;
    EXPECT_THAT(outcome.err, IsEmpty());
  }
  expect_refused(imported(summary_header + "100,30"), {"line 2", "cut short"});
  expect_refused(imported(summary_header + "100,3000,2,\"k<1, "), {"cut short"});
}

TEST(NsightSystems, ReadsRowsWithNoShareAndRuledTables) {
  EXPECT_THAT(imported(summary_header + ",3000,2,a\nNaN,500,1,b\n").column("measured_us"),
              ElementsAre("1.5", "0.5"));
  const std::string rule = "+----------+-----------------+-----------+---------+\n";
  const Outcome ruled =
      imported(rule + "| Time (%) | Total Time (ns) | Instances |  Name   |\n" + rule +
               "|    100.0 |          12,000 |     2,000 | k(a, b) |\n" + rule + "1 passed\n");
  EXPECT_THAT(ruled.column("name"), ElementsAre("k(a, b)"));
  EXPECT_THAT(ruled.column("measured_us"), ElementsAre("0.006"));
}

TEST(NsightSystems, GivesEachRowItsOwnDevice) {
  const std::string text =
      "Start (ns),Duration (ns),GrdX,GrdY,GrdZ,Device,Name\n1,1000,1,1,1,NVIDIA H200 (0),k\n"
      "2,3000,1,1,1,NVIDIA H200 (1),k\n3,7000,1,1,1,NVIDIA L20 (2),k\n";
  const Outcome outcome = imported(text);
  EXPECT_THAT(outcome.column("measured_us"), ElementsAre("2", "7"));
  EXPECT_THAT(outcome.column("hw"), ElementsAre("h200", ""));
  EXPECT_THAT(outcome.err, HasSubstr("unlike GPUs: NVIDIA H200, NVIDIA L20"));
  EXPECT_THAT(imported(text, " --hw a100").column("hw"), ElementsAre("h200", "a100"));
  for (const std::string command : {"validate", "predict"}) {
    expect_refused(run_line(command + " - --kernel k --m 8 --n 8 --k 8", text),
                   {"'NVIDIA L20' is no built-in GPU", "--hw"});
  }
}

TEST(Validate, SaysWhyAProfilesRowsAreLeftOut) {
  const std::string text = summary_header + "0,0,1,gemm_a\n100,3000,1,gemm_b\n";
  const Outcome outcome =
      run_line("validate - --hw h100 --rows --format csv --kernel gemm --m 8 --n 8 --k 8", text);
  EXPECT_THAT(outcome.column("measured_us"), ElementsAre("3"));
  EXPECT_THAT(outcome.err, HasSubstr("left out 1 row with a duration of zero"));
  expect_refused(run_line("validate - --hw h100", text), {"no case describes any"});
}

TEST(Validate, FindsAProfileAtTheEndOfALongLog) {
  for (const int lines : {6000, 100'000}) {  // within the first mebibyte, and past it
    std::string log;
    for (int i = 0; i < lines; ++i) log += "step 1, loss 2.5\n";
    const Outcome outcome =
        run_line("validate - --hw h100 --rows --format csv --kernel k --m 8 --n 8 --k 8",
                 log + summary_header + "100,3000,1,k\n");
    EXPECT_THAT(outcome.column("measured_us"), ElementsAre("3")) << outcome.err;
  }
}

const std::string tagged_log = R"([1,0]<stdout>:# nThread 1 nGpus 1 minBytes 8
[1,0]<stdout>:#  Rank  3 Group  0 Pid 1 on b device  1 [0x1b] NVIDIA H200
[1,0]<stdout>:#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong
[1,0]<stdout>:  1048576  262144  float  sum  -1[1,0]<stdout>:  40.0  26.21  39.32  0[1,0]<stdout>:  41.0  25.57  38.36  0
b:1:1 [0] NCCL INFO Connected all rings
[1,0]<stdout>:  2097152  524288  float  sum  -1b:1:1 [0] NCCL INFO Launch mode Parallel
)";

TEST(NcclTests, ReadsTaggedRowsAndAsksForTheKind) {
  const Outcome unnamed = imported(tagged_log);
  EXPECT_THAT(unnamed.column("op"), ElementsAre(""));
  EXPECT_THAT(unnamed.err,
              testing::AllOf(HasSubstr("all_reduce's: give --kind"), HasSubstr("left out 1 row")));
  EXPECT_THAT(
      imported(tagged_log, " --kind all_reduce").out,
      HasSubstr("all_reduce 1048576 B,1,40,40,collective,h200,nccl,all_reduce,4,1048576,39.32"));
  EXPECT_THAT(imported(tagged_log, " --kind all_gather").err,
              HasSubstr("not that of --kind all_gather"));
  EXPECT_THAT(imported("$ ./build/reduce_scatter_perf -b 8\n" + tagged_log, " --kind all_reduce")
                  .column("kind"),
              ElementsAre("reduce_scatter"));
}

/// Ranks 0 to `listed` - 1 in so many groups, and a row of 100.00 GB/s with that bus bandwidth.
std::string nccl_run(int listed, std::string_view bus, int groups = 1,
                     std::string_view gpu = "H200") {
  std::string text = "# nThread 1 nGpus 1 minBytes 8\n";
  for (int rank = 0; rank < listed; ++rank)
    text += fmt::format("#  Rank {} Group {} Pid 1 on b device 0 [0x1b] NVIDIA {}\n", rank,
                        rank % groups, gpu);
  return text +
         fmt::format(
             "#  size count type redop root time algbw busbw #wrong time algbw busbw #wrong\n"
             "  4000000 1000000 float sum -1 40.0 100.00 {0} 0 40.0 100.00 {0} 0\n",
             bus);
}

const std::string all_reduce_starts = "# Collective test starting: all_reduce_perf\n";

TEST(NcclTests, CountsRanksByTheirGroupAndTheBusBandwidth) {
  const auto expect_gpus = [](const std::string& run, const char* flags, const char* gpus,
                              const char* warning) {
    const Outcome outcome = imported(all_reduce_starts + run, flags);
    EXPECT_THAT(outcome.column("gpus"), ElementsAre(gpus)) << run;
    EXPECT_THAT(outcome.column("op"), ElementsAre(*gpus == 0 ? "" : "collective"));
    EXPECT_THAT(outcome.err, HasSubstr(warning));
    EXPECT_EQ(outcome.err.empty(), *warning == 0) << outcome.err;
  };
  expect_gpus(nccl_run(16, "100.00", 8), "", "2", "");                        // 2 x 1/2
  expect_gpus(nccl_run(3, "187.50"), "", "16", "lists 3 ranks; gpus is 16");  // 2 x 15/16
  expect_gpus(nccl_run(0, "175.00"), "", "8", "no list of ranks; gpus is 8");
  // 2 x 511/512 is within rounding of its neighbours.
  expect_gpus(nccl_run(3, "199.61"), "", "", "give --gpus");
  expect_gpus(nccl_run(0, "199.61"), " --gpus 512", "512", "");
  expect_gpus(nccl_run(0, "175.00"), " --gpus 4", "4", "not that of all_reduce on --gpus 4");
}

TEST(NcclTests, KeepsEachTablesDeviceAndWarnings) {
  const Outcome outcome =
      imported(nccl_run(4, "75.00") + nccl_run(4, "150.00", 1, "B200"), " --kind all_reduce");
  EXPECT_THAT(outcome.column("hw"), ElementsAre("h200", "b200"));
  EXPECT_THAT(outcome.err, HasSubstr("not that of --kind all_reduce"));
}

TEST(NcclTests, TakesNeitherOfTwoProgramsThatAreNamedAlike) {
  const std::string both = "all_gather_perf reduce_scatter_perf\n";
  const Outcome outcome = imported(both + nccl_run(4, "75.00"));
  EXPECT_THAT(outcome.column("op"), ElementsAre(""));
  EXPECT_THAT(outcome.err, HasSubstr("all_gather and reduce_scatter before one table"));
  EXPECT_THAT(imported("./all_gather_perf -b 8\n" + both + nccl_run(4, "75.00")).column("kind"),
              ElementsAre("all_gather"));
}

TEST(NcclTests, WarnsOfWrongResultsInPlace) {
  std::string log = all_reduce_starts + nccl_run(4, "150.00");
  log.replace(log.size() - 2, 1, "7");
  EXPECT_THAT(imported(log + "# Out of bounds values : 7 FAILED\n").err,
              testing::AllOf(HasSubstr("1 row had wrong results"), HasSubstr("values : 7 FAILED")));
}

TEST(NcclTests, ReadsLinesWithAPrefix) {
  const std::string log = all_reduce_starts + nccl_run(4, "150.00");
  for (const std::string prefix : {"[0] ", " 0: ", "node-01: ", "2025-01-02T03:04:05.678Z ",
                                   "[2025-01-02 03:04:05] ", "1735787045 ", "[default0]:"}) {
    std::string prefixed;
    for (const std::string_view line : split(log, '\n'))
      prefixed += fmt::format("{} {}\n", prefix, line);
    EXPECT_EQ(imported(prefixed).out, imported(log).out) << prefix;
  }
}

TEST(NcclTests, ImportsAKindWithNoModelAsNoCase) {
  const Outcome outcome = imported(nccl_run(4, "100.00"), " --kind broadcast");
  EXPECT_THAT(outcome.out, HasSubstr("broadcast 4000000 B,1,40,40,,h200"));
  EXPECT_THAT(outcome.err, IsEmpty());
  expect_refused(imported(nccl_run(4, "100.00"), " --kind shout"), {"kind", "'shout'"});
}

TEST(Import, RefusesWhatIsNoProfile) {
  expect_refused(imported(""), {"empty"});
  expect_refused(imported("m,n,k\n1,2,3\n"), {"no profile of a known kind"});
  expect_refused(imported(std::string("NVR\0\1", 5)), {"ncu --import"});
  expect_refused(imported(std::string(17 << 20, 'x')), {"line 1 is over the limit of 16 MiB"});
  EXPECT_THAT(imported(raw_page).err, IsEmpty());
}

}  // namespace
}  // namespace warpline
