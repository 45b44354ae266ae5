// Libraries' published rules for ranking tiles. They give an order, and never a time.
#pragma once

#include "workloads/kernels/gemm/context.hpp"

namespace warpline {

/// The mapping's rank under the recipe's rule, other than `fastest`: the library takes the lowest.
double rule_rank(const GemmMapping& mapping, const GemmContext& context);

}  // namespace warpline
