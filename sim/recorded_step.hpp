// Schedules a step that a profiler recorded: one host that issues work to streams, and waits for
// it. Such a step may have millions of kernels, so unlike schedule() this takes one pass over them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "sim/resource.hpp"

namespace warpline {

/// What the host does next: it gives a stream a kernel, a copy or a memset, or else it waits.
struct StepEntry {
  static constexpr std::uint32_t kNone = UINT32_MAX;

  double host_seconds = 0;       ///< the host's own work since the entry before
  double seconds = 0;            ///< on the GPU, as recorded
  float launch_seconds = 0;      ///< the least from its issue to its start
  float gap_seconds = 0;         ///< the least from the end of the work before it to its start
  float stall_seconds = 0;       ///< that it waited for something that the recording does not show
  std::uint32_t stream = kNone;  ///< kNone for a wait of the host
  std::uint32_t group = kNone;   ///< of like kernels, which share a cost
  std::uint32_t after_end = 0;   ///< where its part of RecordedStep::after ends
};

struct RecordedStep {
  std::vector<StepEntry> entries;  ///< in the host's order
  /// The earlier entries that each one waits for, besides the last of its own stream.
  std::vector<std::uint32_t> after;
  std::size_t streams = 0;
  double closing_seconds = 0;   ///< the host's own work after the last entry
  double recorded_seconds = 0;  ///< from the recording's first event to its last
};

/// What one kernel of a group takes in place of its recorded time.
struct KernelCost {
  double seconds = 0;
  Amounts<Resource> busy;  ///< seconds for which it has each resource to itself
};

struct ReplayTimes {
  double seconds = 0;
  double host_seconds = 0;     ///< the host's own work, which no faster GPU shortens
  double working_seconds = 0;  ///< the sum of the GPU's work
  double kept_seconds = 0;     ///< the part of that which keeps its recorded time
  double stall_seconds = 0;
  /// The parts of the longest chain of work and waits, which add up to `seconds`.
  double chain_host_seconds = 0;
  double chain_gpu_seconds = 0;
};

/// Takes each entry that works or waits for some time, with its start and its end.
using SpanSink = std::function<void(const StepEntry&, double start, double end)>;

/// Work starts when the host has issued it and all that it waits for has ended. Kernels with a cost
/// also take turns on each resource, in the host's order, so two streams cannot both have all of
/// it. A group with no cost, or beyond `costs`, keeps its recorded time.
ReplayTimes schedule(const RecordedStep& step, std::span<const std::optional<KernelCost>> costs,
                     const SpanSink& sink = {});

}  // namespace warpline
