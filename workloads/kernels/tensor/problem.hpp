// One of a framework's memory-bound operators, as the user states it.
#pragma once

#include <optional>
#include <string>

#include "workloads/kernels/attention/problem.hpp"

namespace warpline {

// The values of these two are in vocabulary.hpp, which few files need.
enum class TensorFunction : std::uint8_t;
enum class Functor : std::uint8_t;

/// How the threads of an elementwise kernel find their elements.
enum class TensorAccess : std::uint8_t {
  vectorized,  ///< dense tensors, in loads of several elements
  unrolled,    ///< dense tensors, an element at a time, perhaps with a cast
  strided,     ///< each element's offsets are worked out from the strides
};
const Choices& choices_of(TensorAccess);

struct TensorKernel {
  TensorFunction function{};
  std::string dims;    ///< as in "16x559x1024"
  std::string reads;   ///< operands, in the notation of operands.hpp
  std::string writes;  ///< likewise
  Functor functor{};   ///< the arithmetic for each element
  Counts axes;         ///< of `dims`, that are reduced or normalised; default the last
  Count taps = 1;      ///< elements of the input that each output is made from
  Pass pass = Pass::forward;
  bool warm = false;  ///< neighbouring kernels leave the operands in L2, if they fit
  // The launch. What is not given follows the recipe.
  std::optional<TensorAccess> access;
  Count cta_threads = 0;
  Count cta_elements = 0;
  Count kernel_count = 0;  ///< kernels that a list of tensors is divided among

  static const Schema<TensorKernel>& schema();
};

}  // namespace warpline
