// How a mix's time changes when each hardware value rises or falls by 10%.
#pragma once

#include "studies/compare/trials.hpp"

namespace warpline::comparison {

/// A value that a GPU's designer chooses.
struct DesignValue {
  std::string_view key;
  bool less_is_better = false;  ///< a delay, an energy or a waste
  bool is_link = false;         ///< affects only work on several GPUs
};

std::span<const DesignValue> design_values();

/// The mix after one value has moved. Each ratio is to the mix before that.
struct Step {
  std::string change;  ///< as --try takes it
  std::string value;
  double share = 0;  ///< the relative change in the value
  double speedup = 1;
  double energy_ratio = 1;
  double gpu_time_ratio = 1;
  std::string error;  ///< why there is no such GPU, or which item it cannot run
};

struct Effect {
  std::string_view key;
  std::string value;
  Step better;
  Step worse;
};

struct Sensitivity {
  const Trial* trial = nullptr;
  std::vector<Effect> effects;  ///< the largest gain first
  std::size_t solved = 0;       ///< jobs that were solved to find the effects
  std::size_t jobs = 0;         ///< all jobs with a weight above 0
};

/// The trial must have a total. Values that its GPU lacks are left out. If there are more than
/// `sample_size` jobs, it solves a sample of that size, weighted by time.
Sensitivity sensitivity_of(const Mix& mix, const Trial& trial, std::size_t sample_size,
                           const Workers& workers);

}  // namespace warpline::comparison
