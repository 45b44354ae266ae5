// Operations that a user puts on one GPU: each in a few words, or all in a file of cases.
#pragma once

#include "studies/command.hpp"
#include "workloads/plan/operation_graph.hpp"

namespace warpline {

struct GraphInput {
  OperationGraph graph;
  Platform platform;

  /// Throws InputError if the operations differ in them.
  [[nodiscard]] const RunConditions& conditions() const;
};

/// Each of `sources` is a file, "-", or an operation with its flags, as in "gemm --m 64 --n 64 --k
/// 64". Besides its parameters, an operation may have a `stream`, a `priority`, and the names that
/// it comes `after`. Throws InputError.
GraphInput read_graph(const std::vector<std::string>& sources, const Overrides& overrides,
                      const Context& context);

}  // namespace warpline
