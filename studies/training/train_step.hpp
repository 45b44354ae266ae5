// One optimiser step of a whole model, on the GPUs that share it.
#pragma once

#include "studies/training/request.hpp"
#include "workloads/plan/casts.hpp"
#include "workloads/training/step_memory.hpp"
#include "workloads/training/step_schedule.hpp"

namespace warpline {

/// Where the busiest pipeline stage's time goes.
enum class TrainPart : std::uint8_t {
  gemm,  ///< the linear layers and the output head, without casts
  quantize,
  attention,
  scan,
  other,  ///< norms, activations, residuals, dropout's masks, the embedding and the loss
  optimizer,
  communication,  ///< exposed time, plus the slowdown of the work that overlaps it
  bubble,         ///< waiting for other stages
  host,           ///< waiting for the host to launch kernels
  count_
};
const Choices& choices_of(TrainPart);

struct TrainStep {
  DataType dtype = DataType::bf16;
  TrainingRecipe recipe;  ///< with the request's changes
  Count first_bf16 = 0;
  Count last_bf16 = 0;
  Count tokens = 0;          ///< over all replicas
  Count passes = 0;          ///< micro-batches of a replica
  Amounts<TrainPart> parts;  ///< seconds
  double flop = 0;           ///< of the mean GPU, recomputation included
  // Of the fullest GPU, at its peak.
  double state_bytes = 0;  ///< weights, quantised copies, gradients and optimiser state
  double activation_bytes = 0;
  StepMemory memory;          ///< the same by kind
  double reserved_bytes = 0;  ///< with what the allocator keeps spare
  double missing_bytes = 0;   ///< that the GPU lacks; 0 if the step fits
  Amounts<Limiter> limiters;
  double joules = 0;  ///< of all GPUs
  TrainingLayout layout;
  std::vector<std::string> warnings;

  [[nodiscard]] double seconds() const { return parts.sum(); }
  [[nodiscard]] double memory_bytes() const {
    return state_bytes + activation_bytes + memory.peak[MemoryKind::working];
  }
  [[nodiscard]] bool fits() const { return missing_bytes == 0; }
  [[nodiscard]] double tokens_per_second() const { return real(tokens) / seconds(); }
};

/// Throws InputError.
TrainStep train(const Model& model, const TrainRequest& request, const Platform& platform);

/// train() in two halves, for callers that may not need the times: everything else, then the times.
TrainStep untimed_step(const StepPlan& plan, const TrainingJob& job);
void add_times(TrainStep& step, const ScheduledStep& scheduled);

/// The model FLOP per token that MFU counts: three times the forward pass's GEMMs and attention. It
/// leaves out recomputation, and the attention scores that the causal mask removes.
double model_flop_per_token(const TrainingJob& job);
/// MFU: one GPU's model FLOP/s, over the dense datasheet peak for the linear layers' type.
double model_flop_utilisation(const TrainStep& step, double flop_per_token, const GpuSpec& gpu);

}  // namespace warpline
