// Elements as the GPU stores them, and random ones to fill operands with.
#pragma once

#include <cstring>

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp8.h>

#include "validation/cupti/philox.hpp"

namespace warpline::device {

enum class Element : std::uint8_t { fp32, bf16, fp16, e4m3, e2m1 };

WARPLINE_BOTH unsigned bits_of(Element type) {
  return type == Element::fp32 ? 32 : type == Element::e4m3 ? 8 : type == Element::e2m1 ? 4 : 16;
}

/// Rounds to nearest. The FP8 and FP4 types saturate.
WARPLINE_BOTH std::uint32_t encode(Element type, float value) {
  if (type == Element::bf16) return __bfloat16_as_ushort(__float2bfloat16_rn(value));
  if (type == Element::fp16) return __half_as_ushort(__float2half_rn(value));
  if (type == Element::e4m3) return __nv_cvt_float_to_fp8(value, __NV_SATFINITE, __NV_E4M3);
  if (type == Element::e2m1)
    return __nv_cvt_float_to_fp4(value, __NV_E2M1, cudaRoundNearest) & 0xFU;
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

WARPLINE_BOTH float decode(Element type, std::uint32_t bits) {
  const auto byte = static_cast<std::uint8_t>(bits);
  if (type == Element::fp16)
    return __half2float(__ushort_as_half(static_cast<std::uint16_t>(bits)));
  if (type == Element::e4m3) return __half2float(__nv_cvt_fp8_to_halfraw(byte, __NV_E4M3));
  if (type == Element::e2m1) return __half2float(__nv_cvt_fp4_to_halfraw(byte & 0xFU, __NV_E2M1));
  if (type == Element::bf16) bits <<= 16U;
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// Elements are packed into words from the low bits up.
WARPLINE_BOTH float element_at(Element type, const std::uint32_t* words, std::uint64_t index) {
  const unsigned bits = bits_of(type);
  return decode(type, words[index * bits / 32] >> (index * bits % 32) & UINT32_MAX >> (32 - bits));
}

/// A word of random elements, roughly normal with a standard deviation of 1. Each is a sum of four
/// uniform samples.
WARPLINE_BOTH std::uint32_t random_word(Element type, std::uint64_t index, std::uint32_t seed) {
  constexpr float kMean = 2 * 65535.0F;
  constexpr float kDeviation = 37837.0F;
  const unsigned bits = bits_of(type);
  std::uint32_t word = 0;
  for (unsigned shift = 0; shift < 32; shift += bits) {
    const Words random = philox(
        {static_cast<std::uint32_t>(index), static_cast<std::uint32_t>(index >> 32U), shift, 0},
        {seed, 0}, 7);
    const std::uint32_t sum =
        (random[0] >> 16U) + (random[1] >> 16U) + (random[2] >> 16U) + (random[3] >> 16U);
    word |= encode(type, (static_cast<float>(sum) - kMean) / kDeviation) << shift;
  }
  return word;
}

}  // namespace warpline::device
