// Parts of a kernel's result, worked out again on the host. Each throws MeasureError.
#pragma once

#include "workloads/catalogue.hpp"

namespace warpline {

/// Reads `count` elements of a tensor, starting at `first`.
using ReadElements = std::function<std::vector<float>(Count first, Count count)>;

/// Throws if the error's norm is over `tolerance` times that of `expected`, or is not a number.
void require_close(std::span<const float> found, std::span<const float> expected, double tolerance);

/// All three are row-major as the layout says, batch after batch. Any block scales are 1. `bias` is
/// only read if the epilogue has one.
void check_gemm(const Gemm& gemm, const ReadElements& input, const ReadElements& weights,
                const ReadElements& result, const ReadElements& bias = {});

constexpr bool adds_bias(GemmEpilogue epilogue) {
  return epilogue == GemmEpilogue::bias || epilogue == GemmEpilogue::bias_relu ||
         epilogue == GemmEpilogue::bias_gelu;
}

/// Each tensor is [batch, heads, tokens, size]. Scores are scaled by 1 / sqrt(head_dim).
void check_attention(const AttentionShape& shape, const ReadElements& queries,
                     const ReadElements& keys, const ReadElements& values,
                     const ReadElements& result);

/// Checks dQ only, because rows of dK and dV are slow to compute on the host.
void check_query_gradient(const AttentionShape& shape, const ReadElements& queries,
                          const ReadElements& keys, const ReadElements& values,
                          const ReadElements& result_gradient, const ReadElements& query_gradient);

/// The expected last element of rank 0's result, when every input element of rank r is r + 1.
float collective_result(CollectiveKind kind, Count gpus);

}  // namespace warpline
