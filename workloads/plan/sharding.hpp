// The passes that make GPUs which share a model talk to each other.
#pragma once

#include "workloads/plan/plan.hpp"

namespace warpline {

/// Completes each partial result with a collective among the `tp` tensor-parallel GPUs.
void add_tensor_collectives(Plan& plan, Count tp);

/// Makes a training plan one of `dp` replicas, each of `tp` GPUs, and ends it with the optimiser.
/// The replicas divide the optimiser's state, as in ZeRO stage 1. So each layer's gradients are
/// reduce-scattered and its new weights gathered, on a second stream beside its last micro-batch.
void add_weight_update(Plan& plan, Count dp, Count tp);

}  // namespace warpline
