// Matrices whose rows run along a GEMM's reduction axis, and random ones from a seed.
#pragma once

#include <vector>

#include "base/schema.hpp"

namespace warpline {

inline constexpr Count kMostTensorElements = Count{1} << 28;

struct Tensor {
  /// Filled with zeros. Throws InputError if it is empty or too large.
  Tensor(Count row_count, Count column_count);

  Count rows;
  Count columns;
  std::vector<float> values;  ///< row after row
  /// Elements that were not finite, and are now zero.
  Count nans = 0;
  Count infinities = 0;
};

enum class Distribution : std::uint8_t {
  gaussian,
  heavy_tailed,  ///< Student's t
};
const Choices& choices_of(Distribution);

/// `freedom` is the t distribution's degrees of freedom.
Tensor random_tensor(Count rows, Count columns, Distribution distribution, double freedom,
                     Count seed, Count use);

}  // namespace warpline
