// What the names of cuBLAS's, cuDNN's and CUTLASS's kernels say of them. Names are in lower case.
#pragma once

#include <optional>

#include "workloads/kernels/gemm/problem.hpp"

namespace warpline {

/// Whether the kernel is a GEMM, and not a helper such as the split-K reduction.
bool is_gemm_kernel(std::string_view name);

/// Whether it multiplies as Ampere does, with mma.sync or plain FMAs.
bool is_ampere_kernel(std::string_view name);

/// The MMA's type if the name says tf32, fp8, mxfp8 or nvfp4; otherwise empty. A trace may record
/// the operands with a wider type.
std::string_view narrow_type_in(std::string_view name);

/// A CTA's tile, stages and cluster, as far as the name gives them. The sides are in the library's
/// order. cuBLAS is column-major, so for a PyTorch GEMM the first side is n.
std::optional<GemmMapping> mapping_in(std::string_view name);

}  // namespace warpline
