// The routing pass and the scheduler, for the experts of a single Block.
#pragma once

#include "compat/block.hpp"
#include "studies/models/deployed_model.hpp"
#include "workloads/plan/engine_kernels.hpp"

namespace warpline {

struct MixtureContext {
  const Deployment& deployment;  ///< completed
  const Model& model;
  const Platform& platform;
  const ExpertPlan& plan;
  const Block& block;    ///< of the busiest replica
  const Counts& tokens;  ///< that start on each GPU
};

/// The mean over `draws` batches. `layers` are places among the layers with experts, all like the
/// block. The same draw has the same tokens for any policy.
inline MixtureTimes time_mixture(const MixtureContext& context, Policy policy, Dispatch dispatch,
                                 std::span<const Count> layers, Count draws) {
  const auto& [deployment, model, platform, experts, block, tokens] = context;
  const auto& engine = platform.recipe_named<EngineRecipe>(deployment.engine);
  const Switches switches = deployment.switches.or_else(engine.switches);
  Segment mixture{.graph = {block.graph[block.routed.first]},
                  .kind = block.kind,
                  .types = {block.dtype, block.attention_type, block.wide_type}};
  Experts even = std::get<Experts>(block.graph[block.routed.first + 1].item.problem);
  even.ffn = model.expert_ffn / (deployment.gpus / deployment.ep);
  mixture.graph.push_back({.item = {even}, .fused = switches.fuse_routing.value_or(false)});
  for (TaskId id = block.shared.first; id < block.shared.end; ++id)
    mixture.graph.emplace_back(block.graph[id]).stream =
        switches.overlap_shared.value_or(false) ? 1 : deployment.streams - 1;
  const Counts expert_layers = model.expert_layers();
  for (const Count place : layers) mixture.layers.push_back(expert_layers[as_size(place)]);

  Plan plan{{std::move(mixture)}, deployment.gpus};
  use_engine_kernels(plan, platform, {deployment.experts_impl});
  add_routing(plan, {deployment, model, platform, experts, tokens, policy, dispatch, draws});
  if (switches.dependent_launch.value_or(false))
    add_dependent_launch(plan, engine.launch_overlap, platform);
  PlanCost cost = schedule(plan, platform);
  return {cost.parts, cost.shares.busiest, std::move(cost.shares.each)};
}

}  // namespace warpline
