#include "workloads/kernels/gemm/operands.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace warpline {
namespace {

void check_weight_type(const Gemm& gemm) {
  const DataType stored = *gemm.weight_dtype;
  if (!can_widen(stored, gemm.dtype)) {
    Names possible;
    for (const DataType type : kEvery<DataType>) {
      if (type == gemm.dtype || can_widen(type, gemm.dtype)) possible.push_back(name(type));
    }
    throw InputError(fmt::format("weight_dtype '{}' does not go with dtype '{}', which takes {}",
                                 name(stored), name(gemm.dtype), join(possible)),
                     "weight_dtype");
  }
  if (gemm.layout != GemmLayout::nt) {
    throw InputError(
        fmt::format("layout '{}' does not go with weight_dtype '{}': packed weights need layout nt",
                    name(gemm.layout), name(stored)),
        "layout");
  }
}

void check_weight_groups(const Gemm& gemm) {
  const DataType stored = gemm.weight_dtype.value_or(gemm.dtype);
  if (has_narrower_weights(gemm) && is_integer(stored)) return;
  const std::string reason = fmt::format(
      "needs a weight_dtype of int4 or int8 that is narrower than dtype, and the weights are {}",
      name(stored));
  if (gemm.zero_points) throw InputError("zero_points 'true' " + reason, "zero_points");
  if (gemm.weight_group != 0 && gemm.weight_group != format_of(stored).scale_block) {
    throw InputError(fmt::format("weight_group '{}' {}", gemm.weight_group, reason),
                     "weight_group");
  }
}

void check_epilogue(const Gemm& gemm) {
  if (gemm.epilogue == GemmEpilogue::swiglu && gemm.n % 2 != 0) {
    throw InputError(
        fmt::format("n '{}' is odd, and epilogue 'swiglu' gates one half of n by the other",
                    gemm.n),
        "n");
  }
  if (gemm.accumulate && gemm.epilogue != GemmEpilogue::bias) {
    throw InputError(fmt::format("epilogue '{}' cannot be added to an FP32 C, as accumulate asks",
                                 name(gemm.epilogue)),
                     "epilogue");
  }
}

/// Bits in a row of the matrix. A vector has no second row to misalign, so it counts as 0.
Count row_bits(Count rows, Count columns, double element_bytes) {
  return std::min(rows, columns) == 1 ? 0 : columns * static_cast<Count>(8 * element_bytes);
}

}  // namespace

void check_gemm(const Gemm& gemm) {
  if (gemm.dtype == DataType::int4) {
    throw InputError(
        "dtype 'int4' is a type for stored weights, and no kernel multiplies it. Give weight_dtype "
        "int4, with the inputs' type as dtype",
        "dtype");
  }
  if (has_narrower_weights(gemm)) check_weight_type(gemm);
  if (gemm.weight_group != 0 || gemm.zero_points) check_weight_groups(gemm);
  if (gemm.epilogue != GemmEpilogue::none) check_epilogue(gemm);
  if (gemm.mapping.stream_k && gemm.mapping.split_k > 1) {
    throw InputError(fmt::format("split_k '{}' does not go with stream_k, which divides k itself",
                                 gemm.mapping.split_k),
                     "split_k");
  }
}

double row_alignment_bytes(const Gemm& gemm) {
  constexpr auto kVectorBits = static_cast<Count>(8 * kVectorBytes);
  const Format& format = format_of(gemm.dtype);
  const double element = format.element_bytes;
  Count bits = gemm.alignment * static_cast<Count>(8 * element);
  if (gemm.alignment == 0) {
    const Count m = gemm.m;  // 0 with group_m, whose groups are taken as aligned
    bits = row_bits(m, gemm.n, format.result_bytes()) |
           (gemm.layout == GemmLayout::tn ? row_bits(gemm.k, m, element)
                                          : row_bits(m, gemm.k, element)) |
           (gemm.layout == GemmLayout::nt ? row_bits(gemm.n, gemm.k, element)
                                          : row_bits(gemm.k, gemm.n, element));
  }
  bits |= kVectorBits;
  return real(bits & -bits) / 8;  // the lowest bit that is set
}

std::optional<StoredWeights> weights_to_widen(const Gemm& gemm, const TensorSpec& tensor) {
  if (!has_narrower_weights(gemm) || multiplies_as_stored(*gemm.weight_dtype, gemm.dtype, tensor))
    return std::nullopt;
  const Count group = gemm.weight_group < gemm.k ? gemm.weight_group : 0;
  return StoredWeights{*gemm.weight_dtype, group, gemm.zero_points};
}

bool needs_rows_along_k(DataType type, MmaKind kind) {
  // PTX ISA: ldmatrix and wgmma transpose only 16-bit elements, and tcgen05 all but 4-bit ones.
  // With mma.sync, TF32 elements are loaded one by one, in any order.
  if (kind == MmaKind::tcgen05) return is_fp4(type);
  return format_of(type).quantized() || (type == DataType::tf32 && kind == MmaKind::wgmma);
}

}  // namespace warpline
