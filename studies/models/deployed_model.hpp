// One forward step of a whole model on all of a deployment's GPUs, and the memory that it takes.
#pragma once

#include "workloads/plan/routing.hpp"

namespace warpline {

/// Counts are over all replicas, which share them as evenly as they can.
struct StepShape {
  Count decoding = 0;  ///< sequences that add one token
  Count context = 0;   ///< tokens of each of those
  Count chunks = 0;    ///< of prompts
  Count chunk_len = 0;
  Count chunk_context = 0;  ///< tokens that a chunk's last one sees

  [[nodiscard]] Count tokens() const { return decoding + chunks * chunk_len; }
};

struct StepTimes {
  Amounts<StepPart> parts;       ///< seconds, over all layers
  MixtureTimes layer;            ///< the mean layer with experts
  Policy policy = Policy::eplb;  ///< that was used, as is the next
  std::optional<Dispatch> dispatch;

  [[nodiscard]] double seconds() const { return parts.sum(); }
};

class DeployedModel {
 public:
  /// The model and the platform must outlive it. Throws InputError, as when weights do not fit.
  DeployedModel(const Deployment& deployment, const Model& model, const Platform& platform);

  /// Completed.
  [[nodiscard]] const Deployment& deployment() const { return deployment_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return plan_.warnings; }
  /// Whether replicas wait for each other in every step, as they do for shared-out experts.
  [[nodiscard]] bool in_lockstep() const { return !plan_.placements.empty(); }
  [[nodiscard]] double replication() const;
  [[nodiscard]] DataType dtype() const { return kinds_.back().dtype; }
  [[nodiscard]] DataType kv_dtype() const { return kinds_.back().kv_dtype; }

  /// On one GPU, as are the next two.
  [[nodiscard]] double weight_bytes() const { return weight_bytes_; }
  /// Of one sequence.
  [[nodiscard]] double cache_bytes(Count context) const;
  /// What the engine has left for caches, which may be less than nothing.
  [[nodiscard]] double free_bytes() const;

  /// `draws` holds unless the deployment gives its own.
  [[nodiscard]] StepTimes step(const StepShape& shape, Policy policy, Count draws) const;

 private:
  /// Layers that are alike.
  struct Kind {
    LayerKind kind;
    Count first_layer = 0;
    Count layers = 0;
    Counts places;  ///< among the layers with experts
    DataType dtype = DataType::bf16;
    DataType kv_dtype = DataType::bf16;
    double token_bytes = 0;  ///< of one layer's cache, as is the next
    double state_bytes = 0;
  };

  void weigh();
  [[nodiscard]] Block block_of(const Kind& kind, const StepShape& shape) const;
  [[nodiscard]] OperationGraph head(Count rows, DataType wide) const;
  [[nodiscard]] Counts tokens_by_gpu(const StepShape& shape) const;
  void add_block(StepTimes& times, const Block& block, Count layers) const;
  void add_mixtures(StepTimes& times, std::span<const Block> blocks, const StepShape& shape,
                    Policy policy, Count draws) const;

  Deployment deployment_;
  const Model& model_;
  const Platform& platform_;
  const EngineRecipe& engine_;
  ExpertPlan plan_;
  std::vector<Kind> kinds_;
  double weight_bytes_ = 0;
};

}  // namespace warpline
