// A convolution's kernels, as cuDNN and PyTorch run them.
#pragma once

#include "workloads/kernels/convolution/shape.hpp"
#include "workloads/kernels/gemm/lower.hpp"
#include "workloads/kernels/tensor/plain_kernel.hpp"

namespace warpline {

struct ConvolutionContext : PlainContext {
  const Convolution& problem;
  const ConvolutionShape& shape;
  const GemmRecipe& gemm_recipe;
  const Machine& machine;
};

/// Appends one product's kernels, choosing whatever `mapping` leaves open. A depthwise convolution
/// runs no GEMM, and returns an empty mapping. Throws InputError.
LoweredGemm add_convolution_kernels(ConvolutionProduct product, const GemmMapping& mapping,
                                    const ConvolutionContext& context);

}  // namespace warpline
