// The forward kernel: a CTA keeps a tile of queries, and streams keys and values.
#pragma once

#include "workloads/kernels/attention/tiled_kernel.hpp"

namespace warpline {

/// One CTA's GEMMs in one trip.
struct ForwardProducts {
  Demand scores;  ///< Q K^T
  Demand output;  ///< P V
};
ForwardProducts forward_products(const AttentionPlan& plan, DataType type);

/// The grid before any KV split.
TileGrid forward_grid(const AttentionVariant& variant, const AttentionShape& shape);

void add_forward_kernel(Kernels& kernels, const TileGrid& grid, const AttentionPlan& plan,
                        const AttentionContext& context);

}  // namespace warpline
