// Replays a step that a profiler recorded, in which one host thread issues work to streams and
// waits for it. Such a step may have millions of kernels, so unlike sim/schedule.hpp this makes one
// pass.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "sim/resource.hpp"

namespace warpline {

/// One action of the host: issuing a kernel, a copy or a memset to a stream, or waiting.
struct StepEntry {
  static constexpr std::uint32_t kNone = UINT32_MAX;

  double host_seconds = 0;       ///< the host's own work since the entry before
  double seconds = 0;            ///< on the GPU, as recorded
  float launch_seconds = 0;      ///< minimum delay from its issue to its start
  float gap_seconds = 0;         ///< minimum delay from the previous work's end to its start
  float stall_seconds = 0;       ///< time waiting for something that was not recorded
  std::uint32_t stream = kNone;  ///< kNone for a wait of the host
  std::uint32_t group = kNone;   ///< a group of like kernels, which share a KernelCost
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

/// The predicted cost of each kernel in a group, which replaces its recorded time.
struct KernelCost {
  double seconds = 0;
  Amounts<Resource> busy;  ///< seconds for which it has each resource to itself
};

struct ReplayTimes {
  double seconds = 0;
  double host_seconds = 0;     ///< the host's own work, which no faster GPU shortens
  double working_seconds = 0;  ///< the sum of the GPU's work
  double kept_seconds = 0;     ///< the part of working_seconds with no predicted cost
  double stall_seconds = 0;
  /// The host's and the GPU's parts of the critical path. They add up to `seconds`.
  double chain_host_seconds = 0;
  double chain_gpu_seconds = 0;

  [[nodiscard]] bool is_host_bound() const { return chain_host_seconds > chain_gpu_seconds; }
};

/// Receives the start and end of each piece of GPU work, and of each host wait that takes time.
using SpanSink = std::function<void(const StepEntry&, double start, double end)>;

/// Work starts when the host has issued it and its dependencies have ended. Kernels with a cost
/// also take turns on each resource, in the host's order, so two streams cannot both use a resource
/// fully. A group with no cost, or beyond `costs`, keeps its recorded time.
ReplayTimes schedule(const RecordedStep& step, std::span<const std::optional<KernelCost>> costs,
                     const SpanSink& sink = {});

}  // namespace warpline
