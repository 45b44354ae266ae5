#include <gmock/gmock.h>

#include "tests/support/files.hpp"
#include "tests/support/predictions.hpp"
#include "tests/support/property.hpp"
#include "workloads/kernels/sparse_attention/shape.hpp"

namespace warpline {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

/// DeepSeek-V3.2's sizes.
SparseAttention picked_tokens(SparsePart part, Count batch, Count q_len, Count kv_len) {
  return {part, batch, q_len, kv_len, 64};
}

/// A layer of DeepSeek-V4.
SparseAttention pooled(SparseAttention problem, Count compression, Count topk) {
  problem.head_dim = 512;
  problem.compression = compression;
  problem.topk = topk;
  problem.window = 128;
  return problem;
}

/// A layer of MiniMax-M3.
SparseAttention picked_blocks(SparseAttention problem) {
  problem.kv_heads = problem.index_heads = 4;
  problem.values_in_keys = false;
  problem.head_dim = problem.v_head_dim = problem.block = 128;
  problem.index_dtype = DataType::bf16;
  return problem;
}

Prediction sparse_on(std::string_view gpu, const SparseAttention& problem, Count copies = 0) {
  return predict({.problem = problem, .run = {.replay_copies = copies}}, *shared_platform(gpu));
}

TEST(SparseAttention, CountsTheEntriesThatEachQuerySees) {
  check_property([] {
    const Count kv_len = any_size(10);
    SparseAttention problem =
        picked_tokens(SparsePart::attention, 1, any_in<Count>(1, kv_len + 1), kv_len);
    problem.topk = any_size(9);
    problem.window = any_size(8) - 1;
    double attended = 0;
    for (Count position = kv_len - problem.q_len + 1; position <= kv_len; ++position)
      attended += real(std::min(position, problem.topk) + std::min(position, problem.window));
    RC_ASSERT(close(SparseShape(problem).mean_attended() * real(problem.q_len), attended));
  });
}

TEST(SparseAttention, StoresEntriesAsTheLibrariesDo) {
  SparseAttention problem = picked_tokens(SparsePart::attention, 1, 1, 4096);
  EXPECT_EQ(SparseShape(problem).entry_bytes(), 1152);
  EXPECT_EQ(SparseShape(problem).index_key_bytes(), 132);
  EXPECT_EQ(SparseShape(picked_blocks(problem)).entry_bytes(), 512);
  problem.kv_dtype = DataType::fp8;
  problem.index_dtype = DataType::mxfp4;
  EXPECT_EQ(SparseShape(problem).entry_bytes(), 656);
  EXPECT_EQ(SparseShape(problem).index_key_bytes(), 68);
}

TEST(SparseAttention, TheIndexerIsQuadraticAndTheAttentionIsNot) {
  const auto prompt = [](SparsePart part, Count tokens) {
    return sparse_on("h100", picked_tokens(part, 1, tokens, tokens));
  };
  const Prediction indexer = prompt(SparsePart::indexer, 16384);
  EXPECT_DOUBLE_EQ(indexer.lowered.roofline.flop, 2 * (16384.0 * 16385 / 2) * 64 * 128);
  EXPECT_EQ(indexer.lowered.kernels[0].ctas, 16384 / 2);  // 128 rows hold two queries
  EXPECT_NEAR(prompt(SparsePart::indexer, 32768).estimate.seconds / indexer.estimate.seconds, 4,
              0.3);
  EXPECT_NEAR(prompt(SparsePart::attention, 16384).estimate.seconds /
                  prompt(SparsePart::attention, 8192).estimate.seconds,
              2, 0.15);
}

TEST(SparseAttention, DecodeDividesOneQuerysKeysAmongSms) {
  const Prediction indexer = sparse_on("h100", picked_tokens(SparsePart::indexer, 1, 1, 131072));
  EXPECT_EQ(indexer.lowered.kernels[0].ctas, 128);  // 512 trips, four to an SM
  const Prediction attention =
      sparse_on("h100", picked_tokens(SparsePart::attention, 1, 1, 131072));
  EXPECT_THAT(kernel_names(attention), ElementsAre("attention", "combine"));
  EXPECT_EQ(attention.lowered.kernels[0].ctas, 2048 / 64);
  EXPECT_DOUBLE_EQ(attention.lowered.roofline.flop, 2.0 * 64 * 2048 * (576 + 512));
}

TEST(SparseAttention, SelectionReadsOnlyTheRowsThatAreLongerThanTopk) {
  const Prediction mixed = sparse_on("h100", picked_tokens(SparsePart::select, 2, 3000, 3000));
  ASSERT_EQ(mixed.lowered.kernels.size(), 2);
  EXPECT_EQ(mixed.lowered.kernels[0].ctas, 2 * 952);
  EXPECT_EQ(mixed.lowered.kernels[1].ctas, 2 * 2048);
  EXPECT_TRUE(mixed.lowered.kernels[1].fused);
  EXPECT_DOUBLE_EQ(mixed.lowered.roofline.bytes, 4 * (2 * 952 * (2049 + 3000) / 2.0 + 6000 * 2048));
}

TEST(SparseAttention, ARealGatherIsColderThanTheBenchmarks) {
  const SparseAttention problem = picked_tokens(SparsePart::attention, 1, 4096, 131072);
  const Prediction looped = sparse_on("h100", problem, 1);
  const Prediction served = sparse_on("h100", problem);
  EXPECT_TRUE(looped.lowered.plain);
  EXPECT_FALSE(served.lowered.plain);
  // L2 keeps a fifth of the 151 MB cache, so most of the 9.7 GB that are gathered miss it.
  const double gathered = 4096.0 * 2048 * 1152;
  EXPECT_LT(looped.estimate.work[Resource::dram], 0.1 * gathered);
  EXPECT_GT(served.estimate.work[Resource::dram], 0.75 * gathered);
  EXPECT_GT(served.estimate.seconds, 1.2 * looped.estimate.seconds);
}

TEST(SparseAttention, AWindowIsReadFromDramOnceHoweverLongThePrompt) {
  const SparseAttention window =
      pooled(picked_tokens(SparsePart::attention, 1, 131072, 131072), 1, 0);
  const Prediction prompt = sparse_on("h100", window);
  EXPECT_NEAR(prompt.estimate.work[Resource::dram] / prompt.lowered.roofline.bytes, 1, 0.01);
}

TEST(SparseAttention, PoolingShortensTheIndexerAndTheAttention) {
  const SparseAttention indexer = picked_tokens(SparsePart::indexer, 8, 1, 65536);
  EXPECT_DOUBLE_EQ(sparse_on("b200", pooled(indexer, 4, 512)).lowered.roofline.flop,
                   2.0 * 8 * 16384 * 64 * 128);
  const SparseAttention attention = picked_tokens(SparsePart::attention, 8, 1, 32768);
  const auto attended = [&](Count compression, Count topk) {
    return sparse_on("b200", pooled(attention, compression, topk)).lowered.roofline.flop /
           (2.0 * 8 * 64 * 1024);
  };
  EXPECT_DOUBLE_EQ(attended(4, 512), 512 + 128);
  EXPECT_DOUBLE_EQ(attended(128, 1 << 20), 256 + 128);
  EXPECT_DOUBLE_EQ(attended(1, 0), 128);
}

TEST(SparseAttention, EachKvHeadPicksItsOwnBlocks) {
  const auto step = [](SparsePart part) {
    return sparse_on("h100", picked_blocks(picked_tokens(part, 64, 1, 65536)));
  };
  EXPECT_EQ(step(SparsePart::select).lowered.kernels[0].ctas, 64 * 4);
  EXPECT_DOUBLE_EQ(step(SparsePart::select).lowered.roofline.bytes, 64.0 * 4 * (512 + 16) * 4);
  const Prediction attention = step(SparsePart::attention);
  EXPECT_DOUBLE_EQ(attention.lowered.roofline.bytes, 64.0 * (4 * 2048 * 512 + 64 * 256 * 2));
  EXPECT_EQ(name(attention.estimate.limiter()), "dram");
  EXPECT_FALSE(attention.lowered.plain);
}

TEST(SparseAttention, DefaultsToWhatAnEngineRuns) {
  const auto usual = [](std::string_view gpu, Count q_len, DataType cache) {
    SparseAttention problem = picked_tokens(SparsePart::attention, 4, q_len, 8192);
    problem.kv_dtype = cache;
    return std::string(sparse_on(gpu, problem).lowered.impl);
  };
  EXPECT_EQ(usual("h100", 1, DataType::bf16), "fa3");
  EXPECT_EQ(usual("h200", 2, DataType::fp8), "flashmla");
  EXPECT_EQ(usual("h100", 512, DataType::bf16), "flashmla");
  EXPECT_EQ(usual("gb200", 1, DataType::bf16), "trtllm_gen");
  EXPECT_EQ(usual("b200", 512, DataType::bf16), "flashmla");
  EXPECT_EQ(usual("b200", 512, DataType::fp8), "trtllm_gen");
  EXPECT_EQ(usual("a100", 1, DataType::fp8), "triton");
}

TEST(SparseAttention, TheModuleHoldsItsProjectionsAndAllThreeKernels) {
  const Prediction module = sparse_on("h100", picked_tokens(SparsePart::module, 1, 1, 4096));
  for (const std::string_view kernel : {"GEMM", "indexer", "select", "attention"})
    EXPECT_THAT(kernel_names(module), Contains(kernel));
  const double weights =
      1536.0 * 64 * (192 + 128) + 7168.0 * (128 + 64) + 2.0 * 64 * 128 * 512 + 64.0 * 128 * 7168;
  const double flop = 2 * (weights + 4096.0 * 64 * 128 + 2048.0 * 64 * (576 + 512));
  EXPECT_DOUBLE_EQ(module.lowered.roofline.flop, flop);
  Platform larger = hopper();
  larger.set("sm.count", "2x");
  EXPECT_DOUBLE_EQ(
      predict({picked_tokens(SparsePart::module, 1, 1, 4096)}, larger).lowered.roofline.flop, flop);
}

TEST(SparseAttention, SelectionHasNoGradientAndKeepsItsPicks) {
  const Case select{picked_tokens(SparsePart::select, 1, 8192, 8192)};
  const Gradient gradient = operation_of(select).gradient(select, DataType::bf16);
  EXPECT_FALSE(gradient.input.has_value());
  EXPECT_DOUBLE_EQ(gradient.saved_bytes, 8192.0 * 2048 * 4);

  const Case forward{picked_tokens(SparsePart::attention, 1, 8192, 8192)};
  const Prediction backward =
      predict(*operation_of(forward).gradient(forward, DataType::bf16).input, hopper());
  EXPECT_DOUBLE_EQ(
      backward.lowered.roofline.flop / predict(forward, hopper()).lowered.roofline.flop,
      (3.0 * 576 + 2 * 512) / (576 + 512));
  EXPECT_FALSE(backward.lowered.plain);
}

TEST(SparseAttention, RefusesWhatNoKernelRuns) {
  const auto refusal = [](std::string_view key, std::string_view value, const char* impl = "") {
    Case item{.problem = picked_tokens(SparsePart::attention, 1, 1, 4096), .impl = impl};
    const auto* field = operation_of(item).parameters.find(key);
    field->set(item, field->parse(value));
    return error_of([&] { predict(item, hopper()); });
  };
  EXPECT_THAT(refusal("q_len", "5000"), HasSubstr("q_len '5000' is more than kv_len '4096'"));
  EXPECT_THAT(refusal("kv_heads", "3"), HasSubstr("heads '64' is not a multiple of kv_heads '3'"));
  EXPECT_THAT(refusal("head_dim", "128"),
              HasSubstr("v_head_dim '512' is more than head_dim '128'"));
  EXPECT_THAT(refusal("topk", "0"), HasSubstr("with a window"));
  EXPECT_THAT(refusal("kv_dtype", "nvfp4"), HasSubstr("not 'nvfp4'"));
  EXPECT_THAT(refusal("batch", "1", "trtllm_gen"), HasSubstr("no kernels for wgmma"));
  EXPECT_THAT(refusal("kv_dtype", "fp8", "fa3"), HasSubstr("fp8 keys; flashmla, triton can"));
  EXPECT_THAT(refusal("part", "indexer", "flashmla"), HasSubstr("'indexer'; deepgemm, triton can"));
  EXPECT_THAT(error_of([] { sparse_on("h100", {.kv_len = 4096}); }), HasSubstr("heads"));
  EXPECT_THAT(error_of([] {
                sparse_on("h100",
                          {.part = SparsePart::select, .kv_len = 4096, .pass = Pass::backward});
              }),
              HasSubstr("no gradient"));
}

SparseAttention any_sparse_problem() {
  const Count kv_len = any_size(17);
  SparseAttention problem = picked_tokens(static_cast<SparsePart>(any_in(0, 4)), any_size(7),
                                          std::min(any_size(13), kv_len), kv_len);
  problem.heads = 4 * any_size(5);
  problem.index_heads = any_size(8);
  if (one_in(2)) problem.kv_dtype = DataType::fp8;
  if (one_in(4)) problem.index_dtype = DataType::mxfp4;
  if (one_in(4) && problem.part != SparsePart::select) problem.pass = Pass::backward;
  if (one_in(3)) return one_in(2) ? pooled(problem, 4, 512) : pooled(problem, 128, kv_len);
  return one_in(3) && problem.part != SparsePart::module ? picked_blocks(problem) : problem;
}

TEST(SparseAttention, RunsOnEveryGpuAndNeverBeatsItsRoofline) {
  check_property([] {
    const Platform& platform = any_platform();
    const Case item{any_sparse_problem()};
    RC_LOG(operation_of(item).describe_problem(item) + " on " + platform.name());
    const Prediction prediction = predict(item, platform);
    RC_ASSERT(std::isfinite(prediction.estimate.seconds));
    // The boost clock may be above the one that the datasheet's peak assumes.
    const ClockSpec& clock = platform.gpu().clock;
    RC_ASSERT(prediction.estimate.seconds * clock.max / clock.datasheet >=
              prediction.lowered.roofline.seconds());
  });
}

TEST(SparseAttention, MoreOfAResourceIsNotSlower) {
  check_property([] {
    const Platform& base = any_platform();
    const SparseAttention problem = any_sparse_problem();
    RC_LOG(sparse_attention_operation().describe_problem({problem}) + " on " + base.name());
    const Names keys{"sm.count",    "smem.size",   "sm.registers",  "l2.size",
                     "tensor.rate", "sm.alu_rate", "dram.bandwidth"};
    Platform changed = base;
    changed.set(keys[any_in<std::size_t>(0, keys.size())], one_in(2) ? "1.25x" : "2x");
    RC_ASSERT(predict({problem}, changed).estimate.seconds <=
              1.01 * predict({problem}, base).estimate.seconds);
  });
}

TEST(WideHeads, AttentionHasTilesForThemOnEveryGpu) {
  for (const Platform& platform : platforms()) {
    for (const auto& [keys, values] : {std::pair<Count, Count>{512, 512}, {192, 128}}) {
      const Attention prompt{1, 4096, 4096, 16, 2, keys, values};
      std::vector<Attention> calls(4, prompt);
      calls[1].write_kv = calls[2].write_kv = true;
      calls[2].q_len = 1;
      calls[3].pass = Pass::backward;
      for (const Attention& call : calls) {
        const Prediction prediction = predict({call}, platform);
        EXPECT_GT(prediction.estimate.seconds, prediction.lowered.roofline.seconds())
            << platform.name() << ", heads of " << keys;
      }
    }
  }
}

}  // namespace
}  // namespace warpline
