// Libraries' tile rules, and recipe files.
#include "workloads/kernels/gemm/recipe.hpp"

#include <gmock/gmock.h>

#include "tests/support/files.hpp"
#include "workloads/catalogue.hpp"

namespace warpline {
namespace {

using enum DataType;
using testing::ElementsAre;
using testing::HasSubstr;

/// tile_m, tile_n, cluster_m and cluster_n.
Counts tile_on(std::string_view gpu, const Gemm& gemm, const std::string& impl = "") {
  Platform platform(gpu);
  platform.prepare_recipe<GemmRecipe>(impl);
  const auto map = std::get<GemmMapping>(predict({gemm, "", impl}, platform).lowered.mapping);
  return {map.tile_m, map.tile_n, map.cluster_m, map.cluster_n};
}

TEST(TileRules, CutlassFollowsItsDispatchTable) {
  EXPECT_THAT(tile_on("h100", {16, 1280, 4096, fp8}), ElementsAre(16, 64, 2, 1));
  EXPECT_THAT(tile_on("h100", {128, 4096, 4096, fp8}), ElementsAre(64, 64, 1, 1));
  EXPECT_THAT(tile_on("h100", {128, 4097, 4096, fp8}), ElementsAre(64, 128, 2, 1));
  EXPECT_THAT(tile_on("h100", {129, 128, 4096, fp8}), ElementsAre(128, 128, 2, 1));
  EXPECT_THAT(tile_on("b200", {257, 128, 4096, fp8}), ElementsAre(128, 128, 2, 2));
}

TEST(TileRules, DeepGemmOnHopperMovesTheFewestBytes) {
  // 7168 / 64 = 112 tiles is the narrowest single wave, and one wave has no cluster.
  EXPECT_THAT(tile_on("h100", {64, 7168, 4096, fp8_block}), ElementsAre(64, 64, 1, 1));
  EXPECT_THAT(tile_on("h100", {8192, 8192, 8192, fp8_block}), ElementsAre(256, 128, 1, 2));
}

TEST(TileRules, DeepGemmOnBlackwellPrefersAPairInASingleWave) {
  // 32 columns of 128 leave room for 4 rows in 148 SMs, and 32 is the shortest tile that needs 4.
  EXPECT_THAT(tile_on("b200", {128, 4096, 4096, fp8_block}), ElementsAre(32, 128, 1, 2));
}

TEST(TileRules, FlashInferClustersALoneRowAndAvoidsLargeTilesForShortK) {
  EXPECT_THAT(tile_on("b200", {1, 4096, 4096, nvfp4}), ElementsAre(128, 64, 1, 4));
  EXPECT_THAT(tile_on("b200", {4096, 8192, 8192, nvfp4}), ElementsAre(128, 256, 1, 1));
  EXPECT_THAT(tile_on("b200", {4096, 8192, 1024, nvfp4}), ElementsAre(128, 128, 1, 1));
}

TEST(Recipes, EveryTypeOfEveryGpuHasAUsualOneForAnySize) {
  int predicted = 0;
  for (const std::string_view gpu : gpu_shelf().names()) {
    const Platform platform(gpu);
    for (const DataType type : kEvery<DataType>) {
      for (const Count m : {1, 17, 33, 49, 65, 97, 129, 257, 513, 1025, 1 << 20}) {
        const std::string error = error_of([&] {
          predict({Gemm{m, 777, 333, type, true}}, platform);
        });
        if (error == "no error") ++predicted;
      }
    }
  }
  // A100 has 5 types, the two of Ada and five of Hopper 7, and the six of Blackwell 10.
  EXPECT_EQ(predicted, 11 * (5 + 7 * 7 + 6 * 10));
}

TEST(RecipeFile, KeepsItsParentsFittedConstantsAndReplacesItsTiles) {
  const Scratch scratch;
  const std::string copy = scratch.write("copy.toml", "inherits = 'cublas'");
  Platform platform("h100");
  platform.prepare_recipe<GemmRecipe>(copy);
  const Gemm gemm{512, 512, 512};
  EXPECT_EQ(predict({gemm, "", copy}, platform).estimate.seconds,
            predict({gemm}, platform).estimate.seconds);

  const std::string own = scratch.write(
      "own.toml",
      "inherits = 'cublas'\n[[wgmma.tiles]]\ntile_m = 64\ntile_n = [40]\ndepth = '128 B'\n");
  EXPECT_THAT(tile_on("h100", gemm, own), ElementsAre(64, 40, 1, 1));
  EXPECT_EQ(tile_on("b200", gemm, own), tile_on("b200", gemm));
}

TEST(RecipeFile, ErrorsNameTheCause) {
  const Scratch scratch;
  const auto error = [&](std::string_view text) {
    return error_of([&] { tile_on("h100", {64, 64, 64}, scratch.write("r.toml", text)); });
  };
  EXPECT_THAT(error("inherits = 'cublas'\nmax_stage = 3"),
              HasSubstr("line 2: unknown key 'max_stage'"));
  EXPECT_THAT(error("inherits = 'cublas'\n[[tiles]]\ntile_m = 64"),
              HasSubstr("needs tile_m, tile_n and depth"));
  EXPECT_THAT(error("inherits = 'cublas'\ntcgen05.drfit = 3"), HasSubstr("did you mean 'drift'"));
  EXPECT_THAT(error("types = ['bf16']"), HasSubstr("max_stages is missing"));
  EXPECT_THAT(error("inherits = 'cutlass'"),
              HasSubstr("no kernel for dtype 'bf16' on h100; it has fp8"));
}

}  // namespace
}  // namespace warpline
