// Runs a graph of tasks on one GPU and its host. A graph of one task takes what solve() gives.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sim/occupancy.hpp"
#include "sim/solver.hpp"
#include "sim/task_graph.hpp"

namespace warpline {

/// contended() ignores a loss under this share of a task's time.
inline constexpr double kLeastLoss = 1e-3;

struct TaskTimes {
  Estimate alone;    ///< on the whole GPU, under the graph's power cap
  double ready = 0;  ///< when its prerequisites have ended
  double start = 0;  ///< when it first has room
  double end = 0;
  Amounts<Limiter> lost;    ///< seconds lost to a resource, or to power, that other tasks took
  Amounts<Misfit> crowded;  ///< seconds lost because an SM had no room for some of its CTAs

  [[nodiscard]] double seconds() const { return end - ready; }
  /// The limiter or hardware key that cost the task most time; empty if the loss is negligible.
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
  std::vector<TaskId> critical_path;  ///< using each task's time when it runs alone
  double critical_seconds = 0;
  double joules = 0;
};

/// The share of L2 that a task keeps. New lines evict old ones, so this is the task's share of the
/// DRAM traffic while it runs, but at least an eighth.
double cache_share(const Timeline& timeline, const TaskTimes& task);

/// Whenever a kernel ends, the ready kernels take room on the SMs: first those that leave most
/// room, then by priority, then in graph order. They share the resources and the power. Throws
/// InputError on a cycle, or on a kernel that cannot fit alone.
Timeline schedule(std::span<const Task> tasks, const Machine& machine,
                  const RunConditions& run = {});

}  // namespace warpline
