// Runs a graph of tasks on one GPU and its host. A graph of one task takes what solve() gives.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sim/occupancy.hpp"
#include "sim/solver.hpp"
#include "sim/task_graph.hpp"

namespace warpline {

inline constexpr double kLeastLoss = 1e-3;  ///< of a task's time, for its cause to be named

struct TaskTimes {
  Estimate alone;    ///< on the whole GPU, under the graph's power cap
  double ready = 0;  ///< when its prerequisites have ended
  double start = 0;  ///< when it first has room
  double end = 0;
  Amounts<Limiter> lost;    ///< seconds lost to a resource, or to power, that other tasks took
  Amounts<Misfit> crowded;  ///< seconds lost because an SM had no room for some of its CTAs

  [[nodiscard]] double seconds() const { return end - ready; }
  /// What it lost most to, as `limiter` or the hardware's keys name it; empty if it lost nothing.
  [[nodiscard]] std::string_view contended() const;
};

struct KernelSpan {
  TaskId task = 0;
  std::string_view name;
  double start = 0;
  double end = 0;
};

/// A stretch in which the same kernels run.
struct Interval {
  double start = 0;
  double end = 0;
  double clock_hz = 0;
  double watts = 0;
  Amounts<Resource> utilisation;
};

struct Timeline {
  double seconds = 0;
  std::vector<TaskTimes> tasks;
  std::vector<KernelSpan> kernels;  ///< in the order in which they end
  std::vector<Interval> intervals;
  std::vector<TaskId> critical_path;  ///< by the tasks' times alone
  double critical_seconds = 0;
  double joules = 0;
};

/// Lines leave L2 as new ones come, so a task keeps the share of it that it has of DRAM's traffic.
double cache_share(const Timeline& timeline, const TaskTimes& task);

/// Whenever a kernel ends, those that are ready take room (by the room that they leave, by
/// priority, and then by place), and share the resources and the power. Throws InputError on a
/// cycle, or a kernel that cannot fit alone.
Timeline schedule(std::span<const Task> tasks, const Machine& machine,
                  const RunConditions& run = {});

}  // namespace warpline
