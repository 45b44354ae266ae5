// The work of one optimiser step, with no times yet. passes.hpp builds it from a model's forward
// plan. step_schedule.hpp turns it into time, and step_memory.hpp into memory.
#pragma once

#include "workloads/plan/dropout.hpp"
#include "workloads/plan/training_recipe.hpp"
#include "workloads/training/framework.hpp"
#include "workloads/training/layout.hpp"
#include "workloads/transformer/lower.hpp"

namespace warpline {

/// The value of `attention_impl` for two batched GEMMs with a softmax between them.
inline constexpr std::string_view kUnfusedAttention = "unfused";

/// The model, platform and framework must outlive the job.
struct TrainingJob {
  const Model& model;
  const Platform& platform;
  const Framework& framework;
  TrainingLayout layout;
  Precision precision;
  Libraries libraries;
  TrainingRecipe recipe;
  std::string quantize_impl;
  DropoutWay dropout = DropoutWay::none;
  /// The ratio of the busiest expert-parallel GPU's tokens to the mean; see expert_imbalance().
  double imbalance = 1;
  /// The GPU that sets the pace, if it is slower than `platform`'s; see models/long_run.hpp.
  std::shared_ptr<const Platform> slowest;

  /// What the step's kernels are timed on.
  [[nodiscard]] const Platform& pace() const { return slowest ? *slowest : platform; }

  /// Bytes of one micro-batch's 16-bit activations between layers, before any split by `sp`.
  [[nodiscard]] double activation_bytes() const {
    return real(layout.tokens()) * real(model.hidden) * kHalfBytes;
  }
};

/// Weights that are replicated over the same group of GPUs.
struct ReplicatedWeights {
  double parameters = 0;  ///< of one copy
  Count replicas = 1;
  Count stride = 1;  ///< ranks from one replica to the next
  Count shards = 1;  ///< replicas that divide the optimiser's state; 1 with `zero` 0
};

/// What one GPU runs for a kind of layer, for the embedding, or for the output head.
struct Unit {
  Counts layers;  ///< empty for the embedding and the head

  // These run for each micro-batch. A forward node's kept bytes last until that micro-batch's
  // backward. A backward node's last only while this unit runs.
  OperationGraph forward;
  OperationGraph backward;          ///< with whatever it recomputes
  OperationGraph weight_gradients;  ///< with zero_bubble only; otherwise they are in `backward`

  OperationGraph weight_casts;  ///< once in a step
  OperationGraph gather;        ///< all-gather of its sharded weights
  OperationGraph reduce;        ///< of its gradients, among the replicas

  std::vector<ReplicatedWeights> weights;  ///< the dense ones, and any experts'
  double quantized_bytes = 0;              ///< of the weights' quantised copies

  [[nodiscard]] double parameters() const;
};

/// A run of layers on one pipeline stage. Chunk N is on stage N % pp.
struct Chunk {
  std::vector<std::size_t> units;  ///< places in StepPlan::units, in the forward pass's order
  OperationGraph send;             ///< to the next chunk; gradients come back at the same cost
};

struct StepPlan {
  std::vector<Unit> units;  ///< each kind of layer, then the embedding, and then the head
  std::vector<Chunk> chunks;
  std::vector<OperationGraph> updates;  ///< for each stage: clipping and the optimiser
  std::vector<std::string> warnings;

  /// The units of a stage, each as often as the stage holds it.
  [[nodiscard]] std::vector<const Unit*> units_of(Count stage, Count pp) const;
};

/// Throws InputError if the model cannot be divided so.
StepPlan lower_step(const TrainingJob& job);

/// lower_step() in two parts, so that a search can reuse the units, which do not depend on `vpp`.
/// add_stages() replaces any chunks and updates that the plan has.
StepPlan lower_units(const TrainingJob& job);
void add_stages(StepPlan& plan, const TrainingJob& job);

}  // namespace warpline
