// How one CTA of a gathering GEMM holds and multiplies its tile.
#pragma once

#include "sim/kernel.hpp"
#include "workloads/kernels/experts/gather_layer.hpp"

namespace warpline {

/// The roles of a CTA's warps. To widen is to dequantise the weights, and to promote is to apply
/// FP8 block scales to the accumulators. Without tensor memory, the multiplying warps do both.
namespace gather_lane {
inline constexpr Lane kLoad = 0;
inline constexpr Lane kMultiply = 1;
inline constexpr Lane kPromote = 2;
inline constexpr Lane kWiden = 3;
inline constexpr Lane kGather = 4;
inline constexpr Lane kStore = 5;
}  // namespace gather_lane

class GatherCta {
 public:
  /// `depth` is the GEMM's k. Throws InputError if a thread has too few registers.
  GatherCta(const GatherLayer& layer, const ExpertTile& tile, Count depth);

  GemmMapping mapping;
  MmaKind kind;
  double stage_bytes = 0;
  Footprint footprint;
  Demand mma;  ///< of one trip

  /// Appends the steps that consume one pipeline stage: widening, the MMAs, and promotion.
  void add_math(Phase& loop) const;

 private:
  void place_stages();
  void place_accumulators();
  [[nodiscard]] Demand widening_work() const;
  [[nodiscard]] Demand promotion_work() const;

  const GatherLayer& layer_;
  const ExpertTile& tile_;
  const ExpertGatherRecipe& recipe_;
  bool widens_;
  bool promotes_;
  double packed_bytes_ = 0;   ///< of the weights in a stage
  double operand_bytes_ = 0;  ///< that threads read from shared memory into registers, in a trip
};

}  // namespace warpline
