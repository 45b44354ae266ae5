// The pass that adds tensor parallelism's collectives.
#pragma once

#include "workloads/plan/plan.hpp"

namespace warpline {

/// Completes each partial result with a collective among the `tp` tensor-parallel GPUs.
void add_tensor_collectives(Plan& plan, Count tp);

}  // namespace warpline
