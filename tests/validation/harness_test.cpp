// The harness's logic, on a scripted bench whose times can be worked by hand.
#include <cmath>
#include <set>
#include <sstream>
#include <utility>

#include <gmock/gmock.h>

#include "base/file.hpp"
#include "tests/support/app.hpp"
#include "tests/support/files.hpp"
#include "validation/harness/card_file.hpp"
#include "validation/harness/spot_checks.hpp"
#include "validation/harness/suite.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A GEMM is two kernels of m and 1 us, and anything else one of 8 us. Kernels on a stream are 1 us
/// apart, a graph starts 6 us later still, and the clock is 1250 MHz.
class ScriptedBench final : public Bench {
 public:
  [[nodiscard]] const Card& card() const override { return card_; }
  std::unique_ptr<Workload> workload(const Case& item) override {
    const auto* gemm = std::get_if<Gemm>(&item.problem);
    if (item.name == "lost") throw DeviceLost("an illegal address");
    ++workloads;
    return std::make_unique<Scripted>(*this, gemm == nullptr ? Counts{8} : Counts{gemm->m, 1},
                                      item.name);
  }
  std::function<void()> graph_of(Workload& workload, Count copies) override {
    return [this, &workload, copies] {
      now_ns_[0] += 6000;
      for (Count copy = 0; copy < copies; ++copy) workload.launch(copy, 0);
    };
  }
  void flush_cache() override { now_ns_.fill(std::ranges::max(now_ns_) + 50'000); }
  void hold() override { now_ns_.fill(std::max(std::ranges::max(now_ns_), host_ns_) + 5'000'000); }
  void rest(double seconds) override { rested += seconds; }
  KernelRecords take_records() override {
    now_ns_.fill(std::ranges::max(now_ns_));
    return std::exchange(records_, {});
  }
  void spin(Count cycles) override { run(std::string(kSpinName), cycles * 4 / 5, 0); }
  MetricValues count(const std::function<void()>& /*launch*/) override {
    if (denies) throw Unsupported("insufficient privileges");
    return {{"dram__bytes_read.sum", 100},
            {"dram__bytes_write.sum", 20},
            {"sm__inst_executed.sum", NAN}};
  }
  /// Power rises from 490 W to 690 W in the first two seconds of the GPU's time.
  std::optional<PowerReading> read_power() override {
    if (!has_sensor) return std::nullopt;
    EXPECT_TRUE(!records_.empty() || std::exchange(is_first_reading_, false)) << "the GPU idles";
    return PowerReading{std::min(690.0, 490 + real(now_ns_[0]) / 1e7), 1.4e9, 700};
  }

  Count launch_ns = 0;  ///< that the host takes for each kernel; none starts sooner
  int peer_holds = 0;
  bool denies = false;
  bool has_sensor = false;
  std::set<Count> copies_launched;
  bool fails = true;
  int workloads = 0;
  double rested = 0;

 private:
  struct Scripted final : Workload {
    Scripted(ScriptedBench& owner, Counts times, std::string label)
        : bench(owner), kernels_us(std::move(times)), name(std::move(label)) {}
    void add_copy() override { ++copies; }
    void launch(Count copy, int stream) override {
      EXPECT_LT(copy, copies);
      bench.copies_launched.insert(copy);
      for (const Count us : kernels_us) bench.run("k" + std::to_string(us), 1000 * us, stream);
    }
    void hold_peers() override { ++bench.peer_holds; }
    void check() override {
      if (name == "wrong" && bench.fails) throw MeasureError("its result is wrong");
    }
    ScriptedBench& bench;
    Counts kernels_us;
    std::string name;
    Count copies = 0;
  };

  void run(std::string name, Count nanoseconds, int stream) {
    Count& now = now_ns_.at(as_size(stream));
    host_ns_ += launch_ns;
    now = std::max(now, host_ns_);
    records_.push_back(
        {std::move(name), now + 1000, now + 1000 + nanoseconds, stream, ++launches_});
    now += 1000 + nanoseconds;
  }

  Card card_{"NVIDIA H100 80GB HBM3", 90, 1, "CUDA 13.0"};
  std::array<Count, 2> now_ns_{};
  Count host_ns_ = 0;
  Count launches_ = 0;
  bool is_first_reading_ = true;
  KernelRecords records_;
};

Outcome measured(ScriptedBench& bench, const std::string& cases, const SuiteOptions& options = {}) {
  std::ostringstream out;
  std::ostringstream log;
  const Tally tally = Suite(parse_cases(cases, "cases")).run(bench, options, out, log);
  return {static_cast<int>(tally.failed),
          options.output.empty() ? out.str() : read_text(options.output), log.str()};
}

TEST(Timing, OverlapIsCountedOnce) {
  const KernelRecords records{{"a", 1000, 5000, 7, 1},
                              {"b", 4000, 9000, 8, 3},
                              {"a", 8000, 8500, 7, 2},
                              {"b", 12000, 13000, 8, 4}};
  EXPECT_DOUBLE_EQ(span_seconds(records), 12e-6);
  EXPECT_DOUBLE_EQ(busy_seconds(records), 9e-6);
  EXPECT_NEAR(overlap_seconds(records), 1.5e-6, 1e-15);
  EXPECT_THROW(split_runs(records, 3), MeasureError);
  const Summary summary = summary_of({9, 10, 11, 50, 8});
  EXPECT_EQ(summary.median, 10);
  EXPECT_DOUBLE_EQ(summary.spread, 0.2);
}

TEST(Harness, TimesEachWayOfRunningAsTheModelMeansIt) {
  ScriptedBench bench;
  const Outcome rows = measured(
      bench,
      "op,m,n,k,replay_copies,beside\n"
      "gemm,10,8,8,,\ngemm,2000,8,8,,\ngemm,10,8,8,3,\ngemm,10,8,8,,rng --q-len 64 --heads 1\n");
  // Among others, with both gaps; long and alone; with a third of the graph's launch; and the span.
  EXPECT_THAT(rows.column("measured_us"), ElementsAre("13.000", "2002.000", "15.000", "12.000"));
  EXPECT_EQ(rows.number("alone_us", 3), 13);
  EXPECT_EQ(rows.number("beside_alone_us", 3), 9);
  EXPECT_EQ(rows.number("overlap_us", 3), 8);
  EXPECT_THAT(rows.column("samples"), ElementsAre("42", "6", "6", "6"));
  EXPECT_THAT(rows.out, HasSubstr("h100,cublas,measured,13.000,0.00,42,1250,,,,k10 + "
                                  "k1,,,,,,,120,NVIDIA H100 80GB HBM3,CUDA 13.0,"));
  EXPECT_THAT(run_line("validate - --by regime --format csv", rows.out).column("regime"),
              ElementsAre("", "beside"));
}

TEST(Harness, ASlowHostChangesNoTime) {
  ScriptedBench bench;
  bench.launch_ns = 40'000;
  EXPECT_EQ(measured(bench, "m,n,k,replay_copies\n10,8,8,3\n").number("measured_us"), 15);
  EXPECT_EQ(bench.peer_holds, 1);
  const Outcome pair = measured(bench, "m,n,k,beside\n10,8,8,rng --q-len 64 --heads 1\n");
  EXPECT_EQ(pair.number("measured_us"), 12);
  EXPECT_EQ(pair.number("overlap_us"), 8);
}

TEST(Harness, ValidateTakesItsRowsWithNoWarning) {
  ScriptedBench bench;
  const Outcome rows = measured(bench,
                                "op,dtype,rows,columns\nquantize,fp8,128,128\n"
                                "quantize,nvfp4,128,128\nquantize,mxfp8,128,128\n");
  EXPECT_THAT(rows.column("reason"),
              ElementsAre("", "this GPU has no nvfp4", "this GPU has no mxfp8"));
  EXPECT_EQ(run_line("validate -", rows.out).status, 0);
  EXPECT_EQ(run_line("validate -", measured(bench, "m,n,k\n10,8,8\n").out).err, "");
}

TEST(Harness, ASustainedCaseNeverRests) {
  ScriptedBench bench;
  EXPECT_EQ(measured(bench, "m,n,k,sustained\n2000,8,8,true\n").number("measured_us"), 2002);
  EXPECT_EQ(bench.rested, 0);
}

TEST(Harness, ReadsPowerAndTheClockOnceTheLoadHasLasted) {
  ScriptedBench bench;
  bench.has_sensor = true;
  const Outcome rows = measured(bench, "m,n,k,sustained\n1990,8,8,true\n1990,8,8,false\n");
  EXPECT_THAT(rows.column("measured_w"), ElementsAre("690", ""));
  EXPECT_THAT(rows.column("enforced_limit_w"), ElementsAre("700", ""));
  EXPECT_THAT(rows.column("sustained_mhz"), ElementsAre("1400", ""));
  EXPECT_EQ(rows.column("loaded_pct")[0], "99.6");  // 1991 us of kernels in each 1999
  EXPECT_EQ(run_line("validate -", rows.out).err, "");

  ScriptedBench blind;
  const Outcome unread = measured(blind, "m,n,k,sustained\n1990,8,8,true\n");
  EXPECT_THAT(unread.column("measured_w"), ElementsAre(""));
  EXPECT_THAT(unread.column("outcome"), ElementsAre("measured"));
}

TEST(Harness, APairsPowerIsThatOfBoth) {
  ScriptedBench bench;
  bench.has_sensor = true;
  const Outcome rows =
      measured(bench, "m,n,k,sustained,beside\n1990,8,8,true,gemm m=1990 n=8 k=8\n");
  EXPECT_EQ(rows.number("measured_w"), 690);
  EXPECT_EQ(rows.column("loaded_pct")[0], "99.9");  // with no graph's launch: 1991 in 1993
}

TEST(Harness, AGraphsCallsShareItsLaunchAndTheCopies) {
  ScriptedBench bench;
  const Outcome rows =
      measured(bench, "m,n,k,replay_copies,graph_calls\n10,8,8,2,12\n10,8,8,,12\n");
  EXPECT_THAT(rows.column("measured_us"), ElementsAre("13.500", ""));  // 13 + 6 / 12
  EXPECT_THAT(bench.copies_launched, ElementsAre(0, 1));
  EXPECT_THAT(rows.column("reason")[1], HasSubstr("graph_calls needs replay_copies"));
}

std::string why_skipped(const std::string& words, Count capability = 90) {
  const Table table = table_of_words(words);
  return skip_reason(job_in(table, table.rows.front()), {"", capability, 8});
}

TEST(Harness, NamesEachParameterThatItCannotMeasure) {
  const std::string gemm = "gemm m=256 n=256 k=256 ";
  for (const auto& [words, reason] : std::vector<std::pair<std::string, std::string>>{
           {"weight_dtype=int4", "weight_dtype is 'int4'"},
           {"alignment=2", "alignment is '2'"},
           {"dtype=int8", "no int8 GEMM"},
           {"epilogue=swiglu", "epilogue is 'swiglu'"},
           {"dtype=fp8 layout=nn", "layout is 'nn'"},
           {"impl=roomy dtype=fp16", "dtype is 'fp16'"},
           {"impl=roomy layout=tn", "roomy takes no"},
           {"impl=roomy n=384", "n of 256"},
           {"impl=roomy dtype=fp8 k=192", "k of 128"}})
    EXPECT_THAT(why_skipped(gemm + words), HasSubstr(reason));
  EXPECT_THAT(why_skipped(gemm + "impl=roomy dtype=fp8", 100), HasSubstr("fp8 on Hopper"));
  EXPECT_THAT(why_skipped("attention q_len=64 heads=1 head_dim=64 dropout=fused"),
              HasSubstr("no dropout"));
  for (const std::string& words :
       {gemm + "layout=tn epilogue=bias_gelu", gemm + "impl=roomy dtype=fp8",
        std::string("attention q_len=64 heads=1 head_dim=64 causal window=8 pass=backward")})
    EXPECT_EQ(why_skipped(words), "") << words;
}

TEST(Harness, ARoomyPairOverlapsInTheModelAndACublasPairDoesNot) {
  for (const std::string hw : {"a100", "h100", "b200"}) {
    const Outcome rows = run_line("predict - --hw " + hw,
                                  "op,impl,m,n,k,q_len,heads,beside\n"
                                  "gemm,roomy,16384,7168,8192,,,rng q_len=16384 heads=8\n"
                                  "gemm,roomy,16384,7168,8192\nrng,,,,,16384,8\n");
    EXPECT_LT(rows.number("time_us", 0),
              rows.number("time_us", 1) + 0.9 * rows.number("time_us", 2))
        << hw;
  }
  const Outcome rows = run_line("predict - --hw h100",
                                "op,m,n,k,q_len,heads,beside\n"
                                "gemm,16384,7168,8192,,,rng q_len=16384 heads=8\n"
                                "gemm,16384,7168,8192\nrng,,,,16384,8\n");
  EXPECT_GT(rows.number("time_us", 0),
            rows.number("time_us", 1) + 0.95 * rows.number("time_us", 2));
}

TEST(Harness, SkipsWithAReasonAndInventsNoTime) {
  ScriptedBench bench;
  const Outcome rows = measured(
      bench,
      "op,m,n,k,dtype,impl,tile_m,sm.count,q_len,heads,head_dim,write_kv,gpus,bytes,measured_us\n"
      "gemm,8,8,64,nvfp4,,,,,,,,,,5\ngemm,8,8,64,fp8,deepgemm\ngemm,8,8,8,,,64\ngemm,8,8,8,,,,2x\n"
      "attention,,,,,,,,64,1,64,true\ncollective,,,,,,,,,,,,8,1024\nelementwise\n");
  EXPECT_THAT(rows.column("reason"),
              ElementsAre("this GPU has no nvfp4", HasSubstr("the harness runs cublas"),
                          HasSubstr("tile_m is given"), "sm.count changes the hardware",
                          HasSubstr("no cache write"), HasSubstr("needs 8 GPUs"),
                          "the harness has no elementwise kernel"));
  EXPECT_THAT(rows.column("measured_us"), testing::Each(""));
  EXPECT_EQ(bench.workloads, 0);
  EXPECT_THAT(error_of([&] { measured(bench, "m,n,k\n1,1,1\n1,1,\n"); }),
              HasSubstr("line 3: k is missing"));
}

TEST(Harness, TimingGoesOnWhereCountersAreDenied) {
  ScriptedBench bench;
  bench.denies = true;
  const Outcome rows = measured(bench, "m,n,k\n10,8,8\n20,8,8\n");
  EXPECT_THAT(rows.column("measured_us"), ElementsAre("13.000", "23.000"));
  EXPECT_THAT(rows.column("counted_dram_bytes"), testing::Each(""));
  EXPECT_THAT(rows.err,
              testing::StartsWith(
                  "warpline-measure: counters are unavailable, and timing goes on: insufficient"));
}

TEST(Harness, ResumesAfterACutRowAndTriesFailuresAgain) {
  const Scratch scratch;
  const std::string cases = "name;m;n;k\na;10;8;8\na;10;8;8\nwrong;20;8;8\nb;30;8;8\n";
  SuiteOptions options{scratch.path("out.csv")};
  ScriptedBench bench;
  const Outcome first = measured(bench, cases, options);
  EXPECT_THAT(first.column("outcome"), ElementsAre("measured", "measured", "failed", "measured"));
  EXPECT_THAT(error_of([&] { measured(bench, cases, options); }), HasSubstr("add --resume"));

  options = {scratch.write("out.csv", first.out.substr(0, first.out.size() - 20)), "", true};
  bench.fails = false;
  bench.workloads = 0;
  EXPECT_THAT(measured(bench, cases, options).column("measured_us"),
              ElementsAre("13.000", "13.000", "", "23.000", "33.000"));
  EXPECT_EQ(bench.workloads, 2);
  EXPECT_THAT(error_of([&] { measured(bench, "m,n,k\n1,1,1\n", options); }),
              HasSubstr("other columns"));
}

TEST(Harness, StopsWhenTheDeviceIsLost) {
  ScriptedBench bench;
  EXPECT_THAT(measured(bench, "name,m,n,k\nlost,1,1,1\nnext,1,1,1\n").column("reason"),
              ElementsAre("an illegal address"));
}

TEST(Harness, RunsEveryCaseOfTheStandardSuitesOnEightBlackwells) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(in_root("examples/suites"))) {
    const Suite suite(parse_cases(read_text(entry.path()), entry.path()));
    const bool is_hoppers = entry.path().stem().string().ends_with("_hopper");
    for (const HarnessJob& job : suite.jobs())
      EXPECT_EQ(skip_reason(job, {"", is_hoppers ? 90 : 100, 8}), "") << entry.path();
    const std::string command = is_hoppers ? "predict --hw h100 " : "predict --hw b200 ";
    EXPECT_EQ(run_line(command + entry.path().string()).status, 0) << entry.path();
    ++files;
  }
  EXPECT_GE(files, 5);
}

TEST(Beside, IsPredictedAsCorunDoes) {
  const Scratch scratch;
  const Outcome both = run_line(
      "corun --format csv --hw b200 " +
      scratch.write("pair.csv", "op,m,n,k,q_len,heads\ngemm,4096,4096,4096\nrng,,,,4096,16\n"));
  EXPECT_NEAR(
      run_line("predict - --hw b200", "m,n,k,beside\n4096,4096,4096,rng q_len=4096 heads=16\n")
          .number("time_us"),
      std::max(both.number("end_us", 0), both.number("end_us", 1)), 1e-3);
}

TEST(CardFile, LoadsWithItsValuesAndTakesTheCardsRows) {
  const Scratch scratch;
  const Card card{"NVIDIA H100 PCIe", 90, 1, "CUDA 13.0"};
  const std::vector<CardValue> values{{"sm.count", 114},
                                      {"l2.size", 52428800},
                                      {"dram.efficiency", 0.91234, true},
                                      {"sm.fma_rate", 127.4, true},
                                      {"l2.bandwidth", 5.5e12, true, "reading", true},
                                      {"launch.graph", -1e-7, true}};
  const std::string path = scratch.write("card.toml", card_file(card, nearest_gpu(card), values));
  const GpuFile gpu = load_gpu(path);
  EXPECT_EQ(gpu.spec.sm.count, 114);
  EXPECT_EQ(gpu.spec.l2.size, 52428800);
  EXPECT_EQ(gpu.spec.dram.efficiency, 0.9123);
  EXPECT_EQ(gpu.spec.l2.sm_bandwidth, load_gpu("h100").spec.l2.sm_bandwidth);
  EXPECT_THAT(read_text(path), HasSubstr("reading gave 5.5 TB/s"));
  EXPECT_EQ(gpu.spec.launch.graph, load_gpu("h100").spec.launch.graph);
  EXPECT_EQ(run_line("validate - --format csv --hw " + path,
                     "hw,m,n,k,measured_us\nNVIDIA H100 PCIe,1,1,1,2\n")
                .number("rows"),
            1);
  EXPECT_THAT(error_of([] { nearest_gpu({"NVIDIA A10", 86}); }), HasSubstr("--hw"));
}

ReadElements reader_of(const std::vector<float>& values) {
  return [values](Count first, Count count) {
    return std::vector(values.begin() + first, values.begin() + first + count);
  };
}

TEST(SpotChecks, ReadEachLayoutAndApplyTheEpilogue) {
  // A = [1 2; 3 4] and B = [5 -6; 7 -8], whose product is [19 -22; 43 -50].
  const ReadElements product = reader_of({19, -22, 43, -50});
  Gemm gemm{.m = 2, .n = 2, .k = 2, .layout = GemmLayout::nn};
  const ReadElements weights = reader_of({5, -6, 7, -8});
  EXPECT_NO_THROW(check_gemm(gemm, reader_of({1, 2, 3, 4}), weights, product));
  gemm.layout = GemmLayout::tn;
  const ReadElements transposed = reader_of({1, 3, 2, 4});
  EXPECT_NO_THROW(check_gemm(gemm, transposed, weights, product));
  EXPECT_THROW(check_gemm(gemm, reader_of({1, 2, 3, 4}), weights, product), MeasureError);
  const ReadElements bias = reader_of({1, 30});
  for (const GemmEpilogue epilogue : {GemmEpilogue::bias_relu, GemmEpilogue::bias_gelu}) {
    gemm.epilogue = epilogue;
    EXPECT_NO_THROW(check_gemm(gemm, transposed, weights, reader_of({20, 8, 44, 0}), bias));
    EXPECT_THROW(check_gemm(gemm, transposed, weights, product, bias), MeasureError);
  }
}

TEST(SpotChecks, KnowTheMaskAndTheQuerysGradient) {
  // Keys 0 and 1 have the values 4 and 8. A query of ln 3 weighs them 1 : 3, if it sees both.
  Attention problem{.q_len = 2, .heads = 1, .head_dim = 1, .causal = true};
  const ReadElements queries = reader_of({std::log(3.0F), std::log(3.0F)});
  const ReadElements keys = reader_of({0, 1});
  const ReadElements values = reader_of({4, 8});
  const AttentionShape causal(problem);
  EXPECT_NO_THROW(check_attention(causal, queries, keys, values, reader_of({4, 7})));
  EXPECT_THROW(check_attention(causal, queries, keys, values, reader_of({7, 7})), MeasureError);
  problem.window = 1;
  EXPECT_NO_THROW(check_attention(AttentionShape(problem), queries, keys, values, values));

  // The result is 4 + 4 sigmoid(q), whose slope there is 4 x 3/16.
  const auto check = [&](const std::vector<float>& gradient) {
    check_query_gradient(causal, queries, keys, values, reader_of({5, 2}), reader_of(gradient));
  };
  EXPECT_NO_THROW(check({0, 1.5}));
  EXPECT_THROW(check({0, 0.75}), MeasureError);
}

TEST(SpotChecks, PassAHandWorkedResultAndNoOther) {
  const Gemm gemm{.m = 1, .n = 2, .k = 2, .batch = 2};
  const ReadElements input = reader_of({1, 2, 3, 4});
  const ReadElements weights = reader_of({1, 0, 1, 1, 2, 0, 0, 2});
  EXPECT_NO_THROW(check_gemm(gemm, input, weights, reader_of({1, 3, 6, 8})));
  EXPECT_THROW(check_gemm(gemm, input, weights, reader_of({1, 3, 8, 6})), MeasureError);
  EXPECT_THROW(check_gemm(gemm, input, weights, reader_of({1, 3, 6, NAN})), MeasureError);

  // Two heads share keys 0 and 1. Their queries weigh those 1 : 1 and 1 : 3.
  const AttentionShape shape(
      Attention{.q_len = 1, .kv_len = 2, .heads = 2, .kv_heads = 1, .head_dim = 1});
  const auto check = [&](const std::vector<float>& result) {
    check_attention(shape, reader_of({0, std::log(3.0F)}), reader_of({0, 1}), reader_of({4, 8}),
                    reader_of(result));
  };
  EXPECT_NO_THROW(check({6, 7}));
  EXPECT_THROW(check({6, 6}), MeasureError);
  EXPECT_EQ(collective_result(CollectiveKind::reduce_scatter, 4), 10);
  EXPECT_EQ(collective_result(CollectiveKind::all_to_all, 4), 4);
}

}  // namespace
}  // namespace warpline
