// One layer's operations, and operations that share a GPU.
#include <gmock/gmock.h>

#include "studies/models/block_request.hpp"
#include "tests/support/files.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/property.hpp"
#include "workloads/plan/corun.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

OperationGraph block_of(const Model& model, const BlockRequest& request) {
  return plan_block(model, request).segments.front().graph;
}

OperationGraph block_of(std::string_view model, const ModelRun& run,
                        BlockPhase phase = BlockPhase::prefill) {
  return block_of(load_model(model), {run, phase});
}

Counts sides(const OperationGraph& block, std::string_view name) {
  const auto gemm = problem_of<Gemm>(block, name);
  return {gemm.m, gemm.n, gemm.k};
}

double gemm_flop(const OperationGraph& block) {
  double flop = 0;
  for (const Node& node : block) {
    if (const auto* gemm = std::get_if<Gemm>(&node.item.problem)) flop += GemmShape(*gemm).flop();
    if (const auto* experts = std::get_if<Experts>(&node.item.problem))
      flop += 2 * 3 * real(experts->completed().routed_tokens * experts->hidden * experts->ffn);
  }
  return flop;
}

TEST(Block, ShardsADenseModel) {
  const OperationGraph block = block_of("llama3-70b", {.batch = 2, .seq_len = 512, .tp = 4});
  EXPECT_THAT(sides(block, "qkv"), ElementsAre(1024, (16 + 2 * 2) * 128, 8192));
  EXPECT_THAT(sides(block, "attention out"), ElementsAre(1024, 8192, 2048));
  EXPECT_THAT(sides(block, "ffn up"), ElementsAre(1024, 2 * 7168, 8192));
  EXPECT_THAT(sides(block, "ffn down"), ElementsAre(1024, 8192, 7168));
  EXPECT_EQ(problem_of<Attention>(block_of("llama3-70b", {.seq_len = 512, .tp = 32}), "attention")
                .kv_heads,
            1);
}

TEST(Block, DoesTwoFlopForEachActiveWeightAndThreeTimesThatInTraining) {
  for (const std::string_view name : model_shelf().names()) {
    Model model = load_model(name);
    // Its layers differ: the training and model tests count them.
    if (!model.pattern.empty() || !model.groups.empty()) continue;
    model.dense_layers.clear();
    const double embeddings = (model.tied_embeddings ? 1 : 2) * real(model.vocab * model.hidden);
    const double forward = 2 * 4096 * (model.active_parameters() - embeddings) / real(model.layers);
    EXPECT_DOUBLE_EQ(gemm_flop(block_of(model, {{.seq_len = 4096}})), forward) << name;
    EXPECT_DOUBLE_EQ(gemm_flop(block_of(model, {{.seq_len = 4096}, BlockPhase::training})),
                     3 * forward)
        << name;
    EXPECT_DOUBLE_EQ(
        gemm_flop(block_of(model, {{.batch = 4096, .seq_len = 9}, BlockPhase::decode})), forward)
        << name;
  }
}

TEST(Block, FewTokensWakeFewExperts) {
  const auto experts = [](Count batch, Count ep) {
    return problem_of<Experts>(
               block_of("deepseek-v3", {.batch = batch, .seq_len = 64, .tp = 8, .ep = ep},
                        BlockPhase::decode),
               "experts")
        .completed();
  };
  EXPECT_EQ(experts(1, 1).active_experts, 8);
  EXPECT_EQ(experts(32, 1).ffn, 2048 / 8);
  EXPECT_EQ(experts(4096, 8).active_experts, 32);
  EXPECT_EQ(experts(4096, 8).ffn, 2048);
  EXPECT_EQ(experts(4096, 8).routed_tokens, 4096);
}

TEST(Block, DecodingTokensJoinAPrefillsProductsAndAllReduces) {
  const BlockRequest request{
      .run = {.seq_len = 500, .tp = 4}, .communicate = true, .decode_batch = 12, .decode_len = 900};
  const OperationGraph dense = block_of(load_model("llama3-70b"), request);
  EXPECT_EQ(problem_of<Gemm>(dense, "ffn up").m, 512);
  EXPECT_EQ(problem_of<Collective>(dense, "ffn all-reduce").bytes, 512 * 8192 * 2);
  EXPECT_EQ(problem_of<Attention>(dense, "attention").q_len, 500);
  EXPECT_EQ(problem_of<Attention>(dense, "decode attention").kv_len, 900);
  const OperationGraph latent = block_of(load_model("deepseek-v3"), request);
  EXPECT_EQ(problem_of<MlaDecode>(latent, "decode attention").batch, 12);
}

TEST(Block, TakesTheModelsTypesUnlessTold) {
  Model model = load_model("deepseek-v3");
  model.unquantized = {Part::qkv};
  const OperationGraph own = block_of(model, {{.seq_len = 64}});
  EXPECT_EQ(problem_of<Gemm>(own, "q up").dtype, DataType::bf16);
  EXPECT_EQ(problem_of<Gemm>(own, "router").dtype, DataType::bf16);
  EXPECT_EQ(problem_of<Experts>(own, "experts").dtype, DataType::fp8_block);
  EXPECT_EQ(
      problem_of<Gemm>(block_of(model, {{.dtype = DataType::nvfp4, .seq_len = 64}}), "q up").dtype,
      DataType::nvfp4);
}

TEST(Block, ALocalLayerSeesItsWindowOrChunk) {
  Model model = load_model("llama3-8b");
  model.window = 1024;
  model.global_layers = {3};
  const auto attention = [&](Count layer) {
    return problem_of<Attention>(block_of(model, {{.seq_len = 4096, .layer = layer}}), "attention");
  };
  EXPECT_EQ(attention(0).window, 1024);
  EXPECT_EQ(attention(3).window, 0);
  model.chunked = true;
  EXPECT_EQ(attention(0).window, 513);  // a chunk's queries see 1 to 1024 keys
  EXPECT_EQ(attention(0).kv_len, 4096 + 512);
}

TEST(Block, WeightGradientsAreOffTheCriticalPath) {
  const OperationGraph block = block_of("llama3-8b", {.seq_len = 4096}, BlockPhase::training);
  EXPECT_THAT(sides(block, "ffn down dgrad"), ElementsAre(4096, 14336, 4096));
  EXPECT_THAT(sides(block, "qkv wgrad"), ElementsAre(6144, 4096, 4096));
  const Timeline timeline = predict(block, Platform("h100"), {}).timeline;
  Names off_path;
  for (TaskId id = 0; id < block.size(); ++id) {
    if (!contains(timeline.critical_path, id) && id + 3 < block.size())
      off_path.emplace_back(block[id].name);
  }
  EXPECT_THAT(off_path, ElementsAre("ffn down wgrad", "ffn up wgrad", "attention out wgrad"));
}

TEST(Block, AnImpossibleShardIsRefused) {
  const auto refusal = [](std::string_view model, const ModelRun& run) {
    return error_of([&] { block_of(model, run); });
  };
  EXPECT_THAT(refusal("llama3-70b", {.seq_len = 8, .tp = 3}),
              HasSubstr("tp '3' does not divide llama3-70b's heads, 64"));
  EXPECT_THAT(refusal("mixtral-8x7b", {.seq_len = 8, .tp = 16, .ep = 16}),
              HasSubstr("ep '16' does not divide"));
  EXPECT_THAT(refusal("mixtral-8x7b", {.seq_len = 8, .tp = 2, .ep = 4}),
              HasSubstr("must divide tp"));
  EXPECT_THAT(refusal("llama3-8b", {.seq_len = 8, .layer = 32}), HasSubstr("layers 0 to 31"));
}

TEST(Elementwise, MovesEachTensorOnceAndAWarmOneStaysInL2) {
  const Platform platform("h100");
  const auto dram = [&](const Elementwise& problem) {
    return predict({problem}, platform).estimate.work[Resource::dram] / (2 * 1024 * 1024);
  };
  EXPECT_DOUBLE_EQ(dram({ElementwiseKind::norm, 1024, 1024}), 2);
  EXPECT_DOUBLE_EQ(dram({ElementwiseKind::gated_activation, 1024, 1024}), 3);
  EXPECT_DOUBLE_EQ(dram({ElementwiseKind::gated_activation, 1024, 1024, 1, Pass::backward}), 5);
  EXPECT_DOUBLE_EQ(dram({ElementwiseKind::combine, 1024, 1024, 8}), 9);
  EXPECT_LT(dram({ElementwiseKind::norm, 1024, 1024, 1, Pass::forward, true}), 0.01);
}

OperationGraph any_block() {
  static const std::vector<Model> models = [] {
    std::vector<Model> all;
    for (const std::string_view name : model_shelf().names()) all.push_back(load_model(name));
    return all;
  }();
  const ModelRun run{.dtype = DataType::bf16,
                     .batch = any_size(6),
                     .seq_len = any_size(15),
                     .tp = Count{1} << any_in(0, 4)};
  return block_of(models[any_in<std::size_t>(0, models.size())],
                  {run, static_cast<BlockPhase>(any_in(0, 3))});
}

TEST(GraphProperties, AGraphOfOneTaskIsThatTaskAlone) {
  check_property([] {
    const Platform& platform = any_platform();
    const OperationGraph block = any_block();
    Case item = block[any_in<std::size_t>(0, block.size())].item;
    item.run = {.replay_copies = one_in(2) ? 6 : 0,
                .sustained = one_in(2),
                .locked_mhz = one_in(4) ? 1200.0 : 0};
    RC_ASSERT(close(predict(OperationGraph{{"alone", item}}, platform, item.run).timeline.seconds,
                    predict(item, platform).estimate.seconds));
  });
}

TEST(GraphProperties, RealKernelsNeverOverfillAResourceOrBeatTheCriticalPath) {
  check_property([] {
    const Platform& platform = any_platform();
    OperationGraph graph = any_block();
    for (Node& node : graph) node.stream = any_in<Count>(0, 3);
    const Timeline timeline = predict(graph, platform, {.sustained = true}).timeline;
    RC_ASSERT(timeline.seconds >= timeline.critical_seconds * (1 - 1e-6));
    for (const TaskTimes& times : timeline.tasks)
      RC_ASSERT(times.seconds() >= times.alone.seconds * (1 - 1e-6));
    for (const Interval& interval : timeline.intervals) {
      for (const Resource resource : kEvery<Resource>)
        RC_ASSERT(interval.utilisation[resource] <= 1 + 1e-9);
    }
  });
}

TEST(Corun, AHopperGemmAdmitsNothingUntilRoomIsCarvedOut) {
  const Platform platform("h100");
  const OperationGraph graph{{"gemm", {Gemm{8192, 8192, 8192}}},
                             {"rng", {Rng{.q_len = 8192, .heads = 16}}, {}, 1}};
  const Corun blocked = corun(graph, 0, platform, {});
  EXPECT_EQ(blocked.together.timeline.tasks[1].start, blocked.together.timeline.tasks[0].end);
  EXPECT_EQ(blocked.contended(1), "sm.registers");
  const Corun carved = corun(graph, 1, platform, {});
  EXPECT_EQ(carved.together.timeline.tasks[1].start, 0);
  EXPECT_GT(carved.slowdown(0), 1);
  EXPECT_LT(carved.together.timeline.seconds, 0.9 * carved.sequential_seconds);
  // Half of the registers cannot hold the best tile.
  const Corun cramped = corun(graph, 8, platform, {});
  EXPECT_GT(cramped.together.timeline.tasks[0].alone.seconds, 1.05 * cramped.alone_seconds[0]);
}

TEST(Corun, CarvedRoomIsKeptWhateverTheOrderOrPriority) {
  const Node gemm{"gemm", {Gemm{8192, 8192, 8192}}};
  const Node rng{"rng", {Rng{.q_len = 8192, .heads = 128}}, {}, 1, 5};
  const Node copy{"copy", {Elementwise{ElementwiseKind::residual, 65536, 8192}}, {}, 2};
  const Timeline timeline =
      corun({gemm, rng, copy, gemm}, 1, Platform("h100"), {}).together.timeline;
  for (const TaskTimes& times : timeline.tasks) EXPECT_EQ(times.start, times.ready);
}

TEST(Corun, AStreamingNeighbourTakesPartOfL2) {
  const OperationGraph graph{
      {"gemm", {Gemm{16384, 16384, 8192}}},
      {"copy", {Elementwise{ElementwiseKind::residual, 1 << 20, 8192}}, {}, 1}};
  const Corun result = corun(graph, 1, Platform("h100"), {});
  EXPECT_GT(result.together.cache_loss[0], 0);
  EXPECT_EQ(result.together.cache_loss[1], 0);
}

}  // namespace
}  // namespace warpline
