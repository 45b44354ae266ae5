// A training step's schedule, against the textbook's bubbles. Each layer is given a round time.
#include "workloads/training/step_schedule.hpp"

#include <gmock/gmock.h>

#include "tests/support/jobs.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;

LaunchedCost lasting(double seconds, Category category = Category::gemm) {
  LaunchedCost cost;
  cost.seconds = cost.categories[category] = cost.limiters[Limiter::launch] = seconds;
  return cost;
}

/// Of one layer. Everything else takes no time, unless it is given here.
struct RoundTimes {
  double forward = 1;
  double backward = 2;
  double weight_gradients = 0;
  double gather = 0;
  double reduce = 0;
  double head = 0;  ///< its forward pass
  double send = 0;
  double launch = 0;  ///< of each pass through a layer
};

ScheduledStep step_with(const ToyJob& toy, const RoundTimes& times) {
  const TrainingJob job = toy.job();
  const StepPlan plan = lower_step(job);
  std::vector<UnitCosts> units(plan.units.size(), UnitCosts(Unit(), job));
  UnitCosts& layer = units.front();
  layer.forward = lasting(times.forward);
  layer.backward = lasting(times.backward);
  layer.forward.launch_seconds = layer.backward.launch_seconds = times.launch;
  layer.weight_gradients = lasting(times.weight_gradients);
  layer.gather = lasting(times.gather, Category::communication);
  layer.reduce = lasting(times.reduce, Category::communication);
  units.back().forward = lasting(times.head);
  StepCosts costs(plan, units, job);
  for (StepCosts::OfChunk& chunk : costs.chunks) {
    chunk.send = lasting(times.send, Category::communication);
    chunk.send_drag = {};
  }
  std::ranges::fill(costs.updates, LaunchedCost());
  return schedule(plan, costs, job);
}

// With 4 stages, a stage has 2 layers: F = 2 and B = 4.
TEST(Pipeline, OneForwardOneBackwardIdlesForAPassOfEachOtherStage) {
  for (const Count passes : {1, 3, 4, 16}) {
    const ScheduledStep step = step_with({{.pp = 4, .passes = passes}}, {});
    EXPECT_DOUBLE_EQ(step.seconds, real(passes + 3) * 6) << passes;
    EXPECT_DOUBLE_EQ(step.bubble, 3 * 6) << passes;
  }
}

TEST(Pipeline, InterleavingDividesTheBubbleByTheChunksOfAStage) {
  EXPECT_DOUBLE_EQ(step_with({{.pp = 4, .vpp = 2, .passes = 8}}, {}).bubble, 3 * 6 / 2.0);
  EXPECT_DOUBLE_EQ(step_with({{.pp = 2, .vpp = 4, .passes = 8}}, {}).bubble, 1 * 12 / 4.0);
}

// ZB-H1's bubble is (p - 1)(F + B - W), which is a third of 1F1B's when the three are equal.
TEST(Pipeline, ZeroBubbleLeavesAThirdOfTheBubble) {
  const ToyJob toy{{.pp = 4, .schedule = PipelineSchedule::zero_bubble, .passes = 12}};
  const ScheduledStep step = step_with(toy, {.backward = 1, .weight_gradients = 1});
  EXPECT_DOUBLE_EQ(step.seconds, 12 * 6 + 3 * 2);
}

TEST(Pipeline, TheSlowestStageSetsThePace) {
  // One pass through every stage, and the other seven through the last.
  EXPECT_DOUBLE_EQ(step_with({{.pp = 4, .passes = 8}}, {.head = 3}).seconds, 27 + 7 * 9);
  const ToyJob uneven{{.pp = 2, .stage_layers = {3, 5}, .passes = 8}};
  EXPECT_DOUBLE_EQ(step_with(uneven, {}).seconds, 24 + 7 * 15);
}

TEST(Pipeline, ALonePassWaitsForEverySend) {
  EXPECT_DOUBLE_EQ(step_with({{.pp = 4}}, {.send = 0.25}).seconds, 24 + 6 * 0.25);
}

TEST(Pipeline, AMillionPassesGiveTheTextbooksTimeToo) {
  const ScheduledStep step = step_with({{.pp = 4, .vpp = 2, .passes = 1'000'000}}, {});
  EXPECT_NEAR(step.seconds, 6e6 + 9, 1e-3);
  EXPECT_NEAR(step.bubble, 9, 1e-3);
}

TEST(Pipeline, EveryLayoutsScheduleEndsAndAccountsForAllOfItsTime) {
  for (const auto kind : {PipelineSchedule::one_f_one_b, PipelineSchedule::zero_bubble}) {
    for (const auto& [pp, vpp] :
         {std::pair(2, 1), {3, 1}, {8, 1}, {2, 2}, {3, 2}, {2, 5}, {5, 2}}) {
      for (Count passes = 1; passes <= 11; ++passes) {
        const ToyJob toy{{.pp = pp, .vpp = vpp, .schedule = kind, .passes = passes}};
        const ScheduledStep step = step_with(toy, {.send = 0.125});
        EXPECT_GE(step.seconds, std::max(24.0, 24 * real(passes) / pp));
        EXPECT_NEAR(step.categories.sum() + step.bubble, step.seconds, 1e-9);
      }
    }
  }
}

TEST(Pipeline, TheStagesWithTheHeadAndTheEmbeddingGiveUpALayerFirst) {
  const auto cut = [](Count pp, StageCut rule) {
    const ToyJob toy{.layout = {.pp = pp}, .framework = {.stage_cut = rule}};
    return cut_layers(lower_step(toy.job()).units, toy.job());
  };
  EXPECT_THAT(cut(3, StageCut::layers), ElementsAre(3, 3, 2));
  EXPECT_THAT(cut(5, StageCut::layers), ElementsAre(1, 2, 2, 2, 1));
  // The head is a sixth of a layer, so four layers are just under half of the weights.
  EXPECT_THAT(cut(2, StageCut::weights), ElementsAre(5, 3));
}

TEST(Replicas, WithoutOverlapEveryTransferIsExposedOnce) {
  const ToyJob toy{.layout = {.dp = 2, .passes = 3}, .framework = {.overlap_sharded = false}};
  EXPECT_DOUBLE_EQ(step_with(toy, {.gather = 0.25, .reduce = 0.5}).seconds, 3 * 24 + 8 * 0.75);
}

TEST(Replicas, WithOverlapOnlyTheFirstGatherAndTheLastReductionAre) {
  const ToyJob toy{{.dp = 2, .passes = 3}};
  EXPECT_DOUBLE_EQ(step_with(toy, {.gather = 0.25, .reduce = 0.5}).seconds, 3 * 24 + 0.75);
}

TEST(Replicas, MorePassesDoNotWidenTheWindowThatHidesTheReduction) {
  // The first reduction starts after one layer's backward pass, and then all eight queue.
  for (const Count passes : {1, 5}) {
    EXPECT_DOUBLE_EQ(step_with({{.dp = 2, .passes = passes}}, {.reduce = 5}).seconds,
                     real(passes) * 24 - 16 + 2 + 8 * 5);
  }
}

TEST(Replicas, FsdpOnASlowNetworkTakesAsLongAsItsTransfersInEveryPass) {
  // Two gathers and a reduction for each layer, back to back.
  const ToyJob toy{{.dp = 2, .zero = 3, .passes = 2}};
  EXPECT_NEAR(step_with(toy, {.gather = 100, .reduce = 100}).seconds, 2 * 8 * 300, 10);
}

TEST(Host, SlowLaunchesSetTheStepAndFastOnesCostNothing) {
  const ToyJob toy{{.passes = 2}};
  EXPECT_DOUBLE_EQ(step_with(toy, {.launch = 0.5}).seconds, 48);
  const ScheduledStep bound = step_with(toy, {.launch = 4});
  EXPECT_DOUBLE_EQ(bound.seconds, 2 * 16 * 4);
  EXPECT_DOUBLE_EQ(bound.categories[Category::host], 128 - 48);
}

}  // namespace
}  // namespace warpline
