#include "studies/training/train_step.hpp"

#include "models/peaks.hpp"

namespace warpline {
namespace {

TrainPart part_of(Category category) {
  static_assert(static_cast<int>(TrainPart::communication) ==
                static_cast<int>(Category::communication));
  if (category <= Category::communication) return static_cast<TrainPart>(category);
  return category == Category::host ? TrainPart::host : TrainPart::other;
}

}  // namespace

const Choices& choices_of(TrainPart /*tag*/) {
  static const Choices choices{{"gemm", "quantize", "attention", "scan", "other", "optimizer",
                                "communication", "bubble", "host"}};
  return choices;
}

TrainStep untimed_step(const StepPlan& plan, const TrainingJob& job) {
  const TrainingLayout& layout = job.layout;
  const StepMemory memory = step_memory(plan, job);
  const MemoryBytes& peak = memory.peak;
  const double reserved = reserved_bytes(peak.sum(), job.framework);
  const double room = job.platform.gpu().dram.size - job.framework.runtime_memory;
  return {.dtype = linear_type(job.model, job.precision),
          .recipe = job.recipe,
          .first_bf16 = job.precision.first_wide,
          .last_bf16 = job.precision.last_wide,
          .tokens = layout.dp * layout.passes * layout.micro_batch * layout.seq_len,
          .passes = layout.passes,
          .state_bytes =
              peak[MemoryKind::weights] + peak[MemoryKind::gradients] + peak[MemoryKind::optimizer],
          .activation_bytes = peak[MemoryKind::activations],

          .memory = memory,
          .reserved_bytes = reserved,
          .missing_bytes = std::max(reserved - room, 0.0),
          .layout = layout,
          .warnings = plan.warnings};
}

void add_times(TrainStep& step, const ScheduledStep& scheduled) {
  for (const Category category : kEvery<Category>)
    step.parts[part_of(category)] += std::max(scheduled.categories[category], 0.0);
  step.parts[TrainPart::bubble] = scheduled.bubble;
  step.flop = scheduled.flop;
  step.limiters = scheduled.limiters;
  step.joules = scheduled.joules;
}

TrainStep train(const Model& model, const TrainRequest& request, const Platform& platform) {
  const CompletedRequest completed(model, request, platform);
  const TrainingJob& job = completed.job;
  const StepPlan plan = lower_step(job);
  TrainStep step = untimed_step(plan, job);
  add_times(step, schedule(plan, StepCosts(plan, job), job));
  step.warnings.insert(step.warnings.end(), completed.warnings.begin(), completed.warnings.end());
  return step;
}

double model_flop_per_token(const TrainingJob& job) {
  constexpr double kPasses = 3;  // forward, and the gradients of inputs and of weights
  const Count length = job.layout.seq_len;
  const Plan forward =
      lower_model(job.model, {.batch = {.prompts = {1, length, length}, .training = true},
                              .precision = {DataType::bf16, DataType::bf16}});
  return kPasses * schedule(forward, job.platform).flop / real(length);
}

double model_flop_utilisation(const TrainStep& step, double flop_per_token, const GpuSpec& gpu) {
  return flop_per_token * step.tokens_per_second() / real(step.layout.gpus()) /
         peak_flops(gpu, step.dtype);
}

}  // namespace warpline
