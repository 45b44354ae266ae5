// A deployment's load, placement and assignment, read or worked out.
#pragma once

#include "workloads/routing/deployment.hpp"
#include "workloads/routing/drawn_batches.hpp"
#include "workloads/routing/load.hpp"
#include "workloads/routing/plan_file.hpp"

namespace warpline {

struct ExpertPlan {
  ExpertLoad load;
  /// One entry per MoE layer. `shares` is empty unless there is an assignment.
  std::vector<Placement> placements;
  std::vector<SlotShares> shares;
  std::vector<std::string> warnings;
  /// Drawn from `load`, so a plan whose load is changed needs new ones.
  std::shared_ptr<DrawnBatches> batches = std::make_shared<DrawnBatches>();
};

/// For a completed deployment of a model with experts. Throws InputError.
ExpertPlan plan_experts(const Deployment& deployment, const Model& model, const NvlinkSpec& nvlink);

}  // namespace warpline
