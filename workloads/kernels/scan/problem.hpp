// Mamba-2's selective scan, as the user states it.
#pragma once

#include "models/data_type.hpp"
#include "workloads/kernels/attention/problem.hpp"

namespace warpline {

/// One scan over a batch of sequences.
struct Scan {
  Count batch = 1;
  Count seq_len = 0;  ///< 1 updates a stored state
  Count heads = 0;
  Count head_dim = 64;
  Count state = 128;  ///< state elements per channel
  Count groups = 1;   ///< groups of heads that share B and C
  Count chunk = 128;  ///< tokens per chunk
  Pass pass = Pass::forward;

  /// Throws InputError if a size is missing, too large or at odds.
  void check() const;
  /// The size of all sequences' FP32 states at one position.
  [[nodiscard]] double state_bytes() const {
    return real(batch) * real(heads) * real(head_dim) * real(state) * kFloatBytes;
  }
  /// The size of the 16-bit inputs (x, B, C and the step sizes) and the output.
  [[nodiscard]] double token_bytes() const;

  static const Schema<Scan>& schema();
};

}  // namespace warpline
