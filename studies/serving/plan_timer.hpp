// Step times from the plan and the scheduler.
//
// A step's operations run in sequence, and each depends on only one or two of the step's sizes. So
// the projections, the MoE blocks (mixtures), decode attention, prefill attention and the output
// head each have a cost curve, and a step is their sum. A run of a million steps then solves only a
// few hundred plans.
#pragma once

#include "studies/models/deployed_model.hpp"
#include "studies/serving/cost_curve.hpp"
#include "studies/serving/step_timer.hpp"

namespace warpline {

/// The curves of one deployed model.
class ModelCurves {
 public:
  /// Each decoding sequence runs `decode_len` tokens. With two micro-batches, expert dispatch and
  /// combine overlap attention over `usual_context` tokens. The model must outlive this.
  ModelCurves(const DeployedModel& model, Count decode_len, Count usual_context);

  double layers(const WorkerStep& step, StepWeight weight);
  double head(Count rows, StepWeight weight) { return head_.seconds(rows, weight); }
  void take_totals(CostTotals& totals);

 private:
  const DeployedModel& model_;
  Count decode_len_;
  CostCurve projections_;         ///< by a rank's tokens
  CostCurve head_;                ///< by its rows
  CostSurface decode_attention_;  ///< by sequences, and their mean context
  CostSurface prompt_attention_;  ///< by chunks, their mean length, and 1 + the tokens before them
  CostCurve decode_mixtures_;     ///< by the sequences of all ranks
  CostSurface prompt_mixtures_;   ///< by the busiest rank's tokens, and equivalent busy ranks
};

struct WorkerLayout {
  Deployment deployment;  ///< of one pipeline stage
  Count stages = 1;
  Count drafts = 0;
  Count usual_context = 1;
  Count sender_stride = 1;  ///< GPU index distance to the prefill worker that sends it KV caches
};

/// The GPUs of one worker: their steps, and their memory.
class PlanTimer final : public StepTimer {
 public:
  /// The model and the platform must outlive it. Throws InputError, as when weights do not fit.
  PlanTimer(const WorkerLayout& layout, const Model& model, const Platform& platform);

  StepSeconds time(const WorkerStep& step) override;
  double receive(Count tokens) override { return receiving_.seconds(tokens, {}); }
  /// The totals of the steps since the last call.
  CostTotals take_totals();

  [[nodiscard]] const DeployedModel& deployed() const { return deployed_; }
  // On one GPU, the draft layer included.
  [[nodiscard]] double weight_bytes() const;
  [[nodiscard]] double cache_bytes(Count context) const;
  [[nodiscard]] double free_bytes() const;

 private:
  /// The draft layer. Its first pass runs all of the step's tokens, and each later pass one token
  /// per sequence.
  struct Drafter {
    Drafter(const WorkerLayout& layout, const Model& target, const Platform& platform);

    Model model;
    DeployedModel deployed;
    ModelCurves first;
    ModelCurves later;
  };

  double draft(const WorkerStep& step, StepWeight weight);

  WorkerLayout layout_;
  DeployedModel deployed_;
  ModelCurves curves_;
  std::optional<Drafter> drafter_;
  CostCurve sending_;
  CostCurve receiving_;
};

}  // namespace warpline
