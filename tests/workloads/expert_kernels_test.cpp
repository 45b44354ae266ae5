// The libraries whose GEMMs gather their rows, and an engine's choice among all of them.
#include <gmock/gmock.h>

#include "models/tensor_core.hpp"
#include "tests/support/files.hpp"
#include "tests/support/property.hpp"
#include "workloads/kernels/experts/engine_choice.hpp"

namespace warpline {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// DeepSeek-V3's experts, of which the GPU has `local`.
Experts wide_layer(Count tokens, Count local, DataType inputs,
                   std::optional<DataType> weights = {}) {
  return {.tokens = tokens,
          .hidden = 7168,
          .ffn = 2048,
          .topk = 8,
          .experts = 256,
          .local_experts = local,
          .dtype = inputs,
          .weight_dtype = weights};
}

Prediction run_on(std::string_view gpu, const std::string& impl, const Experts& problem) {
  return predict({.problem = problem, .impl = impl}, *shared_platform(gpu));
}

Count token_tile(std::string_view gpu, const std::string& impl, const Experts& problem) {
  return std::get<GemmMapping>(run_on(gpu, impl, problem).lowered.mapping).tile_m;
}

Names kernel_names(std::string_view gpu, const std::string& impl, const Experts& problem) {
  Names names;
  for (const Kernel& kernel : run_on(gpu, impl, problem).lowered.kernels)
    names.push_back(kernel.name);
  return names;
}

std::vector<std::string> notes_on(std::string_view gpu, const Case& item) {
  const Platform& platform = *shared_platform(gpu);
  return operation_of(item).notes(item, predict(item, platform).lowered, platform);
}

/// Of the first GEMM's main loop, over the whole grid.
Demand loop_work(const Lowered& lowered) {
  const Kernel& kernel = lowered.kernels[lowered.main];
  const Phase& loop = *std::ranges::find(kernel.phases, "main loop", &Phase::name);
  Demand work;
  for (const Step& step : loop.steps) work += step.work * (loop.trips * real(kernel.ctas));
  return work;
}

TEST(ExpertTiles, TrtllmGenTakesTheTileBelowTheOneThatHoldsTheLoad) {
  const auto tile = [](Count tokens, Count local, DataType type) {
    return token_tile("b200", "trtllm_gen", wide_layer(tokens, local, type));
  };
  EXPECT_EQ(tile(1, 256, DataType::fp8), 8);
  EXPECT_EQ(tile(1024, 256, DataType::fp8), 16);  // a load of 32
  EXPECT_EQ(tile(1025, 256, DataType::fp8), 32);
  EXPECT_EQ(tile(256, 32, DataType::fp8), 32);  // it reckons with 64 tokens, where 8 come
  EXPECT_EQ(tile(16384, 256, DataType::fp8), 64);
  EXPECT_EQ(tile(16384, 256, DataType::nvfp4), 128);
}

TEST(ExpertTiles, MarlinFillsUnderNineTenthsAndOgsFillsAll) {
  const auto tile = [](const std::string& impl, Count tokens) {
    return token_tile("h100", impl, wide_layer(tokens, 256, DataType::bf16, DataType::mxfp4));
  };
  EXPECT_EQ(tile("marlin", 230), 8);  // a load of 7.19
  EXPECT_EQ(tile("marlin", 231), 16);
  EXPECT_EQ(tile("marlin", 1024), 48);
  EXPECT_EQ(tile("marlin", 16384), 64);
  EXPECT_EQ(tile("triton_ogs", 1), 16);
  EXPECT_EQ(tile("triton_ogs", 1024), 32);
  EXPECT_EQ(tile("triton_ogs", 16384), 128);
}

TEST(ExpertTiles, TritonGoesByTheCountOfTokens) {
  for (const auto& [tokens, tile] : {std::pair(32, 16), {96, 32}, {512, 64}, {513, 128}})
    EXPECT_EQ(token_tile("h100", "triton", wide_layer(tokens, 256, DataType::bf16)), tile);
  EXPECT_EQ(token_tile("h100", "triton", wide_layer(64, 256, DataType::fp8_block)), 16);
  EXPECT_EQ(token_tile("h100", "triton", wide_layer(8192, 256, DataType::fp8_block)), 64);
}

TEST(ExpertKernels, EachLibraryLaunchesItsOwn) {
  constexpr std::string_view kGemm = "grouped GEMM";
  EXPECT_THAT(kernel_names("b200", "trtllm_gen", wide_layer(1, 256, DataType::nvfp4)),
              ElementsAre("top-k", "quantise input", kGemm, kGemm, "sum"));
  EXPECT_THAT(kernel_names("b200", "trtllm_gen", wide_layer(1, 256, DataType::fp8_block)),
              ElementsAre("top-k", "quantise input", kGemm, "activation", kGemm, "sum"));
  EXPECT_THAT(kernel_names("h100", "triton", wide_layer(8, 256, DataType::bf16)),
              ElementsAre("top-k", kGemm, "activation", kGemm, "sum"));
  EXPECT_THAT(kernel_names("h100", "triton", wide_layer(8, 32, DataType::int8)),
              ElementsAre("top-k", "count", "sort", "quantise input", kGemm, "idle tiles",
                          "activation", "quantise rows", kGemm, "idle tiles", "sum"));
  EXPECT_THAT(kernel_names("h100", "marlin", wide_layer(8, 32, DataType::bf16, DataType::int4)),
              ElementsAre("top-k", "count", "sort", "stream-K grouped GEMM", "activation",
                          "zero results", "stream-K grouped GEMM", "sum"));
}

TEST(ExpertKernels, TheThreePartsOfALayerAddUpToIt) {
  for (const auto& [gpu, impl] : {std::pair("b200", "trtllm_gen"), {"h100", "triton"}}) {
    const auto seconds = [&, gpu = gpu, impl = impl](bool permute, bool multiply, bool unpermute) {
      Experts problem = wide_layer(512, 256, DataType::fp8);
      problem.permute = permute;
      problem.multiply = multiply;
      problem.unpermute = unpermute;
      return run_on(gpu, impl, problem).estimate.seconds;
    };
    const double whole = seconds(true, true, true);
    EXPECT_NEAR(
        seconds(true, false, false) + seconds(false, true, false) + seconds(false, false, true),
        whole, 1e-3 * whole);
  }
}

TEST(ExpertKernels, AnExpertIsPaddedToTheTokenTile) {
  Experts problem = wide_layer(64, 256, DataType::bf16);
  problem.expert_tokens = {9, 0, 1, 8};  // 2 + 1 + 1 tiles of 8
  const Lowered lowered = run_on("b200", "trtllm_gen", problem).lowered;
  EXPECT_EQ(lowered.kernels[lowered.main].ctas, 4 * 4096 / 128);
  EXPECT_DOUBLE_EQ(loop_work(lowered)[Resource::tensor], 2.0 * 32 * 4096 * 7168);
  EXPECT_DOUBLE_EQ(lowered.roofline.flop, 2.0 * 18 * 3 * 2048 * 7168);
  problem.gated = false;
  EXPECT_DOUBLE_EQ(loop_work(run_on("b200", "trtllm_gen", problem).lowered)[Resource::tensor],
                   2.0 * 32 * 2048 * 7168);
}

TEST(ExpertKernels, WeightsAreReadAsStored) {
  const auto bytes_a_weight = [](DataType weights, Count group, bool zero_points) {
    Experts problem = wide_layer(1, 256, DataType::bf16, weights);
    problem.weight_group = group;
    problem.zero_points = zero_points;
    const double bytes = run_on("a100", "marlin", problem).lowered.roofline.bytes;
    return (bytes - 2 * 7168 * 2) / (8.0 * 3 * 7168 * 2048);
  };
  EXPECT_DOUBLE_EQ(bytes_a_weight(DataType::int4, 32, false), 0.5625);
  EXPECT_DOUBLE_EQ(bytes_a_weight(DataType::int4, 128, true), 0.5 + 2.5 / 128);
  EXPECT_DOUBLE_EQ(bytes_a_weight(DataType::mxfp4, 32, false), 0.53125);
  EXPECT_DOUBLE_EQ(bytes_a_weight(DataType::nvfp4, 32, false), 0.5625);
  EXPECT_DOUBLE_EQ(bytes_a_weight(DataType::fp8, 32, false), 1);
}

TEST(ExpertKernels, WeightsAreWidenedAgainForEachTileOfTokens) {
  // 256 experts with 128 tokens each have two tiles of 64. MXFP4 takes 7 ALU instructions for 4.
  const Lowered lowered =
      run_on("h100", "marlin", wide_layer(4096, 256, DataType::bf16, DataType::mxfp4)).lowered;
  const double expected = 2 * 256.0 * 4096 * 7168 * 7 / 4 / 32;
  EXPECT_NEAR(loop_work(lowered)[Resource::alu], expected, 1e-9 * expected);
  const Experts as_stored = wide_layer(4096, 256, DataType::mxfp8, DataType::mxfp4);
  EXPECT_EQ(loop_work(run_on("b200", "trtllm_gen", as_stored).lowered)[Resource::alu], 0);
}

TEST(ExpertKernels, MarlinMultipliesAtTheRateOfMmaSync) {
  const Experts problem = wide_layer(2048, 256, DataType::bf16, DataType::int4);  // full tiles
  const double flop = 2.0 * 16384 * 4096 * 7168;
  EXPECT_NEAR(loop_work(run_on("b200", "marlin", problem).lowered)[Resource::tensor],
              flop / shared_platform("b200")->gpu().tensor.sync_ratio, 1e-9 * flop);
}

TEST(ExpertKernels, TrtllmGenPadsMxfp4AndSaysSo) {
  const Experts gpt_oss{.tokens = 1,
                        .hidden = 2880,
                        .ffn = 2880,
                        .topk = 4,
                        .experts = 128,
                        .dtype = DataType::mxfp8,
                        .weight_dtype = DataType::mxfp4};
  const Lowered lowered = run_on("b200", "trtllm_gen", gpt_oss).lowered;
  EXPECT_EQ(lowered.kernels[lowered.main].ctas, 4 * 2 * 3072 / 128);
  EXPECT_EQ(lowered.regime, "mxfp4 weights");
  EXPECT_THAT(notes_on("b200", {gpt_oss}), ElementsAre(HasSubstr("2880 x 2880 to 3072 x 3072")));
}

TEST(ExpertTuning, LiftsTheBenchmarksSlownessAndEachSideHasANote) {
  Case item{.problem = wide_layer(16384, 256, DataType::fp8_block), .impl = "trtllm_gen"};
  const Prediction untuned = predict(item, *shared_platform("b200"));
  EXPECT_TRUE(untuned.lowered.plain);
  EXPECT_THAT(notes_on("b200", item), ElementsAre(HasSubstr("--tuned")));
  std::get<Experts>(item.problem).tuned = true;
  const Prediction tuned = predict(item, *shared_platform("b200"));
  EXPECT_LT(tuned.estimate.seconds, untuned.estimate.seconds / 1.5);
  EXPECT_FALSE(tuned.lowered.plain);
  EXPECT_THAT(notes_on("b200", item), ElementsAre(HasSubstr("No measurement backs")));
}

TEST(ExpertTuning, ADecodeStepOnTheRulesOwnTileIsStillBackedByMeasurements) {
  Experts problem = wide_layer(16, 256, DataType::nvfp4);
  problem.tuned = true;
  EXPECT_TRUE(run_on("b200", "trtllm_gen", problem).lowered.plain);
}

TEST(ExpertTuning, ASmallSharedMemoryHoldsFewerStages) {
  Platform small("b200");
  small.set("smem.size", "100KiB");
  // A stage of 128 weights and 8 tokens, each 256 bytes deep, takes 34 KiB.
  const Case item{.problem = wide_layer(1, 256, DataType::fp8), .impl = "trtllm_gen"};
  EXPECT_EQ(std::get<GemmMapping>(predict(item, small).lowered.mapping).stages, 2);
}

std::string engine_runs(std::string_view gpu, const Experts& problem) {
  const Case item = as_engine_runs(problem, *shared_platform(gpu));
  const auto& run = std::get<Experts>(item.problem);
  EXPECT_TRUE(run.tuned);
  std::string text = item.impl + " " + std::string(name(run.dtype));
  return run.weight_dtype ? text + " x " + std::string(name(*run.weight_dtype)) : text;
}

TEST(EngineExperts, FollowWhatTheGpuCanDo) {
  using enum DataType;
  EXPECT_EQ(engine_runs("b200", wide_layer(8, 32, nvfp4)), "trtllm_gen nvfp4");
  EXPECT_EQ(engine_runs("gb300", wide_layer(8, 32, bf16, mxfp4)), "trtllm_gen mxfp8 x mxfp4");
  EXPECT_EQ(engine_runs("b200", wide_layer(8, 32, bf16, int4)), "trtllm_gen bf16 x int4");
  EXPECT_EQ(engine_runs("h100", wide_layer(8, 32, bf16)), "triton bf16");
  EXPECT_EQ(engine_runs("h100", wide_layer(8, 256, fp8_block)), "triton fp8_block");
  EXPECT_EQ(engine_runs("h100", wide_layer(8, 32, fp8_block)), "flashinfer_cutlass fp8_block");
  EXPECT_EQ(engine_runs("h200", wide_layer(8, 32, bf16, mxfp4)), "triton_ogs bf16 x mxfp4");
  EXPECT_EQ(engine_runs("h100", wide_layer(8, 32, nvfp4)), "marlin bf16 x nvfp4");
  EXPECT_EQ(engine_runs("a100", wide_layer(8, 32, fp8_block)), "marlin bf16 x fp8_block");
  EXPECT_EQ(engine_runs("a100", wide_layer(8, 32, int8)), "triton int8");
  EXPECT_EQ(engine_runs("l40s", wide_layer(8, 32, bf16, mxfp4)), "marlin bf16 x mxfp4");
  EXPECT_EQ(engine_runs("rtx_5090", wide_layer(8, 32, nvfp4)), "flashinfer_cutlass nvfp4");
  Experts awq = wide_layer(8, 32, fp16, int4);
  awq.weight_group = 128;
  awq.zero_points = true;
  EXPECT_EQ(engine_runs("b200", awq), "marlin fp16 x int4");
}

TEST(EngineExperts, ALoneLayerKeepsItsDefaultUnlessItsWeightsDiffer) {
  EXPECT_EQ(run_on("b200", "", wide_layer(8, 32, DataType::nvfp4)).lowered.impl, "cutlass");
  EXPECT_EQ(run_on("b200", "", wide_layer(8, 32, DataType::fp8_block)).lowered.impl, "deepgemm");
  EXPECT_EQ(run_on("h100", "", wide_layer(8, 32, DataType::bf16, DataType::bf16)).lowered.impl,
            "cutlass");
  EXPECT_EQ(run_on("h100", "", wide_layer(8, 32, DataType::bf16, DataType::int4)).lowered.impl,
            "marlin");
}

TEST(EngineExperts, TypesWithNoKernelAreRefusedByName) {
  const auto error = [](std::string_view gpu, const std::string& impl, const Experts& problem) {
    return error_of([&] { run_on(gpu, impl, problem); });
  };
  Experts int4 = wide_layer(8, 32, DataType::bf16, DataType::int4);
  EXPECT_THAT(error("h100", "cutlass", int4),
              AllOf(HasSubstr("impl 'cutlass'"), HasSubstr("'int4'"), HasSubstr("marlin has one")));
  EXPECT_THAT(error("h100", "trtllm_gen", int4), HasSubstr("impl 'trtllm_gen' has no kernel"));
  EXPECT_THAT(error("h100", "marlin", wide_layer(8, 32, DataType::bf16)),
              HasSubstr("triton has one"));
  EXPECT_THAT(error("h100", "", wide_layer(8, 32, DataType::fp8, DataType::bf16)),
              HasSubstr("dtype 'fp8' with weight_dtype 'bf16'"));
  int4.weight_group = 128;
  EXPECT_THAT(error("b200", "trtllm_gen", int4), HasSubstr("a weight_group of 32"));
}

/// A checkpoint's types: inputs, and weights where they differ.
const auto& checkpoints() {
  using enum DataType;
  static const std::vector<std::pair<DataType, std::optional<DataType>>> all{
      {tf32, {}},  {bf16, {}},  {fp16, {}},    {fp8, {}},     {fp8_block, {}},   {mxfp8, {}},
      {nvfp4, {}}, {mxfp4, {}}, {int8, {}},    {bf16, int4},  {fp16, int4},      {bf16, int8},
      {bf16, fp8}, {fp8, int4}, {bf16, mxfp4}, {bf16, nvfp4}, {bf16, fp8_block}, {fp8, mxfp4}};
  return all;
}

TEST(EngineExperts, EveryCheckpointRunsOnEveryGpu) {
  for (const std::string_view gpu : gpu_shelf().names()) {
    const Platform& platform = *shared_platform(gpu);
    for (const auto& [inputs, weights] : checkpoints()) {
      for (const Count tokens : {1, 100, 16384}) {
        const Case item = as_engine_runs(wide_layer(tokens, 32, inputs, weights), platform);
        const auto [lowered, estimate] = predict(item, platform);
        EXPECT_GE(estimate.seconds, lowered.roofline.seconds()) << gpu << " " << item.impl;
      }
    }
  }
}

Case any_engine_layer(const Platform& platform) {
  const Count experts = any_size(9);
  Experts problem{any_size(14), any_size(13),
                  any_size(14), any_in<Count>(1, std::min<Count>(experts, 8) + 1),
                  experts,      any_in<Count>(1, experts + 1)};
  std::tie(problem.dtype, problem.weight_dtype) =
      checkpoints()[any_in<std::size_t>(1, checkpoints().size())];
  problem.gated = !one_in(4);
  problem.permute = !one_in(4);
  problem.unpermute = !one_in(4);
  return as_engine_runs(problem, platform);
}

TEST(EngineExperts, NeverBeatTheRooflineAndTuningNeverLoses) {
  check_property([] {
    const Platform& platform = any_platform();
    Case item = any_engine_layer(platform);
    const auto [lowered, estimate] = predict(item, platform);
    RC_ASSERT(estimate.seconds * 1.1 >= lowered.roofline.seconds());
    double parts = 0;
    for (const BreakdownItem& part :
         breakdown(lowered.kernels, lowered.main, lowered.roofline, platform.machine(), {}))
      parts += part.seconds;
    RC_ASSERT(close(parts, estimate.seconds));
    std::get<Experts>(item.problem).tuned = false;
    RC_ASSERT(tuning_seconds(lowered.kernels, platform.machine()) <=
              tuning_seconds(predict(item, platform).lowered.kernels, platform.machine()) *
                  (1 + 1e-9));
  });
}

TEST(EngineExperts, MoreOfAResourceIsNeverSlowerByOverOnePercent) {
  check_property([] {
    const Platform& base = any_platform();
    Case item = any_engine_layer(base);
    std::get<Experts>(item.problem).tuned = one_in(2);
    const double before = predict(item, base).estimate.seconds;
    const std::string factor = std::to_string(1 + real(any_size(8)) / 100) + "x";
    for (const std::string_view key : {"sm.count", "clock.max", "sm.alu_rate", "tensor.rate",
                                       "smem.size", "sm.registers", "l2.size", "dram.bandwidth"}) {
      Platform changed = base;
      changed.set(key, factor);
      RC_LOG() << item.impl << " " << key << "\n";
      RC_ASSERT(predict(item, changed).estimate.seconds <= 1.01 * before);
    }
  });
}

TEST(ExpertRecipeFile, ItsTilesReplaceTheOnesThatItInherits) {
  const auto tile_with = [](const std::string& table) {
    const Scratch folder;
    const Case item{
        .problem = wide_layer(8, 32, DataType::bf16),
        .impl = folder.write("mine.toml", "inherits = \"triton\"\n[[tiles]]\n" + table)};
    Platform h100("h100");
    operation_of(item).prepare(item, h100);
    return std::get<GemmMapping>(predict(item, h100).lowered.mapping);
  };
  const std::string sizes = "tile_m = 48\ntile_n = 96\ntile_k = 32\nstages = 5\n";
  EXPECT_EQ(tile_with("dtype = \"bf16\"\n" + sizes), (GemmMapping{48, 96, 32, 1, 1, 5, 1}));
  EXPECT_THAT(error_of([&] { tile_with(sizes); }), HasSubstr("line 3: a tiles table needs dtype"));
  EXPECT_THAT(error_of([&] { tile_with("dtype = \"fp8\"\nweight_dtype = \"bf16\"\n" + sizes); }),
              HasSubstr("no kernel can multiply dtype 'fp8' by weight_dtype 'bf16'"));
}

}  // namespace
}  // namespace warpline
