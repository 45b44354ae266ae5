// One optimiser step as demand. The passes in this folder make it from a model's forward plan.
// step_schedule.hpp alone turns it into time, and step_memory.hpp into memory.
#pragma once

#include "workloads/plan/dropout.hpp"
#include "workloads/plan/training_recipe.hpp"
#include "workloads/training/framework.hpp"
#include "workloads/training/layout.hpp"
#include "workloads/transformer/lower.hpp"

namespace warpline {

/// The value of `attention_impl` for two batched GEMMs with a softmax between them.
inline constexpr std::string_view kUnfusedAttention = "unfused";

/// What it refers to must outlive it.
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
  /// The tokens of the fullest expert-parallel GPU, over the mean GPU's; see expert_imbalance().
  double imbalance = 1;
  /// The GPU that sets the pace, if it is slower than `platform`'s; see models/long_run.hpp.
  std::shared_ptr<const Platform> slowest;

  /// What the step's kernels are timed on.
  [[nodiscard]] const Platform& pace() const { return slowest ? *slowest : platform; }

  /// One pass's 16-bit activations between two layers, over a tensor-parallel group.
  [[nodiscard]] double activation_bytes() const {
    return real(layout.tokens()) * real(model.hidden) * kHalfBytes;
  }
};

/// Weights that the same GPUs hold copies of.
struct ReplicatedWeights {
  double parameters = 0;  ///< of one copy
  Count replicas = 1;
  Count stride = 1;  ///< ranks from one replica to the next
  Count shards = 1;  ///< replicas that divide the optimiser's state; 1 with `zero` 0
};

/// What one GPU runs for a kind of layer, for the embedding, or for the output head.
struct Unit {
  Counts layers;  ///< empty for the embedding and the head

  // In each pass. What a forward node keeps lasts until the pass's backward half. What a backward
  // node keeps lasts only while this unit runs.
  OperationGraph forward;
  OperationGraph backward;          ///< with whatever it recomputes
  OperationGraph weight_gradients;  ///< a part of `backward`, unless the schedule puts them off

  OperationGraph weight_casts;  ///< once in a step
  OperationGraph gather;        ///< of its weights, from the replicas that divide them
  OperationGraph reduce;        ///< of its gradients, among the replicas

  std::vector<ReplicatedWeights> weights;  ///< the dense ones, and any experts'
  double quantized_bytes = 0;              ///< of the weights' narrow copies

  [[nodiscard]] double parameters() const;
};

/// A run of layers on one pipeline stage. Chunk N is on stage N % pp.
struct Chunk {
  std::vector<std::size_t> units;  ///< places in StepPlan::units, in the forward pass's order
  OperationGraph send;             ///< of one pass's activations, or gradients, across its end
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

/// The two halves of that, for a search. The units do not depend on `vpp`, and add_stages()
/// replaces any chunks and updates that the plan has.
StepPlan lower_units(const TrainingJob& job);
void add_stages(StepPlan& plan, const TrainingJob& job);

}  // namespace warpline
