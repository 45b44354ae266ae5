// The pass that makes GPUs which share a layer talk to each other.
#pragma once

#include "workloads/plan/plan.hpp"

namespace warpline {

/// Completes each partial result with a collective among the `tp` tensor-parallel GPUs.
void add_tensor_collectives(Plan& plan, Count tp);

}  // namespace warpline
