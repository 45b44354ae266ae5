// Each kind of layer, the types of its matrices, and the switches of an engine's step.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/app.hpp"
#include "tests/support/files.hpp"
#include "workloads/transformer/census.hpp"
#include "workloads/transformer/lower.hpp"

namespace warpline {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr double kToyEmbeddings = 2 * 100 * 64;

/// A model of one such layer, 64 wide, with 8 experts of which a token picks 2.
Model toy_of(const LayerSpec& layer) {
  Model model{.name = "toy",
              .layers = 1,
              .hidden = 64,
              .vocab = 100,
              .heads = 4,
              .experts = 8,
              .topk = 2,
              .expert_ffn = 16};
  model.complete();
  model.set_layers({layer, layer});
  return model;
}

LayerSpec mixer_alone(MixerKind mixer) {
  return {.mixer = mixer, .feed_forward = FeedForwardKind::none, .heads = 4, .head_dim = 16};
}

void expect_census(const LayerSpec& layer, double parameters, double growing, double fixed) {
  const Census census = census_of(toy_of(layer));
  EXPECT_EQ(census.parameters - kToyEmbeddings, parameters);
  EXPECT_EQ(census.growing_bytes_per_token, growing);
  EXPECT_EQ(census.fixed_state_bytes, fixed);
}

std::vector<std::string> node_names(const Model& model, const Batch& batch) {
  std::vector<std::string> names;
  const Plan plan = lower_layer(model, {.batch = batch}, 0);
  for (const Node& node : plan.segments.front().graph) names.push_back(node.name);
  return names;
}

TEST(LayerKinds, AttentionCountsItsGateItsWindowAndItsIndexer) {
  LayerSpec layer = mixer_alone(MixerKind::attention);
  layer.kv_heads = 2;
  layer.output_gate = OutputGate::channel;
  expect_census(layer, 64 * (2 * 64 + 2 * 32 + 64), 2 * 32 * 2, 0);
  layer.output_gate = OutputGate::none;
  layer.keys_are_values = true;
  layer.window = 10;
  expect_census(layer, 64 * (64 + 32 + 64), 0, 10 * 2 * 32 * 2);
  layer.shares_cache = true;
  expect_census(layer, 64 * (64 + 64), 0, 0);
  layer = mixer_alone(MixerKind::attention);
  layer.index = {.topk = 32, .heads = 2, .dim = 8, .block = 16};
  expect_census(layer, 64 * (4 * 64 + 3 * 8), (2 * 64 + 8) * 2, 0);
}

TEST(LayerKinds, AnIndexerRunsOnlyWhereItHasSomethingToChoose) {
  LayerSpec layer = mixer_alone(MixerKind::latent_attention);
  layer.latent_dim = 32;
  layer.q_latent_dim = 24;
  layer.rope_dim = 4;
  layer.index = {.topk = 100, .heads = 2, .dim = 8};
  const double mla = 64 * (24 + 36) + 24 * 64 + 32 * 4 * 24 + 48 * 64;
  expect_census(layer, mla + 64 * 10 + 24 * 16, (36 + 8) * 2, 0);
  EXPECT_THAT(node_names(toy_of(layer), {{1, 100, 100}}), Not(Contains("attention scores")));
  EXPECT_THAT(node_names(toy_of(layer), {{1, 101, 101}}), Contains("attention scores"));
  layer.index.shared = true;
  expect_census(layer, mla, 36 * 2, 0);
  EXPECT_THAT(node_names(toy_of(layer), {{1, 101, 101}}), Not(Contains("attention scores")));
}

TEST(LayerKinds, CompressedAttentionKeepsAWindowAndAnEntryForEveryFewTokens) {
  LayerSpec layer = mixer_alone(MixerKind::compressed_attention);
  layer.q_latent_dim = 24;
  layer.window = 10;
  layer.output_groups = 2;
  layer.output_rank = 12;
  const double plain = 64 * (24 + 16) + 24 * 64 + 2 * 32 * 12 + 24 * 64;
  expect_census(layer, plain, 0, 10 * 16 * 2);
  layer.compression = 8;
  expect_census(layer, plain + 64 * 2 * 16, 16.0 * 2 / 8, 10 * 16 * 2);
  layer.index = {.topk = 4, .heads = 2, .dim = 8};
  expect_census(layer, plain + 64 * (4 * 16 + 4 * 8 + 2) + 24 * 16, (16.0 + 8) * 2 / 8,
                10 * 16 * 2);
  EXPECT_THAT(error_of([&] {
                lower_layer(toy_of(layer), {{.tp = 4}, {{1, 1, 1}}}, 0);
              }),
              HasSubstr("tp '4' does not divide toy's output_groups, 2"));
}

TEST(LayerKinds, RecurrentMixersKeepAStateAndNoCache) {
  LayerSpec layer = mixer_alone(MixerKind::gated_delta);
  layer.linear = {.heads = 4, .key_heads = 2, .head_dim = 8};
  expect_census(layer, 64 * (64 + 32 + 8 + 32) + 4 * 64, 0, 4 * 8 * 8 * 4 + 3 * 64 * 2);
  layer.mixer = MixerKind::kda;
  layer.linear.key_heads = 4;
  expect_census(layer, 64 * (4 * 32 + 4 + 8 + 32) + 8 * 32 + 4 * 96, 0, 4 * 8 * 8 * 4 + 3 * 96 * 2);
  layer.mixer = MixerKind::convolution;
  expect_census(layer, 64 * 4 * 64 + 4 * 64, 0, 3 * 64 * 2);
  // Tensor parallelism splits the state with the heads.
  layer.mixer = MixerKind::kda;
  const Memory half(lower_layer(toy_of(layer), {{.tp = 2}, {{1, 1, 1}}}, 0));
  EXPECT_EQ(2 * half.sequence_bytes(1000), census_of(toy_of(layer)).fixed_state_bytes);
}

TEST(LayerKinds, LatentExpertsAreNarrowAndATokenMeetsOnlyItsOwn) {
  const LayerSpec layer{.mixer = MixerKind::none,
                        .feed_forward = FeedForwardKind::experts,
                        .gated = false,
                        .expert_ffn = 16,
                        .shared_ffn = 10,
                        .shared_gate = true,
                        .expert_latent = 32};
  const double others = 64 * (8 + 2 * 32 + 2 * 10 + 1);
  expect_census(layer, others + 8 * 2 * 32 * 16, 0, 0);
  EXPECT_EQ(toy_of(layer).active_parameters() - kToyEmbeddings, others + 2 * 2 * 32 * 16);
}

TEST(LayerKinds, EachMatrixIsStoredInItsOwnType) {
  LayerSpec layer{.mixer = MixerKind::none, .ffn = 128};
  layer.type_of(Matrix::ffn_up) = {DataType::bf16, DataType::int4, 32, true};
  layer.type_of(Matrix::ffn_down) = {DataType::fp8};
  EXPECT_EQ(census_of(toy_of(layer)).weight_bytes,
            2 * kToyEmbeddings + 2 * 64 * 128 * (0.5 + 2.5 / 32) + 64 * 128);
}

TEST(LayerKinds, AHundredLayersOfThreeKindsAreThreeSegments) {
  Model model{.name = "toy", .layers = 100, .hidden = 64, .vocab = 100, .heads = 4, .ffn = 32};
  model.complete();
  std::vector<LayerSpec> list = model.layer_list();
  for (std::size_t layer = 0; layer < 100; ++layer) {
    if (layer % 4 == 0) list[layer].window = 8;
    if (layer % 2 == 0) continue;
    list[layer].mixer = MixerKind::gated_delta;
    list[layer].linear.heads = 2;
  }
  model.set_layers(list);
  std::vector<double> copies;
  for (const Segment& segment : lower_model(model, {.batch = {{1, 1, 1}}}).segments)
    copies.push_back(segment.copies);
  EXPECT_THAT(copies, ElementsAre(25, 25, 50, 1));
}

TEST(EngineSteps, FusedNormsLeaveNoNormResidualOrCastOfTheirOwn) {
  const std::string block =
      "block --hw h100 --model llama3-70b --dtype fp8 --tp 8 --communicate --phase decode "
      "--batch 8 --seq-len 1000 --format csv";
  const Outcome fused = run_line(block + " --fuse-norms");
  EXPECT_THAT(fused.column("name"),
              ElementsAre("qkv", "rope", "attention", "attention out", "attention all-reduce",
                          "ffn up", "ffn activation", "ffn down", "ffn all-reduce"));
  EXPECT_THAT(fused.column("problem")[5], Not(HasSubstr("input quantised")));
  EXPECT_THAT(fused.column("problem")[3], HasSubstr("input quantised"));
  EXPECT_THAT(run_line(block).column("name"), Contains("ffn norm"));
}

TEST(EngineSteps, EachSwitchSavesTimeInItsOwnPart) {
  const std::string step =
      "moe --hw b200 --model deepseek-v3 --gpus 8 --tp 8 --batch 16 --policy eplb --draws 4 "
      "--format csv --fuse-norms false --fuse-routing false --overlap-shared false "
      "--dependent-launch false ";
  const Outcome none = run_line(step);
  for (const auto& [flag, part] : {std::pair("--fuse-norms", "attention_ms"),
                                   {"--fuse-routing", "permute_ms"},
                                   {"--overlap-shared", "ffn_ms"},
                                   {"--dependent-launch", "head_ms"}}) {
    const Outcome with = run_line(step + flag + " true");
    EXPECT_LT(with.number(part), none.number(part)) << flag;
    EXPECT_LT(with.number("tpot_ms"), none.number("tpot_ms")) << flag;
  }
  const std::string ampere =
      "serve --hw a100 --model llama3-8b --input-len 8 --output-len 8 --concurrency 1 --format csv";
  EXPECT_EQ(run_line(ampere).number("tpot_ms"),
            run_line(ampere + " --dependent-launch false").number("tpot_ms"));
}

TEST(EngineSteps, TwoMicroBatchesHideASlowExchangeButReadTheWeightsTwice) {
  const auto gain = [](const std::string& flags) {
    const std::string step =
        "moe --hw h200 --model deepseek-v3 --gpus 32 --policy eplb --draws 2 --format csv " + flags;
    return run_line(step).number("tpot_ms") /
           run_line(step + " --micro-batches 2").number("tpot_ms");
  };
  EXPECT_GT(gain("--batch 8192 --context 4096"), 1.1);
  EXPECT_GT(gain("--batch 131072 --phase prefill"), 1.1);
  EXPECT_LT(gain("--batch 256"), 0.9);
  expect_refused(
      run_line("moe --hw h200 --model deepseek-v3 --gpus 8 --tp 8 --batch 8 --micro-batches 2"),
      {"micro_batches", "dp"});
}

TEST(EngineSteps, ATypeThatTheGpuLacksIsWidenedAndKeepsItsSize) {
  const std::string serve =
      "serve --model llama3-8b --input-len 128 --output-len 128 --concurrency 1 --format csv ";
  const Outcome widened = run_line(serve + "--hw h100 --dtype nvfp4");
  EXPECT_THAT(widened.err, HasSubstr("h100 cannot multiply in nvfp4"));
  EXPECT_EQ(widened.number("weights_gb"),
            run_line(serve + "--hw b200 --dtype nvfp4").number("weights_gb"));
  EXPECT_EQ(widened.number("tpot_ms"),
            run_line(serve + "--hw h100 --weight-dtype nvfp4").number("tpot_ms"));
  EXPECT_LT(widened.number("tpot_ms"), 0.7 * run_line(serve + "--hw h100").number("tpot_ms"));
}

TEST(EngineSteps, ASplitThatCutsABlockOfScalesIsRefusedForADenseLayer) {
  const std::string block = "block --hw h100 --model deepseek-v3 --seq-len 128 --tp 32 ";
  expect_refused(run_line(block + "--layer 0"), {"tp '32'", "18432", "576", "128"});
  const Outcome experts =
      run_line("block --hw h100 --model qwen3-30b-a3b --dtype fp8_block --seq-len 128 --tp 4");
  EXPECT_EQ(experts.status, 0);
  EXPECT_THAT(experts.err, HasSubstr("is 192"));
}

TEST(TodaysModels, RunInEveryStudyOnHopperAndBlackwell) {
  const std::string folder = in_root("../shared/files/new_configs");
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "no ../shared";
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (!entry.is_directory()) continue;
    const std::string model = " --format csv --model " + entry.path().string();
    const bool has_experts =
        run_line("model --format csv " + entry.path().string()).number("experts") > 0;
    const std::string gpus = has_experts ? " --gpus 64 --tp 2 --draws 2" : " --tp 2";
    for (const std::string hw : {" --hw h200", " --hw b200"}) {
      std::vector<std::string> commands{
          "block --seq-len 5000 --decode-batch 3 --tp 2",
          "block --phase decode --seq-len 50 --batch 4", "train --seq-len 4096 --tp 2",
          "serve --input-len 3000 --output-len 10 --concurrency 32" + gpus,
          "serve --input-len 3000 --output-len 10 --concurrency 2 --requests-per-user 1 "
          "--draft-tokens 2" +
              gpus};
      if (has_experts) commands.push_back("moe --batch 64 --policy metro" + gpus);
      for (const std::string& command : commands) {
        const Outcome outcome = run_line(fmt::format("{}{}{}", command, hw, model));
        ASSERT_EQ(outcome.status, 0) << command << hw << model << outcome.err;
        EXPECT_GT(outcome.number("time_us"), 0) << command << hw << model;
      }
    }
  }
}

}  // namespace
}  // namespace warpline
