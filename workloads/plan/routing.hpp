// The feed-forward half of a layer with experts, over all GPUs, for batches drawn from a load.
#pragma once

#include "studies/models/block.hpp"
#include "workloads/routing/expert_plan.hpp"

namespace warpline {

/// What a step's time is divided into.
enum class StepPart : std::uint8_t {
  attention,   ///< with its projections, and the norms and residuals
  all_reduce,  ///< among a replica's GPUs
  ffn,         ///< dense layers and shared experts, less what runs beside other work
  routing,     ///< the router, and the choice of replicas with any counts that it needs
  dispatch,
  permute,  ///< top-k, sorting rows by expert and summing them back, where no exchange does that
  experts,  ///< on the slowest GPU
  combine,
  head,  ///< and sampling
  host,
  count_
};
const Choices& choices_of(StepPart);

/// One expert-parallel GPU's work in a layer.
struct GpuShare {
  double active_experts = 0;
  double tokens = 0;  ///< token-expert pairs
  double seconds = 0;
  double slowest = 0;  ///< 1 if it is, shared among equals

  void add(const GpuShare& other, double weight);
};

/// Means over the draws, for one layer.
struct MixtureTimes {
  Amounts<StepPart> seconds;
  GpuShare busiest;  ///< each figure on the GPU that has most
  std::vector<GpuShare> gpus;

  void add(const MixtureTimes& other, double weight);
};

struct MixtureContext {
  const Deployment& deployment;  ///< completed
  const Model& model;
  const Platform& platform;
  const ExpertPlan& plan;
  const Block& block;    ///< of the busiest replica
  const Counts& tokens;  ///< that start on each GPU
};

/// `layers` are places among the layers with experts, all like the block. The draws go to them in
/// turn, or evenly among them if there are fewer. The same draw has the same tokens for any policy.
MixtureTimes time_mixture(const MixtureContext& context, Policy policy, Dispatch dispatch,
                          std::span<const Count> layers, Count draws);

}  // namespace warpline
