// What a fused epilogue does to each sum before it is stored.
#pragma once

#include "models/sm.hpp"
#include "workloads/kernels/gemm/problem.hpp"

namespace warpline {

constexpr bool has_bias(GemmEpilogue epilogue) {
  return epilogue == GemmEpilogue::bias || epilogue == GemmEpilogue::bias_relu ||
         epilogue == GemmEpilogue::bias_gelu;
}

/// Bytes of C for each of the m x n sums.
constexpr double stored_bytes_per_sum(GemmEpilogue epilogue, DataType type) {
  if (epilogue == GemmEpilogue::cast) return format_of(DataType::fp8).element_bytes;
  return format_of(type).result_bytes() / (epilogue == GemmEpilogue::swiglu ? 2 : 1);
}

/// A thread's instructions for one sum, besides the scaling and packing that every GEMM has. They
/// are counted from the formulas.
constexpr Instructions epilogue_instructions(GemmEpilogue epilogue) {
  using enum GemmEpilogue;
  Instructions mix;
  if (epilogue == relu || epilogue == bias_relu) mix = {.alu = 1};
  // 0.5 x (1 + tanh(x (a + b x^2)))
  if (epilogue == gelu || epilogue == bias_gelu) mix = {.fma = 5, .sfu = 1};
  // For two sums g and u: g u / (1 + exp(-g)).
  if (epilogue == swiglu) mix = {.fma = 2, .sfu = 1};
  // The running amax for the next scale, and the multiply by the current scale.
  if (epilogue == cast) mix = {.fma = 1, .alu = 1};
  if (has_bias(epilogue)) mix.fma += 1;
  return mix;
}

}  // namespace warpline
