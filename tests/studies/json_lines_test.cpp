#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "tests/support/app.hpp"
#include "tests/support/files.hpp"

namespace warpline {
namespace {

using nlohmann::json;
using testing::HasSubstr;

/// A case with these further members.
std::string line(const std::string& members = "") {
  return R"({"op": "attention", "hw": "b200", "q_len": 4096, "heads": 16, "head_dim": 64)" +
         members + "}\n";
}

std::vector<json> answers(const Outcome& outcome) {
  std::vector<json> all;
  for (const std::string_view text : split(trim(outcome.out), '\n'))
    all.push_back(json::parse(text));
  return all;
}

double time_of(const std::string& flags) {
  return json::parse(run_line("attention --hw b200 --q-len 4096 --heads 16 --head-dim 64 "
                              "--format json" +
                              flags)
                         .out)["time_us"];
}

TEST(JsonLines, EachLineGetsItsTimeAndWhatLimitsIt) {
  const Outcome outcome =
      run_line("predict -", line(R"(, "id": [7, "a"])") + "\n" +
                                line(R"(, "causal": true, "tile_n": 96.0, "window": null)") +
                                R"({"hw": "h100", "m": 64, "n": 64, "k": "64"})");
  const std::vector<json> all = answers(outcome);
  ASSERT_EQ(all.size(), 3);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(all[0]["id"].dump(), R"([7,"a"])");
  EXPECT_EQ(all[0]["time_us"], time_of(""));
  EXPECT_EQ(all[1]["time_us"], time_of(" --causal --tile-n 96"));
  EXPECT_EQ(all[2]["op"], "gemm");
  double sum = 0;
  for (const json& part : all[0]["attribution"]) sum += part["time_us"].get<double>();
  EXPECT_NEAR(sum, all[0]["time_us"], 1e-9);
}

TEST(JsonLines, HardwareKeysMayBeFlatOrNested) {
  const std::vector<json> all = answers(run_line(
      "predict -", line(R"(, "sm.exp_rate": "2x")") + line(R"(, "sm": {"exp_rate": "2x"})") +
                       line(R"(, "set": {"sm.exp_rate": "2x"})")));
  ASSERT_EQ(all.size(), 3);
  for (const json& answer : all) EXPECT_EQ(answer["time_us"], time_of(" --set sm.exp_rate=2x"));
}

TEST(JsonLines, ALineThatFailsIsAnsweredAndTheRestGoOn) {
  const Outcome outcome =
      run_line("predict -", line(R"(, "id": 1, "tile_n": 512)") + "{\"op\": \n[1]\n" +
                                line(R"(, "Heads": 8)") + std::string(9999, '[') + "\n" + line());
  const std::vector<json> all = answers(outcome);
  ASSERT_EQ(all.size(), 6);
  EXPECT_EQ(all[0]["id"], 1);
  EXPECT_TRUE(all[0]["time_us"].is_null());
  EXPECT_THAT(all[0]["error"].dump(), HasSubstr("line 1: tile_m '256' by tile_n '512' needs"));
  EXPECT_THAT(all[1]["error"].dump(), HasSubstr("line 2: this is not one whole JSON object"));
  EXPECT_THAT(all[2]["error"].dump(), HasSubstr("not a JSON object"));
  EXPECT_THAT(all[3]["error"].dump(), HasSubstr("'heads' is given twice"));
  EXPECT_THAT(all[4]["error"].dump(), HasSubstr("nested too deeply"));
  EXPECT_EQ(all[5]["time_us"], time_of(""));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("5 lines failed"));
}

TEST(JsonLines, AMisspeltKeyGetsOneWarning) {
  const std::string slip = line(R"(, "casual": true)");
  EXPECT_EQ(run_line("predict -", slip + slip).err,
            "warpline: warning: standard input, line 1: attention takes no casual, so that cell is "
            "not used and validated is false; did you mean 'causal'?\n");
}

TEST(JsonLines, TheAnswerListsTheKeysThatHadNoEffect) {
  const std::vector<json> all = answers(run_line(
      "predict -", line(R"(, "tilen": 64, "sm.count": 100)") + line(R"(, "set": "sm.count=100")")));
  EXPECT_EQ(all.at(0)["unused"].dump(), R"(["tilen"])");
  EXPECT_THAT(all.at(1)["error"].dump(), HasSubstr("set must be an object"));
}

TEST(JsonLines, AFileGivesTheSameAnswersAndCanBecomeCsv) {
  const Scratch scratch;
  const std::string text = line() + line(R"(, "causal": true)");
  const std::string path = scratch.write("cases.jsonl", "\xEF\xBB\xBF" + text);
  EXPECT_EQ(run_line("predict " + path).out, run_line("predict -", text).out);
  const Outcome csv = run_line("predict --format csv " + path);
  EXPECT_THAT(csv.column("causal"), testing::ElementsAre("", "true"));
  EXPECT_NEAR(csv.number("time_us", 1), time_of(" --causal"), 1e-3);
}

TEST(JsonLines, AnAnswerCanBeSentBack) {
  const std::string first = run_line("predict -", line()).out;
  EXPECT_EQ(answers(run_line("predict -", first)), answers({.out = first}));
}

}  // namespace
}  // namespace warpline
