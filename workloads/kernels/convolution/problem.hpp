// A convolution in one to three dimensions, as the user states it.
#pragma once

#include <string>

#include "workloads/kernels/attention/problem.hpp"
#include "workloads/kernels/gemm/problem.hpp"

namespace warpline {

/// What a backward pass works out.
enum class ConvolutionGradients : std::uint8_t { both, input, weights };
const Choices& choices_of(ConvolutionGradients);

/// Extents are written as "224x224". One number stands for every dimension of `image`.
struct Convolution {
  DataType dtype = DataType::bf16;
  Count batch = 1;
  Count in_channels = 0;
  Count out_channels = 0;
  std::string image;  ///< the input's extents
  std::string filter;
  std::string filter_stride = "1";
  std::string padding = "0";
  std::string dilation = "1";
  Count groups = 1;
  bool transposed = false;
  bool channels_last = false;  ///< tensors are NHWC already, as the tensor cores' kernels need
  Pass pass = Pass::forward;
  ConvolutionGradients gradients = ConvolutionGradients::both;
  bool warm = false;    ///< neighbouring kernels leave the operands in L2, if they fit
  GemmMapping mapping;  ///< of the implicit GEMM

  static const Schema<Convolution>& schema();
};

}  // namespace warpline
