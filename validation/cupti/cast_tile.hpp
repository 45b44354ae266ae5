// The steps in which a CTA quantises one tile of a BF16 tensor. Barriers separate the steps, so the
// host can run them too, one thread at a time.
#pragma once

#include <cmath>

#include "validation/cupti/elements.hpp"

namespace warpline::device {

inline constexpr unsigned kTileSide = 128;
inline constexpr unsigned kTileThreads = 256;
inline constexpr unsigned kRun = 32;  ///< elements that a thread casts at once: one or two blocks
inline constexpr unsigned kRunsInLine = kTileSide / kRun;
inline constexpr unsigned kHalfRun = kRun / 2;

enum class Scaling : std::uint8_t { tensor, power_of_two, two_level };

/// One quantised copy, whose lines are the tensor's rows or its columns.
struct CastCopy {
  std::uint32_t* data = nullptr;  ///< none if it is not wanted
  std::uint8_t* scales = nullptr;
  std::uint32_t* largest = nullptr;  ///< the bits of its largest magnitude
  bool hadamard = false;
};

struct Cast {
  const std::uint32_t* input = nullptr;
  std::uint64_t rows = 0;  ///< both sizes are multiples of kTileSide
  std::uint64_t columns = 0;
  Element type = Element::e2m1;
  Scaling scaling = Scaling::two_level;
  bool square_blocks = false;
  int rounds = 0;                    ///< Philox rounds; 0 rounds to nearest
  std::array<CastCopy, 2> copies{};  ///< along the rows, and transposed
};

using Run = std::array<float, kRun>;

/// The index of a block's scale in the tensor cores' layout: tiles of 128 lines by 4 blocks.
WARPLINE_BOTH std::uint64_t scale_index(std::uint64_t line, std::uint64_t block,
                                        std::uint64_t blocks) {
  return (line / 128 * (blocks / 4) + block / 4) * 512 + line % 32 * 16 + line % 128 / 32 * 4 +
         block % 4;
}

/// A Hadamard transform of each 16 values, with fixed random signs. It preserves their norm.
WARPLINE_BOTH void hadamard(Run& values) {
  constexpr unsigned kSigns = 0x6C29U;
  WARPLINE_UNROLL
  for (unsigned i = 0; i < kRun; ++i)
    values[i] *= (kSigns >> (i % kHalfRun) & 1U) != 0 ? -0.25F : 0.25F;
  WARPLINE_UNROLL
  for (unsigned gap = 1; gap < kHalfRun; gap *= 2) {
    WARPLINE_UNROLL
    for (unsigned i = 0; i < kRun; ++i) {
      if ((i & gap) != 0) continue;
      const float sum = values[i] + values[i + gap];
      values[i + gap] = values[i] - values[i + gap];
      values[i] = sum;
    }
  }
}

WARPLINE_BOTH float largest_of(Element type) { return type == Element::e2m1 ? 6.0F : 448.0F; }

/// What a block's elements are divided by, from its stored scale and the copy's largest magnitude.
WARPLINE_BOTH float scale_from(const Cast& cast, std::uint32_t stored, float largest) {
  if (cast.scaling == Scaling::power_of_two) return decode(Element::fp32, stored << 23U);
  const float whole = largest / largest_of(cast.type);
  return cast.scaling == Scaling::tensor
             ? whole
             : decode(Element::e4m3, stored) * (whole / largest_of(Element::e4m3));
}

/// Stochastic rounding: picks one of the two neighbouring values, the nearer one more often.
WARPLINE_BOTH float at_random(Element type, float value, std::uint32_t byte) {
  const bool narrow = type == Element::e2m1;
  const std::uint32_t binade =
      encode(Element::fp32, fmaxf(fabsf(value), narrow ? 1.0F : 0x1p-6F)) & 0x7F800000U;
  const float step = decode(Element::fp32, binade) * (narrow ? 0.5F : 0.125F);
  return copysignf(floorf(fabsf(value) / step + (static_cast<float>(byte) + 0.5F) * 0x1p-8F) * step,
                   value);
}

/// One tile in shared memory. `index` numbers the tensor's tiles in row-major order.
class CastTile {
 public:
  WARPLINE_BOTH void load(const Cast& cast, std::uint64_t index, unsigned thread) {
    struct alignas(16) Vector {
      Words words;
    };
    const std::uint64_t across = cast.columns / kTileSide;
    WARPLINE_UNROLL
    for (unsigned trip = 0; trip < kTileSide * kTileSide / 8 / kTileThreads; ++trip) {
      const unsigned at = (trip * kTileThreads + thread) * 8;
      const unsigned row = at / kTileSide;
      const std::uint64_t first = (index / across * kTileSide + row) * cast.columns +
                                  index % across * kTileSide + at % kTileSide;
      const Vector loaded = *reinterpret_cast<const Vector*>(cast.input + first / 2);
      WARPLINE_UNROLL
      for (unsigned i = 0; i < 4; ++i) pairs_[place(row, at % kTileSide) + i] = loaded.words[i];
    }
  }

  /// Returns the largest magnitude in this thread's part of a copy. It also stores the largest of
  /// each 16 values, for square blocks.
  WARPLINE_BOTH float survey(const Cast& cast, unsigned copy, unsigned thread) {
    float largest = 0;
    for (unsigned run = thread; run < kTileSide * kRunsInLine; run += kTileThreads) {
      maxima_[run] = maxima_of(read(cast, copy, run));
      largest = fmaxf(largest, fmaxf(maxima_[run][0], maxima_[run][1]));
    }
    return largest;
  }

  /// With square blocks, call survey() first.
  template <Element Type>
  WARPLINE_BOTH void store(const Cast& cast, unsigned copy, std::uint64_t index,
                           unsigned thread) const {
    const CastCopy& out = cast.copies[copy];
    const std::uint64_t across = cast.columns / kTileSide;
    const std::uint64_t depth = copy == 0 ? cast.columns : cast.rows;
    const float largest = decode(Element::fp32, *out.largest);
    for (unsigned run = thread; run < kTileSide * kRunsInLine; run += kTileThreads) {
      const std::uint64_t line =
          (copy == 0 ? index / across : index % across) * kTileSide + run / kRunsInLine;
      const std::uint64_t first = (copy == 0 ? index % across : index / across) * kTileSide +
                                  std::uint64_t{run % kRunsInLine} * kRun;
      const Run values = read(cast, copy, run);
      const Maxima maxima = block_maxima(cast, run, values);
      WARPLINE_UNROLL
      for (unsigned half = 0; half < 2; ++half) {
        const std::uint32_t stored = stored_scale(cast, maxima[half], largest);
        const std::uint64_t at = first + std::uint64_t{half} * kHalfRun;
        const std::uint64_t block = cast.scaling == Scaling::two_level ? kHalfRun : kRun;
        if (cast.scaling != Scaling::tensor && at % block == 0)
          out.scales[scale_index(line, at / block, depth / block)] =
              static_cast<std::uint8_t>(stored);
        put<Type>(cast, &values[std::size_t{half} * kHalfRun], scale_from(cast, stored, largest),
                  out.data, line * depth + at);
      }
    }
  }

 private:
  using Maxima = std::array<float, 2>;
  static constexpr unsigned kPitch = kTileSide / 2 + 1;

  /// Padded, so that a warp's reads down the columns fall in different banks.
  static WARPLINE_BOTH unsigned place(unsigned row, unsigned column) {
    return row * kPitch + row / kRun * 4 + column / 2;
  }

  [[nodiscard]] WARPLINE_BOTH Run read(const Cast& cast, unsigned copy, unsigned run) const {
    const unsigned line = run / kRunsInLine;
    Run values;
    WARPLINE_UNROLL
    for (unsigned i = 0; i < kRun; ++i) {
      const unsigned along = run % kRunsInLine * kRun + i;
      const unsigned column = copy == 0 ? along : line;
      values[i] = decode(Element::bf16,
                         pairs_[place(copy == 0 ? line : along, column)] >> (column % 2 * 16));
    }
    if (cast.copies[copy].hadamard) hadamard(values);
    return values;
  }

  static WARPLINE_BOTH Maxima maxima_of(const Run& values) {
    Maxima maxima{};
    WARPLINE_UNROLL
    for (unsigned i = 0; i < kRun; ++i)
      maxima[i / kHalfRun] = fmaxf(maxima[i / kHalfRun], fabsf(values[i]));
    return maxima;
  }

  [[nodiscard]] WARPLINE_BOTH Maxima block_maxima(const Cast& cast, unsigned run,
                                                  const Run& values) const {
    const unsigned side = cast.scaling == Scaling::two_level ? kHalfRun : kRun;
    Maxima maxima = maxima_of(values);
    for (unsigned line = 0; cast.square_blocks && line < side; ++line) {
      const Maxima& other =
          maxima_[(run / kRunsInLine / side * side + line) * kRunsInLine + run % kRunsInLine];
      maxima = {fmaxf(maxima[0], other[0]), fmaxf(maxima[1], other[1])};
    }
    const float both = fmaxf(maxima[0], maxima[1]);
    return side == kRun ? Maxima{both, both} : maxima;
  }

  /// UE8M0 rounds up, and E4M3 to the nearest.
  static WARPLINE_BOTH std::uint32_t stored_scale(const Cast& cast, float block_largest,
                                                  float largest) {
    if (cast.scaling == Scaling::power_of_two)
      return (encode(Element::fp32, block_largest / largest_of(cast.type)) + 0x7FFFFFU) >> 23U;
    return encode(Element::e4m3, block_largest / largest * largest_of(Element::e4m3));
  }

  /// Stores sixteen elements, starting at element `first` of the copy.
  template <Element Type>
  static WARPLINE_BOTH void put(const Cast& cast, const float* values, float scale,
                                std::uint32_t* data, std::uint64_t first) {
    constexpr unsigned kBits = Type == Element::e2m1 ? 4 : 8;
    struct alignas(2 * kBits) Packed {
      std::array<std::uint32_t, kBits / 2> words;
    } packed{};
    const float inverse = scale > 0 ? 1 / scale : 0;
    const Words random =
        philox({static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(first >> 32U), 0, 0},
               {1, 2}, cast.rounds);
    WARPLINE_UNROLL
    for (unsigned i = 0; i < kHalfRun; ++i) {
      float value = values[i] * inverse;
      if (cast.rounds > 0) value = at_random(Type, value, random[i / 4] >> (i % 4 * 8) & 0xFFU);
      packed.words[i * kBits / 32] |= encode(Type, value) << (i * kBits % 32);
    }
    *reinterpret_cast<Packed*>(data + first * kBits / 32) = packed;
  }

  std::array<std::uint32_t, kTileSide * kPitch + 4 * kRunsInLine> pairs_;
  std::array<Maxima, std::size_t{kTileSide} * kRunsInLine> maxima_;
};

}  // namespace warpline::device
