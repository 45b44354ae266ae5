// The pass that routes a plan's tokens to their experts' GPUs, for batches drawn from a load.
#pragma once

#include "workloads/plan/plan.hpp"
#include "workloads/routing/expert_plan.hpp"

namespace warpline {

/// The objects that it refers to must outlive the routed plan.
struct Routing {
  const Deployment& deployment;  ///< completed
  const Model& model;
  const Platform& platform;
  const ExpertPlan& experts;
  Counts tokens;  ///< that start on each GPU
  Policy policy = Policy::eplb;
  Dispatch dispatch = Dispatch::all_to_all;
  Count draws = 1;  ///< random batches in all, divided among the MoE layers
};

/// Moves each layer's router, routed experts and shared experts into a plan of their own, so that
/// several policies can be tried without solving the rest again.
Plan take_mixtures(Plan& plan);

/// Replaces the even routing of such a plan with draws, and adds what the policy needs: its own
/// kernel, a dispatch and a combine. Draw N has the same tokens under every policy.
void add_routing(Plan& mixtures, const Routing& routing);

}  // namespace warpline
