// The recurrence of Gated DeltaNet and of Kimi's KDA, without their projections and convolution.
#pragma once

#include "models/data_type.hpp"
#include "workloads/kernels/attention/problem.hpp"

namespace warpline {

struct LinearAttention {
  Count batch = 1;
  Count seq_len = 0;    ///< new tokens; up to 8 run as decode, token by token
  Count heads = 0;      ///< value heads, each with a state of head_dim x v_head_dim
  Count key_heads = 0;  ///< that the value heads share; 0 for one each
  Count head_dim = 128;
  Count v_head_dim = 0;        ///< 0 for head_dim
  bool channel_decay = false;  ///< each key channel decays at its own rate, as in KDA
  Pass pass = Pass::forward;

  static const Schema<LinearAttention>& schema();
};

}  // namespace warpline
