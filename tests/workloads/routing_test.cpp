// Drawing tokens, placing experts, and the policies.
#include <gmock/gmock.h>

#include "tests/support/files.hpp"
#include "tests/support/mixtures.hpp"
#include "tests/support/property.hpp"
#include "workloads/routing/policy.hpp"
#include "workloads/routing/sampler.hpp"

namespace warpline {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

TokenMatrix route(Policy policy, const TokenMatrix& picks, const Placement& placement,
                  Count domain = 8, std::span<const double> shares = {}) {
  Random random(3);
  const ReplicaCost cost{{10, 10, 10, 10, 18, 34}};  // 10, and 1 for each token past the eighth
  return info(policy).route(
      {picks, placement, Topology(placement.gpus(), {.domain = domain}), random, &cost, shares});
}

TokenMatrix on_first_gpu(const Counts& tokens, Count gpus) {
  TokenMatrix picks(gpus, std::ssize(tokens));
  for (Count expert = 0; expert < picks.columns(); ++expert)
    picks(0, expert) = tokens[as_size(expert)];
  return picks;
}

Count most_active(const TokenMatrix& routed, const Placement& placement) {
  Counts active(as_size(placement.gpus()));
  const Counts tokens = routed.totals();
  for (Count slot = 0; slot < placement.slots(); ++slot)
    active[as_size(placement.gpu_of(slot))] += tokens[as_size(slot)] > 0 ? 1 : 0;
  return std::ranges::max(active);
}

/// Tries every host for every expert from `expert` on.
Count fewest_by_brute_force(const Counts& tokens, const Placement& placement, Counts& active,
                            Count expert = 0) {
  if (expert == placement.experts()) return std::ranges::max(active);
  if (tokens[as_size(expert)] == 0)
    return fewest_by_brute_force(tokens, placement, active, expert + 1);
  Count fewest = placement.slots();
  for (const Count slot : placement.replicas(expert)) {
    ++active[as_size(placement.gpu_of(slot))];
    fewest = std::min(fewest, fewest_by_brute_force(tokens, placement, active, expert + 1));
    --active[as_size(placement.gpu_of(slot))];
  }
  return fewest;
}

struct RandomLayer {
  Count gpus = any_in<Count>(1, 6);
  Count slots = gpus * any_in<Count>(1, 4);
  Count experts = any_in<Count>(1, slots + 1);
  Placement placement = any_placement();
  TokenMatrix picks{gpus, experts};

  RandomLayer() {
    for (Count expert = 0; expert < experts; ++expert) {
      if (one_in(4)) continue;
      for (Count gpu = 0; gpu < gpus; ++gpu) picks(gpu, expert) = any_size(6) - 1;
    }
  }

  [[nodiscard]] Placement any_placement() const {
    Counts held = Random(any_size(20)).permutation(slots);
    for (Count& expert : held) expert = expert < experts ? expert : any_in<Count>(0, experts);
    return {held, experts, gpus};
  }
};

TEST(Random, IsSplitMix64) {
  // The first outputs of Vigna's splitmix64.c from the state 0.
  EXPECT_EQ(mix_bits(0x9E3779B97F4A7C15U), 0xE220A8397B1DCDAFU);
  EXPECT_EQ(mix_bits(2 * 0x9E3779B97F4A7C15U), 0x6E789E6AA1B965F4U);
  EXPECT_EQ(Random(7, 1).permutation(20), Random(7, 1).permutation(20));
  EXPECT_NE(Random(7, 1).permutation(20), Random(7, 2).permutation(20));
  EXPECT_NE(Random(7, 1).permutation(20), Random(8, 1).permutation(20));
}

TEST(Sampler, DrawsInProportionWithoutRepeats) {
  Random random(1);
  const Counts picks =
      draw_picks({0, {2, 1, 1, 0}}, {.experts = 4, .topk = 2}, Counts{60000}, random).totals();
  // Expert 0 is first with chance 1/2, and otherwise second with chance 2/3.
  EXPECT_NEAR(real(picks[0]) / 60000, 5.0 / 6, 0.006);
  EXPECT_NEAR(real(picks[1]) / 60000, 7.0 / 12, 0.006);
  EXPECT_EQ(picks[3], 0);
}

TEST(Sampler, EveryTokenHasTopkExpertsWithinTheGroupLimit) {
  check_property([] {
    const Count size = any_size(3);
    const Model model = any_mixture(size);
    const LayerLoad load = any_load_of(model);
    Random random(any_size(20));
    const TokenMatrix token = draw_picks(load, model, Counts{1}, random);
    RC_ASSERT(std::ranges::count(token.cells(), 1) == model.topk);
    const Counts groups = token.merged(size).cells();
    RC_ASSERT(model.expert_groups - std::ranges::count(groups, 0) <= model.topk_groups);
  });
}

TEST(Sampler, DealsEachRecordedTokenOnceBeforeAnyAgain) {
  Random random(1);
  const LayerLoad load{0, {2, 2, 1, 1}, {0, 1, 0, 2, 1, 3}};
  EXPECT_THAT(draw_picks(load, {.experts = 4, .topk = 2}, Counts{4, 2}, random).totals(),
              ElementsAre(4, 4, 2, 2));
}

TEST(Placement, EplbGivesItsOwnExample) {
  const std::vector<double> load{90, 132, 40, 61, 104, 165, 39, 4, 73, 56, 183, 86};
  EXPECT_THAT(eplb_placement(load, 16, 8, 4, 2).slot_experts(),
              ElementsAre(5, 6, 5, 7, 8, 4, 3, 4, 10, 9, 10, 2, 0, 1, 11, 1));
}

TEST(Placement, FlatEplbReplicatesTheHottestAndPacksTheHeaviestFirst) {
  // Replicas weigh 30, 30, 30, 40, 20 and 10.
  EXPECT_THAT(eplb_placement(std::vector<double>{90, 40, 20, 10}, 6, 2).slot_experts(),
              ElementsAre(1, 0, 3, 0, 0, 2));
  EXPECT_EQ(eplb_placement(std::vector<double>(256, 1), 384, 16).hosts(0).size(), 2);
  EXPECT_THAT(contiguous_placement(4, 6, 2).slot_experts(), ElementsAre(0, 1, 2, 3, 0, 1));
}

TEST(Placement, SlotsMustDivideAndHoldEveryExpert) {
  EXPECT_EQ(slots_for(256, 1.125, 72), 288);
  EXPECT_THAT(
      error_of([] { slots_for(256, 1.1, 16); }),
      HasSubstr("282 slots, which do not divide among 16 GPUs; 1.0625 gives 272, and 1.125"));
  EXPECT_THAT(error_of([] { Placement({0, 1, 1, 3}, 4, 2); }), HasSubstr("no slot holds expert 2"));
  EXPECT_THAT(error_of([] { Placement({0, 1, 2, 4}, 3, 2); }), HasSubstr("slot 3 holds expert 4"));
}

TEST(Policies, EachDoesWhatItSays) {
  const Placement placement({0, 1, 0, 2, 0, 3}, 4, 3);
  const TokenMatrix picks = on_first_gpu({7, 1, 0, 2}, 3);
  EXPECT_THAT(route(Policy::eplb, picks, placement).totals(), ElementsAre(3, 1, 2, 0, 2, 2));
  EXPECT_THAT(route(Policy::metro, picks, placement).totals(), ElementsAre(0, 1, 7, 0, 0, 2));
  EXPECT_THAT(route(Policy::nearest, picks, placement).totals(), ElementsAre(7, 1, 0, 0, 0, 2));
  const std::vector<double> shares{0, 0, 5, 0, 2, 0};
  EXPECT_THAT(route(Policy::file, picks, placement, 8, shares).totals(),
              ElementsAre(0, 1, 5, 0, 2, 2));
  const Counts random = route(Policy::random, on_first_gpu({3000, 0, 0, 0}, 3), placement).totals();
  EXPECT_THAT((Counts{random[0], random[2], random[4]}),
              Each(testing::AllOf(testing::Gt(900), testing::Lt(1100))));
}

TEST(Policies, NearestStaysInItsDomain) {
  const Placement placement({1, 0, 0, 1}, 2, 4);
  TokenMatrix picks(4, 2);
  picks(0, 0) = 5;
  picks(3, 0) = 3;
  EXPECT_THAT(route(Policy::nearest, picks, placement, 2).totals(), ElementsAre(0, 5, 3, 0));
}

TEST(Policies, BalancedSplitsAnExpertOnlyOnceItsTokensOutweighItsWeights) {
  const Placement placement({0, 1, 0, 2}, 3, 2);
  EXPECT_THAT(route(Policy::balanced, on_first_gpu({6, 1, 0}, 2), placement).totals(),
              ElementsAre(0, 1, 6, 0));
  // 10 + (45 + 2) = 55 + 2.
  EXPECT_THAT(route(Policy::balanced, on_first_gpu({100, 1, 0}, 2), placement).totals(),
              ElementsAre(45, 1, 55, 0));
}

TEST(Policies, ConserveEachGpusTokensForEachExpert) {
  check_property([] {
    const RandomLayer layer;
    std::vector<double> shares(as_size(layer.slots));
    for (double& share : shares) share = real(any_in(0, 4)) / 3;
    for (const Policy policy : kEvery<Policy>) {
      if (policy == Policy::fastest) continue;
      const TokenMatrix routed = route(policy, layer.picks, layer.placement, 2, shares);
      RC_ASSERT(std::ranges::min(routed.cells()) >= 0);
      TokenMatrix arrived(layer.gpus, layer.experts);
      for (Count cell = 0; cell < layer.gpus * layer.slots; ++cell) {
        arrived(cell / layer.slots, layer.placement.slot_experts()[as_size(cell % layer.slots)]) +=
            routed.cells()[as_size(cell)];
      }
      RC_ASSERT(arrived.cells() == layer.picks.cells());
    }
  });
}

TEST(Policies, OptimalIsAsGoodAsBruteForce) {
  int better_than_greedy = 0;
  check_property([&] {
    const RandomLayer layer;
    const auto active = [&](Policy policy) {
      return most_active(route(policy, layer.picks, layer.placement), layer.placement);
    };
    Counts none(as_size(layer.gpus));
    RC_ASSERT(active(Policy::optimal) ==
              fewest_by_brute_force(layer.picks.totals(), layer.placement, none));
    if (active(Policy::optimal) < active(Policy::metro)) ++better_than_greedy;
  });
  EXPECT_GT(better_than_greedy, 10);
}

}  // namespace
}  // namespace warpline
