// Operations on one GPU, with their streams and what each waits for.
#pragma once

#include <string>
#include <vector>

#include "sim/schedule.hpp"
#include "workloads/catalogue.hpp"

namespace warpline {

/// All but `item` are as in Task.
struct Node {
  std::string name;
  Case item;
  std::vector<TaskId> after;
  Count stream = 0;
  Count priority = 0;
  Footprint leaves;  ///< its kernels are built for an SM without this room
};

using OperationGraph = std::vector<Node>;

struct GraphPrediction {
  std::vector<Task> tasks;
  Timeline timeline;
  /// For each node, the seconds that its time alone grew by when others took part of L2.
  std::vector<double> cache_loss;

  /// As TaskTimes::contended(), which L2's capacity may outweigh.
  [[nodiscard]] std::string_view contended(TaskId node) const;
};

/// Throws an InputError that names the node, or the cycle.
GraphPrediction predict(const OperationGraph& graph, const Platform& platform,
                        const RunConditions& run);

/// The node for a whole SM and all of L2. Throws an InputError that names it.
Task task_of(const Node& node, const Platform& platform);

/// The room that `ctas` CTAs of the case's main kernel take.
Footprint room_for(const Case& item, Count ctas, const Platform& platform);

}  // namespace warpline
