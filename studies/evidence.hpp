// The error that was measured for each built-in recipe on each GPU, from accuracy.csv, which
// scripts/refit writes. It labels predictions and never enters one.
#pragma once

#include <span>
#include <string>

#include "workloads/catalogue.hpp"

namespace warpline {

struct MeasuredError {
  std::string op;
  std::string hw;
  std::string impl;
  std::string dtype;
  std::string regime;
  std::string mask;
  Count head_dim = 0;
  Count rows = 0;
  double mean = 0;  ///< mean absolute relative error, on held-out shapes
};

std::span<const MeasuredError> measured_errors();

struct Evidence {
  /// The measured error for this operation and recipe, in this type if possible, on the built-in
  /// GPU that the platform starts from.
  const MeasuredError* nearest = nullptr;
  /// The case is of the measured kind, and the GPU is unchanged.
  bool applies = false;
};

Evidence evidence_for(const Case& item, const Lowered& lowered, const Platform& platform);

}  // namespace warpline
