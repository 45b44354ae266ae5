// The record of the model's error: how it is made, and that the one compiled in is true.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "base/file.hpp"
#include "tests/support/app.hpp"
#include "tests/support/corpus.hpp"
#include "validation/fitted_count.hpp"
#include "validation/scoring.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// A row whose measured time is `factor` times the prediction.
std::string gemm_row(const std::string& hw, const Gemm& gemm, double factor) {
  const double seconds = predict(Case{gemm}, *shared_platform(hw)).estimate.seconds;
  return fmt::format("{},{},{},{},{}\n", hw, gemm.m, gemm.n, gemm.k, factor * seconds / kMicro);
}
constexpr const char* kGemmHeader = "hw,m,n,k,measured_us\n";

/// GEMMs of 10 to 100 us, by rising m.
std::vector<Gemm> shapes_that_are(bool held_out, std::size_t count) {
  std::vector<Gemm> shapes;
  for (Gemm gemm{1, 4096, 4096}; shapes.size() < count; ++gemm.m) {
    if (is_held_out(Case{gemm}) == held_out) shapes.push_back(gemm);
  }
  return shapes;
}

/// 19 rows from 0.82 to 1.18 times the prediction, and two held-out ones at `held_out_factor`.
Outcome record_with(double held_out_factor) {
  std::string rows = kGemmHeader;
  for (int step = -9; const Gemm& gemm : shapes_that_are(false, 19))
    rows += gemm_row("h100", gemm, 1 + 0.02 * step++);
  for (const Gemm& gemm : shapes_that_are(true, 2)) rows += gemm_row("h100", gemm, held_out_factor);
  return run_line("validate - --record --format csv", rows);
}

TEST(ErrorRecord, TakesIntervalsFromFittedShapesAndTheErrorFromHeldOutOnes) {
  // 19 values leave 20 gaps, of which two lie under the second value and two over the 18th.
  for (const auto& [factor, error_pct] : {std::pair(2.0, 50), std::pair(0.8, 25)}) {
    const Outcome record = record_with(factor);
    EXPECT_THAT(record.column("measured_over_predicted"), ElementsAre(HasSubstr("10us=0.84:1.16")));
    EXPECT_NEAR(record.number("held_out_mape_pct"), error_pct, 1e-3);
    EXPECT_THAT(record.column("sizes"), ElementsAre(HasSubstr(" n=4096:4096 k=4096:4096 ")));
  }
}

TEST(ErrorRecord, DrawsASmallGroupTowardsItsParent) {
  std::string rows = kGemmHeader + gemm_row("h100", shapes_that_are(true, 1)[0], 1);
  for (const Gemm& gemm : shapes_that_are(false, 95)) rows += gemm_row("h100", gemm, 1);
  Count long_rows = 0;
  for (Gemm gemm{8192, 8192, 8192}; long_rows < 5; ++gemm.m) {
    if (is_held_out(Case{gemm})) continue;
    rows += gemm_row("h100", gemm, 2);
    ++long_rows;
  }
  // The whole has 1 at both ends. Five rows at 2 stand against its weight of 20.
  EXPECT_THAT(run_line("validate - --record --format csv", rows).column("measured_over_predicted"),
              ElementsAre("0s=1:1 10us=1:1 100us=1:1 1ms=1:1.2 10ms=1:1"));
}

TEST(SpeedupScore, PairsTheShapesThatTwoGpusShare) {
  const Gemm shared{64, 4096, 4096};
  // An error that both GPUs have cancels. H200 is a further 1.25 times slower than predicted.
  const std::string rows = kGemmHeader + gemm_row("h100", shared, 2) +
                           gemm_row("h200", shared, 2.5) + gemm_row("b200", shared, 2) +
                           gemm_row("h200", {65, 4096, 4096}, 9);
  const Outcome scored = run_line("validate - --speedup-over H100 --format csv", rows);
  EXPECT_THAT(scored.column("hw"), ElementsAre("b200", "h200"));
  EXPECT_THAT(scored.column("pairs"), ElementsAre("1", "1"));
  EXPECT_NEAR(scored.number("mape_pct", 0), 0, 1e-3);
  EXPECT_NEAR(scored.number("bias_pct", 1), 25, 1e-3);
  expect_refused(run_line("validate - --speedup-over a100", rows), {"speedup_over", "a100"});
}

TEST(FittedCount, IsThatOfTheEntriesInTheFiles) {
  Count entries = 0;
  for (const char* folder : {"hw", "workloads/recipes"}) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(in_root(folder))) {
      if (file.path().extension() != ".toml") continue;
      for (const Entry& entry : parse_document(read_text(file.path()), file.path()))
        entries += entry.provenance.status == Status::fitted ? 1 : 0;
    }
  }
  EXPECT_EQ(total_fitted_constants(), entries);
  const Outcome scored =
      run_line("validate - --format csv", "hw,m,n,k,measured_us\nh200,8,8,8,5\n");
  EXPECT_EQ(scored.number("total_fitted_constants"), real(entries));
  EXPECT_EQ(scored.number("fitted_constants"), real(fitted_constants(Platform("h100"))));
}

TEST(FittedCount, CountsARateOnceAndNotItsTotalToo) {
  const Scratch folder;
  const auto count_with = [&](std::string_view status) {
    return fitted_constants(Platform(folder.write(
        "gpu.toml",
        fmt::format(
            "inherits = 'h100'\nl2.sm_bandwidth = {{ value = '40 B/clk', status = '{}' }}\n",
            status))));
  };
  EXPECT_EQ(count_with("fitted"), count_with("assumed") + 1);
}

TEST(FittedCount, CountsAValueOnceHoweverManyRecipesInheritIt) {
  const Scratch folder;
  const auto count_with = [&](std::string_view lines) {
    return fitted_constants(Platform(folder.write(
        "gpu.toml", fmt::format("inherits = '{}'\n{}", in_root("hw/b200.toml"), lines))));
  };
  // avo inherits from fa4.
  const std::string entry =
      "recipes.attention.fa4.setup = { value = '9 cycles', status = 'fitted' }\n";
  EXPECT_EQ(count_with(entry), count_with("") + 1);
}

class Corpus : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_corpus()) GTEST_SKIP() << kNoCorpus;
  }
};

TEST_F(Corpus, AboutEightInTenHeldOutRowsFallInTheirInterval) {
  Measurements corpus;
  for (const std::string& path : corpus_files())
    read_measurements(parse_cases(read_text(path), path), {}, corpus);
  const std::vector<Comparison> rows = compare(corpus.rows);
  const auto share = [](const GroupScore& group) {
    return real(group.in_interval) / real(group.with_interval);
  };
  const GroupScore whole = score_groups(rows, {}).front();
  EXPECT_NEAR(share(whole), 0.8, 0.03);
  EXPECT_GT(real(whole.with_interval), 0.95 * real(whole.held_out.rows));
  for (const GroupScore& family : score_groups(rows, std::array{Facet::family})) {
    // Two standard errors of a share of 0.8, and 3 points for intervals that hold the prediction.
    EXPECT_NEAR(share(family), 0.8, 0.03 + 2 * std::sqrt(0.8 * 0.2 / real(family.with_interval)))
        << join(family.labels, " ");
  }
}

TEST_F(Corpus, AnswersQuoteTheErrorThatIsMeasuredNow) {
  if (!has_reference_corpus()) GTEST_SKIP() << "scripts/fetch-corpus gives another sample";
  const Outcome now = run_line("validate --record --format csv " + join(corpus_files(), " "));
  EXPECT_TRUE(now.out == read_text(in_root("studies/accuracy/kernels.csv")))
      << "run scripts/update-docs";
}

TEST_F(Corpus, ItsOwnRowsAreValidated) {
  if (!has_reference_corpus()) GTEST_SKIP() << "scripts/fetch-corpus gives another sample";
  for (const std::string& path : corpus_files()) {
    const std::vector<std::string> cells = run_line("predict " + path).column("validated");
    // A kind with no held-out shape has no error to quote.
    EXPECT_GT(real(std::ranges::count(cells, "true")), 0.99 * real(std::ssize(cells))) << path;
  }
}

}  // namespace
}  // namespace warpline
