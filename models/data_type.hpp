// Number formats, as their specifications define them.
#pragma once

#include <array>
#include <cstdint>

#include "base/amounts.hpp"
#include "base/field.hpp"

namespace warpline {

enum class DataType : std::uint8_t {
  fp32,
  tf32,
  bf16,
  fp16,
  fp8,        ///< E4M3, with a scale for each row
  fp8_block,  ///< E4M3, with an FP32 scale for each 1x128 of activations and 128x128 of weights
  mxfp8,
  nvfp4,
  mxfp4,
  int8,  ///< summed in 32-bit integers, with a scale for each row
  int4,  ///< for weights only; a kernel widens them before it multiplies
  count_
};
const Choices& choices_of(DataType);

inline constexpr double kFloatBytes = 4;
inline constexpr double kHalfBytes = 2;

/// Microscales are stored in tiles of this size (cuBLAS manual, block scaling factors layout).
inline constexpr Count kScaleTileRows = 128;
inline constexpr Count kScaleTileBlocks = 4;

struct Format {
  double element_bytes = 0;
  Count scale_block = 0;  ///< elements along K that share a scale; 0 without block scales
  double scale_bytes = 0;
  bool microscaled = false;     ///< only tensor cores that apply block scales can take it
  Count weight_scale_rows = 1;  ///< rows of weights that share their scales

  [[nodiscard]] constexpr bool quantized() const { return element_bytes < kHalfBytes; }
  /// A GEMM writes BF16, or FP32 if its operands are 32-bit.
  [[nodiscard]] constexpr double result_bytes() const {
    return quantized() ? kHalfBytes : element_bytes;
  }
};

inline constexpr std::array<Format, kCountOf<DataType>> kFormats{{
    {4},
    {4},
    {2},
    {2},
    {1},
    {1, 128, 4, false, 128},
    {1, 32, 1, true},
    {0.5, 16, 1, true},
    {0.5, 32, 1, true},
    {1},
    {0.5},
}};

constexpr const Format& format_of(DataType type) {
  return kFormats[static_cast<std::size_t>(type)];
}

constexpr bool is_fp4(DataType type) { return type == DataType::nvfp4 || type == DataType::mxfp4; }
constexpr bool is_integer(DataType type) {
  return type == DataType::int8 || type == DataType::int4;
}

/// Bytes of block scales, padding included, for `rows` rows of scales over `depth` elements.
constexpr double scale_bytes(const Format& format, Count rows, Count depth) {
  if (format.scale_block == 0) return 0;
  const Count blocks = ceil_div(depth, format.scale_block);
  if (!format.microscaled) return real(rows) * real(blocks) * format.scale_bytes;
  return real(round_up(rows, kScaleTileRows)) * real(round_up(blocks, kScaleTileBlocks)) *
         format.scale_bytes;
}

/// Bytes that one row of `depth` weights takes in a weight-only type, with its scales. An integer
/// type has a 16-bit scale for each `group` weights (0 for one a row), and perhaps a zero point.
constexpr double stored_row_bytes(DataType type, Count depth, Count group, bool zero_points) {
  const Format& format = format_of(type);
  const double elements = real(depth) * format.element_bytes;
  if (format.scale_block > 0) {
    return elements + real(ceil_div(depth, format.scale_block)) * format.scale_bytes /
                          real(format.weight_scale_rows);
  }
  if (!is_integer(type)) return elements;
  const double groups = group > 0 ? real(ceil_div(depth, group)) : 1;
  return elements + groups * (kHalfBytes + (zero_points ? format.element_bytes : 0));
}

}  // namespace warpline
