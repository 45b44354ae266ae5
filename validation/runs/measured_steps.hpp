// Measured training steps, each with the `train` request that predicts it.
#pragma once

#include "studies/command.hpp"
#include "studies/training/train_step.hpp"

namespace warpline {

struct MeasuredStep {
  std::string place;  ///< "FILE, line N"
  TrainRequest request;
  std::shared_ptr<const Model> model;
  std::shared_ptr<const Platform> platform;
  std::string source;  ///< who measured it, if the file says
  double seconds = 0;
  double memory_bytes = 0;  ///< 0 where it was not measured
  std::string memory_kind;  ///< "allocated", "reserved" or "unstated"
};

/// Whether the first file has a measured_step_ms column. Always false for standard input.
bool names_training_steps(const std::vector<std::string>& paths);

/// Flags win over the files' values, but --hw leaves out the steps of other GPUs. Throws
/// InputError.
std::vector<MeasuredStep> read_training_steps(const std::vector<std::string>& paths,
                                              const Arguments& arguments, const Context& context);

}  // namespace warpline
