// What quantising does to a tensor's values, and to a GEMM of two tensors.
#pragma once

#include "models/data_type.hpp"
#include "workloads/numerics/tensor.hpp"

namespace warpline {

/// How one operand is quantised, along its rows.
struct Quantizer {
  DataType type = DataType::bf16;
  bool square_blocks = false;  ///< as many rows as columns share a scale
  bool hadamard = false;       ///< each 16 columns are first mixed, by one fixed orthogonal matrix
  bool stochastic = false;
};

/// The error of quantised values against the exact ones.
struct Distortion {
  double signal = 0;   ///< the sum of squared exact values
  double noise = 0;    ///< the sum of squared errors
  double overlap = 0;  ///< the sum of each exact value times its error

  /// Infinite if there is no error, and not a number if there is no signal.
  [[nodiscard]] double snr_db() const;
  /// The scaling error that best explains the noise; negative if the values shrank.
  [[nodiscard]] double bias() const { return overlap / signal; }
};

struct Emulated {
  /// The dequantised rows, folded into fewer rows. Any Hadamard transform is not undone, and rows
  /// are padded with zeros to whole blocks.
  Tensor sample;
  Distortion distortion;
  double underflow = 0;   ///< share of the non-zero elements that round to zero
  double saturation = 0;  ///< share of the non-zero elements that overflow once scaled
};

/// Sums the rows into `sample_rows` rows with random signs, if there are more. The tensor must have
/// no NaN or infinity.
Emulated emulate(const Tensor& tensor, const Quantizer& quantizer, Count sample_rows,
                 Count seed = 0);

/// Folds the rows as emulate() does, but without quantising them.
Tensor sampled(const Tensor& tensor, Count sample_rows, bool hadamard = false);

/// The error of `left` x `right`^T, summed in FP32, against the GEMM of the exact operands.
Distortion product_distortion(const Tensor& left, const Tensor& right, const Tensor& exact_left,
                              const Tensor& exact_right);

}  // namespace warpline
