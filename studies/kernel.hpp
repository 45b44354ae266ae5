// Each operation of the catalogue as a study.
#pragma once

#include "studies/question.hpp"

namespace warpline {

StudyInfo kernel_study(const Operation& operation);
/// The same, with the sizes of a user's kernel as extra parameters. `sizes` must outlive the study.
StudyInfo kernel_study(const Operation& operation, std::span<const FieldInfo> sizes);
Question kernel_question(const BoundCase& bound);

/// The results that every kernel has, from time_us and limiter on.
const Columns& summary_columns();
/// Writes one cell for each of summary_columns().
void fill_summary(std::span<Cell> cells, const Case& item, const Prediction& prediction,
                  const Platform& platform);
/// The energy of all the GPUs that run it.
inline double joules_of(const Prediction& prediction) {
  return prediction.estimate.joules * real(prediction.lowered.gpus);
}

}  // namespace warpline
