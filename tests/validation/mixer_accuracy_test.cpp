// The error of linear attention, the scan and sparse attention must stay within its targets.
#include <gtest/gtest.h>

#include "base/file.hpp"
#include "base/units.hpp"
#include "tests/support/corpus.hpp"
#include "validation/scoring.hpp"

namespace warpline {
namespace {

/// Each impl must meet the target on each GPU. Nothing is fitted on H200, so it is allowed more.
void expect_mixer_within(const std::string& file, double target_pct, std::size_t groups) {
  const std::string path = in_corpus("more/" + file);
  if (!std::filesystem::exists(path)) GTEST_SKIP() << kNoCorpus;
  Measurements measurements;
  read_measurements(parse_cases(read_text(path), path), {}, measurements);
  const std::vector<Facet> by{Facet::hw, Facet::impl};
  const auto scores = score_groups(compare(measurements.rows), by);
  EXPECT_EQ(scores.size(), groups);
  for (const GroupScore& group : scores) {
    const std::string& gpu = group.labels.at(static_cast<std::size_t>(Facet::hw));
    EXPECT_GT(group.held_out.rows, 20);
    EXPECT_LE(kPercent * group.held_out.mean, target_pct + (gpu == "h200" ? 2 : 0))
        << gpu << " " << group.labels.at(static_cast<std::size_t>(Facet::impl));
  }
}

TEST(MixerAccuracy, LinearAttention) { expect_mixer_within("linear_attention.csv", 10, 6); }
TEST(MixerAccuracy, Scan) { expect_mixer_within("scan.csv", 7, 1); }
TEST(MixerAccuracy, SparseKernels) { expect_mixer_within("sparse_attention.csv", 9, 9); }
TEST(MixerAccuracy, SparseModule) { expect_mixer_within("sparse_attention_module.csv", 10, 5); }

}  // namespace
}  // namespace warpline
