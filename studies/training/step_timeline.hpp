// A step's schedule and its memory over time, as rows for charts and traces.
#pragma once

#include "base/rows.hpp"
#include "studies/training/train_step.hpp"

namespace warpline {

class StepTimeline {
 public:
  /// A long step is cut to the number of passes that gives about `activities` activities. Throws
  /// InputError.
  StepTimeline(const TrainingJob& job, std::size_t activities);
  StepTimeline(const StepTimeline&) = delete;
  StepTimeline& operator=(const StepTimeline&) = delete;
  ~StepTimeline() = default;

  [[nodiscard]] Count passes() const { return passes_; }
  /// Rows for the Spans chart, with a track for each stage's compute. `with_transfers` adds tracks
  /// for its communication.
  [[nodiscard]] Rows spans(bool with_transfers, std::string_view remark = "") const;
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
