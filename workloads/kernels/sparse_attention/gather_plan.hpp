// The tiles and the grid of the kernel that attends to each query's own entries.
#pragma once

#include "workloads/kernels/sparse_attention/kernels.hpp"

namespace warpline {

/// The input type of the GEMMs.
DataType gather_math_type(const GatherRecipe& recipe, const SparseContext& context);

/// The size of a cache entry. A kernel with FP8 products keeps all of it in FP8.
double stored_entry_bytes(const GatherRecipe& recipe, const SparseContext& context);

/// How the work is divided among CTAs.
struct GatherPlan {
  Count rows = 0;       ///< heads of a CTA, with padding
  Count heads = 0;      ///< heads of a query in memory, with any padding
  Count row_tiles = 0;  ///< CTAs that read the same entries
  Count pair = 1;       ///< 2 if pairs of those CTAs each load half and share it
  Count entries = 0;    ///< cache entries per trip
  Count parts = 1;      ///< splits of a query's entries, one CTA each
  Count ctas = 0;
  double trips = 0;  ///< of the mean CTA, over slots that hold entries
  double empty_trips = 0;
  double stages = 0;
  double smem_bytes = 0;
};

GatherPlan plan_gather(const GatherRecipe& recipe, const SparseContext& context);

}  // namespace warpline
