// Philox4x32 (Salmon et al., SC 2011) and a dropout mask, for the GPU and the host alike.
#pragma once

#include <array>
#include <cstdint>

#ifdef __CUDACC__
#define WARPLINE_BOTH __host__ __device__ __forceinline__
#else
#define WARPLINE_BOTH inline
#endif
#if defined(__CUDA_ARCH__)
#define WARPLINE_UNROLL _Pragma("unroll")
#else
#define WARPLINE_UNROLL
#endif

namespace warpline::device {

using Words = std::array<std::uint32_t, 4>;
using Key = std::array<std::uint32_t, 2>;

WARPLINE_BOTH Words philox(Words counter, Key key, int rounds) {
  WARPLINE_UNROLL
  for (int round = 0; round < rounds; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53U} * counter[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57U} * counter[2];
    counter = {static_cast<std::uint32_t>(second >> 32U) ^ counter[1] ^ key[0],
               static_cast<std::uint32_t>(second),
               static_cast<std::uint32_t>(first >> 32U) ^ counter[3] ^ key[1],
               static_cast<std::uint32_t>(first)};
    key = {key[0] + 0x9E3779B9U, key[1] + 0xBB67AE85U};
  }
  return counter;
}

struct MaskDraw {
  Key key{};
  Key offset{};
  std::uint32_t least_kept = 0;  ///< the smallest sample that keeps an element
};

/// A bit for each of 32 elements, set if it is kept. The counter wraps after 2^32 calls.
WARPLINE_BOTH std::uint32_t mask_word(std::uint32_t word, const MaskDraw& draw, int rounds,
                                      unsigned bits) {
  const unsigned per_word = 32 / bits;
  const unsigned calls = bits / 4;
  std::uint32_t kept = 0;
  WARPLINE_UNROLL
  for (unsigned call = 0; call < calls; ++call) {
    const Words random =
        philox({word * calls + call, 0, draw.offset[0], draw.offset[1]}, draw.key, rounds);
    WARPLINE_UNROLL
    for (unsigned i = 0; i < 4 * per_word; ++i) {
      const std::uint32_t sample =
          random[i / per_word] >> (i % per_word * bits) & UINT32_MAX >> (32 - bits);
      if (sample >= draw.least_kept) kept |= 1U << (call * 4 * per_word + i);
    }
  }
  return kept;
}

}  // namespace warpline::device
