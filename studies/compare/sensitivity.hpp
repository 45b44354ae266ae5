// What a tenth more, and a tenth less, of each hardware value does to a mix.
#pragma once

#include "studies/compare/trials.hpp"

namespace warpline::comparison {

/// A value that a GPU's designer chooses.
struct DesignValue {
  std::string_view key;
  bool less_is_better = false;  ///< a delay, an energy or a waste
  bool is_link = false;         ///< only work on several GPUs can feel it
};

std::span<const DesignValue> design_values();

/// The mix after one value has moved. Each ratio is to the mix before that.
struct Step {
  std::string change;  ///< as --try takes it
  std::string value;
  double share = 0;  ///< of the first value, by which it moved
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
  std::size_t solved = 0;       ///< jobs that they come from
  std::size_t jobs = 0;         ///< that have a weight
};

/// The trial must have a total. Values that its GPU lacks are left out. With more than
/// `sample_size` jobs, that many stand for all, chosen by their time.
Sensitivity sensitivity_of(const Mix& mix, const Trial& trial, std::size_t sample_size,
                           const Workers& workers);

}  // namespace warpline::comparison
