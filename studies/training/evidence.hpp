// Which published training steps back an answer.
#pragma once

#include "studies/evidence.hpp"
#include "studies/training/request.hpp"

namespace warpline {

/// Steps of one group are alike enough to share an error: "megatron b200 bf16 cudnn dense".
std::string group_of_step(const TrainingJob& job);
/// The sizes in which an answer must lie among its group's steps.
std::vector<std::pair<std::string_view, double>> sizes_of_step(const TrainingJob& job);

struct StepEvidence {
  std::string text;
  std::optional<ErrorInterval> ratios;  ///< measured over predicted time, if steps back the answer
};
StepEvidence step_evidence(const TrainRequest& request, const TrainingJob& job);

}  // namespace warpline
