// Files of loads, placements and assignments.
#include "workloads/routing/load.hpp"

#include <numeric>

#include <gmock/gmock.h>

#include "tests/support/files.hpp"
#include "workloads/routing/plan_file.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Model small() {
  return {.name = "small", .layers = 3, .experts = 4, .topk = 2, .dense_layers = {0}};
}

ExpertLoad load_of(std::string_view text, const Model& model = small()) {
  const Scratch scratch;
  return load_for(model, scratch.write("load", text), 1, 0);
}

std::string refusal(std::string_view text) {
  return error_of([&] { load_of(text); });
}

TEST(Load, EveryShapeGivesTheSameWeights) {
  for (const char* text : {
           R"({"logical_count": [[0, 0, 0, 0], [2.0, 1, 0, 1]]})",
           R"({"logical_count": [[[0, 0, 0, 0], [1, 1, 0, 0]], [[0, 0, 0, 0], [1, 0, 0, 1]]]})",
           "layer,expert,tokens\n1,0,2\n1,3,1\n1,1,1\n",
           "\xEF\xBB\xBFMy load\r\nLayer ID; Expert; Count\r\n1;0;2,0\r\n\r\n1;1;1\r\n1;3;1\r\n",
           "token,layer,expert_0,expert_1\n0,1,0,1\n1,1,3,0\n",
           "{\"layer\": 1, \"topk_ids\": [0, 1]}\n\n{\"layer\": 1, \"topk_ids\": [3, 0]}\n",
       }) {
    const ExpertLoad load = load_of(text);
    ASSERT_EQ(load.layers.size(), 1) << text;
    EXPECT_EQ(load.layers[0].layer, 1) << text;
    EXPECT_THAT(load.layers[0].weights, ElementsAre(2, 1, 0, 1)) << text;
    EXPECT_THAT(load.warnings, ElementsAre(HasSubstr("taken in turn for the model's 2")));
  }
}

TEST(Load, WhatDoesNotMatchTheModelIsRefusedWithTheNumbers) {
  EXPECT_THAT(refusal("[[1, 1, 1]]"), HasSubstr("it has 3 experts, and small has 4"));
  EXPECT_THAT(refusal("expert,tokens\n0,1\n1,1\n"), HasSubstr("it has 2 experts"));
  EXPECT_THAT(refusal("expert,tokens\n0,1\n9,1\n"), HasSubstr("it has 10 experts"));
  EXPECT_THAT(refusal("expert_0,expert_1,expert_2\n0,1,2\n"),
              HasSubstr("3 experts for each token"));
  EXPECT_THAT(refusal("[[1,1,1,1],[1,1,1,1],[1,1,1,1]]"), HasSubstr("3 layers with tokens"));
  EXPECT_THAT(refusal("layer,expert,tokens\n7,0,1\n7,3,1\n"), HasSubstr("a layer 7"));
  EXPECT_THAT(refusal("[[0, 5, 0, 0]]"), HasSubstr("only 1 expert of layer 0"));
}

TEST(Load, WhatIsNoLoadIsRefusedWithItsPlace) {
  EXPECT_THAT(refusal("layer,expert,tokens\n0,0,1\n0,1,-5\n"),
              testing::ContainsRegex("line 3: tokens.*'-5'"));
  EXPECT_THAT(refusal(R"({"logical_count": [[1, -2]]})"),
              testing::ContainsRegex(R"(\[0\]\[1\].*'-2)"));
  EXPECT_THAT(refusal("[[1, 2], [3]]"), HasSubstr("has 1 numbers, and the first row has 2"));
  EXPECT_THAT(refusal("{\"logical_count\":\n[[1, 2"), HasSubstr("line 2: this is not valid JSON"));
  EXPECT_THAT(refusal("[[0, 0, 0, 0]]"), HasSubstr("no layer has any tokens"));
  EXPECT_THAT(refusal("expert_0,expert_1\n2,2\n"), HasSubstr("picks expert 2 twice"));
  EXPECT_THAT(refusal("layer,expert\n0,0\n"), HasSubstr("no tokens column"));
  EXPECT_THAT(error_of([] { load_for(small(), "zipff", 1, 0); }), HasSubstr("'zipf'"));
}

TEST(Load, ZipfFallsWithTheRank) {
  std::vector<double> weights = load_for(small(), "zipf", 2, 5).at(1).weights;
  std::ranges::sort(weights, std::greater());
  EXPECT_NEAR(weights[0] / weights[2], 9, 1e-6);
}

/// Over the layers, of the hottest expert's load over the mean.
double median_peak(const ExpertLoad& load) {
  std::vector<double> peaks;
  for (const LayerLoad& layer : load.layers) {
    const double all = std::accumulate(layer.weights.begin(), layer.weights.end(), 0.0);
    peaks.push_back(std::ranges::max(layer.weights) * real(std::ssize(layer.weights)) / all);
  }
  std::ranges::sort(peaks);
  return (peaks[(peaks.size() - 1) / 2] + peaks[peaks.size() / 2]) / 2;
}

TEST(Load, RealFilesGiveTheirKnownAnswers) {
  const std::string folder = in_root("../shared/files/expert-load/");
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "no ../shared";
  const auto load = [&](const std::string& file, const Model& model) {
    return load_for(model, folder + file, 1, 0);
  };
  const Model olmoe{.layers = 16, .experts = 64, .topk = 8};
  const ExpertLoad deepseek =
      load("deepseek_v3_sglang_decode_in2000out100.json", load_model("deepseek-v3"));
  EXPECT_EQ(deepseek.layers.size(), 58);
  EXPECT_TRUE(deepseek.warnings.empty());
  EXPECT_NEAR(median_peak(deepseek), 5.79, 0.03);
  EXPECT_NEAR(median_peak(load("mixtral_8x7b_c4.csv", load_model("mixtral-8x7b"))), 1.12, 0.006);
  EXPECT_NEAR(median_peak(load("olmoe_1b7b_github.csv", olmoe)), 5.01, 0.006);
  const ExpertLoad routes = load("olmoe_vllm_routes_layer0.jsonl", olmoe);
  EXPECT_NEAR(median_peak(routes), 6.03, 0.006);
  EXPECT_THAT(routes.warnings.front(), HasSubstr("2048 of 5000"));
  const std::string batch = "qwen3_30b_topk_batch1024_layer16.csv";
  EXPECT_EQ(std::ranges::count(load(batch, load_model("qwen3-30b-a3b")).at(0).weights, 0), 45);
  EXPECT_THAT(error_of([&] { load(batch, load_model("deepseek-v3")); }), HasSubstr("has 256"));
}

TEST(PlanFiles, APlacementHasOneLayerOrThoseWithExpertsOrAll) {
  const auto second = [](std::string_view text) {
    return parse_placements(text, "plan", small(), 2).at(1).slot_experts();
  };
  for (const char* text : {"gpu,expert\n1,1\n0,3\n0,2\n1,0\n", "[[0, 1, 2, 3], [3, 2, 1, 0]]",
                           R"({"physical_to_logical_map": [[0,0,0,0], [0,1,2,3], [3,2,1,0]]})"}) {
    EXPECT_THAT(second(text), ElementsAre(3, 2, 1, 0)) << text;
  }
  EXPECT_THAT(error_of([&] { second("gpu,expert\n0,0\n0,1\n0,2\n1,3\n"); }),
              HasSubstr("GPU 1 has 1 slot and GPU 0 has 3"));
  EXPECT_THAT(error_of([&] { second("gpu,expert\n2,0\n"); }),
              HasSubstr("line 2: gpu is '2', of 0 to 1"));
  EXPECT_THAT(error_of([&] { second("[0, 1, 2, 3, 0]"); }),
              HasSubstr("5 slots do not divide among 2"));
}

TEST(PlanFiles, AnAssignmentMustNameHosts) {
  const std::vector placements(2, Placement({0, 1, 2, 0, 3, 1}, 4, 2));
  const auto shares = [&](std::string_view text) {
    return parse_assignment(text, "plan", small(), placements);
  };
  EXPECT_THAT(shares("layer,expert,gpu,share\n,0,1,\n2,1,0,3\n"),
              ElementsAre(ElementsAre(0, 0, 0, 1, 0, 0), ElementsAre(0, 3, 0, 1, 0, 0)));
  EXPECT_THAT(error_of([&] { shares("expert,gpu\n2,1\n"); }),
              HasSubstr("gpu is '1', and in layer 1 expert 2 is on GPU 0"));
  EXPECT_THAT(error_of([&] { shares("layer,expert,gpu\n0,0,0\n"); }), HasSubstr("has no experts"));
}

}  // namespace
}  // namespace warpline
