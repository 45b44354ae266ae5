// How a GEMM's operands lie in memory, and what that rules out.
#pragma once

#include <optional>

#include "models/widening.hpp"
#include "workloads/kernels/gemm/problem.hpp"

namespace warpline {

/// Throws InputError if the types, the layout, the epilogue and the mapping do not go together.
void check_gemm(const Gemm& gemm);

/// The alignment in bytes, up to 16, that all rows of A, W and C have.
double row_alignment_bytes(const Gemm& gemm);

/// Whether W is stored in another type than the one that is multiplied.
inline bool has_narrower_weights(const Gemm& gemm) {
  return gemm.weight_dtype && *gemm.weight_dtype != gemm.dtype;
}

/// The weights' stored format if the kernel must dequantise them; empty if these tensor cores read
/// them as stored.
std::optional<StoredWeights> weights_to_widen(const Gemm& gemm, const TensorSpec& tensor);

/// Whether this instruction reads the type only from rows that run along k.
bool needs_rows_along_k(DataType type, MmaKind kind);

}  // namespace warpline
