// The demand of the arithmetic between attention's GEMMs, summed over a CTA's warps.
#pragma once

#include "workloads/kernels/attention/cta_plan.hpp"

namespace warpline {

class Softmax {
 public:
  Softmax(const AttentionPlan& plan, const AttentionContext& context)
      : plan_(plan), recipe_(context.recipe), element_bytes_(context.shape.math_bytes()) {}

  /// Fetches one trip's scores. `masked` is the share of tiles that need masking.
  [[nodiscard]] Demand fetch(double masked) const;
  /// Moves and addressing, besides the arithmetic.
  [[nodiscard]] Demand bookkeeping() const;
  [[nodiscard]] Demand row_maxima() const;
  /// Scales the scores, takes their exponentials, and stores the result as P.
  [[nodiscard]] Demand exponentials() const;
  /// `operations` FP32 operations on each score, such as the add for the row sum.
  [[nodiscard]] Demand per_score(double operations) const;
  /// Rounds a score-sized tile to the GEMMs' type, and puts it in `place`.
  [[nodiscard]] Demand hand_over(Storage place) const;
  /// Multiplies the output by its rows' factors.
  [[nodiscard]] Demand rescale() const;
  /// Scales and rounds the output, and stages it in shared memory.
  [[nodiscard]] Demand drain() const;
  /// Stores the registers that do not fit, and loads them again.
  [[nodiscard]] Demand spill(const L2Spec& l2) const;

 private:
  [[nodiscard]] Demand arithmetic(double operations) const;
  [[nodiscard]] Demand through_tmem(double bytes) const;

  const AttentionPlan& plan_;
  const AttentionRecipe& recipe_;
  double element_bytes_;
};

/// The demand of loading or storing `bytes` of shared memory with vector instructions.
Demand through_smem(double bytes);

}  // namespace warpline
