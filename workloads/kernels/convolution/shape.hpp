// A convolution's sizes, checked, and the GEMMs that stand for it.
#pragma once

#include "workloads/kernels/convolution/problem.hpp"

namespace warpline {

/// The three products of a convolution. A transposed one swaps the first two.
enum class ConvolutionProduct : std::uint8_t {
  gather,   ///< cuDNN's fprop: each pixel of the small image sums a window of the large one
  spread,   ///< dgrad: each pixel of the large image sums the windows that cover it
  weights,  ///< wgrad: each weight sums over all pixels of the batch
};

/// The filter slides over the large image, with one position for each pixel of the small image. The
/// large image is the input, unless the convolution is transposed.
struct ConvolutionShape {
  /// Throws InputError.
  explicit ConvolutionShape(const Convolution& problem);

  Count groups;
  Count large_channels = 0;  ///< of one group
  Count small_channels = 0;
  double large_pixels = 1;  ///< over the whole batch
  double small_pixels = 1;
  double taps = 1;  ///< of one channel's filter
  double element_bytes;
  std::vector<ConvolutionProduct> products;  ///< that the pass needs

  [[nodiscard]] bool is_depthwise() const { return large_channels == 1 && groups > 1; }
  [[nodiscard]] double large_bytes() const {
    return large_pixels * real(groups * large_channels) * element_bytes;
  }
  [[nodiscard]] double small_bytes() const {
    return small_pixels * real(groups * small_channels) * element_bytes;
  }
  [[nodiscard]] double weight_elements() const {
    return taps * real(large_channels) * real(groups * small_channels);
  }
  [[nodiscard]] double weight_bytes() const { return weight_elements() * element_bytes; }
  /// Every product reads two of the three tensors, and writes the third.
  [[nodiscard]] double bytes() const { return large_bytes() + small_bytes() + weight_bytes(); }
  /// FLOP of one product.
  [[nodiscard]] double flop() const { return 2 * small_pixels * weight_elements(); }
};

}  // namespace warpline
