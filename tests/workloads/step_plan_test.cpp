// What each layout of a training step sends and stores, against the textbook's formulas.
#include <gmock/gmock.h>

#include "tests/support/jobs.hpp"
#include "workloads/training/step_memory.hpp"

namespace warpline {
namespace {

using enum CollectiveKind;

constexpr double kSbh = ToyJob::kSbh;
constexpr double kActivation = 2 * kSbh;  // bytes
constexpr double kLayerWeights = ToyJob::kLayerWeights;
constexpr double kAllWeights = 8 * kLayerWeights + 2 * 2048 * 1024;

double bytes_of(const OperationGraph& graph, CollectiveKind kind) {
  double bytes = 0;
  for (const Node& node : graph) {
    const auto* collective = std::get_if<Collective>(&node.item.problem);
    if (collective != nullptr && collective->kind == kind) bytes += real(collective->bytes);
  }
  return bytes;
}

double gemm_flop(const OperationGraph& graph) {
  double flop = 0;
  for (const Node& node : graph) {
    if (const auto* gemm = std::get_if<Gemm>(&node.item.problem)) flop += GemmShape(*gemm).flop();
  }
  return flop;
}

/// A layer's saved activations, in units of s b h.
double saved_sbh(const ToyJob& toy) {
  double bytes = 0;
  for (const Node& node : toy.layer().forward) bytes += node.kept.activation_bytes;
  return bytes / kSbh;
}

MemoryBytes peak_of(const ToyJob& toy) {
  return step_memory(lower_step(toy.job()), toy.job()).peak;
}

TEST(TensorParallel, ALayerAllReducesItsActivationsTwiceEachWay) {
  const Unit layer = ToyJob{{.tp = 4}}.layer();
  EXPECT_EQ(bytes_of(layer.forward, all_reduce), 2 * kActivation);
  EXPECT_EQ(bytes_of(layer.backward, all_reduce), 2 * kActivation);
  EXPECT_EQ(gemm_flop(layer.forward), 2 * 2048 * kLayerWeights / 4);
  EXPECT_EQ(gemm_flop(layer.backward), 2 * gemm_flop(layer.forward));
}

TEST(TensorParallel, SequenceParallelismGathersTheInputsAgainForTheWeightGradients) {
  for (const bool overlaps : {false, true}) {
    const Unit layer =
        ToyJob{.layout = {.tp = 4, .sp = true},
               .framework = {.overlap_tensor_backward = overlaps, .overlap_tensor = overlaps}}
            .layer();
    EXPECT_EQ(bytes_of(layer.forward, all_gather), 2 * kActivation);
    EXPECT_EQ(bytes_of(layer.forward, reduce_scatter), 2 * kActivation);
    EXPECT_EQ(bytes_of(layer.backward, all_gather), 4 * kActivation);
    EXPECT_EQ(bytes_of(layer.backward, reduce_scatter), 2 * kActivation);
    EXPECT_EQ(bytes_of(layer.forward, all_reduce), 0);
  }
}

// A send is an all-to-all between two GPUs, so it counts twice its bytes.
TEST(ContextParallel, ARingSendsAGpusKeysAndValuesToEachPeerAndTwiceThatBack) {
  const double own_kv = 2 * kActivation / 4;
  const Unit layer = ToyJob{{.cp = 4}}.layer();
  EXPECT_EQ(bytes_of(layer.forward, all_to_all) / 2, 3 * own_kv);
  EXPECT_EQ(bytes_of(layer.backward, all_to_all) / 2, 6 * own_kv);
  EXPECT_EQ(gemm_flop(layer.forward), 2 * 512 * kLayerWeights);
}

TEST(ContextParallel, AnAllToAllTradesQueriesKeysValuesAndTheOutput) {
  const Unit layer = ToyJob{{.cp = 4, .cp_comm = ContextExchange::a2a}}.layer();
  EXPECT_EQ(bytes_of(layer.forward, all_to_all), 4 * kActivation / 4);
  EXPECT_EQ(bytes_of(layer.backward, all_to_all), 4 * kActivation / 4);
}

TEST(ContextParallel, EveryExchangeLeavesAGpuItsShareOfAttention) {
  const auto attention_flop = [](const TrainingLayout& layout) {
    double flop = 0;
    for (const Node& node : ToyJob{layout}.layer().forward) {
      if (const auto* attention = std::get_if<Attention>(&node.item.problem))
        flop += AttentionShape(*attention).flop();
    }
    return flop;
  };
  for (const auto way : {ContextExchange::p2p, ContextExchange::a2a, ContextExchange::all_gather})
    EXPECT_NEAR(attention_flop({.cp = 4, .cp_comm = way}) / attention_flop({}), 0.25, 0.001);
}

TEST(ExpertParallel, AGpuOffersTopkCopiesOfItsTokensAndExpertsHaveFewerReplicas) {
  const Unit layer = ToyJob{.layout = {.dp = 8, .ep = 4},
                            .model = toy_gpt("experts = 16\ntopk = 2\nexpert_ffn = 512\n"),
                            .framework = {.fuse_exchange = false}}
                         .layer();
  EXPECT_EQ(bytes_of(layer.forward, all_to_all), 2 * 2 * kActivation);
  EXPECT_EQ(bytes_of(layer.backward, all_to_all), 2 * 2 * kActivation);
  ASSERT_EQ(layer.weights.size(), 2U);
  EXPECT_EQ(layer.weights[0].replicas, 8);
  EXPECT_EQ(layer.weights[1].replicas, 2);
  EXPECT_EQ(layer.weights[1].parameters, 4 * 2 * 1024 * 512);
}

TEST(DataParallel, EachZeroStageSendsWhatItsPaperSays) {
  constexpr double kNorms = 4096;  // the most weights that a layer's two norms may add
  const Unit whole = ToyJob{{.dp = 4, .zero = 0}}.layer();
  EXPECT_NEAR(bytes_of(whole.reduce, all_reduce) / 4, kLayerWeights, kNorms);
  EXPECT_TRUE(whole.gather.empty());
  const Unit sharded = ToyJob{{.dp = 4, .zero = 1}}.layer();
  EXPECT_NEAR(bytes_of(sharded.reduce, reduce_scatter) / 4, kLayerWeights, kNorms);
  EXPECT_NEAR(bytes_of(sharded.gather, all_gather) / 2, kLayerWeights, kNorms);
  EXPECT_EQ(bytes_of(sharded.reduce, all_reduce), 0);
  const Unit hybrid = ToyJob{{.dp = 32, .zero = 3, .shard_group = 8}}.layer();
  EXPECT_EQ(bytes_of(hybrid.reduce, all_reduce), bytes_of(hybrid.reduce, reduce_scatter) / 8);
}

TEST(Ranks, ReplicasAreTpApartAndStagesCrossTheNetworkFirst) {
  const ToyJob toy{{.tp = 2, .dp = 2, .pp = 4}};
  EXPECT_EQ(std::get<Collective>(toy.layer().gather.front().item.problem).stride, 2);
  // A node of eight GPUs holds two stages.
  EXPECT_FALSE(cut_leaves_domain(0, toy.layout, hopper().gpu()));
  EXPECT_TRUE(cut_leaves_domain(1, toy.layout, hopper().gpu()));
}

TEST(Recomputation, FullRepeatsTheForwardPassWithItsTransfers) {
  const Unit layer = ToyJob{{.tp = 2, .recompute = Recompute::full}}.layer();
  EXPECT_EQ(gemm_flop(layer.backward), 3 * gemm_flop(layer.forward));
  EXPECT_EQ(bytes_of(layer.backward, all_reduce), 4 * kActivation);
}

// Korthikanti's 34 and 10 count two masks of the residuals' dropout, which are not modelled.
TEST(ActivationMemory, FollowsKorthikanti) {
  constexpr double kStatistics = 0.05;  // of the softmax and the norms
  EXPECT_NEAR(saved_sbh({}), 32, kStatistics);
  EXPECT_NEAR(saved_sbh({{.tp = 4}}), 8 + 24 / 4.0, kStatistics);
  EXPECT_NEAR(saved_sbh({{.tp = 4, .sp = true}}), 32 / 4.0, kStatistics);
  EXPECT_NEAR(saved_sbh({{.cp = 4}}), 32 / 4.0, kStatistics);
  EXPECT_NEAR(saved_sbh({{.recompute = Recompute::full}}), 2, kStatistics);

  ToyJob unfused{.attention_impl = "unfused", .dropout = DropoutWay::sequential};
  EXPECT_NEAR(saved_sbh(unfused), 32 + 5 * 8 * 2048 / 1024.0, kStatistics);
  unfused.layout.recompute = Recompute::selective;
  EXPECT_LE(saved_sbh(unfused), 32 + kStatistics);
}

TEST(ActivationMemory, AStoredMaskTakesABitForEachCausalScore) {
  const double bits = 8 * 2048.0 * 2048 / 2;
  EXPECT_EQ(saved_sbh({.dropout = DropoutWay::fused}), saved_sbh({}));
  for (const DropoutWay way : {DropoutWay::sequential, DropoutWay::overlap})
    EXPECT_NEAR(saved_sbh({.dropout = way}) - saved_sbh({}), bits / 8 / kSbh, 0.001);
}

TEST(ActivationMemory, APipelinesFirstStageHoldsAPassForEachStage) {
  const auto layers_held = [](const TrainingLayout& layout) {
    return peak_of({layout})[MemoryKind::activations] / kSbh / saved_sbh({});
  };
  EXPECT_NEAR(layers_held({.pp = 4, .passes = 16}), 8, 0.1);
  EXPECT_NEAR(layers_held({.pp = 4, .passes = 3}), 6, 0.1);
  EXPECT_NEAR(layers_held({.pp = 4, .vpp = 2, .passes = 16}), 8 * (1 + 3 / 8.0), 0.1);
}

TEST(StateMemory, EachZeroStageDividesItsPart) {
  const auto bytes_a_weight = [](Count zero, Count dp) {
    const MemoryBytes peak = peak_of({{.dp = dp, .zero = zero}});
    return (peak[MemoryKind::weights] + peak[MemoryKind::gradients] + peak[MemoryKind::optimizer]) /
           kAllWeights;
  };
  EXPECT_NEAR(bytes_a_weight(0, 4), 18, 0.01);
  EXPECT_NEAR(bytes_a_weight(1, 4), 6 + 12 / 4.0, 0.01);
  // FSDP's shards take 16 bytes a weight over the replicas, beside what is in flight.
  for (const Count zero : {2, 3})
    EXPECT_NEAR(bytes_a_weight(zero, 4) - bytes_a_weight(zero, 8), 16 / 4.0 - 16 / 8.0, 0.01);
  EXPECT_LT(bytes_a_weight(3, 8), bytes_a_weight(2, 8) - 1);
}

}  // namespace
}  // namespace warpline
