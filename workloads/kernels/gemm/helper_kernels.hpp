// The small kernels that a library runs around its tiled one.
#pragma once

#include "sim/solver.hpp"
#include "workloads/kernels/gemm/context.hpp"

namespace warpline {

/// Sums the FP32 partial results of a split-K GEMM.
void add_split_sum(Kernels& kernels, Count parts, const GemmContext& context);

/// CTAs of one kernel that pass a tile's sums to one another through L2.
struct Handover {
  Count tiles = 0;
  double turns = 0;       ///< for each tile, one after another
  double read_bytes = 0;  ///< in one turn, as are the next two
  double written_bytes = 0;
  double cycles = 0;
};

/// Appends the turns as the last part of `tiled`, the kernel before them.
[[gnu::noinline]] void add_handover(Kernels& kernels, const Kernel& tiled, const Handover& handover,
                                    const GemmContext& context);

/// Copies an operand whose rows do not run along k, for instructions that cannot read it so.
void add_transpose(Kernels& kernels, double bytes, const GemmContext& context);

/// Whether the run is one call as the recipe's benchmark times it, at a cost of its own.
inline bool is_timed_alone(const GemmRecipe& recipe, const RunConditions& run) {
  return recipe.timing_launches > 0 && run.replay_copies == 0 && !run.sustained;
}

/// Appends what the recipe's benchmark adds to the time of the kernels before it.
void add_timing(Kernels& kernels, const GemmRecipe& recipe);

/// Where the recipe does so, copies each block's weight scales to every row, and packs them.
void add_scale_layout(Kernels& kernels, const GemmContext& context);

}  // namespace warpline
