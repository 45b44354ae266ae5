// The pass that runs a layer with experts as two micro-batches, so that each one's dispatch and
// combine are hidden behind the other's compute.
#pragma once

#include "workloads/plan/plan.hpp"

namespace warpline {

/// Both plans are of one micro-batch. `layers` is what take_mixtures() left, and `mixtures` is what
/// it returned, after add_routing(). Each segment of `mixtures` becomes the whole layer, with both
/// micro-batches.
void overlap_micro_batches(Plan& mixtures, const Plan& layers);

}  // namespace warpline
