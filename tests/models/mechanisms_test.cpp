#include <list>
#include <unordered_map>

#include <gtest/gtest.h>

#include "hw/gpu_file.hpp"
#include "models/machine_builder.hpp"
#include "models/memory.hpp"
#include "models/sm.hpp"
#include "models/tensor_core.hpp"

namespace warpline {
namespace {

double mma_cycles(std::string_view gpu_name, const MmaTile& tile, DataType type) {
  const GpuSpec gpu = load_gpu(gpu_name).spec;
  const Amounts<Resource> cycles = mma_demand(tile, gpu.tensor, type) * build_machine(gpu).cost;
  return cycles[cycles.largest()];
}

TEST(TensorCore, MatchesMeasuredBlackwellInstructions) {
  // Cycles with both operands in shared memory, from SemiAnalysis's microbench-blackwell.
  struct Timing {
    Count rows_of_one_cta, columns;
    bool paired;
    double cycles;
  };
  for (const Timing& t : {Timing{64, 64, false, 32.6},
                          {64, 256, false, 128.6},
                          {128, 64, false, 48.6},
                          {128, 128, false, 64.6},
                          {64, 64, true, 25.7},
                          {64, 256, true, 64.7},
                          {128, 64, true, 43.7},
                          {128, 256, true, 128.7}}) {
    const MmaTile tile{.m = t.rows_of_one_cta, .n = t.columns, .k = 16, .paired = t.paired};
    EXPECT_NEAR(mma_cycles("b200", tile, DataType::bf16), t.cycles, 4) << tile.m << "x" << tile.n;
  }
}

TEST(TensorCore, NarrowerTypesGoDeeperInTheSameTime) {
  EXPECT_EQ(mma_cycles("b200", {128, 256, 32, 0, true}, DataType::mxfp8), 128);
  EXPECT_EQ(mma_cycles("b200", {128, 256, 64, 0, true}, DataType::nvfp4), 128);
  EXPECT_EQ(mma_cycles("b300", {128, 256, 192, 0, true, true}, DataType::nvfp4), 256);
  EXPECT_EQ(mma_cycles("h100", {64, 256, 8, 4}, DataType::tf32), 128);
  EXPECT_EQ(mma_cycles("h100", {1, 250, 1, 4}, DataType::fp8), 128);  // padded to 64 x 256 x 32
}

TEST(TensorCore, WarpsThatHoldOperandsReadThemOnce) {
  // Four warps of 64 x 64: each reads 128 rows of 32 elements. There are 8 x 16 x 2 instructions.
  const Demand work = mma_demand({128, 128, 32, 4}, load_gpu("a100").spec.tensor, DataType::bf16);
  EXPECT_DOUBLE_EQ(work[Resource::smem], 4 * 128 * 32 * 2);
  EXPECT_DOUBLE_EQ(work[Resource::issue], 256 + 32768.0 / 512);
  EXPECT_DOUBLE_EQ(mma_cycles("a100", {128, 128, 8, 8}, DataType::fp32), 128 * 128 * 8 / 64.0);
}

TEST(Sm, AnIntegerMultiplyTakesAnIssueSlotAndTheFmaPipe) {
  const Demand work = demand_of({.fma = 32, .alu = 64, .imul = 96, .sfu = 32});
  EXPECT_EQ(work[Resource::issue], 7);
  EXPECT_EQ(work[Resource::fma], 4);
  EXPECT_EQ(work[Resource::imul], 3);
}

TEST(Formats, MicroscalesArePaddedToWholeTiles) {
  EXPECT_EQ(scale_bytes(format_of(DataType::nvfp4), 1, 16), 512);
  EXPECT_EQ(scale_bytes(format_of(DataType::nvfp4), 129, 4096), 256 * 256);
  EXPECT_EQ(scale_bytes(format_of(DataType::mxfp4), 128, 160), 128 * 8);
  EXPECT_EQ(scale_bytes(format_of(DataType::fp8_block), 3, 129), 3 * 2 * 4);
  EXPECT_EQ(scale_bytes(format_of(DataType::fp8), 3, 129), 0);
}

/// Counts the misses of an exact LRU cache of lines.
class LruCache {
 public:
  explicit LruCache(std::size_t lines) : lines_(lines) {}
  void touch(int line) {
    if (const auto found = places_.find(line); found != places_.end()) {
      order_.erase(found->second);
    } else if (++misses; order_.size() == lines_) {
      places_.erase(order_.back());
      order_.pop_back();
    }
    places_[line] = order_.insert(order_.begin(), line);
  }
  int misses = 0;

 private:
  std::size_t lines_;
  std::list<int> order_;
  std::unordered_map<int, std::list<int>::iterator> places_;
};

/// Plays a 32 x 64 grid of tiles through the cache, 16 at a time and in step.
double simulated_reads(int band, int panel_lines, std::size_t cache_lines) {
  LruCache cache(cache_lines);
  for (int first = 0; first < 32 * 64; first += 16) {
    for (int line = 0; line < panel_lines; ++line) {
      for (int tile = first; tile < first + 16; ++tile) {
        cache.touch((tile / (band * 64) * band + tile % band) * panel_lines + line);
        cache.touch((32 + tile / band % 64) * panel_lines + line);
      }
    }
  }
  return cache.misses;
}

TEST(Memory, PanelReuseAgreesWithAnLruCacheAwayFromTheStep) {
  struct Setting {
    int band;
    std::size_t cache_panels;
  };
  for (const auto& [band, cache_panels] :
       {Setting{4, 2}, {4, 25}, {4, 400}, {8, 28}, {16, 4}, {32, 3}, {32, 200}}) {
    const L2Spec l2{
        .size = 10.0 * static_cast<double>(cache_panels), .usable = 1, .reuse_reach = 1};
    const PanelGrid grid{32, 64, 10, 10, 0, static_cast<double>(band), 16};
    const double simulated = simulated_reads(band, 10, 10 * cache_panels);
    EXPECT_NEAR(960 + reread_bytes(grid, l2), simulated, 0.1 * simulated)
        << band << " " << cache_panels;
  }
}

TEST(Memory, TilesThatDriftFarApartShareNothing) {
  const L2Spec l2{.size = 1, .usable = 1, .reuse_reach = 1};
  PanelGrid grid{4, 4, 1e6, 1e6, 0, 4, 16};
  EXPECT_EQ(reread_bytes(grid, l2), 0);
  grid.drift = 1;
  EXPECT_NEAR(reread_bytes(grid, l2), (32 - 8) * 1e6, 100);
}

TEST(Memory, AReplayLoopKeepsWhatFitsInL2) {
  const L2Spec l2{.size = 120, .usable = 0.5};
  EXPECT_EQ(cold_share(1, 0, l2), 1);
  EXPECT_EQ(cold_share(10, 6, l2), 0);
  EXPECT_EQ(cold_share(20, 6, l2), 15.0 / 16);
  EXPECT_GT(cold_share(100, 6, l2), 0.999);
}

TEST(Memory, OnlyRepeatedReadsCoalesce) {
  const L2Spec l2{.coalescing = 0.25};
  EXPECT_EQ(after_coalescing(10, 10, l2), 10);
  EXPECT_EQ(after_coalescing(50, 10, l2), 10 + 0.75 * 40);
}

}  // namespace
}  // namespace warpline
