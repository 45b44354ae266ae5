// Attention's demand, against values worked by hand and the FlashAttention-4 paper's.
#include <gmock/gmock.h>

#include "tests/support/files.hpp"
#include "tests/support/predictions.hpp"
#include "workloads/kernels/attention/backward.hpp"
#include "workloads/kernels/attention/forward.hpp"
#include "workloads/kernels/attention/operation.hpp"
#include "workloads/kernels/attention/softmax.hpp"

namespace warpline {
namespace {

using Resource::tensor, Resource::fma, Resource::sfu, Resource::smem, Resource::dram;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

const Platform& blackwell() {
  static const Platform platform("b200");
  return platform;
}

/// `values` is "name=value name=value", over 4096 tokens and 16 heads.
Case case_of(std::string_view values, std::string_view op = "attention") {
  const Operation& operation = operation_named(op);
  Case item = operation.blank;
  const std::string all =
      (op == "attention" ? "q_len=4096 heads=16 head_dim=128 " : "kv_len=4096 heads=16 ") +
      std::string(values);
  for (const std::string_view value : split(trim(all), ' ')) {
    const Names sides = split(value, '=');
    operation.parameters.assign(item, sides.front(), sides.back());
  }
  return item;
}

Prediction on(const Platform& platform, std::string_view values,
              std::string_view op = "attention") {
  return predict(case_of(values, op), platform);
}

double seconds(const Platform& platform, std::string_view values) {
  return on(platform, values).estimate.seconds;
}

AttentionVariant variant_of(const Prediction& prediction) {
  return std::get<AttentionVariant>(prediction.lowered.mapping);
}

const Kernel& main_kernel(const Prediction& prediction) {
  return prediction.lowered.kernels[prediction.lowered.main];
}

/// One CTA of fa4 on B200, with no exponential emulated.
class Tile {
 public:
  explicit Tile(const std::string& values)
      : item_(case_of("impl=fa4 emulated_exp=0 tile_n=128 " + values)),
        shape_(attention_shape(item_)),
        context_{shape_, attention_recipe(blackwell(), "fa4", shape_), blackwell().gpu(),
                 blackwell().machine()},
        plan_(plan_attention(variant_of(predict(item_, blackwell())), context_)) {}

  [[nodiscard]] const AttentionPlan& plan() const { return plan_; }
  [[nodiscard]] Demand exponentials() const { return Softmax(plan_, context_).exponentials(); }

 private:
  Case item_;
  AttentionShape shape_;
  AttentionContext context_;
  AttentionPlan plan_;
};

double cycles(const Demand& work, Resource resource) {
  return work[resource] * blackwell().machine().cost[resource];
}

// arXiv 2603.05451, Table 1.
TEST(Fa4Paper, ForwardCyclesPerTile) {
  struct Row {
    const char* tile;
    double mma, shared_memory, exponential;
  };
  for (const Row& row : {Row{"tile_m=128", 1024, 768, 1024}, {"tile_m=256", 2048, 1536, 2048}}) {
    const Tile tile(row.tile);
    const auto [scores, output] = forward_products(tile.plan(), DataType::bf16);
    EXPECT_EQ(cycles(scores + output, tensor), row.mma);
    EXPECT_EQ(cycles(scores + output, smem), row.shared_memory);
    EXPECT_EQ(cycles(tile.exponentials(), sfu), row.exponential);
  }
}

// Table 3. Its M of 256 is a pair's two tiles of 128 keys.
TEST(Fa4Paper, BackwardCyclesPerTile) {
  struct Row {
    const char* ctas;
    double operands, ds_write, ds_exchange, dq, total;
  };
  for (const Row& row :
       {Row{"cta_group=1", 2048, 256, 0, 1024, 3328}, {"cta_group=2", 1536, 256, 384, 512, 2688}}) {
    const Tile tile(std::string("pass=backward tile_m=128 ") + row.ctas);
    const BackwardTrip trip = backward_trip(tile.plan(), DataType::bf16);
    const Demand products = trip.scores + trip.dp + trip.dv + trip.dk + trip.dq;
    EXPECT_EQ(cycles(products, tensor), 2560);
    EXPECT_EQ(cycles(products, smem), row.operands);
    EXPECT_EQ(cycles(trip.ds_store, smem), row.ds_write);
    EXPECT_EQ(cycles(trip.ds_exchange, smem), row.ds_exchange);
    EXPECT_EQ(cycles(trip.dq_drain, smem), row.dq);
    EXPECT_EQ(cycles(products + trip.ds_store + trip.ds_exchange + trip.dq_drain, smem), row.total);
    EXPECT_EQ(cycles(tile.exponentials(), sfu), 1024);
  }
}

// arXiv 2407.08608, Table 2: 661, 582 and 570 TFLOP/s.
TEST(Fa3Paper, TheAblationsComeInOrder) {
  const std::string full = "impl=fa3 dtype=fp16 batch=4 q_len=8448 varlen=false locked_mhz=1830";
  const double unpipelined = seconds(hopper(), full + " overlap_softmax=false");
  EXPECT_LT(seconds(hopper(), full), unpipelined);
  EXPECT_LT(unpipelined, seconds(hopper(), full + " producer=false softmax=serial"));
}

TEST(Attention, CountsOnlyTheScoresThatTheMaskLeaves) {
  const auto flop = [](const std::string& values) {
    return on(hopper(), "heads=1 head_dim=64 q_len=4 " + values).lowered.roofline.flop / (4 * 64);
  };
  EXPECT_EQ(flop(""), 16);
  EXPECT_EQ(flop("causal=true"), 1 + 2 + 3 + 4);
  EXPECT_EQ(flop("causal=true kv_len=10"), 7 + 8 + 9 + 10);
  EXPECT_EQ(flop("causal=true window=2"), 1 + 2 + 2 + 2);
  EXPECT_EQ(flop("window=2"), 2 + 3 + 3 + 2);
  EXPECT_EQ(flop("pass=backward"), 16 * 2.5);
  EXPECT_EQ(flop("v_head_dim=128"), 16 * 1.5);
}

TEST(Attention, SkipsMaskedTiles) {
  const auto tiles = [](const std::string& values) {
    const Prediction prediction = on(hopper(), "heads=1 q_len=512 tile_m=128 tile_n=128 " + values);
    return prediction.estimate.work[tensor] / (4 * 128 * 128 * 128);
  };
  EXPECT_DOUBLE_EQ(tiles(""), 16);
  EXPECT_DOUBLE_EQ(tiles("causal=true"), 10);
  EXPECT_DOUBLE_EQ(tiles("causal=true window=128"), 7);
}

TEST(Attention, DecodeReadsEachKvHeadOnce) {
  const std::string decode = "batch=64 q_len=1 kv_len=16384 heads=32 kv_heads=8";
  const double cache_bytes = 64.0 * 16384 * 8 * 256 * 2;
  const Prediction wide = on(hopper(), decode);
  EXPECT_EQ(main_kernel(wide).ctas, 64 * 8);
  EXPECT_NEAR(wide.estimate.work[dram] / cache_bytes, 1, 0.01);
  EXPECT_EQ(wide.estimate.limiter(), limiter_of(dram));
  EXPECT_NEAR(on(hopper(), decode + " kv_dtype=fp8").estimate.work[dram] / cache_bytes, 0.5, 0.01);
  EXPECT_EQ(main_kernel(on(hopper(), decode + " pack_heads=false")).ctas, 64 * 32);
}

TEST(Attention, ALoneSequenceSplitsItsKeysOverTheSms) {
  const std::string decode = "q_len=1 kv_len=65536 heads=8 kv_heads=2 write_kv=true";
  const Prediction split = on(blackwell(), decode);
  EXPECT_EQ(variant_of(split).split_kv, 148 / 2);
  EXPECT_THAT(kernel_names(split), ElementsAre("cache write", "attention", "split-KV combine"));
  EXPECT_GT(seconds(blackwell(), decode + " split_kv=1"), 5 * split.estimate.seconds);
}

TEST(Attention, AFewDraftedTokensTakeTheDecodeKernel) {
  const std::string cache = "kv_len=65536 kv_heads=4 causal=true q_len=";
  for (const Platform* platform : {&hopper(), &blackwell()}) {
    EXPECT_LT(seconds(*platform, cache + "4"), 1.3 * seconds(*platform, cache + "1"));
  }
}

TEST(Attention, ListsItsOtherKernels) {
  EXPECT_THAT(kernel_names(on(blackwell(), "kv_dtype=fp8 write_kv=true")),
              ElementsAre("cast Q", "cache write", "attention"));
  EXPECT_THAT(kernel_names(on(blackwell(), "kv_dtype=fp8 write_kv=true q_len=1 kv_len=64")),
              ElementsAre("cast Q", "cast K and V", "cache write", "attention"));
  EXPECT_THAT(kernel_names(on(blackwell(), "pass=backward")),
              ElementsAre("row sums and clearing", "attention", "cast gradients"));
  EXPECT_THAT(kernel_names(on(blackwell(), "batch=256 kv_dtype=fp8", "mla_decode")),
              ElementsAre("join Q", "cache write", "attention"));
}

TEST(MlaDecode, AllHeadsShareOneCacheEntry) {
  const Roofline roofline = on(hopper(), "batch=8", "mla_decode").lowered.roofline;
  EXPECT_EQ(roofline.flop, 2.0 * 8 * 16 * 4096 * (576 + 512));
  EXPECT_EQ(roofline.bytes, 2.0 * 8 * (4096 * 576 + 16 * (576 + 512)));
}

TEST(MlaDecode, IdleSmsTakeSlicesOfTheOutput) {
  const auto ctas = [](const std::string& batch) {
    return main_kernel(on(blackwell(), "kv_len=64 batch=" + batch, "mla_decode")).ctas;
  };
  EXPECT_EQ(ctas("37"), 37 * 4);
  EXPECT_EQ(ctas("38"), 38 * 2);
  EXPECT_EQ(ctas("75"), 75);
}

TEST(Variants, SplitTheRegistersAsFlashAttention3Does) {
  const AttentionVariant two = variant_of(on(hopper(), ""));
  EXPECT_EQ(two.softmax_registers, 240);
  EXPECT_EQ(two.producer_registers, 24);
  EXPECT_EQ(variant_of(on(hopper(), "head_dim=64")).softmax_registers, 160);
}

TEST(Variants, AreRefusedWithTheBudgetThatTheyBreak) {
  const auto refusal = [](const Platform& platform, std::string_view values) {
    return error_of([&] { on(platform, values); });
  };
  // 128 x 256 scores, P and 128 x 128 outputs, over 256 threads.
  EXPECT_THAT(refusal(hopper(), "tile_n=256"), HasSubstr("needs 256 registers"));
  // Q, four stages of 128 keys and values, and the system's 1 KiB.
  EXPECT_THAT(refusal(hopper(), "tile_n=128 stages=4"),
              AllOf(HasSubstr("295936 bytes of shared memory"), HasSubstr("has 233472")));
  // 256 x (160 + 128) floats.
  EXPECT_THAT(refusal(blackwell(), "tile_n=160"), HasSubstr("294912 bytes of tensor memory"));
  EXPECT_THAT(refusal(blackwell(), "softmax_registers=240"), HasSubstr("an SM has 65536"));
  EXPECT_THAT(refusal(hopper(), "tile_m=256 softmax_warps=12"), HasSubstr("evenly"));
  EXPECT_THAT(refusal(hopper(), "accumulators=tmem"), HasSubstr("no tensor memory"));
}

TEST(Variants, SpillsCostTime) {
  EXPECT_GT(seconds(blackwell(), "softmax_registers=128"), 1.1 * seconds(blackwell(), ""));
  EXPECT_GT(seconds(blackwell(), "correction_registers=24"), seconds(blackwell(), ""));
}

TEST(Variants, EmulationMovesExponentialsToTheFmaPipe) {
  const Demand none = on(blackwell(), "emulated_exp=0").estimate.work;
  const Demand quarter = on(blackwell(), "emulated_exp=0.25").estimate.work;
  const double warp_scores = 16.0 * 4096 * 4096 / 32;
  EXPECT_DOUBLE_EQ(none[sfu], warp_scores);
  EXPECT_DOUBLE_EQ(quarter[sfu], 0.75 * warp_scores);
  EXPECT_NEAR(quarter[fma] - none[fma], 6 * 0.25 * warp_scores, 1e-3);
}

TEST(Variants, EachOverlapSavesTime) {
  const std::string causal = "causal=true head_dim=64 ";
  const double usual = seconds(blackwell(), causal + "persistent=false");
  EXPECT_LT(seconds(blackwell(), causal + "persistent=true"), usual);
  EXPECT_LT(seconds(blackwell(), causal + "overlap_correction=true"), usual);
  EXPECT_GT(seconds(blackwell(), causal + "softmax=serial"), usual);
  EXPECT_GT(seconds(blackwell(), causal + "order=natural"), usual);
  EXPECT_GT(seconds(blackwell(), "early_p=0"), seconds(blackwell(), ""));
}

TEST(Variants, TheExampleRecipeChangesOnlyPrefill) {
  const std::string path = in_root("examples/recipes/narrow_fa4.toml");
  Platform platform = blackwell();
  platform.prepare_recipe<AttentionRecipe>(path);
  EXPECT_EQ(variant_of(on(platform, "impl=" + path)).tile_n, 64);
  EXPECT_EQ(variant_of(on(platform, "pass=backward impl=" + path)).tile_n, 128);
}

TEST(Variants, ARecipeFileIsTheSameAsItsFlags) {
  const Scratch scratch;
  const std::string path = scratch.write("mine.toml", R"(inherits = "fa4"
tile_n = 96
[[variants]]
when = ["causal"]
max_head_dim = 64
emulated_exp = 0.25
)");
  Platform platform = blackwell();
  platform.prepare_recipe<AttentionRecipe>(path);
  EXPECT_EQ(seconds(platform, "causal=true impl=" + path),
            seconds(platform, "causal=true tile_n=96"));
  EXPECT_EQ(seconds(platform, "causal=true head_dim=64 impl=" + path),
            seconds(platform, "causal=true head_dim=64 tile_n=96 emulated_exp=0.25"));
}

}  // namespace
}  // namespace warpline
