// Batches that are drawn as counts, against the same tokens drawn one by one.
#include <cmath>

#include <gtest/gtest.h>

#include "tests/support/mixtures.hpp"
#include "tests/support/property.hpp"
#include "workloads/routing/binomial.hpp"
#include "workloads/routing/drawn_batches.hpp"
#include "workloads/routing/policy.hpp"

namespace warpline {
namespace {

LayerLoad falling_load(Count experts) {
  LayerLoad load;
  for (Count rank = 1; rank <= experts; ++rank) load.weights.push_back(1 / real(rank));
  return load;
}

TEST(LargeBatch, HasTheChancesThatAHandCountGives) {
  constexpr Count kTokens = 100'000'000;
  Random random(1);
  const Counts picks =
      draw_picks({0, {2, 1, 1, 0}}, {.experts = 4, .topk = 2}, Counts{kTokens}, random).totals();
  // Expert 0 is first with chance 1/2, and otherwise second with chance 2/3.
  EXPECT_NEAR(real(picks[0]) / kTokens, 5.0 / 6, 0.004);
  EXPECT_NEAR(real(picks[1]) / kTokens, 7.0 / 12, 0.004);
  EXPECT_EQ(picks[3], 0);
}

TEST(LargeBatch, HasTheTotalsOfManySmallOnesUnderAGroupLimit) {
  const Model model{.experts = 64, .topk = 8, .expert_groups = 8, .topk_groups = 3};
  const LayerLoad load = falling_load(model.experts);
  const Count small = kMostDrawnPairs / model.topk;
  constexpr Count kBatches = 32;
  Random random(2);
  Counts one_by_one(as_size(model.experts));
  for (Count batch = 0; batch < kBatches; ++batch) {
    std::ranges::transform(draw_picks(load, model, Counts{small}, random).totals(), one_by_one,
                           one_by_one.begin(), std::plus());
  }
  const Counts at_once = draw_picks(load, model, Counts{kBatches * small}, random).totals();
  for (std::size_t expert = 0; expert < at_once.size(); ++expert)
    EXPECT_NEAR(real(at_once[expert]) / real(one_by_one[expert]), 1, 0.06) << expert;
}

TEST(LargeBatch, VariesFromGpuToGpuAsTokensDo) {
  constexpr Count kTokens = 1000;
  Random random(3);
  const TokenMatrix picks = draw_picks({0, std::vector<double>(16, 1)}, {.experts = 16, .topk = 4},
                                       Counts(4000, kTokens), random);
  // A token picks an expert with chance 1/4, so a cell is binomial.
  for (const Count expert : {0, 15}) {
    double squares = 0;
    for (Count gpu = 0; gpu < picks.sources(); ++gpu)
      squares += square(real(picks(gpu, expert) - 250));
    EXPECT_NEAR(squares / real(picks.sources()) / (kTokens * 0.25 * 0.75), 1, 0.12);
  }
}

TEST(LargeBatch, GivesEachTokenTopkDifferentExperts) {
  check_property([] {
    const Count size = any_size(3);
    const Model model = any_mixture(size);
    const LayerLoad load = any_load_of(model);
    Random random(any_size(20));
    const Counts tokens{kMostDrawnPairs + any_size(24), any_size(4), 0};
    const TokenMatrix picks = draw_picks(load, model, tokens, random);
    for (Count gpu = 0; const Count own : tokens) {
      RC_ASSERT(picks.merged(model.experts)(gpu, 0) == own * model.topk);
      for (Count expert = 0; expert < model.experts; ++expert)
        RC_ASSERT(picks(gpu, expert) >= 0 && picks(gpu, expert) <= own);
      ++gpu;
    }
  });
}

TEST(LargeBatch, RandomRoutingSharesAnExpertEvenlyAndLosesNoToken) {
  constexpr Count kTokens = 300'000'000;
  TokenMatrix picks(3, 1);
  picks(0, 0) = kTokens;
  Random random(4);
  const Counts routed =
      route_at_random({picks, Placement({0, 0, 0}, 1, 3), Topology(3, {.domain = 3}), random})
          .totals();
  EXPECT_EQ(routed[0] + routed[1] + routed[2], kTokens);
  for (const Count tokens : routed)
    EXPECT_NEAR(real(tokens), 1e8, 4 * std::sqrt(kTokens * 2.0 / 9));
}

TEST(DrawnBatches, GiveWhatAFreshDrawGives) {
  const Model model{.experts = 8, .topk = 2};
  const LayerLoad load = falling_load(model.experts);
  DrawnBatches batches;
  for (const Counts& tokens : {Counts{5, 9}, Counts{5, 9}, Counts{9, 5}}) {
    for (const Count use : {0, 1}) {
      Random random(7, use);
      DrawnBatch kept = *batches.draw(load, model, tokens, 7, use);
      EXPECT_EQ(kept.picks.cells(), draw_picks(load, model, tokens, random).cells());
      EXPECT_EQ(kept.random.next(), random.next());
    }
  }
}

}  // namespace
}  // namespace warpline
