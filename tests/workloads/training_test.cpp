// Quantising kernels, the scan, hybrid models, and the casts of a training graph.
#include <gmock/gmock.h>

#include "studies/models/block_request.hpp"
#include "tests/support/files.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/predictions.hpp"
#include "workloads/plan/casts.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {
namespace {

using enum DataType;
using testing::ElementsAre;
using testing::HasSubstr;

const Platform& b200() {
  static const Platform platform("b200");
  return platform;
}

Prediction cast(const Quantize& problem) { return predict({problem}, b200()); }

Names kernels_of(const Quantize& problem) { return kernel_names(cast(problem)); }

TEST(Quantize, MovesWhatTheFormatsSay) {
  constexpr Count kSide = 32768;
  const auto dram = [](const Quantize& problem) {
    return cast(problem).estimate.work[Resource::dram] / square(kSide);
  };
  // Two bytes in for the maximum and two for the cast; 4.5 bits out each way.
  EXPECT_NEAR(dram({kSide, kSide, nvfp4, Orientation::both}), 5.125, 1e-3);
  EXPECT_NEAR(dram({kSide, kSide, mxfp4}), 2 + 4.25 / 8, 1e-3);
  EXPECT_NEAR(dram({kSide, kSide, mxfp8, Orientation::both}), 2 + 2 * 8.25 / 8, 1e-3);
  EXPECT_NEAR(dram({kSide, kSide, fp8}), 5, 1e-3);
  // Scales are padded to 128 x 4: 256 x 4 along rows, and 128 x 12 along columns.
  EXPECT_EQ((Quantize{130, 20, nvfp4, Orientation::both}.output_bytes()),
            130 * 20 + 256 * 4 + 128 * 12);
  EXPECT_EQ((Quantize{256, 256, fp8_block, Orientation::rows, true}.output_bytes()), 65536 + 4 * 4);
}

TEST(Quantize, RunsFusedOrApart) {
  Quantize problem{4096, 4096, nvfp4, Orientation::both, false, true};
  EXPECT_THAT(kernels_of(problem), ElementsAre("amax", "cast"));
  const double fused = cast(problem).estimate.seconds;
  problem.fused = false;
  EXPECT_THAT(kernels_of(problem),
              ElementsAre("Hadamard transform", "amax", "cast", "cast", "swizzle scales"));
  EXPECT_GT(cast(problem).estimate.seconds, 1.2 * fused);
  EXPECT_THAT(kernels_of({64, 64, mxfp8}), ElementsAre("cast"));
}

TEST(Quantize, StochasticRoundingPaysForPhiloxsMultiplies) {
  const auto multiplies = [](Count rounds) {
    return cast({.rows = 1024, .columns = 1024, .stochastic = true, .rounds = rounds})
        .estimate.work[Resource::imul];
  };
  // A call serves 16 elements, and a round has two wide multiplies, which each take two slots.
  EXPECT_NEAR(multiplies(10) - multiplies(7), 3 * 2 * 2 * 1024.0 * 1024 / 16 / 32, 1e-6);
  EXPECT_EQ(cast({1024, 1024}).estimate.work[Resource::imul], 0);
}

TEST(Quantize, RefusesWhatTheTypeOrTheGpuLacks) {
  EXPECT_THAT(error_of([] { cast({64, 64, bf16}); }), HasSubstr("'bf16' has no scales"));
  EXPECT_THAT(error_of([] {
                cast({.rows = 64, .columns = 64, .dtype = mxfp4, .part = QuantizePart::amax});
              }),
              HasSubstr("no scale for the whole tensor"));
  EXPECT_THAT(error_of([] {
                predict({Quantize{64, 64}}, Platform("h100"));
              }),
              HasSubstr("lacks dtype 'nvfp4'"));
}

TEST(Scan, IsLinearInTheLengthAndOneTokenReadsAndWritesTheState) {
  const auto scan = [](Count batch, Count length) {
    return predict({Scan{batch, length, 128}}, b200()).estimate;
  };
  EXPECT_NEAR(scan(1, 65536).seconds / scan(1, 32768).seconds, 2, 0.02);
  EXPECT_NEAR(scan(64, 1).work[Resource::dram] / (64.0 * 128 * 64 * 128 * 4), 2, 0.02);
}

TEST(Hybrid, ThePapersModelHasItsLayersAndWeights) {
  const Model model = load_model("nemotron-h-12b");
  EXPECT_EQ(model.layers_like({.mixer = Mixer::mamba}), 28);
  EXPECT_EQ(model.layers_like({.mixer = Mixer::ffn}), 28);
  EXPECT_EQ(model.kv_bytes_per_token(), 6 * 2 * 8 * 128 * 2);
  const double mamba = 5120.0 * (3 * 10240 + 2 * 8 * 128 + 128) + 4 * (10240 + 2 * 8 * 128);
  EXPECT_EQ(model.parameters(), 28 * (mamba + 2.0 * 5120 * 20480) +
                                    6 * 5120.0 * (2 * 5120 + 2 * 1024) + 2.0 * 131072 * 5120);
  const Plan block = plan_block(model, {{.seq_len = 64, .layer = 0}});
  EXPECT_THAT(node_names(block.segments.front().graph),
              ElementsAre("mamba norm", "mamba in", "convolution", "scan", "gated norm",
                          "mamba out", "mamba residual"));
}

TEST(Hybrid, TheNemotronConfigHasItsNamesSize) {
  const std::string path = in_root("../shared/files/configs/Nemotron-H-56B-Base-8K");
  if (!std::filesystem::exists(path)) GTEST_SKIP() << "no ../shared";
  const Model model = load_model(path);
  EXPECT_NEAR(model.parameters(), 56.3e9, 0.1e9);
  EXPECT_EQ(model.kv_bytes_per_token(), 10 * 2 * 8 * 128 * 2);
}

TEST(Hybrid, ABadPatternIsRefused) {
  Model model = load_model("nemotron-h-12b");
  model.pattern.pop_back();
  EXPECT_THAT(error_of([&] { model.complete(); }), HasSubstr("lists 61 layers"));
  model.pattern += 'x';
  EXPECT_THAT(error_of([&] { model.complete(); }), HasSubstr("'x' at layer 61"));
}

TEST(Casts, EachOperandIsQuantisedOnceAsThePapersTableSays) {
  Plan plan =
      plan_block(load_model("llama3-8b"), {{.dtype = nvfp4, .seq_len = 512}, BlockPhase::training});
  const std::size_t without_casts = plan.segments.front().graph.size();
  add_casts(plan, b200().recipe_named<TrainingRecipe>("paper"), "");
  ASSERT_EQ(plan.segments.size(), 2U);
  const OperationGraph& graph = plan.segments[0].graph;
  const OperationGraph& weights = plan.segments[1].graph;
  const auto described = [](const OperationGraph& nodes) {
    std::vector<std::string> lines;
    for (const Node& node : nodes) {
      if (node.name.starts_with("ffn down") && node.name.ends_with("cast"))
        lines.push_back(operation_of(node.item).describe_problem(node.item));
    }
    return lines;
  };
  EXPECT_THAT(described(graph),
              ElementsAre("quantise 512 x 14336 to nvfp4, both ways, Hadamard",
                          "quantise 512 x 4096 to nvfp4, both ways, Hadamard, stochastic"));
  EXPECT_THAT(described(weights), ElementsAre("quantise 4096 x 14336 to nvfp4, both ways, 2D"));
  EXPECT_EQ(graph.size(), without_casts + 8);
}

}  // namespace
}  // namespace warpline
