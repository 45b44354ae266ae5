// Reads the operations that share one GPU, from the command line or from a file of cases.
#pragma once

#include "studies/command.hpp"
#include "workloads/plan/operation_graph.hpp"

namespace warpline {

struct GraphInput {
  OperationGraph graph;
  Platform platform;

  /// The run conditions that all the operations share. Throws InputError if they differ.
  [[nodiscard]] const RunConditions& conditions() const;
};

/// Each of `sources` is a file, "-", or an operation with its flags, as in "gemm --m 64 --n 64 --k
/// 64". Besides its parameters, an operation may have a `stream`, a `priority`, and the names that
/// it comes `after`. Throws InputError.
GraphInput read_graph(const std::vector<std::string>& sources, const Overrides& overrides,
                      const Context& context);

}  // namespace warpline
