// One forward step of a whole model on all of a deployment's GPUs, and the memory that it takes.
#pragma once
#include "workloads/plan/engine.hpp"
#include "workloads/plan/routing.hpp"
#include "workloads/plan/schedule.hpp"
#include "workloads/transformer/lower.hpp"

namespace warpline {

/// The counts are totals over all replicas, and are divided among them as evenly as possible.
struct StepShape {
  Count decoding = 0;  ///< sequences that add one token
  Count context = 0;   ///< tokens of each decoding sequence
  Count chunks = 0;    ///< of prompts
  Count chunk_len = 0;
  Count chunk_context = 0;  ///< tokens of the prompt, up to the end of the chunk
  Count decode_len = 1;     ///< tokens that each decoding sequence runs, its drafts included

  [[nodiscard]] Count tokens() const { return decoding * decode_len + chunks * chunk_len; }
};

/// The times of one MoE layer, averaged over the MoE layers.
struct MixtureTimes {
  Amounts<StepPart> seconds;
  GpuShare busiest;  ///< as in GpuShares
  std::vector<GpuShare> gpus;

  void add(const MixtureTimes& other, double weight);
};

struct StepTimes {
  Amounts<StepPart> parts;  ///< seconds, over all layers
  MixtureTimes layer;
  Policy policy = Policy::eplb;      ///< that was used
  std::optional<Dispatch> dispatch;  ///< that was used; none if no token travels
  Amounts<Limiter> limiters;
  double joules = 0;  ///< of all GPUs

  [[nodiscard]] double seconds() const { return parts.sum(); }
};

/// Describes a deployment that holds only part of a model.
struct ModelShare {
  Count stages = 1;     ///< pipeline stages, each a deployment with its share of the layers
  bool drafts = false;  ///< a draft_model(), which uses another model's embedding and head
};

class DeployedModel {
 public:
  /// The model and the platform must outlive it. Throws InputError, as when weights do not fit.
  DeployedModel(const Deployment& deployment, const Model& model, const Platform& platform,
                ModelShare share = {});

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Platform& platform() const { return platform_; }
  /// With its defaults filled in.
  [[nodiscard]] const Deployment& deployment() const { return deployment_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  /// Whether the replicas wait for each other in every step. They do in a model with experts.
  [[nodiscard]] bool in_lockstep() const { return !experts_.placements.empty(); }
  [[nodiscard]] double replication() const;
  /// How tokens reach their experts under a policy; nothing if they do not travel.
  [[nodiscard]] std::optional<Dispatch> dispatch_for(Policy policy) const;
  [[nodiscard]] DataType dtype() const { return types_.dtype; }
  [[nodiscard]] DataType kv_dtype() const { return types_.attention; }

  // Memory, on one GPU.
  [[nodiscard]] double weight_bytes() const { return memory_.weight_bytes * stage_share_; }
  /// The KV cache of one sequence.
  [[nodiscard]] double cache_bytes(Count context) const {
    return memory_.sequence_bytes(context) * stage_share_;
  }
  /// The bytes left for the KV cache, which may be negative.
  [[nodiscard]] double free_bytes() const;

  /// Times one step. `draws` is the number of random batches to route, unless the deployment sets
  /// it.
  [[nodiscard]] StepTimes step(const StepShape& shape, Policy policy, Count draws) const;
  /// Parts of a step. cost_for() times the operations that scale with one of the step's sizes, and
  /// mixtures_cost() times the MoE blocks. With the host's work, these add up to the whole step.
  [[nodiscard]] Cost cost_for(WorkFor work, const StepShape& shape) const;
  [[nodiscard]] Cost mixtures_cost(const StepShape& shape, Policy policy, Count draws) const;
  /// The kernels that the host launches in such a step, not counting expert dispatch and combine.
  [[nodiscard]] double launches(const StepShape& shape) const;
  /// The plan that such a step ran. It refers to this object.
  [[nodiscard]] Plan plan(const StepShape& shape, Policy used,
                          std::optional<Dispatch> dispatch) const;

 private:
  /// A step's plan with the MoE blocks (mixtures) split off, since each policy routes them anew.
  struct UnroutedStep {
    Plan rest;
    Plan mixtures;
    Plan micro_batch;  ///< with two micro-batches: the rest of one micro-batch's plan
    StepShape routed;  ///< the shape that is routed: the step's, or one micro-batch's
  };

  struct RoutedCost {
    PlanCost cost;
    Policy policy;
    Dispatch dispatch;
  };

  [[nodiscard]] Job job_for(const StepShape& shape) const;
  [[nodiscard]] Plan lowered(const StepShape& shape) const;
  [[nodiscard]] UnroutedStep unrouted(const StepShape& shape) const;
  [[nodiscard]] Plan routed(const UnroutedStep& step, Policy policy, Dispatch dispatch,
                            Count draws) const;
  /// The fastest way to route that the policy allows; nothing for a dense model.
  [[nodiscard]] std::optional<RoutedCost> route(const UnroutedStep& step, Policy policy,
                                                Count draws) const;
  void choose_kernels(Plan& plan) const;
  void launch_as_engine(Plan& plan) const;

  Deployment deployment_;
  const Model& model_;
  const Platform& platform_;
  const EngineRecipe& engine_;
  Switches switches_;
  bool drafts_;
  double stage_share_;  ///< of the layers, on the fullest pipeline stage
  ExpertPlan experts_;
  std::vector<std::string> warnings_;
  LayerTypes types_;  ///< of the commonest kind of layer, or of those with experts
  Memory memory_{Plan()};
};

/// Such as "tp 1, dp 16, ep 16".
std::string describe_layout(const Deployment& deployment, const Model& model);

/// The parts of a serving step, and a column for each, such as "attention_ms".
inline constexpr auto kServingParts = std::span(kEvery<StepPart>).first(kCountOf<StepPart> - 1);
static_assert(kEvery<StepPart>.back() == StepPart::update);
std::string serving_part_columns();

}  // namespace warpline
