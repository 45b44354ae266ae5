// The tiling and memory layout of the roomy GEMM. The tests run the same functions on the host.
#pragma once

#include "validation/cupti/philox.hpp"

namespace warpline::device::roomy {

inline constexpr unsigned kTileRows = 128;
inline constexpr unsigned kTileColumns = 256;
inline constexpr unsigned kThreads = 256;
inline constexpr unsigned kBand = 16;  ///< the tile order goes down this many rows, then across
inline constexpr unsigned kSums = kTileRows * kTileColumns / kThreads;  ///< accumulators

/// A stage has a line of 128 bytes along k for each row of A, and then for each row of W.
inline constexpr unsigned kLineBytes = 128;
inline constexpr unsigned kChunkBytes = 16;
inline constexpr unsigned kLineChunks = kLineBytes / kChunkBytes;
inline constexpr unsigned kStageLines = kTileRows + kTileColumns;
inline constexpr unsigned kStageBytes = kStageLines * kLineBytes;
inline constexpr unsigned kStageSteps = kLineChunks / 2;  ///< an instruction takes two chunks
inline constexpr unsigned kLoadsAhead = 2;
/// The swizzle repeats after eight lines, and wgmma needs each stage aligned to that period.
inline constexpr unsigned kSwizzleBytes = 8 * kLineBytes;

/// A wgmma is still reading its stage while the next one is issued, so it needs one stage more.
constexpr unsigned stages(bool has_wgmma) { return kLoadsAhead + (has_wgmma ? 2 : 1); }
constexpr unsigned smem_bytes(bool has_wgmma) {
  return stages(has_wgmma) * kStageBytes + kSwizzleBytes;
}

struct Place {
  unsigned row = 0;
  unsigned column = 0;
};

/// A CTA's tile, in a grid of `rows` x `columns` tiles.
WARPLINE_BOTH Place tile_of(unsigned cta, unsigned rows, unsigned columns) {
  const unsigned first = cta / (kBand * columns) * kBand;
  const unsigned height = rows - first < kBand ? rows - first : kBand;
  const unsigned within = cta % (kBand * columns);
  return {first + within % height, within / height};
}

/// The 128-byte swizzle of the PTX ISA, which spreads a column of chunks over all banks.
WARPLINE_BOTH unsigned stage_offset(unsigned line, unsigned chunk) {
  return line * kLineBytes + (chunk ^ line % 8) * kChunkBytes;
}

/// The address that a lane gives ldmatrix for 16 rows of A. Eight warps form 2 x 4 of 64 x 64.
WARPLINE_BOTH unsigned input_fragment(unsigned thread, unsigned block, unsigned step) {
  const unsigned lane = thread % 32;
  return stage_offset(thread / 128 * 64 + block * 16 + lane % 16, 2 * step + lane / 16);
}

/// The ldmatrix address for 16 rows of W, which make the operands of two MMA instructions.
WARPLINE_BOTH unsigned weight_fragment(unsigned thread, unsigned block, unsigned step) {
  const unsigned lane = thread % 32;
  return stage_offset(kTileRows + thread / 32 % 4 * 64 + block * 16 + lane / 16 * 8 + lane % 8,
                      2 * step + lane / 8 % 2);
}

/// The position in the tile of a thread's accumulator `sum`. Each odd accumulator is one column to
/// the right of the even one before it.
WARPLINE_BOTH Place place_of_sum(unsigned thread, unsigned sum, bool has_wgmma) {
  const unsigned warp = thread / 32;
  const unsigned row = thread % 32 / 4 + sum / 2 % 2 * 8;
  const unsigned column = thread % 4 * 2 + sum % 2;
  if (has_wgmma) return {warp * 16 + row, sum / 4 * 8 + column};
  return {warp / 4 * 64 + sum / 32 * 16 + row, warp % 4 * 64 + sum / 4 % 8 * 8 + column};
}

/// C[m,n] = A[m,k] x W[n,k]^T, in whole tiles and stages. C is BF16.
struct Product {
  const std::uint32_t* input = nullptr;
  const std::uint32_t* weights = nullptr;
  std::uint32_t* result = nullptr;
  unsigned tile_rows = 0;
  unsigned tile_columns = 0;
  unsigned trips = 0;  ///< stages along k
};

}  // namespace warpline::device::roomy
