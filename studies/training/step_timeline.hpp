// A step's schedule and its memory over time, as rows for charts and traces.
#pragma once

#include "base/rows.hpp"
#include "studies/training/train_step.hpp"

namespace warpline {

class StepTimeline {
 public:
  /// A long step is drawn with as many passes as take about `activities`. Throws InputError.
  StepTimeline(const TrainingJob& job, std::size_t activities);
  StepTimeline(const StepTimeline&) = delete;
  StepTimeline& operator=(const StepTimeline&) = delete;
  ~StepTimeline() = default;

  [[nodiscard]] Count passes() const { return passes_; }
  /// In the form of the Spans chart, with a row for each of a stage's lanes. `with_transfers` adds
  /// the lanes beside its compute.
  [[nodiscard]] Rows spans(bool with_transfers) const;
  /// time_ms, kind and memory_gb, for one stage.
  [[nodiscard]] Rows memory(Count stage) const;

 private:
  const TrainingJob& job_;
  StepPlan plan_;
  StepCosts costs_;
  Count passes_;
  StepLanes lanes_;
  std::vector<ActivityTimes> times_;
};

}  // namespace warpline
