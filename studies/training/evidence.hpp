// Which published training steps back an answer.
#pragma once

#include "studies/evidence.hpp"
#include "studies/training/request.hpp"

namespace warpline {

/// The key of the job's group in training_runs.csv, whose steps share one error. For example, "a
/// dense model in bf16 on b200 by megatron with cudnn attention".
std::string group_of_step(const TrainingJob& job);
/// The sizes that must lie within the group's published ranges for its error to apply.
std::vector<std::pair<std::string_view, double>> sizes_of_step(const TrainingJob& job);

struct StepEvidence {
  std::string text;
  std::optional<ErrorInterval> ratios;  ///< measured over predicted time, if steps back the answer
};
StepEvidence step_evidence(const TrainRequest& request, const TrainingJob& job);

}  // namespace warpline
