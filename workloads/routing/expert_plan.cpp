#include "workloads/routing/expert_plan.hpp"

#include <filesystem>

#include <fmt/core.h>

#include "base/file.hpp"

namespace warpline {
namespace {

/// A model with no groups of its own has one for each expert.
Count hierarchy_groups(const Model& model, const Deployment& deployment, Count nodes) {
  const Count groups = model.expert_groups > 1 ? model.expert_groups : model.experts;
  if (groups % nodes == 0 && deployment.ep % nodes == 0) return groups;
  throw InputError(
      fmt::format("placement 'hierarchical' needs the {} NVLink domains to divide both the {} "
                  "groups of experts "
                  "and ep, {}",
                  nodes, groups, deployment.ep));
}

std::vector<Placement> from_file(const Deployment& deployment, const Model& model) {
  const std::string& path = deployment.placement;
  std::error_code ignored;
  if (!is_path(path) && !std::filesystem::exists(path, ignored)) {
    throw InputError(
        unknown("placement", path, Names{"eplb", "hierarchical", "contiguous", "shuffled"}) +
        ", or a file");
  }
  std::vector<Placement> placements =
      parse_placements(read_text(path, kLongestDescription), path, model, deployment.ep);
  const Count slots = placements.front().slots();
  if (deployment.replication > 0 &&
      rounded(deployment.replication * real(model.experts)) != slots) {
    throw InputError(fmt::format("replication is '{}', and {} has {} slots for {} experts",
                                 deployment.replication, path, slots, model.experts));
  }
  return placements;
}

std::vector<Placement> place(const Deployment& deployment, const Model& model,
                             const ExpertLoad& load, const NvlinkSpec& nvlink) {
  const std::string rule = canonical_name(deployment.placement);
  const bool by_load = rule == "eplb" || rule == "hierarchical";
  if (!by_load && rule != "contiguous" && rule != "shuffled") return from_file(deployment, model);
  const Count gpus = deployment.ep;
  const Count slots = slots_for(model.experts, std::max(deployment.replication, 1.0), gpus);
  const Count nodes = rule == "hierarchical" ? Topology(deployment.gpus, nvlink).domains : 1;
  const Count groups = nodes > 1 ? hierarchy_groups(model, deployment, nodes) : 1;
  std::vector<Placement> placements;
  Random random(deployment.seed, -1 - model.layers);
  for (Count layer = 0, layers = std::ssize(model.expert_layers()); layer < layers; ++layer) {
    const Count loads = std::ssize(load.layers);
    placements.push_back(rule == "shuffled" ? shuffled_placement(model.experts, slots, gpus, random)
                         : layer >= loads   ? placements[as_size(layer % loads)]
                         : by_load
                             ? eplb_placement(load.at(layer).weights, slots, gpus, groups, nodes)
                             : contiguous_placement(model.experts, slots, gpus));
  }
  return placements;
}

}  // namespace

ExpertPlan plan_experts(const Deployment& deployment, const Model& model,
                        const NvlinkSpec& nvlink) {
  ExpertPlan plan;
  const auto load = [&](std::string_view parameter, const std::string& reference) {
    ExpertLoad found = at_place(parameter, [&] {
      return load_for(model, reference, deployment.skew.value_or(1), deployment.seed);
    });
    plan.warnings.insert(plan.warnings.end(), found.warnings.begin(), found.warnings.end());
    return found;
  };
  plan.load = load("load", deployment.load);
  plan.placements = deployment.plan_load.empty()
                        ? place(deployment, model, plan.load, nvlink)
                        : place(deployment, model, load("plan_load", deployment.plan_load), nvlink);
  if (const std::string& path = deployment.assignment; !path.empty())
    plan.shares =
        parse_assignment(read_text(path, kLongestDescription), path, model, plan.placements);
  return plan;
}

}  // namespace warpline
