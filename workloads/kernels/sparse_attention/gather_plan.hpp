// The tiles and the grid of the kernel that attends to each query's own entries.
#pragma once

#include "workloads/kernels/sparse_attention/kernels.hpp"

namespace warpline {

/// The type of the products.
DataType gather_math_type(const GatherRecipe& recipe, const SparseContext& context);

/// The size of a cache entry. A kernel with FP8 products keeps all of it in FP8.
double stored_entry_bytes(const GatherRecipe& recipe, const SparseContext& context);

/// How the work is divided among CTAs.
struct GatherPlan {
  Count rows = 0;       ///< heads of a CTA, with padding
  Count heads = 0;      ///< of a query, as it is read and written
  Count row_tiles = 0;  ///< CTAs that read the same entries
  Count pair = 1;       ///< of those, the ones that load half each and share it
  Count entries = 0;    ///< of a trip
  Count parts = 1;      ///< of a query's entries, each in its own CTA
  Count ctas = 0;
  double trips = 0;  ///< of the mean CTA, over slots that hold entries
  double empty_trips = 0;
  double stages = 0;
  double smem_bytes = 0;
};

GatherPlan plan_gather(const GatherRecipe& recipe, const SparseContext& context);

}  // namespace warpline
