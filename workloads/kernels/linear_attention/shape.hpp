#pragma once

#include "workloads/kernels/linear_attention/problem.hpp"

namespace warpline {

/// The problem, checked and with its defaults filled in. Inputs and outputs are 16-bit.
struct LinearAttentionShape : LinearAttention {
  /// Throws InputError.
  explicit LinearAttentionShape(const LinearAttention& problem);

  [[nodiscard]] bool backward() const { return pass == Pass::backward; }
  /// Whether an engine would update a stored state token by token, and not in chunks.
  [[nodiscard]] bool is_decode() const;
  /// Each value head of each sequence has a state.
  [[nodiscard]] Count states() const { return batch * heads; }
  [[nodiscard]] double tokens() const { return real(batch) * real(seq_len); }
  /// FP32 decays of one head for a token.
  [[nodiscard]] Count decays() const { return channel_decay ? head_dim : 1; }

  /// Sizes of whole tensors. In order: all FP32 states at one position; Q or K; V or the output;
  /// and the gates (decays and write strengths).
  [[nodiscard]] double state_bytes() const {
    return real(states()) * real(head_dim) * real(v_head_dim) * kFloatBytes;
  }
  [[nodiscard]] double key_bytes() const {
    return tokens() * real(key_heads * head_dim) * kHalfBytes;
  }
  [[nodiscard]] double value_bytes() const {
    return tokens() * real(heads * v_head_dim) * kHalfBytes;
  }
  [[nodiscard]] double gate_bytes() const {
    return tokens() * real(heads * (decays() + 1)) * kFloatBytes;
  }
  /// All inputs and the output.
  [[nodiscard]] double token_bytes() const {
    return 2 * key_bytes() + 2 * value_bytes() + gate_bytes();
  }
  /// FLOP of the recurrence itself. Each state element takes three FMAs a token: to predict V, to
  /// correct the state, and to read it with Q.
  [[nodiscard]] double flop() const {
    return 6 * tokens() * real(heads) * real(head_dim * v_head_dim) * (backward() ? 2 : 1);
  }
};

}  // namespace warpline
