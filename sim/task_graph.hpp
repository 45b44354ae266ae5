// A graph of tasks, each with its kernels and dependencies. Only task_graph.cpp knows Boost.Graph.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "sim/kernel.hpp"

namespace warpline {

using TaskId = std::size_t;  ///< a task's place in its graph

struct Task {
  std::string name;
  std::vector<Kernel> kernels;  ///< run back to back; none for a task of the host
  std::vector<TaskId> after;    ///< tasks whose results it needs
  Count stream = 0;             ///< a stream's tasks run one at a time, in the graph's order
  Count priority = 0;           ///< higher ones take room and resources first
  Footprint leaves;             ///< room on each SM that its kernels leave to other tasks
  double host_seconds = 0;      ///< of a task with no kernels. The host runs one at a time.
};

/// For each task, the tasks that must end first: its `after` list, and its stream's previous task.
using Prerequisites = std::vector<std::vector<TaskId>>;
Prerequisites prerequisites(std::span<const Task> tasks);

/// An order in which every task follows its prerequisites. Throws an InputError that names a cycle.
std::vector<TaskId> running_order(std::span<const Task> tasks, const Prerequisites& before);

/// The longest chain of data dependencies, if the tasks take `seconds`. It ignores streams, so no
/// number of streams gives a shorter schedule. `order` comes from running_order().
std::vector<TaskId> critical_path(std::span<const Task> tasks, std::span<const TaskId> order,
                                  std::span<const double> seconds);

/// The data dependencies in the DOT language, with the `marked` tasks in bold.
std::string graphviz(std::span<const Task> tasks, std::span<const std::string> labels,
                     std::span<const TaskId> marked);

}  // namespace warpline
