// `compare`, against sums of what `predict` answers.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "base/file.hpp"
#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kMixed =
    "name,op,weight,m,n,k,gpus,bytes,model,tp,seq_len\n"
    "wide,gemm,3,4096,4096,4096,,,,,\n"
    "thin,gemm,0.5,16,8192,8192,,,,,\n"
    "sum,collective,,,,,8,4MiB,,,\n"
    "layer,block,2,,,,,,llama3-8b,2,1024\n"
    "wide again,gemm,1,4096,4096,4096,,,,,\n";
constexpr std::array<double, 5> kMixedWeights{3, 0.5, 1, 2, 1};
constexpr std::array<double, 5> kMixedGpus{1, 1, 8, 2, 1};
constexpr const char* kThinGemm = "op,m,n,k\ngemm,16,8192,8192\n";
constexpr const char* kServer =
    "op,model,tp,input_len,output_len,concurrency\nserve,llama3-70b,2,2048,512,64\n";
constexpr const char* kProfiled =
    "name,launches,launches_per_call,measured_us,op,hw,m,n,k\n"
    "split_gemm,20,2,15,gemm,h100,16,8192,8192\n"
    "mystery,4,,25,,h100,,,\n";

Outcome compared(const std::string& flags, const std::string& cases) {
  return run_line("compare - --format csv " + flags, cases);
}

double mixed_sum(const std::string& flags, std::string_view column) {
  const Outcome each = run_line("predict - " + flags, kMixed);
  double sum = 0;
  for (std::size_t row = 0; row < kMixedWeights.size(); ++row)
    sum += kMixedWeights[row] * each.number(column, row);
  return sum;
}

double thin_gemm_us(const std::string& flags) {
  return run_line("predict - " + flags, kThinGemm).number("time_us");
}

auto about(double value) { return testing::DoubleNear(value, 2e-4 * std::abs(value)); }

TEST(Compare, TotalsAreWeightedSumsOfPredictions) {
  const Outcome totals =
      compared("--hw h100 --try hw=b200 --try dram.bandwidth=2x;sm.count=150", kMixed);
  EXPECT_THAT(totals.column("candidate"),
              ElementsAre("base", "hw=b200", "dram.bandwidth=2x;sm.count=150"));
  EXPECT_EQ(totals.err.find("warning"), std::string::npos) << totals.err;
  const std::array<std::string, 3> flags{"--hw h100", "--hw b200",
                                         "--hw h100 --set dram.bandwidth=2x --set sm.count=150"};
  for (std::size_t row = 0; row < flags.size(); ++row) {
    const double time = mixed_sum(flags[row], "time_us");
    const double energy = mixed_sum(flags[row], "energy_j");
    EXPECT_THAT(totals.number("time_us", row), about(time));
    EXPECT_THAT(totals.number("speedup", row), about(mixed_sum(flags[0], "time_us") / time));
    EXPECT_THAT(totals.number("energy_ratio", row),
                about(energy / mixed_sum(flags[0], "energy_j")));
  }
}

TEST(Compare, TheLimitersSharesMakeTheWhole) {
  const auto answer =
      nlohmann::json::parse(run_line("compare - --hw h100 --try b200 --format json", kMixed).out);
  ASSERT_EQ(answer["items"].size(), 10U);
  for (const char* list : {"candidates", "items"}) {
    for (const auto& row : answer[list]) {
      double shares = 0;
      for (const auto& member : row.items()) {
        if (member.key().ends_with("_share_pct")) shares += member.value().get<double>();
      }
      EXPECT_NEAR(shares, 100, 0.01);
    }
  }
  EXPECT_THAT(compared("--hw h100", kThinGemm).column("limiter"), ElementsAre("dram"));
}

TEST(Compare, CostCountsEachItemsGpusAtEachCandidatesPrice) {
  const Outcome each = run_line("predict - --hw b200", kMixed);
  double gpu_hours = 0;
  for (std::size_t row = 0; row < kMixedWeights.size(); ++row)
    gpu_hours += kMixedWeights[row] * kMixedGpus[row] * each.number("time_us", row) / 3600e6;
  const Outcome totals =
      compared("--hw h100 --price 2 --try b200;price=5 --try b200;price=3x --try b200", kMixed);
  EXPECT_THAT(totals.column("price"), ElementsAre("2", "5", "6", "2"));
  EXPECT_THAT(totals.number("cost", 1), about(5 * gpu_hours));
  EXPECT_THAT(totals.number("cost_ratio", 1), about(5 * gpu_hours / totals.number("cost")));
  EXPECT_THAT(totals.number("break_even_price", 1), about(totals.number("cost") / gpu_hours));
  EXPECT_THAT(totals.err, HasSubstr("b200 is costed at the base's price"));
  EXPECT_THAT(compared("--hw h100", kMixed).column("cost"), ElementsAre(""));
}

TEST(Compare, AServersTimeIsTpotAndItsCostIsOneTokens) {
  const Outcome served = run_line("predict - --hw h100 --price 3", kServer);
  const Outcome totals = compared("--hw h100 --price 3 --try dram.size=2x", kServer);
  EXPECT_THAT(totals.number("time_us"), about(1000 * served.number("tpot_ms")));
  EXPECT_THAT(totals.number("cost"), about(served.number("cost_per_million_tokens") / 1e6));
  // More memory admits more requests at once, which lengthens TPOT and cheapens a token.
  EXPECT_LT(totals.number("cost_ratio", 1), 1);
  EXPECT_THAT(totals.err, HasSubstr("serves 64 requests at once"));
}

TEST(Compare, PerItemGivesEachRowOnEachCandidate) {
  const Outcome items = compared("--hw h100 --try b200 --per-item", kMixed);
  const Outcome before = run_line("predict - --hw h100", kMixed);
  const Outcome after = run_line("predict - --hw b200", kMixed);
  const double total = mixed_sum("--hw b200", "time_us");
  for (std::size_t item = 0; item < kMixedWeights.size(); ++item) {
    const std::size_t row = 2 * item + 1;
    const double time = after.number("time_us", item);
    EXPECT_EQ(items.column("name")[row], after.column("name")[item]);
    EXPECT_EQ(items.column("limiter")[row], after.column("limiter")[item]);
    EXPECT_EQ(items.number("gpus", row), kMixedGpus[item]);
    EXPECT_THAT(items.number("speedup", row), about(before.number("time_us", item) / time));
    EXPECT_THAT(items.number("share_pct", row), about(100 * kMixedWeights[item] * time / total));
  }
}

TEST(Compare, ACandidateThatCannotRunAnItemHasItsReasonAndNoTotal) {
  const std::string cases = "name,dtype,m,n,k,weight\nplain,,64,64,64,1\nsmall,fp8,64,128,128,";
  const Outcome totals = compared("--hw h100 --try a100 --try b200", cases + "1\n");
  EXPECT_EQ(totals.status, 0);
  EXPECT_THAT(totals.column("error"),
              ElementsAre("", AllOf(HasSubstr("item 2 (small)"), HasSubstr("fp8")), ""));
  for (const char* column : {"time_us", "speedup", "energy_ratio", "limiter"})
    EXPECT_THAT(totals.column(column), ElementsAre(Not(""), "", Not(""))) << column;
  EXPECT_THAT(compared("--hw h100 --try a100 --per-item", cases + "1\n").column("time_us"),
              ElementsAre(Not(""), Not(""), Not(""), ""));
  EXPECT_THAT(compared("--hw h100 --try a100", cases + "0\n").column("error"), Each(""));

  const Outcome reversed = compared("--hw a100 --try h100", cases + "1\n");
  EXPECT_EQ(reversed.status, 0);
  EXPECT_THAT(reversed.column("time_us"), ElementsAre("", Not("")));
  EXPECT_THAT(reversed.column("speedup"), Each(""));
}

TEST(Compare, WhatFitsOnTheBaseMustFitOnACandidate) {
  const std::string training = "op,model,dp,seq_len\ntrain,llama3-8b,8,4096\n";
  for (const std::string& cases : {std::string(kServer), training, std::string(kThinGemm)}) {
    EXPECT_THAT(compared("--hw h200 --try dram.size=100MB", cases).column("error"),
                ElementsAre("", HasSubstr("not fit")));
  }
  const Outcome excused = compared("--hw h200 --set dram.size=1GB --try sm.count=2x", training);
  EXPECT_THAT(excused.column("fits"), Each("false"));
  EXPECT_THAT(excused.column("error"), Each(""));
  EXPECT_THAT(excused.err, HasSubstr("does not fit"));
}

TEST(Compare, AChangeStartsFromTheBaseUnlessItNamesAGpu) {
  const std::string file = in_root("examples/hardware/wide_memory.toml");
  const Outcome totals =
      compared("--hw h100 --set dram.bandwidth=0.5x --try dram.bandwidth=4x --try hw=h200 --try " +
                   file + " --try dram.bandwidth=2x;hw=a100;name=old --try dtype=fp8",
               kThinGemm);
  EXPECT_EQ(totals.number("time_us", 1), thin_gemm_us("--hw h100 --set dram.bandwidth=2x"));
  EXPECT_EQ(totals.number("time_us", 2), thin_gemm_us("--hw h200"));
  EXPECT_EQ(totals.number("time_us", 3), thin_gemm_us("--hw " + file));
  EXPECT_EQ(totals.number("time_us", 4), thin_gemm_us("--hw a100 --set dram.bandwidth=2x"));
  EXPECT_EQ(totals.column("candidate")[4], "old");
  EXPECT_EQ(totals.number("time_us", 5),
            thin_gemm_us("--hw h100 --set dram.bandwidth=0.5x --dtype fp8"));
}

TEST(Compare, AFactorOnATotalMultipliesTheBasesTotal) {
  const Outcome totals =
      compared("--hw h100 --set sm.count=4x --try l2.bandwidth=1x", "m,n,k\n8192,8192,8192\n");
  EXPECT_THAT(totals.number("speedup", 1), about(1));
}

TEST(Compare, ARowsHardwareCellsHoldOnEveryCandidate) {
  const Outcome totals = compared("--hw h100 --try dram.bandwidth=2x",
                                  "hw,m,n,k,dram.bandwidth\nb200,16,8192,8192,1TB/s\n");
  EXPECT_EQ(totals.number("time_us", 0), thin_gemm_us("--hw h100 --set dram.bandwidth=1TB/s"));
  EXPECT_EQ(totals.number("time_us", 1), thin_gemm_us("--hw h100 --set dram.bandwidth=2TB/s"));
  EXPECT_THAT(totals.err, HasSubstr("'dram.bandwidth' changes its row's GPU"));
}

TEST(Compare, WithoutHwTheBaseIsTheFilesOneGpu) {
  const std::string cases = "hw,m,n,k\nH200,64,64,64\n";
  EXPECT_THAT(compared("", cases + "h200,1,64,64\n").column("hw"), ElementsAre("h200"));
  expect_refused(compared("", cases + "b200,1,64,64\n"), {"line 3", "'b200'", "--hw"});
  expect_refused(compared("", kThinGemm), {"hw is missing"});
}

TEST(Compare, OnlyMeasuredKernelsOnRealGpusAreValidated) {
  const std::string flags = "compare - --hw h100 --try b200 --try sm.count=2x";
  const std::string cases = "m,n,k,replay_copies\n4096,4096,4096,0\n";
  EXPECT_THAT(run_line(flags + " --format csv", cases).column("validated"),
              ElementsAre(run_line("predict - --hw h100", cases).column("validated")[0],
                          run_line("predict - --hw b200", cases).column("validated")[0], "false"));
  EXPECT_THAT(run_line(flags, cases).out,
              AllOf(HasSubstr("Nothing has measured the changed hardware"), HasSubstr("h200")));
}

TEST(Compare, AProfilesCallsAreItsWeightsAndItsOtherKernelsAreAccountedFor) {
  const Outcome totals = compared("--try b200", kProfiled);
  EXPECT_THAT(totals.number("time_us"), about(10 * thin_gemm_us("--hw h100")));
  // Of 20 x 15 + 4 x 25 us, a quarter has no model.
  EXPECT_EQ(totals.number("unmodelled_calls", 1), 4);
  EXPECT_EQ(totals.number("unmodelled_us", 1), 100);
  EXPECT_EQ(totals.number("unmodelled_pct", 1), 25);
  EXPECT_THAT(totals.number("whole_speedup", 1),
              about(400 / (100 + 300 / totals.number("speedup", 1))));
  EXPECT_THAT(totals.column("validated"), Each("false"));
  EXPECT_THAT(totals.err, HasSubstr("25.0% of the profile's time"));
  EXPECT_THAT(compared("--per-item", kProfiled).column("error"), ElementsAre("", "not modelled"));
  for (const char* command : {"compare -", "report compare -"})
    EXPECT_THAT(run_line(command, kProfiled).out, AllOf(HasSubstr("mystery"), HasSubstr("25.0%")));
}

TEST(Compare, ReadsATraceAndJsonLines) {
  const std::string kernel = R"({"ph": "X", "cat": "kernel", "name": "mine", "ts": 0, "dur": 50})";
  const std::string trace = fmt::format(R"({{"traceEvents": [{0}, {0}]}})", kernel);
  const double once = thin_gemm_us("--hw h100");
  EXPECT_THAT(compared("--hw h100 --kernel mine --m 16 --n 8192 --k 8192", trace).number("time_us"),
              about(2 * once));
  expect_refused(compared("--hw h100", trace), {"no case describes"});
  EXPECT_THAT(
      compared("--hw h100", R"({"op": "gemm", "m": 16, "n": 8192, "k": 8192, "weight": 2.5})")
          .number("time_us"),
      about(2.5 * once));
}

TEST(Compare, BadInputIsRefusedWithItsKeyAndValue) {
  const auto weighted = [](const std::string& weight) {
    return compared("--hw h100 --try b200", "m,n,k,weight\n64,64,64,0\n64,64,64," + weight + '\n');
  };
  for (const char* weight : {"-2", "heavy", "nan", "inf", "1e999"})
    expect_refused(weighted(weight), {"line 3", "weight", weight});
  expect_refused(weighted("0"), {"weight", "'0'"});

  const auto tried = [](const std::string& change) {
    return compared("--hw h100 --try b200 --try " + change, kThinGemm);
  };
  expect_refused(tried("sm.count=0"), {"sm.count", "'0'"});
  expect_refused(tried("hw=b200;dram.bandwidth=-1TB/s"), {"dram.bandwidth", "-1TB/s"});
  expect_refused(tried("l2.bandwidth=0x"), {"l2.bandwidth", "'0x'"});
  expect_refused(tried("dram.bandwith=2x"), {"dram.bandwith", "dram.bandwidth"});
  expect_refused(tried("dram.bandwidth"), {"dram.bandwidth needs a value"});
  expect_refused(tried("sm.count=2x,l2.size=2x"), {"sm.count", "put a ;"});
  expect_refused(tried("hw=b2000"), {"b2000"});
  expect_refused(tried(";"), {"changes nothing"});
  expect_refused(tried("dtype=fp9"), {"dtype", "fp9"});
  expect_refused(tried("tp=2"), {"tp", "no row's op takes it"});
  expect_refused(tried("price=-1"), {"price", "'-1'"});
  expect_refused(tried("price=2x"), {"price", "'2x'"});
  expect_refused(compared("--hw h100,b200", kThinGemm), {"h100,b200", "--try"});
  expect_refused(compared("--hw h100", "op,m,n,k\n"), {"no case"});
}

TEST(Compare, RefusesAGpuThatCouldNotExistAndWarnsOfAnOddOne) {
  const Scratch scratch;
  const std::string file =
      scratch.write("cold.toml", "inherits = \"h100\"\n[power]\nlimit = \"50 W\"\n");
  for (const std::string& flags : {std::string("--try power.limit=50W"),
                                   std::string("--set power.limit=50W"), "--try " + file})
    expect_refused(compared("--hw h100 " + flags, kThinGemm),
                   {"could exist", "power.limit '50 W'"});
  EXPECT_EQ(compared("--hw h100 --try power.limit=50W;power.idle=10W", kThinGemm).status, 0);
  EXPECT_THAT(compared("--hw h100 --try dram.bandwidth=8x", kThinGemm).err,
              AllOf(HasSubstr("on dram.bandwidth=8x"), HasSubstr("l2.bandwidth")));
}

TEST(Compare, WarnsOfAnOddFileOnceAndOnlyIfTheCandidateIsStillOdd) {
  const Scratch scratch;
  const std::string file = scratch.write("odd.toml", "inherits = 'h100'\ndram.bandwidth = '4x'\n");
  const std::string odd = compared("--hw h100 --try " + file, kThinGemm).err;
  EXPECT_THAT(odd, HasSubstr("exceeds l2.bandwidth"));
  EXPECT_EQ(odd.find("exceeds l2.bandwidth"), odd.rfind("exceeds l2.bandwidth"));
  EXPECT_THAT(compared("--hw h100 --try " + file + ";l2.bandwidth=4x", kThinGemm).err,
              Not(HasSubstr("exceeds")));
}

TEST(Compare, RefusesTwoGpusInOneCandidate) {
  expect_refused(compared("--hw h100 --try b200;hw=h200", kThinGemm), {"hw", "'b200'", "'h200'"});
}

TEST(Compare, ARowThatIsWrongOnAnyGpuIsBadInput) {
  expect_refused(compared("--hw h100 --try b200", "op,m,n\ngemm,64,64\n"),
                 {"line 2", "k is missing"});
  expect_refused(compared("--hw h100", "op,q_len,heads,kv_heads,head_dim\nattention,64,8,3,64\n"),
                 {"line 2", "kv_heads"});
}

TEST(Compare, WarnsOfAColumnThatLooksLikeAWeight) {
  EXPECT_THAT(compared("--hw h100", "m,n,k,weights\n64,64,64,3\n").err,
              HasSubstr("did you mean 'weight'"));
}

TEST(Compare, ThePageKeepsNamesAsTextAndAlwaysHasATornado) {
  const Scratch scratch;
  const Outcome page = run_line(
      "report compare - --hw h100 --try b200;name=<i>next</i> --charts " + scratch.path(""),
      "name,m,n,k\n<b>thin</b>,16,8192,8192\n");
  EXPECT_THAT(page.out,
              AllOf(Not(HasSubstr("<i>")), Not(HasSubstr("<b>")), HasSubstr("&#60;i&#62;next")));
  const Outcome ratios{.out = read_text(scratch.path("1-against-the-base.csv"))};
  EXPECT_THAT(ratios.number("ratio", 1),
              about(thin_gemm_us("--hw h100") / thin_gemm_us("--hw b200")));
  const Outcome tornado{.out = read_text(scratch.path("4-the-effect-of-a-10-change-base.csv"))};
  EXPECT_EQ(tornado.column("key").front(), "dram.bandwidth");
}

TEST(Compare, APageNeedsNoTotal) {
  const Outcome page =
      run_line("report compare - --hw a100 --try sm.count=2x", "dtype,m,n,k\nfp8,64,128,128\n");
  EXPECT_EQ(page.status, 0) << page.err;
  EXPECT_THAT(page.out, AllOf(HasSubstr("has no total"), Not(HasSubstr("\"nan"))));
}

}  // namespace
}  // namespace warpline
