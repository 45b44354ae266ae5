// The request queue, on steps whose times are easy to work by hand; and the step times themselves.
#include <numeric>

#include <gmock/gmock.h>

#include "base/random.hpp"
#include "studies/serving/simulator.hpp"
#include "tests/support/files.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

/// A step takes a second, and a hundredth more for each token of a prompt.
struct PlainTimer final : StepTimer {
  StepSeconds time(const WorkerStep& step) override {
    padded.push_back(step.padded_tokens);
    return {1 + 0.01 * real(step.busiest.prompt_tokens)};
  }
  double receive(Count tokens) override { return 0.001 * real(tokens); }

  Counts padded;
};

class RequestQueue : public testing::Test {
 protected:
  /// The engine's own rules with a budget of 100 tokens, no overlap, and a byte for a token.
  WorkerPool pool(std::string_view engine, double cache_tokens = 1e9) {
    SchedulingRules rules = shared_platform("h100")->recipe_named<EngineRecipe>(engine).scheduling;
    rules.budget = 100;
    rules.overlap = false;
    return {&timer_, {rules, {cache_tokens, 1, rules.block}}};
  }

  static void expect_times(const QueueRecord& record, const std::vector<double>& first_tokens,
                           const std::vector<double>& ends) {
    std::vector<double> found_first;
    std::vector<double> found_ends;
    for (const RequestTimes& times : record.requests) {
      found_first.push_back(times.first_token);
      found_ends.push_back(times.end);
    }
    EXPECT_THAT(found_first, Pointwise(DoubleNear(1e-9), first_tokens));
    EXPECT_THAT(found_ends, Pointwise(DoubleNear(1e-9), ends));
  }

  PlainTimer timer_;
  const RequestTraffic three_{{{0, 80, 4}, {0, 60, 2}, {2.5, 30, 2}}};  // A, B and C
};

TEST_F(RequestQueue, VllmCutsPromptsToFitBesideTheDecodes) {
  // A's 80 and 20 of B's end at 2; A and B's 40 at 3.4; A, B and C's 30 at 4.7; A and C at 5.7.
  expect_times(run_queue({pool("vllm")}, three_), {2, 3.4, 4.7}, {5.7, 4.7, 5.7});
  EXPECT_THAT(timer_.padded, testing::ElementsAre(104, 48, 32, 2));
}

TEST_F(RequestQueue, SglangStallsTheDecodesForEveryPrompt) {
  // Three steps of prompts alone, and then three of decodes.
  const QueueRecord record = run_queue({pool("sglang")}, three_);
  expect_times(record, {2, 3.4, 4.7}, {7.7, 5.7, 5.7});
  EXPECT_NEAR(record.gaps.quantile(1), 5.7 - 2, 0.004);  // A waits from its first token
  EXPECT_NEAR(record.gaps.quantile(0.5), 1, 0.001);      // of 1, 1, 1, 2.3 and 3.7
}

TEST_F(RequestQueue, TensorRtLlmTakesOnlyWholePrompts) {
  // B's 60 do not fit beside A's 80, and wait for the second step.
  expect_times(run_queue({pool("trtllm")}, three_), {1.8, 3.4, 4.7}, {5.7, 4.7, 5.7});
  EXPECT_THAT(
      error_of([&] {
        run_queue({pool("trtllm")}, {{{0, 101, 1, 0, {}, 7}}, 0, "t.csv"});
      }),
      testing::AllOf(testing::HasSubstr("t.csv, line 7"), testing::HasSubstr("budget of 100")));
}

TEST_F(RequestQueue, WithOverlapARequestMissesTheStepThatIsPlannedAlready) {
  Server server{pool("vllm")};
  server.pool.rules.scheduling.overlap = true;
  // The third step was planned at 2, before C came.
  expect_times(run_queue(server, three_), {2, 3.4, 5.7}, {5.7, 4.4, 6.7});
}

TEST_F(RequestQueue, PollingLooksAtTheInboxOnlyEveryFewDecodeSteps) {
  Server server{pool("sglang")};
  server.pool.poll_steps = 3;
  // It looks at 1.1, after the prompt, and next at 4.1.
  expect_times(run_queue(server, {{{0, 10, 6}, {1.5, 10, 1}}}), {1.1, 5.2}, {7.2, 5.2});
}

TEST_F(RequestQueue, TheHostAddsToStepsAndBoundsThoseWithoutAGraph) {
  const HostCosts host{
      .step = 0.5, .request = 0.25, .launches = 3, .arrival = 1, .arrival_token = 0.1, .reply = 7};
  // The front end takes 2, the prompt's step 0.75 + 3, and the decode step 0.75 + 1.
  expect_times(run_queue({.pool = pool("sglang"), .host = host}, {{{0, 10, 2}}}), {12.75}, {14.5});
}

TEST_F(RequestQueue, AFullCachePreemptsTheNewestWhichReadsItsReplyAgain) {
  // Three pages of 16. Each takes one for its 14 + 1 tokens, and both need another at 17.
  const QueueRecord record = run_queue({pool("vllm", 48)}, {{{0, 14, 4}, {0, 14, 4}}});
  // B goes at 2.28 with 2 tokens. A ends at 4.28; B reads 16 tokens, and decodes once more.
  expect_times(record, {1.28, 1.28}, {4.28, 6.44});
  EXPECT_EQ(record.pool.counts.preemptions, 1);
  EXPECT_EQ(record.pool.counts.prompt_tokens, 14 + 14 + 16);
  // TensorRT-LLM would not have admitted B.
  EXPECT_EQ(run_queue({pool("trtllm", 64)}, {{{0, 30, 4}, {0, 30, 4}}}).pool.counts.preemptions, 0);
}

TEST_F(RequestQueue, DraftsDivideTheStepsByTheAcceptance) {
  Server server{pool("vllm")};
  server.pool.rules.drafts = 3;
  server.pool.rules.acceptance = 2.5;
  expect_times(run_queue(server, {{{0, 10, 101}}}), {1.1}, {1.1 + 100 / 2.5});
  EXPECT_EQ(timer_.padded.back(), 4);
}

TEST_F(RequestQueue, RanksThatStepTogetherWaitForEachOthersPrompts) {
  Server server{pool("vllm")};
  server.pool.ranks = 2;
  // B goes to the idle rank, and its prompt makes A's second step 1.9 long.
  expect_times(run_queue(server, {{{0, 10, 3}, {1, 90, 1}}}), {1.1, 3}, {4, 3});
  server.pool.ranks = 1;
  server.pool.workers = 2;
  expect_times(run_queue(server, {{{0, 10, 3}, {1, 90, 1}}}), {1.1, 2.9}, {3.1, 2.9});
}

TEST_F(RequestQueue, APipelineRunsABatchOnEachStage) {
  Server server{pool("vllm")};
  server.pool.stages = 2;
  // Each stage takes 0.6 of a prompt's step. B follows A by one stage, and then 0.5 apart.
  expect_times(run_queue(server, {{{0, 20, 3}, {0, 20, 3}}}), {1.2, 1.8}, {3.3, 3.8});
}

TEST_F(RequestQueue, TheFirstTokenComesFromTheDecodeWorkerOnceItHasAPlace) {
  Server server{pool("vllm"), pool("vllm")};
  server.prefill->rules.prefill_only = true;
  server.pool.rules.scheduling.max_running = 1;
  // Both prompts end at 2, and their caches land at 2.05 and 2.1. B then waits for A.
  expect_times(run_queue(server, {{{0, 50, 3}, {0, 50, 2}}}), {2.05, 4.05}, {4.05, 5.05});
}

TEST_F(RequestQueue, SharedPrefixesAreReadOnceUntilTheyAreEvicted) {
  RequestTraffic traffic{{{0, 1100, 1, 0, {1, 2, 3}},
                          {100, 1100, 1, 0, {1, 2, 4}},
                          {200, 1100, 1, 0, {7, 8, 9}},
                          {300, 1100, 1, 0, {1, 2, 5}}}};
  EXPECT_EQ(run_queue({pool("vllm")}, traffic).pool.counts.cached_tokens, 2 * 1024);
  // With room for three blocks, the third request evicts block 2 and leaves block 1.
  EXPECT_EQ(run_queue({pool("vllm", 1700)}, traffic).pool.counts.cached_tokens, 1024 + 512);
}

TEST_F(RequestQueue, PoissonArrivalsAtOnePlaceWaitAsInAnMD1Queue) {
  Server server{pool("vllm")};
  server.pool.rules.scheduling.max_running = 1;
  const RequestTraffic traffic =
      make_traffic({.arrival_rate = 0.3, .request_count = 100'000}, {100, 1});
  const QueueRecord record = run_queue(server, traffic);
  const RunSummary summary = summarise(record, server, traffic, 0, 0);
  // Service takes 2, so the load is 0.6, and Pollaczek and Khinchine give 0.6 x 2 / (2 x 0.4).
  EXPECT_NEAR(summary.ttft.mean() - 2, 1.5, 0.05);
  EXPECT_NEAR(record.pool.running_seconds / summary.seconds, 0.6, 0.01);
  EXPECT_FALSE(summary.capacity);

  const RequestTraffic heavy = make_traffic({.arrival_rate = 0.7, .request_count = 2000}, {100, 1});
  EXPECT_NEAR(summarise(run_queue(server, heavy), server, heavy, 0, 0).capacity.value_or(0), 0.5,
              1e-6);
}

TEST_F(RequestQueue, AClosedLoopKeepsLittlesLaw) {
  for (const std::string_view engine : {"vllm", "sglang", "trtllm"}) {
    const Server server{pool(engine)};
    const RequestTraffic traffic =
        make_traffic({.length_spread = 0.5, .requests_per_user = 200}, {40, 30, 12});
    const RunSummary summary = summarise(run_queue(server, traffic), server, traffic, 0, 0);
    const double stay = summary.ttft.mean() + summary.tpot.mean() * (summary.mean_output - 1);
    EXPECT_NEAR(real(summary.requests) / summary.seconds * stay, 12, 0.12) << engine;
  }
}

TEST_F(RequestQueue, NoTokenOrPageIsLostUnderAnyRules) {
  Count preemptions = 0;
  for (Count seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const auto engine = std::array{"vllm", "sglang", "trtllm"}.at(as_size(random.below(3)));
    Server server{pool(engine, real(1400 + random.below(3000)))};
    WorkerPool& main = server.pool;
    main.rules.scheduling.budget = 1200;
    main.rules.scheduling.overlap = random.below(2) == 0;
    main.rules.drafts = random.below(3);
    main.rules.acceptance = 1 + 0.7 * real(main.rules.drafts);
    main.ranks = 1 + random.below(3);
    main.stages = 1 + random.below(2);
    main.poll_steps = 1 + random.below(4);
    if (random.below(3) == 0) {
      server.prefill = main;
      server.prefill->rules.prefill_only = true;
    }
    RequestTraffic traffic =
        make_traffic({.length_spread = 1, .arrival_rate = 0.2, .request_count = 60},
                     {550, 100, random.below(40), seed});
    Count inputs = 0;
    Count outputs = 0;
    for (ClientRequest& request : traffic.requests) {
      request.hashes = {random.below(3)};
      inputs += request.input;
      outputs += request.output;
    }
    const QueueRecord record = run_queue(server, traffic);
    const RankCounts& own = record.pool.counts;
    const RankCounts& reader = record.prefill.counts;
    const Count read =
        own.prompt_tokens + own.cached_tokens + reader.prompt_tokens + reader.cached_tokens;
    EXPECT_EQ(own.output_tokens + reader.output_tokens, outputs) << seed;
    EXPECT_TRUE(own.preemptions > 0 ? read >= inputs : read == inputs) << seed;
    EXPECT_EQ(record.pool.leftover_bytes + record.prefill.leftover_bytes, 0) << seed;
    EXPECT_LE(own.peak_bytes, main.rules.cache.capacity) << seed;
    for (const auto& [sent, first_token, end] : record.requests)
      EXPECT_TRUE(sent < first_token && first_token <= end) << seed;
    preemptions += own.preemptions;
  }
  EXPECT_GT(preemptions, 100);
}

TEST(TrafficOfClients, IsTheSameOnEveryPlatformAndHasTheBurstinessAskedFor) {
  const auto variation = [](double burstiness) {
    const RequestTraffic traffic = make_traffic(
        {.arrival_rate = 4, .burstiness = burstiness, .request_count = 40'000}, {8, 8});
    EXPECT_NEAR(traffic.offered_rate(), 4, 0.15);
    double squares = 0;
    for (std::size_t i = 1; i < traffic.requests.size(); ++i)
      squares += square(4 * (traffic.requests[i].arrival - traffic.requests[i - 1].arrival) - 1);
    return squares / 40'000;
  };
  EXPECT_NEAR(variation(1), 1, 0.05);  // a gamma distribution's is 1 / shape
  EXPECT_NEAR(variation(0.25), 4, 0.3);
  const RequestTraffic spread = make_traffic({.length_spread = 0.1}, {1000, 10, 500});
  const auto [least, most] = std::ranges::minmax(spread.requests, {}, &ClientRequest::input);
  EXPECT_EQ(std::pair(least.input, most.input), (std::pair<Count, Count>(900, 1100)));
}

TEST(CostCurves, SolveTheSizesThatARunKeepsReturningTo) {
  Counts solved;
  CostCurve curve([&](Count size) { return Cost{square(real(solved.emplace_back(size)))}; }, 32);
  EXPECT_EQ(curve.seconds(20, {1, 2}), (16 * 16 + 24 * 24) / 2);
  for (int visit = 0; visit < 10; ++visit) curve.seconds(20, {});
  EXPECT_EQ(curve.seconds(20, {1, 0}), 400);
  EXPECT_THAT(solved, testing::UnorderedElementsAre(16, 20, 24));
  CostTotals totals;
  curve.take_totals(totals);
  EXPECT_EQ(totals.of_steps.seconds, 416 + 400);
  EXPECT_EQ(totals.seen_by_decoders.seconds, 2 * 416);
}

/// The bounds that docs/serving.md states, against whole steps that are solved one by one.
TEST(StepTimes, AreWithinTheirStatedBoundsOfTheSchedulers) {
  const auto platform = shared_platform("h200");
  for (const Deployment& layout :
       {Deployment{.model = "llama3-70b", .dtype = DataType::fp8, .tp = 4, .engine = "vllm"},
        Deployment{.model = "deepseek-v3", .tp = 8, .engine = "vllm"},
        Deployment{.model = "qwen3-30b-a3b", .dp = 4, .engine = "vllm"},
        Deployment{.model = "nemotron-h-12b", .engine = "vllm"}}) {
    const Model model = load_model(layout.model);
    PlanTimer timer({layout}, model, *platform);
    const Count ranks = timer.deployed().deployment().dp;
    Random random(1);
    double errors = 0;
    constexpr int kSteps = 24;
    for (int trial = 0; trial < kSteps; ++trial) {
      const Count decoding = 1 + random.below(Count{2} << random.below(8));
      const Count context = 100 + random.below(10'000);
      const Count chunk = trial % 2 == 0 ? 0 : 1 + random.below(8000);
      const Count before = trial % 4 == 1 ? random.below(20'000) : 0;
      RankStep rank{decoding, decoding * context};
      if (chunk > 0) rank.add_chunk(chunk, before);
      const WorkerStep step{rank, rank.tokens(0), ranks * rank.tokens(0), ranks * decoding};
      const StepTimes whole = timer.deployed().step(
          {ranks * decoding, context, chunk > 0 ? ranks : 0, chunk, before + chunk}, Policy::eplb,
          8);
      const auto error = [&] {
        const StepSeconds seconds = timer.time(step);
        return std::abs(
            (seconds.layers + seconds.end) / (whole.seconds() - whole.parts[StepPart::host]) - 1);
      };
      EXPECT_LT(error(), 0.2) << layout.model << ", the first time, in trial " << trial;
      for (int visit = 0; visit < 10; ++visit) error();
      EXPECT_LT(error(), 0.12) << layout.model << ", once it recurs, in trial " << trial;
      errors += error();
    }
    EXPECT_LT(errors / kSteps, 0.02) << layout.model;
  }
}

}  // namespace
}  // namespace warpline
