// What is known of the error on changed hardware: how well the model predicts the speed-up from
// one real GPU to another, on shapes that were measured on both.
#pragma once

#include "studies/accuracy/family.hpp"

namespace warpline {

struct SpeedupError {
  std::string_view family;  ///< as family_of() names it
  std::string_view base;    ///< the GPU that the speed-up is over
  std::string_view hw;
  Count pairs = 0;  ///< shapes measured on both
  double mean = 0;  ///< mean absolute relative error of the predicted speed-up
  double p90 = 0;
};

/// For each family, from H100 to H200 and from H100 to B200.
std::span<const SpeedupError> speedup_errors();

/// One sentence with the mean error over those families, or over all if none is named. It says so
/// if none of them was measured on two GPUs.
std::string speedup_evidence(const Names& families = {});

}  // namespace warpline
