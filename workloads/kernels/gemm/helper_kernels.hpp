// The small kernels that a library runs around its tiled one.
#pragma once

#include "sim/solver.hpp"
#include "workloads/kernels/gemm/context.hpp"

namespace warpline {

/// Sums the FP32 partial results of a split-K GEMM.
void add_split_sum(Kernels& kernels, Count parts, const GemmContext& context);

/// The reduction of stream-K or serial split-K: CTAs pass a tile's partial sums to one another
/// through L2.
struct Handover {
  Count tiles = 0;
  double turns = 0;       ///< serial handovers for each tile
  double read_bytes = 0;  ///< per turn, as are written_bytes and cycles
  double written_bytes = 0;
  double cycles = 0;
};

/// Appends the handovers as the last part of `tiled`, the preceding kernel.
[[gnu::noinline]] void add_handover(Kernels& kernels, const Kernel& tiled, const Handover& handover,
                                    const GemmContext& context);

/// Copies an operand whose rows do not run along k, for instructions that cannot read it so.
void add_transpose(Kernels& kernels, double bytes, const GemmContext& context);

/// Whether the run is a single call timed as in the recipe's benchmark, whose timing adds overhead.
inline bool is_timed_alone(const GemmRecipe& recipe, const RunConditions& run) {
  return recipe.timing_launches > 0 && run.replay_copies == 0 && !run.sustained;
}

/// Appends the benchmark's timing overhead.
void add_timing(Kernels& kernels, const GemmRecipe& recipe);

/// Where the recipe does so, copies each block's weight scales to every row, and packs them.
void add_scale_layout(Kernels& kernels, const GemmContext& context);

}  // namespace warpline
