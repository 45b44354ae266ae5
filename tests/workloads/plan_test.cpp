// A model's plan: its segments, each pass over it, its memory and its cost.
#include <numeric>

#include <gmock/gmock.h>

#include "tests/support/graphs.hpp"
#include "tests/support/predictions.hpp"
#include "tests/support/property.hpp"
#include "workloads/plan/backward.hpp"
#include "workloads/plan/casts.hpp"
#include "workloads/plan/dropout.hpp"
#include "workloads/plan/engine.hpp"
#include "workloads/plan/engine_kernels.hpp"
#include "workloads/plan/routing.hpp"
#include "workloads/plan/schedule.hpp"
#include "workloads/plan/sharding.hpp"
#include "workloads/transformer/lower.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

using Ids = std::vector<TaskId>;

/// Four layers, each with eight query heads and two KV heads of 128.
Model small_model() {
  Model model{.name = "small",
              .layers = 4,
              .hidden = 1024,
              .vocab = 8000,
              .heads = 8,
              .kv_heads = 2,
              .ffn = 4096};
  model.complete();
  return model;
}

// Its weights: the qkv and output projections, and three feed-forward matrices.
constexpr double kLayerWeights = 1024.0 * (8 + 2 * 2) * 128 + 1024.0 * 1024 + 3 * 1024.0 * 4096;
constexpr double kHeadWeights = 8000.0 * 1024;
constexpr double kModelWeights = 4 * kLayerWeights + 2 * kHeadWeights;

constexpr Batch kPrefill{.prompts = {1, 512, 512}};
constexpr Batch kTraining{.prompts = {1, 512, 512}, .training = true};
constexpr Batch kDecode{.decoding = {16, 1, 512}};

std::vector<double> copies_of(const Plan& plan) {
  std::vector<double> copies;
  copies.reserve(plan.segments.size());
  for (const Segment& segment : plan.segments) copies.push_back(segment.copies);
  return copies;
}

/// The names of the nodes that this one waits for.
Names inputs_of(const OperationGraph& graph, std::string_view name) {
  Names names;
  for (const TaskId id : node_named(graph, name).after) names.emplace_back(graph.at(id).name);
  return names;
}

TEST(Plan, LikeLayersShareASegment) {
  const Plan deepseek = lower_model(load_model("deepseek-v3"), {.batch = kDecode});
  ASSERT_EQ(copies_of(deepseek), (std::vector{3.0, 58.0, 1.0}));
  EXPECT_EQ(deepseek.segments[0].layers, (Counts{0, 1, 2}));
  EXPECT_TRUE(deepseek.segments[1].kind.has_experts);
  EXPECT_EQ(node_names(deepseek.segments[2].graph),
            (Names{"embedding", "final norm", "output head", "sample"}));
  EXPECT_EQ(copies_of(lower_model(load_model("nemotron-h-12b"), {.batch = kDecode})),
            (std::vector{6.0, 28.0, 28.0, 1.0}));
}

TEST(Plan, LayersThatStayInSixteenBitsAreAKindOfTheirOwn) {
  const Plan plan = lower_model(
      small_model(),
      {.batch = kTraining, .precision = {.dtype = DataType::fp8, .first_wide = 1, .last_wide = 2}});
  EXPECT_EQ(plan.segments.at(0).layers, (Counts{1}));
  EXPECT_EQ(problem_of<Gemm>(plan.segments[0].graph, "qkv").dtype, DataType::fp8);
  EXPECT_EQ(plan.segments.at(1).layers, (Counts{0, 2, 3}));
  EXPECT_EQ(problem_of<Gemm>(plan.segments[1].graph, "qkv").dtype, DataType::bf16);
}

TEST(Plan, CostsWhatItsLayersCostOneByOne) {
  for (const char* preset : {"llama3-8b", "deepseek-v3", "nemotron-h-12b"}) {
    for (const Count shared_stream : {0, 1}) {
      const Model model = load_model(preset);
      const Job job{.parallelism = {.tp = 2, .dp = 3},
                    .batch = kDecode,
                    .libraries = {.shared_experts_stream = shared_stream}};
      const Plan plan = lower_model(model, job);
      Timeline sum = predict(plan.segments.back().graph, hopper(), plan.conditions).timeline;
      for (Count layer = 0; layer < model.layers; ++layer) {
        const Timeline own =
            predict(lower_layer(model, job, layer).segments.at(0).graph, hopper(), plan.conditions)
                .timeline;
        sum.seconds += own.seconds;
        sum.joules += own.joules;
      }
      const Cost cost = schedule(plan, hopper());
      EXPECT_NEAR(cost.seconds / sum.seconds, 1, 1e-9) << preset << shared_stream;
      EXPECT_NEAR(cost.joules / sum.joules, 2 * 3, 1e-6) << preset << shared_stream;
    }
  }
}

TEST(Plan, APrefillDoesTwoFlopForEachWeightAndToken) {
  // The head sees the last token alone. Causal attention has two GEMMs over half of the scores.
  const double gemms = 2 * (512 * 4 * kLayerWeights + kHeadWeights);
  const double attention = 4 * 2 * 2 * 1024 * (512.0 * 513 / 2);
  EXPECT_NEAR(schedule(lower_model(small_model(), {.batch = kPrefill}), hopper()).flop,
              gemms + attention, 0.005 * attention);
}

TEST(Plan, ReplicasWithNoSequenceDrawIdlePower) {
  Job job{.parallelism = {.dp = 4}, .batch = kDecode};
  const Cost all = schedule(lower_model(small_model(), job), hopper());
  job.batch.busy_replicas = 0.25;
  const Cost one = schedule(lower_model(small_model(), job), hopper());
  EXPECT_EQ(one.seconds, all.seconds);
  EXPECT_NEAR(one.joules / (all.joules / 4 + 3 * 120 * all.seconds), 1, 1e-9);
}

TEST(Plan, RewritingMakesUsersWaitForTheLastReplacement) {
  OperationGraph graph{{"a"}, {"b", {}, {0}}, {"c", {}, {0, 1}}};
  rewrite(graph, [](Node& node, OperationGraph& out) {
    out.push_back(node);
    if (node.name == "a") out.push_back({"after a", {}, {0}});
  });
  EXPECT_EQ(node_names(graph), (Names{"a", "after a", "b", "c"}));
  EXPECT_EQ(graph[3].after, (Ids{1, 2}));
}

TEST(CostProperties, LimitersPartsAndCategoriesEachDivideUpTheSeconds) {
  const std::vector<Model> models{small_model(), load_model("deepseek-v3"),
                                  load_model("nemotron-h-12b")};
  check_property([&] {
    const Platform& platform = any_platform();
    const auto tp = any_in<Count>(1, 3);
    const Count length = any_size(13);
    const auto second_stream = any_in<Count>(0, 2);
    const Job job{.parallelism = {.tp = tp},
                  .batch = {.prompts = {any_size(2), length, length}, .training = one_in(2)},
                  .precision = {DataType::bf16},
                  .libraries = {.shared_experts_stream = second_stream}};
    Plan plan = lower_layer(models[any_in<std::size_t>(0, 3)], job, any_in<Count>(0, 4));
    plan.conditions = {.replay_copies = one_in(4) ? 6 : 0, .sustained = one_in(2)};
    plan.segments[0].runs = real(any_size(3));
    add_tensor_collectives(plan, tp);
    if (job.batch.training) add_backward(plan, second_stream);
    const Cost cost = schedule(plan, platform);
    for (const double sum : {cost.limiters.sum(), cost.parts.sum(), cost.categories.sum()})
      RC_ASSERT(std::abs(sum - cost.seconds) <= 1e-6 * cost.seconds);
  });
}

TEST(Memory, CountsOneGpusWeights) {
  const auto memory = [](Count tp, std::optional<DataType> dtype = {}) {
    return Memory(lower_model(small_model(), {{.tp = tp}, kDecode, {dtype}}));
  };
  EXPECT_EQ(memory(1).parameters, kModelWeights);
  EXPECT_EQ(memory(1).weight_bytes, 2 * kModelWeights);
  EXPECT_EQ(memory(2).parameters, kModelWeights / 2);
  // Each of eight GPUs keeps a whole KV head, where an even share would be a quarter of one.
  EXPECT_EQ(memory(8).parameters, kModelWeights / 8 + 4 * 0.75 * 2 * 128 * 1024);
  // MXFP4 has 4 bits and an 8-bit scale for 32 weights. The embedding and the head stay in BF16.
  EXPECT_EQ(memory(1, DataType::mxfp4).weight_bytes,
            4 * kLayerWeights * 4.25 / 8 + 2 * 2 * kHeadWeights);
}

TEST(Memory, AgreesWithEveryPresetsOwnCounts) {
  for (const std::string_view preset : model_shelf().names()) {
    const Model model = load_model(preset);
    const Memory memory(lower_model(model, {.batch = kDecode, .precision = {DataType::bf16}}));
    EXPECT_EQ(memory.parameters, model.parameters()) << preset;
    // An indexer's keys are kept in FP8, and the model's own count has them in 16 bits.
    const auto indexes = [](const LayerSpec& layer) { return layer.index.topk > 0; };
    if (std::ranges::any_of(model.layer_list(), indexes)) continue;
    EXPECT_EQ(memory.sequence_bytes(101) - memory.sequence_bytes(100),
              real(model.kv_bytes_per_token()))
        << preset;
  }
}

TEST(Memory, AWindowCapsTheCacheOfLocalLayers) {
  Model model = small_model();
  model.window = 100;
  model.global_layers = {3};
  const Memory memory(
      lower_model(model, {.batch = kDecode, .precision = {.kv_dtype = DataType::fp8}}));
  constexpr double kTokenBytes = 2 * 2 * 128;  // of K and V, in a layer
  EXPECT_EQ(memory.sequence_bytes(60), 4 * 60 * kTokenBytes);
  EXPECT_EQ(memory.sequence_bytes(1000), (3 * 100 + 1000) * kTokenBytes);
}

TEST(ShardingPass, CompletesEachPartialResultBeforeItsUse) {
  Plan plan = lower_model(small_model(), {{.tp = 2}, kPrefill});
  const std::size_t unsharded = plan.segments[0].graph.size();
  add_tensor_collectives(plan, 1);
  EXPECT_EQ(plan.segments[0].graph.size(), unsharded);
  add_tensor_collectives(plan, 2);
  const OperationGraph& layer = plan.segments[0].graph;
  EXPECT_EQ(layer.size(), unsharded + 2);
  EXPECT_EQ(inputs_of(layer, "attention all-reduce"), (Names{"attention out"}));
  EXPECT_EQ(inputs_of(layer, "attention residual"), (Names{"attention all-reduce"}));
  EXPECT_EQ(inputs_of(layer, "ffn all-reduce"), (Names{"ffn down"}));
  const auto reduce = problem_of<Collective>(layer, "ffn all-reduce");
  EXPECT_EQ((Counts{reduce.gpus, reduce.bytes}), (Counts{2, Count{512} * 1024 * 2}));
  const auto logits = problem_of<Collective>(plan.segments[1].graph, "gather logits");
  EXPECT_EQ(logits.kind, CollectiveKind::all_gather);
  EXPECT_EQ(logits.bytes, 8000 * 2);
}

TEST(BackwardPass, RunsInReverseWithTwoGemmsForEachLinearLayer) {
  Plan plan = lower_layer(small_model(), {.batch = kTraining}, 0);
  const OperationGraph& graph = plan.segments[0].graph;
  const std::size_t forward = graph.size();
  add_backward(plan, 1);
  Names gemms;
  for (TaskId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    EXPECT_EQ(node.backward, id >= forward) << node.name;
    EXPECT_EQ(node.stream, node.name.ends_with("wgrad") ? 1 : 0) << node.name;
    if (node.backward && node.category() == Category::gemm) gemms.emplace_back(node.name);
  }
  EXPECT_EQ(gemms, (Names{"ffn down dgrad", "ffn down wgrad", "ffn up dgrad", "ffn up wgrad",
                          "attention out dgrad", "attention out wgrad", "qkv dgrad", "qkv wgrad"}));
  EXPECT_EQ(inputs_of(graph, "ffn up wgrad"), (Names{"ffn activation backward"}));
  EXPECT_EQ(inputs_of(graph, "attention backward"), (Names{"attention out dgrad"}));
  EXPECT_EQ(problem_of<Attention>(graph, "attention backward").pass, Pass::backward);
}

TEST(BackwardPass, SavesEachActivationOnce) {
  Plan plan = lower_layer(small_model(), {.batch = kTraining}, 0);
  add_backward(plan);
  // For a token: the inputs of two norms, of qkv and of ffn up; Q, K and V; attention's output,
  // which the projection after it shares; both halves of the gate; and the input of ffn down.
  const double elements = 4 * 1024 + (8 + 2 * 2) * 128 + 1024 + 2 * 4096 + 4096;
  EXPECT_NEAR(Memory(plan).activation_bytes / (512 * 2 * elements), 1, 0.002);
}

Plan with_casts_in(DataType dtype) {
  Plan plan = lower_model(small_model(), {.batch = kTraining, .precision = {dtype}});
  for (Segment& segment : plan.segments) segment.runs = 3;
  add_backward(plan);
  add_casts(plan, {}, "");
  return plan;
}

TEST(CastPass, CastsActivationsInEveryPassAndWeightsOnceInAStep) {
  const Plan plan = with_casts_in(DataType::mxfp8);
  ASSERT_EQ(copies_of(plan), (std::vector{4.0, 1.0, 4.0}));
  const OperationGraph& layer = plan.segments[0].graph;
  EXPECT_EQ(inputs_of(layer, "ffn up"), (Names{"ffn up cast"}));
  EXPECT_EQ(inputs_of(layer, "ffn up cast"), (Names{"ffn norm"}));
  EXPECT_FALSE(problem_of<Gemm>(layer, "ffn up").quantize_input);
  const auto gradient = problem_of<Quantize>(layer, "ffn up dgrad cast");
  EXPECT_EQ((Counts{gradient.rows, gradient.columns}), (Counts{512, 8192}));

  EXPECT_EQ(plan.segments[2].runs, 1);
  EXPECT_EQ(node_names(plan.segments[2].graph),
            (Names{"qkv weight cast", "attention out weight cast", "ffn up weight cast",
                   "ffn down weight cast"}));
  // A copy along each axis, with an 8-bit scale for 32 weights.
  EXPECT_EQ(Memory(plan).training_bytes, 4 * kLayerWeights * 2 * 8.25 / 8);
}

TEST(CastPass, LeavesSixteenBitsAlone) {
  EXPECT_EQ(schedule(with_casts_in(DataType::bf16), hopper()).alone[Category::quantize], 0);
}

Plan with_dropout(DropoutWay way, const DropoutOptions& options = {}) {
  Plan plan = lower_layer(small_model(), {.batch = kTraining}, 0);
  add_backward(plan);
  add_dropout(plan, way, options, hopper());
  return plan;
}

TEST(DropoutPass, EachWayMakesTheMaskInItsOwnPlace) {
  const OperationGraph none = with_dropout(DropoutWay::none).segments[0].graph;
  EXPECT_EQ(none.front().name, "attention out");
  EXPECT_EQ(none.back().name, "attention");

  const OperationGraph fused = with_dropout(DropoutWay::fused).segments[0].graph;
  EXPECT_EQ(node_names(fused), node_names(none));
  EXPECT_EQ(problem_of<Attention>(fused, "attention").dropout, AttentionDropout::fused);

  const OperationGraph sequential = with_dropout(DropoutWay::sequential).segments[0].graph;
  EXPECT_EQ(node_id(sequential, "rng") + 1, node_id(sequential, "attention"));
  EXPECT_EQ(node_named(sequential, "rng").stream, 0);
  EXPECT_EQ(problem_of<Attention>(sequential, "attention").dropout, AttentionDropout::stored);
  const auto mask = problem_of<Rng>(sequential, "rng");
  EXPECT_EQ((Counts{mask.q_len, mask.kv_len, mask.heads}), (Counts{512, 512, 8}));

  const OperationGraph overlap = with_dropout(DropoutWay::overlap).segments[0].graph;
  EXPECT_EQ(node_named(overlap, "rng").stream, 1);
  EXPECT_EQ(inputs_of(overlap, "rng"), Names());
  EXPECT_EQ(inputs_of(overlap, "attention"), (Names{"rope", "rng"}));
}

TEST(DropoutPass, TheBackwardPassMakesItsOwnMaskUnlessItRereads) {
  const OperationGraph again =
      with_dropout(DropoutWay::overlap, {.with_backward = true}).segments[0].graph;
  EXPECT_EQ(inputs_of(again, "rng backward"), (Names{"attention"}));
  EXPECT_EQ(inputs_of(again, "attention backward").back(), "rng backward");
  const OperationGraph reread =
      with_dropout(DropoutWay::overlap, {.with_backward = true, .rereads = true}).segments[0].graph;
  EXPECT_EQ(reread.size() + 1, again.size());
  EXPECT_EQ(node_id(reread, "rng backward"), reread.size());
}

TEST(DropoutPass, OnlyTheOperationsBesideTheGeneratorLeaveItRoom) {
  Plan plan = with_dropout(DropoutWay::overlap);
  leave_room_for_masks(plan, 2, hopper());
  const Count threads = predict(mask_of(plan), hopper()).lowered.kernels[0].footprint.threads;
  for (const Node& node : plan.segments[0].graph) {
    EXPECT_EQ(node.leaves.threads, node.name == "rng" || node.name == "attention" ? 0 : 2 * threads)
        << node.name;
  }
}

/// Qwen3-30B-A3B, with 48 layers and 8 of 128 experts, on eight GPUs that decode 16 tokens each.
class RoutingPass : public testing::Test {
 protected:
  [[nodiscard]] Plan lowered() const {
    return lower_model(model_, {{.dp = 8, .ep = 8, .expert_tp = 1}, kDecode});
  }
  [[nodiscard]] Plan routed(Policy policy, Dispatch dispatch = Dispatch::all_to_all) const {
    Plan rest = lowered();
    Plan mixtures = take_mixtures(rest);
    add_routing(mixtures,
                {deployment_, model_, hopper(), experts_, Counts(8, 16), policy, dispatch, 3});
    return mixtures;
  }

 private:
  Model model_ = load_model("qwen3-30b-a3b");
  Deployment deployment_ = Deployment{.gpus = 8, .ep = 8, .replication = 1.5}.completed(model_);
  ExpertPlan experts_ = plan_experts(deployment_, model_, hopper().gpu().nvlink);
};

TEST_F(RoutingPass, TakingTheMixturesOutLosesNothing) {
  Plan rest = lowered();
  const Plan mixtures = take_mixtures(rest);
  EXPECT_EQ(node_names(mixtures.segments.at(0).graph), (Names{"router", "experts"}));
  EXPECT_EQ(Memory(mixtures).parameters, 48 * 2048.0 * (128 + 16 * 3 * 768));
  EXPECT_NEAR((schedule(rest, hopper()).seconds + schedule(mixtures, hopper()).seconds) /
                  schedule(lowered(), hopper()).seconds,
              1, 1e-9);
}

TEST_F(RoutingPass, ADrawSendsEveryTokenToItsExpertsAndFollowsTheSlowestGpu) {
  const Segment mixture = routed(Policy::eplb).segments.at(0);
  const Draw draw = mixture.draw(0);
  EXPECT_EQ(node_names(draw.nodes), (Names{"pick replicas", "dispatch", "experts", "combine"}));
  const Counts traffic = problem_of<Exchange>(draw.nodes, "dispatch").traffic;
  ASSERT_EQ(traffic.size(), 8U * 8U);
  for (auto sender = traffic.begin(); sender != traffic.end(); sender += 8)
    EXPECT_EQ(std::accumulate(sender, sender + 8, Count{0}), 16 * 8);

  GpuShare all;
  double longest = 0;
  for (const GpuShare& share : draw.shares.each) {
    all.add(share, 1);
    longest = std::max(longest, share.seconds);
  }
  EXPECT_EQ(all.tokens, 8 * 16 * 8);
  EXPECT_DOUBLE_EQ(all.slowest, 1);
  EXPECT_DOUBLE_EQ(predict(node_named(draw.nodes, "experts").item, hopper()).estimate.seconds,
                   longest);
  EXPECT_EQ(problem_of<Exchange>(mixture.draw(0).nodes, "dispatch").traffic, traffic);
  EXPECT_NE(problem_of<Exchange>(mixture.draw(1).nodes, "dispatch").traffic, traffic);
}

TEST_F(RoutingPass, ALayerCostsTheMeanOfItsDraws) {
  const Plan plan = routed(Policy::eplb);
  double mean = 0;
  for (const Count sample : {0, 1, 2})
    mean += plan.segments[0].draw(sample).shares.busiest.seconds / 3;
  const PlanCost cost = schedule(plan, hopper());
  EXPECT_NEAR(cost.shares.busiest.seconds / mean, 1, 1e-9);
  EXPECT_NEAR(cost.parts[StepPart::experts] / mean, 48, 1e-7);
  for (const double sum : {cost.limiters.sum(), cost.parts.sum(), cost.categories.sum()})
    EXPECT_NEAR(sum / cost.seconds, 1, 1e-9);
}

TEST_F(RoutingPass, AGatherShowsEveryTokenToEachRouterAndMetroWakesFewerExperts) {
  const Segment metro = routed(Policy::metro, Dispatch::all_gather).segments.at(0);
  EXPECT_EQ(problem_of<Collective>(metro.graph, "dispatch").bytes, 8 * 16 * 2048 * 2);
  EXPECT_EQ(problem_of<Gemm>(metro.graph, "router").m, 8 * 16);
  const Draw draw = metro.draw(0);
  EXPECT_EQ(node_names(draw.nodes), (Names{"pick replicas", "permute", "experts", "combine"}));
  const Segment eplb = routed(Policy::eplb).segments.at(0);
  EXPECT_EQ(problem_of<Gemm>(eplb.graph, "router").m, 16);
  EXPECT_LT(draw.shares.busiest.active_experts, eplb.draw(0).shares.busiest.active_experts);
}

TEST(EnginePass, AddsTheHostsTimeWhileTheGpusIdle) {
  Plan plan = lower_model(small_model(), {{.dp = 2}, kDecode});
  const Cost before = schedule(plan, hopper());
  add_host_work(plan, {.step = 1e-3, .request = 1e-4}, 16);
  const Cost after = schedule(plan, hopper());
  constexpr double kHost = 1e-3 + 16 * 1e-4;
  EXPECT_NEAR(after.seconds - before.seconds, kHost, 1e-12);
  EXPECT_DOUBLE_EQ(after.parts[StepPart::host], kHost);
  EXPECT_DOUBLE_EQ(after.categories[Category::host], kHost);
  EXPECT_DOUBLE_EQ(after.limiters[Limiter::host], kHost);
  EXPECT_EQ(name(after.limiters.largest()), "host");
  EXPECT_NEAR(after.joules - before.joules, 2 * 120 * kHost, 1e-9);  // an H100 idles at 120 W
}

TEST(EnginePass, TakesItsOwnAllReduceForSmallMessagesOnly) {
  const auto impl = [](const Batch& batch) {
    Plan plan = lower_model(small_model(), {{.tp = 8}, batch});
    add_tensor_collectives(plan, 8);
    use_engine_kernels(plan, hopper());
    return node_named(plan.segments[0].graph, "ffn all-reduce").item.impl;
  };
  EXPECT_EQ(impl(kDecode), "low_latency");
  EXPECT_EQ(impl({.prompts = {512, 512, 512}}), "");
}

}  // namespace
}  // namespace warpline
