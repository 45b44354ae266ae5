// The three kernels of sparse attention. Each `add_` function returns its main kernel's index.
#pragma once

#include "sim/breakdown.hpp"
#include "workloads/kernels/sparse_attention/recipe.hpp"

namespace warpline {

struct SparseContext {
  const SparseShape& shape;
  const GpuSpec& gpu;
  const Machine& machine;
  double cold = 1;  ///< the share of the operands that comes from or goes to DRAM at first touch
  /// A sequence's queries all pick the same entries, as they did in the measured benchmark loop.
  bool same_picks = false;
};

/// Scores every entry that a query sees. Backward goes over the picked entries alone.
Roofline indexer_roofline(const SparseShape& shape, const GpuSpec& gpu);
std::size_t add_indexer(Kernels& kernels, const IndexerRecipe& recipe,
                        const SparseContext& context);

/// Finds the best `topk` of each row of scores.
Roofline select_roofline(const SparseShape& shape, const GpuSpec& gpu);
std::size_t add_select(Kernels& kernels, const SelectRecipe& recipe, const SparseContext& context);

/// Attends to each query's own entries.
Roofline gather_roofline(const GatherRecipe& recipe, const SparseContext& context);
std::size_t add_gather(Kernels& kernels, const GatherRecipe& recipe, const SparseContext& context);
/// The chance that an entry which an earlier query of the sequence read has left L2.
double gather_miss(const SparseContext& context);

}  // namespace warpline
