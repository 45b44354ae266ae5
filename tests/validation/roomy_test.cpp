// The roomy GEMM's addresses, run on the host through the matrix instructions as the PTX ISA
// describes them.
#include <set>

#include <gtest/gtest.h>

#include "base/arithmetic.hpp"
#include "validation/cupti/roomy_tile.hpp"

namespace warpline::device::roomy {
namespace {

constexpr unsigned kDepth = kLineBytes / 2;  // 16-bit elements
constexpr unsigned kChunkElements = kChunkBytes / 2;

int operand(unsigned line, unsigned k) {
  return static_cast<int>(mix_bits(line * kDepth + k) % 7) - 3;
}

int product_at(Place place) {
  int sum = 0;
  for (unsigned k = 0; k < kDepth; ++k)
    sum += operand(place.row, k) * operand(kTileRows + place.column, k);
  return sum;
}

/// One stage of shared memory, as the copies leave it.
class HostStage {
 public:
  HostStage() {
    for (unsigned line = 0; line < kStageLines; ++line) {
      for (unsigned k = 0; k < kDepth; ++k)
        elements_.at(stage_offset(line, k / kChunkElements) / 2 + k % kChunkElements) =
            operand(line, k);
    }
  }

  /// ldmatrix: lane 8 x matrix + row gives the address of that row of that 8 x 8 matrix.
  template <class Address>
  [[nodiscard]] int fragment(Address address, unsigned matrix, unsigned row,
                             unsigned column) const {
    return elements_.at(address(8 * matrix + row) / 2 + column);
  }

  /// wgmma: the swizzle XORs bits 7 to 9 of an address into bits 4 to 6.
  [[nodiscard]] int swizzled(unsigned line, unsigned k) const {
    const unsigned address = line * kLineBytes + 2 * k;
    return elements_.at((address ^ (address >> 7U & 7U) << 4U) / 2);
  }

 private:
  std::vector<int> elements_ = std::vector<int>(kStageBytes / 2);
};

/// m16n8k16: A's four registers are its quarters down and then across, and B's two its halves of k.
int sum_by_mma_sync(const HostStage& stage, unsigned thread, unsigned sum) {
  const unsigned warp = thread / 32 * 32;
  const unsigned block = sum / 4 % 8;
  const unsigned row = thread % 32 / 4 + (sum % 4 >= 2 ? 8 : 0);
  const unsigned column = thread % 4 * 2 + sum % 2;
  int total = 0;
  for (unsigned step = 0; step < kStageSteps; ++step) {
    const auto input = [&](unsigned lane) { return input_fragment(warp + lane, sum / 32, step); };
    const auto weights = [&](unsigned lane) {
      return weight_fragment(warp + lane, block / 2, step);
    };
    for (unsigned k = 0; k < 16; ++k) {
      total += stage.fragment(input, row / 8 + k / 8 * 2, row % 8, k % 8) *
               stage.fragment(weights, block % 2 * 2 + k / 8, column, k % 8);
    }
  }
  return total;
}

/// m64n256: each warp has 16 rows, and each four registers the next 8 columns.
int sum_by_wgmma(const HostStage& stage, unsigned thread, unsigned sum) {
  const unsigned row =
      thread / 128 * 64 + thread % 128 / 32 * 16 + thread % 32 / 4 + (sum % 4 >= 2 ? 8 : 0);
  const unsigned column = sum / 4 * 8 + thread % 4 * 2 + sum % 2;
  int total = 0;
  for (unsigned k = 0; k < kDepth; ++k)
    total += stage.swizzled(row, k) * stage.swizzled(kTileRows + column, k);
  return total;
}

TEST(RoomyGemm, EachSumIsItsOwnElementOfTheProduct) {
  const HostStage stage;
  for (const bool has_wgmma : {false, true}) {
    std::set<unsigned> written;
    for (unsigned thread = 0; thread < kThreads; ++thread) {
      const Place own = place_of_sum(thread, 0, has_wgmma);
      for (unsigned sum = 0; sum < kSums; ++sum) {
        const Place offset = place_of_sum(0, sum, has_wgmma);
        const Place place{own.row + offset.row, own.column + offset.column};
        written.insert(place.row * kTileColumns + place.column);
        if ((thread + sum) % 5 != 0) continue;  // a sample, to stay quick
        ASSERT_EQ((has_wgmma ? sum_by_wgmma : sum_by_mma_sync)(stage, thread, sum),
                  product_at(place));
      }
    }
    EXPECT_EQ(written.size(), kTileRows * kTileColumns);
    EXPECT_EQ(*written.rbegin() + 1, kTileRows * kTileColumns);
  }
}

TEST(RoomyGemm, NoMatrixOfAFragmentHasABankConflict) {
  for (unsigned first = 0; first < kThreads; first += 8) {
    for (const auto fragment : {input_fragment, weight_fragment}) {
      std::set<unsigned> banks;
      for (unsigned lane = 0; lane < 8; ++lane) banks.insert(fragment(first + lane, 1, 2) % 128);
      EXPECT_EQ(banks.size(), 8);
    }
  }
}

TEST(RoomyGemm, CtasCoverTheGridOnceAndBandByBand) {
  for (const unsigned rows : {1U, 16U, 37U}) {
    std::set<std::pair<unsigned, unsigned>> tiles;
    for (unsigned cta = 0; cta < rows * 5; ++cta) {
      const Place tile = tile_of(cta, rows, 5);
      EXPECT_TRUE(tile.row < rows && tile.column < 5);
      EXPECT_EQ(tile.row / kBand, cta / (kBand * 5));
      tiles.emplace(tile.row, tile.column);
    }
    EXPECT_EQ(tiles.size(), rows * 5);
  }
}

}  // namespace
}  // namespace warpline::device::roomy
