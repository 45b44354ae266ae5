// `train`: a training step's time by part, compared with BF16 and FP8.
#include <fmt/core.h>

#include "studies/kernel_notes.hpp"
#include "studies/models/model_study.hpp"
#include "studies/training/evidence.hpp"
#include "studies/training/explain.hpp"
#include "studies/training/fit_advice.hpp"
#include "studies/training/step_timeline.hpp"
#include "workloads/plan/schedule.hpp"

namespace warpline {
namespace {

constexpr std::size_t kTracedActivities = 400'000;

/// The mean pipeline stage's kernels, for kernel_notes(). Data-parallel collectives are weighted by
/// their exposed time only.
Plan kernels_of(const TrainingJob& job, const TrainStep& step) {
  Plan plan;
  Plan replicas;
  for (const Unit& unit : lower_step(job).units) {
    const double copies = real(std::max<Count>(std::ssize(unit.layers), 1)) / real(job.layout.pp);
    for (const OperationGraph* graph : {&unit.forward, &unit.backward, &unit.weight_gradients})
      plan.segments.push_back({*graph, copies, real(job.layout.passes)});
    plan.segments.push_back({unit.weight_casts, copies});
    for (const OperationGraph* graph : {&unit.gather, &unit.reduce}) {
      if (!graph->empty()) replicas.segments.push_back({*graph, copies});
    }
  }
  if (replicas.segments.empty()) return plan;
  const double exposed = step.parts[TrainPart::communication] -
                         schedule(plan, job.platform).categories[Category::communication];
  const double runs = std::max(exposed, 0.0) / schedule(replicas, job.platform).seconds;
  for (Segment& segment : replicas.segments) {
    segment.runs = runs;
    plan.segments.push_back(std::move(segment));
  }
  return plan;
}

class TrainStudy final : public ModelStudy<TrainRequest> {
 public:
  [[nodiscard]] Sentences warnings() const override {
    Sentences warnings = ModelStudy::warnings();
    append(warnings, training_type_warnings(model(), request.run.dtype, platform()));
    append(warnings, step().warnings);
    if (!step().fits()) warnings.push_back(fit_advice(step(), model(), request, platform()));
    return warnings;
  }
  [[nodiscard]] Sentences notes() const override {
    return kernel_notes(kernels_of(job(), step()), step().seconds(), job().platform);
  }
  [[nodiscard]] std::string evidence() const override { return evidence_.text; }
  void explain(Explanation& out) const override { explain_training(*answer_, platform(), out); }
  [[nodiscard]] Rows spans() const override {
    const StepTimeline timeline(job(), kTracedActivities);
    const Count all = job().layout.passes;
    return timeline.spans(
        true, timeline.passes() == all
                  ? ""
                  : fmt::format(" (shortened to {} of {} passes)", timeline.passes(), all));
  }

 private:
  [[nodiscard]] const TrainStep& step() const { return answer_->steps.own; }
  [[nodiscard]] const TrainingJob& job() const { return answer_->completed.job; }

  Verdict solve_model(StudyRow& row) override {
    const TrainAnswer& answer = answer_.emplace(request, model(), platform());
    const TrainComparison& steps = answer.steps;
    const TrainStep& own = steps.own;
    const double seconds = own.seconds();
    evidence_ = step_evidence(request, job());
    const std::optional<ErrorInterval>& ratios = evidence_.ratios;
    row.put(milliseconds(seconds));
    for (const TrainPart part : kEvery<TrainPart>) row.put(milliseconds(own.parts[part]));
    row.put({figure(own.tokens_per_second()), figure(own.flop / seconds / kTera),
             percent(answer.mfu), ratio(steps.bf16.seconds() / seconds),
             steps.fp8 ? Cell(ratio(steps.fp8->seconds() / seconds)) : Cell(),
             gigabytes(own.memory_bytes()), gigabytes(own.reserved_bytes)});
    for (const MemoryKind kind : kEvery<MemoryKind>) row.put(gigabytes(own.memory.peak[kind]));
    row.put({own.fits(), own.layout.gpus(), name(own.dtype), own.first_bf16, own.last_bf16,
             ratios ? Cell(milliseconds(ratios->low * seconds)) : Cell(),
             ratios ? Cell(milliseconds(ratios->high * seconds)) : Cell(),
             answer.cost_of_million_tokens(), answer.days(), answer.total_cost()});
    return {seconds, own.joules, own.limiters, ratios.has_value()};
  }

  std::optional<TrainAnswer> answer_;
  StepEvidence evidence_;
};

}  // namespace

StudyInfo train_study() {
  return declare<TrainStudy>(
      {.name = "train",
       .summary = "Predict a training step on any layout: its time, MFU and memory, and what FP8 "
                  "or FP4 gains",
       .examples =
           {"train --hw b200 --model llama3-8b --dtype nvfp4 --seq-len 8192 --batch 8 --dp 8",
            "train --hw h100 --model llama3-405b --framework megatron_bridge --dtype fp8 --seq-len "
            "8192 --batch 1536 --tp 8 --cp 2 --pp 8 --vpp 8 --dp 8",
            "train --hw h100 --model llama3-70b --framework torchtitan --seq-len 8192 --batch 256 "
            "--dp 256 --recompute full --total-tokens 2e12 --price 2.5",
            "sweep train --hw b200,b300 --model llama3-8b --dtype fp8,mxfp8,nvfp4 --seq-len 8192 "
            "--dp 8"},
       .results = words_of(
           "step_ms gemm_ms quantize_ms attention_ms scan_ms other_ms optimizer_ms "
           "communication_ms bubble_ms host_ms tokens_per_s tflops mfu_pct speedup_over_bf16 "
           "speedup_over_fp8 memory_gb reserved_gb weights_gb gradients_gb optimizer_gb "
           "activations_gb working_gb fits gpus used_dtype used_first_bf16 used_last_bf16 "
           "validated "
           "step_low_ms step_high_ms cost_per_million_tokens days total_cost"),
       .headline = {"step_ms", "gemm_ms", "quantize_ms", "tokens_per_s", "mfu_pct",
                    "speedup_over_bf16", "speedup_over_fp8", "memory_gb", "fits",
                    "cost_per_million_tokens", "days"},
       .metric = "step_ms",
       .adjust = [](Command& command) {
         command.options.push_back(
             {"trace", "also write the schedule as a Chrome trace, which Perfetto opens", "FILE",
              Arity::value, "Output"});
       }});
}

}  // namespace warpline
