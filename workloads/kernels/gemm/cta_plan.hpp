// How one CTA holds and multiplies its tile.
#pragma once

#include "models/tensor_core.hpp"
#include "workloads/kernels/gemm/context.hpp"

namespace warpline {

struct CtaPlan {
  MmaKind kind = MmaKind::mma_sync;  ///< FP32's FMA kernel is laid out like an mma_sync one
  bool persistent = false;
  bool promotes = false;  ///< block scales are applied on the FMA pipe
  bool overlaps = false;  ///< a second accumulator lets the epilogue run beside the next main loop
  bool spills = false;
  bool fits_registers = true;  ///< the accumulators fit a thread's registers
  /// Warpgroups that multiply the tile together, so that one's waits hide behind another's work.
  Count math_groups = 1;
  /// The share of each operand's tile that this CTA stages; a pair of CTAs splits one of them.
  double input_share = 1;
  double weight_share = 1;
  Count stages = 0;
  double stage_bytes = 0;
  Demand mma;  ///< of one trip
  Footprint footprint;
  bool legacy = false;        ///< as GemmContext::is_legacy()
  double weight_packing = 1;  ///< bytes of a stored weight / bytes of a widened one
};

/// With no `mapping.stages`, the plan has as many as fit.
CtaPlan plan_cta(const GemmMapping& mapping, DataType type, const GemmRecipe& recipe,
                 const GpuSpec& gpu);
/// The same, from a per-thread cache. The reference is valid until the next call.
const CtaPlan& recent_cta_plan(const GemmMapping& mapping, DataType type, const GemmRecipe& recipe,
                               const GpuSpec& gpu);
/// The same for a problem whose weights may be widened, or whose rows may be unaligned.
const CtaPlan& recent_cta_plan(const GemmMapping& mapping, const GemmContext& context);

}  // namespace warpline
