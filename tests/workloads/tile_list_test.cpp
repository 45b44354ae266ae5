#include "workloads/kernels/gemm/tile_list.hpp"

#include <gtest/gtest.h>

#include "workloads/catalogue.hpp"
#include "workloads/kernels/gemm/cta_plan.hpp"

namespace warpline {
namespace {

using Sides = std::vector<std::pair<Count, Count>>;

Sides listed(const GemmRecipe& recipe, const Platform& platform, Count m, Count n) {
  const Gemm gemm{.m = m, .n = n, .k = 4096, .dtype = DataType::fp8};
  const GemmShape shape(gemm);
  std::optional<TileList> storage;
  const TileList& tiles =
      tiles_for({}, {shape, recipe, platform.gpu(), platform.machine()}, storage);
  Sides sides;
  for (const GemmMapping& map : tiles.mappings()) sides.emplace_back(map.tile_m, map.tile_n);
  return sides;
}

TEST(TileList, AKeptListHasTheTilesWhoseBoundsHold) {
  const Platform platform("h100");
  const auto& recipe = platform.recipe_named<GemmRecipe>("cutlass");
  for (const Count m : {129, 1, 16, 17, 32, 33, 64, 65, 128, 16}) {
    for (const Count n : {4097, 1, 1280, 1281, 4096}) {
      Sides expected;
      for (const TileOption& o : recipe.tiles) {
        if (o.min_m <= m && m <= o.max_m && o.min_n <= n && n <= o.max_n)
          expected.emplace_back(o.tile_m, o.tile_n);
      }
      EXPECT_EQ(listed(recipe, platform, m, n), expected) << m << " x " << n;
    }
  }
}

TEST(TileList, ACopyOfAUsedRecipeMayHaveOtherTiles) {
  const Platform platform("h100");
  const auto& recipe = platform.recipe_named<GemmRecipe>("cutlass");
  const Sides usual = listed(recipe, platform, 512, 512);
  GemmRecipe copy = recipe;
  copy.tiles = {{.tile_m = 64, .tile_n = 40, .depth = 128}};
  EXPECT_EQ(listed(copy, platform, 512, 512), (Sides{{64, 40}}));
  EXPECT_EQ(listed(recipe, platform, 512, 512), usual);
}

TEST(TileList, AKeptPlanFollowsTheHardwareAndTheRecipe) {
  const Platform platform("h100");
  GemmRecipe recipe = platform.recipe_named<GemmRecipe>("cublas");
  GpuSpec gpu = platform.gpu();
  const auto plan = [&] {
    return plan_cta({128, 128, 64, 1, 1, 0, 1}, DataType::bf16, recipe, gpu);
  };
  constexpr Count kStageBytes = Count{128 + 128} * 64 * 2;
  gpu.smem.size = gpu.smem.reserved + 5 * kStageBytes;
  EXPECT_EQ(plan().stages, 5);
  gpu.smem.size -= 1;
  EXPECT_EQ(plan().stages, 4);
  recipe.max_stages = 3;
  EXPECT_EQ(plan().stages, 3);
  gpu.tensor.shape_m = 256;  // which pads the tile's 128 rows
  EXPECT_EQ(plan().mma[Resource::tensor], 2.0 * 256 * 128 * 64);
}

}  // namespace
}  // namespace warpline
