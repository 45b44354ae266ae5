// Compares running operations concurrently on one GPU with running them one after another.
#pragma once

#include "workloads/plan/operation_graph.hpp"

namespace warpline {

struct Corun {
  OperationGraph graph;  ///< with the room that is carved out
  GraphPrediction together;
  std::vector<double> alone_seconds;
  double sequential_seconds = 0;

  /// The node's time from ready to finished, divided by its time alone.
  [[nodiscard]] double slowdown(TaskId node) const {
    return together.timeline.tasks[node].seconds() / alone_seconds[node];
  }
  /// As GraphPrediction::contended(), or "carve_out" if leaving room cost it more.
  [[nodiscard]] std::string_view contended(TaskId node) const;
};

/// The graph's operations one at a time, each with the whole GPU. Throws InputError.
Timeline in_turn(OperationGraph graph, const Platform& platform, const RunConditions& run);

/// A Corun with only its times alone and in turn filled in. Throws InputError.
Corun without_overlap(const OperationGraph& graph, const Platform& platform,
                      const RunConditions& run);

/// Each stream leaves room on each SM for `carve_out` CTAs of every stream that comes after it.
/// Throws InputError.
Corun corun(OperationGraph graph, Count carve_out, const Platform& platform,
            const RunConditions& run);

}  // namespace warpline
