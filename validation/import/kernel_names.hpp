// What the names of cuBLAS's, cuDNN's and CUTLASS's kernels say of them. Names are in lower case.
#pragma once

#include <optional>

#include "workloads/kernels/gemm/problem.hpp"

namespace warpline {

/// Whether the kernel multiplies matrices, and is not a helper such as the sum of a split.
bool is_gemm_kernel(std::string_view name);

/// Whether it multiplies as Ampere does, with mma.sync or plain FMAs.
bool is_ampere_kernel(std::string_view name);

/// The type that it multiplies in, where that is narrower than its operands' may be recorded as:
/// tf32, fp8, mxfp8 or nvfp4. Otherwise it is empty.
std::string_view narrow_type_in(std::string_view name);

/// The tile, stages and cluster of one CTA, as far as the name has them. The library's first side
/// comes first: cuBLAS stores matrices by columns, so for a PyTorch GEMM that side is n.
std::optional<GemmMapping> mapping_in(std::string_view name);

}  // namespace warpline
