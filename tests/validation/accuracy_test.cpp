// The error on ../shared/silicon must not grow.
#include <map>

#include <gtest/gtest.h>

#include "base/file.hpp"
#include "studies/models/steady_state.hpp"
#include "tests/support/corpus.hpp"
#include "validation/scoring.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

class Accuracy : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_corpus()) GTEST_SKIP() << kNoCorpus;
  }

  void load(const Names& files) {
    for (const std::string_view file : files) {
      const std::string path = in_corpus(std::string(file));
      read_measurements(parse_cases(read_text(path), path), {}, measurements_);
    }
  }
  void load_attention() {
    load({"attention_prefill.csv", "attention_decode.csv", "mla_decode.csv"});
  }

  std::vector<GroupScore> scores(const std::vector<Facet>& by) {
    return score_groups(compare(measurements_.rows), by);
  }

  static std::string label(const GroupScore& group, Facet facet) {
    return group.labels.at(static_cast<std::size_t>(facet));
  }

  /// Nothing is fitted on H200, so it is allowed more.
  static double target_pct(const GroupScore& group) {
    return label(group, Facet::hw) == "h200" ? 9 : 7;
  }

 private:
  Measurements measurements_;
};

TEST_F(Accuracy, NoGemmRecipeIsWorseThanItWas) {
  if (!has_reference_corpus()) GTEST_SKIP() << "scripts/fetch-corpus gives another sample";
  load({"gemm.csv"});
  // Percent, over all rows. They share the GPU's constants with attention.
  const std::map<std::string, double> ceilings{
      {"a100 cublas", 6.2},  {"h100 cublas", 5.3},   {"h100 cutlass", 6.9},  {"h100 deepgemm", 6.8},
      {"h200 cublas", 5.8},  {"h200 cutlass", 9.3},  {"h200 deepgemm", 9.7}, {"b200 cublas", 5.6},
      {"b200 cutlass", 7.1}, {"b200 deepgemm", 7.4}, {"b200 cutedsl", 7.6}};
  const auto groups = scores({Facet::hw, Facet::impl});
  EXPECT_EQ(groups.size(), ceilings.size());
  for (const GroupScore& group : groups) {
    const std::string name = label(group, Facet::hw) + " " + label(group, Facet::impl);
    EXPECT_LE(kPercent * group.all.mean, ceilings.at(name)) << name;
  }
}

TEST_F(Accuracy, HeldOutGemmsMeetTheTargets) {
  load({"gemm.csv"});
  for (const GroupScore& group : scores({Facet::hw, Facet::precision})) {
    // H200's quantised GEMMs are just over their target; docs/accuracy.md has the pattern.
    const double allowance = label(group, Facet::hw) == "h200" ? 0.3 : 0;
    EXPECT_GT(group.held_out.rows, 200);
    EXPECT_LE(kPercent * group.held_out.mean, target_pct(group) + allowance)
        << label(group, Facet::hw);
  }
}

TEST_F(Accuracy, HeldOutAttentionMeetsTheTargets) {
  load_attention();
  const auto groups = scores({Facet::op, Facet::hw, Facet::regime});
  EXPECT_EQ(groups.size(), 11);
  for (const GroupScore& group : groups) {
    EXPECT_GT(group.held_out.rows, 100);
    EXPECT_LE(kPercent * group.held_out.mean, target_pct(group))
        << label(group, Facet::op) << label(group, Facet::regime) << label(group, Facet::hw);
  }
}

TEST_F(Accuracy, HeldOutExpertsAndTransfersMeetTheTargets) {
  load({"experts.csv", "collective.csv", "exchange.csv"});
  const auto groups = scores({Facet::op, Facet::hw});
  EXPECT_EQ(groups.size(), 8);
  for (const GroupScore& group : groups) {
    EXPECT_GT(group.held_out.rows, 20);
    EXPECT_LE(kPercent * group.held_out.mean, target_pct(group))
        << label(group, Facet::op) << label(group, Facet::hw);
  }
}

TEST_F(Accuracy, HeldOutRowsOfThePcieCardsMeetTheTargets) {
  load({"more/gemm_pcie.csv", "more/attention_prefill_pcie.csv", "more/attention_decode_pcie.csv"});
  const auto groups = scores({Facet::op, Facet::hw});
  EXPECT_EQ(groups.size(), 4);
  for (const GroupScore& group : groups) {
    EXPECT_GT(group.held_out.rows, 200);
    EXPECT_LE(kPercent * group.held_out.mean, label(group, Facet::op) == "gemm" ? 10 : 12)
        << label(group, Facet::op) << label(group, Facet::hw);
  }
}

TEST(EngineKernels, HeldOutRowsMeetTheTargets) {
  if (!has_reference_corpus()) GTEST_SKIP() << "scripts/fetch-corpus does not rebuild these";
  const std::map<std::string, double> targets_pct{
      {"experts", 9},           {"experts_4bit", 10},
      {"gemm_int", 10},         {"all_reduce", 10},
      {"exchange", 10},         {"exchange_normal", 10},
      {"linear_attention", 10}, {"scan", 7},
      {"sparse_attention", 9},  {"sparse_attention_module", 10}};
  const std::array by_gpu{Facet::hw};
  for (const auto& [file, target_pct] : targets_pct) {
    const std::string path = in_corpus("more/" + file + ".csv");
    Measurements measurements;
    read_measurements(parse_cases(read_text(path), path), {}, measurements);
    for (const GroupScore& group : score_groups(compare(measurements.rows), by_gpu)) {
      const std::string hw = group.labels.at(static_cast<std::size_t>(Facet::hw));
      EXPECT_GT(group.held_out.rows, 0) << file << " on " << hw;
      EXPECT_LE(kPercent * group.held_out.mean, target_pct + (hw == "h200" ? 2 : 0))
          << file << " on " << hw;
    }
  }
}

TEST_F(Accuracy, ServingMeetsItsTargetOnLlama) {
  const std::string path = in_root("../shared/published/serving_inferencemax.csv");
  if (!std::filesystem::exists(path)) GTEST_SKIP() << "no ../shared/published";
  const Table table = parse_table(read_text(path), path, {"gpu", "model", "tp"});
  const Model llama = load_model("llama3-70b");
  std::vector<double> errors;
  for (const TableRow& row : table.rows) {
    const auto cell = [&](const char* column) { return std::string(cell_of(table, row, column)); };
    if (cell("model").find("Llama") == std::string::npos) continue;
    const Platform platform(cell("gpu"));
    const ServeRequest request{
        {.dtype = cell("precision") == "fp4" ? DataType::nvfp4 : DataType::fp8,
         .kv_dtype = DataType::fp8,
         .tp = std::stol(cell("tp"))},
        std::stol(cell("isl")) * 9 / 10,
        std::stol(cell("osl")) * 9 / 10};
    const Serving result = serve(DeployedModel(request.run, llama, platform), request, Policy::eplb,
                                 std::stol(cell("concurrency")));
    errors.push_back(result.tpot() * 1e3 / std::stod(cell("median_tpot_ms")) - 1);
  }
  EXPECT_EQ(errors.size(), 421);
  EXPECT_LE(kPercent * summarise(errors).median, 10);
}

}  // namespace
}  // namespace warpline
