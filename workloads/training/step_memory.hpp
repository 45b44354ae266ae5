// A GPU's memory in a training step, from the lifetimes of the plan's tensors.
#pragma once

#include "workloads/training/pipeline.hpp"

namespace warpline {

enum class MemoryKind : std::uint8_t {
  weights,  ///< with their quantised copies, and those that FSDP has gathered
  gradients,
  optimizer,    ///< FP32 master weights, and Adam's two moments
  activations,  ///< saved for the backward pass, dropout's masks among them
  working,  ///< what lives only while one unit runs: recomputed tensors, and gradients in flight
  count_
};
const Choices& choices_of(MemoryKind);

using MemoryBytes = Amounts<MemoryKind>;

/// Follows one stage's memory through its passes.
class StageMemory {
 public:
  StageMemory(const StepPlan& plan, const TrainingJob& job, Count stage);

  /// The memory that is in use between calls of run().
  [[nodiscard]] const MemoryBytes& held() const { return held_; }
  /// Advances past `next`, and returns the peak memory during it.
  MemoryBytes run(const ChunkPass& next);

 private:
  struct ChunkBytes {
    MemoryBytes saved;      ///< from its forward pass to the end of its backward pass
    MemoryBytes most;       ///< the peak during its backward pass, including `saved`
    double recomputed = 0;  ///< kept from the backward pass until its deferred weight gradients
  };

  MemoryBytes held_;
  std::vector<ChunkBytes> chunks_;  ///< of this stage
  Count pp_;
  Direction frees_;
};

struct StepMemory {
  MemoryBytes peak;
  Count stage = 0;  ///< the stage with that peak
};

StepMemory step_memory(const StepPlan& plan, const TrainingJob& job);

/// What PyTorch's allocator takes from the GPU to hand out that many bytes.
inline double reserved_bytes(double tensor_bytes, const Framework& framework) {
  return tensor_bytes * (1 + framework.allocator_slack);
}

}  // namespace warpline
