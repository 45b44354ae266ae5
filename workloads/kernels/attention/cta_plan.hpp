// What one CTA of an attention variant holds, and whether an SM can run it.
#pragma once

#include "models/tensor_core.hpp"
#include "workloads/kernels/attention/context.hpp"

namespace warpline {

struct AttentionPlan {
  AttentionVariant variant;  ///< with every number filled in but split_kv
  TensorSpec tensor;         ///< as the variant's instructions see the tensor cores
  Footprint footprint;
  Count head_dim = 0;  ///< padded
  Count v_head_dim = 0;
  bool paired = false;        ///< two CTAs issue each MMA together
  bool transposes_v = false;  ///< V is transposed in shared memory, as FP8 wgmma needs
  Count score_warps = 0;      ///< softmax warps that hold scores; the rest only hold output
  Count groups = 0;           ///< groups of score warps that can run independently
  double scores = 0;          ///< score elements in one trip, with padding
  double outputs = 0;         ///< accumulators that last for the whole tile
  double stage_bytes = 0;     ///< loaded into this CTA's shared memory per trip
  double spilled_bytes = 0;   ///< registers spilled and reloaded per trip

  [[nodiscard]] bool in_tmem() const { return variant.accumulators == Storage::tmem; }
  /// How many warp groups take turns at the softmax; 1 unless the schedule is ping-pong.
  [[nodiscard]] double turns() const {
    return variant.softmax == SoftmaxSchedule::ping_pong ? real(groups) : 1;
  }
};

/// Throws an InputError that names the setting or the budget that rules the variant out.
AttentionPlan plan_attention(const AttentionVariant& variant, const AttentionContext& context);

}  // namespace warpline
