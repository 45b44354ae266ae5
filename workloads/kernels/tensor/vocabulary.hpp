// The kinds of tensor operator, and the arithmetic that they may do for each element.
#pragma once

#include "workloads/kernels/tensor/problem.hpp"

namespace warpline {

enum class TensorFunction : std::uint8_t {
  map,      ///< elementwise, with broadcasting: arithmetic, activations, copies, casts and fills
  concat,   ///< `dims` are the output's
  reduce,   ///< over `axes`
  softmax,  ///< or its logarithm
  layer_norm,
  rms_norm,
  group_norm,  ///< `dims` are batch, groups, channels of a group, and the image
  batch_norm,  ///< with the batch's own statistics; `dims` are batch, channels and the image
  gather,      ///< `dims` are the output's, and `axes` is the indexed one
  scatter,     ///< `dims` are the source's. Any functor but `copy` updates atomically
  stencil,     ///< each output has a thread and `taps` inputs: pooling, upsampling and padding
  for_each,    ///< an elementwise function of lists of tensors, as in an optimiser
  fused,       ///< a compiled or hand-tuned kernel, which moves each operand once, in vectors
  count_
};
const Choices& choices_of(TensorFunction);

/// Each stands for the functions that cost about as much.
enum class Functor : std::uint8_t {
  add,  ///< also a product, a comparison, a selection or ReLU
  copy,
  divide,
  sqrt,
  exp,
  log,
  tanh,
  silu,  ///< also a sigmoid
  gelu,
  sin,
  pow,
  random,     ///< a Philox draw, as in dropout
  normalize,  ///< with a mean, a variance, a weight and a bias
  adam,
  count_
};
const Choices& choices_of(Functor);

}  // namespace warpline
