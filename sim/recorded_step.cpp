#include "sim/recorded_step.hpp"

#include <algorithm>

namespace warpline {
namespace {

/// A point in time, and how much of the critical path to it is the host's own work.
struct Moment {
  double seconds = 0;
  double host_seconds = 0;

  Moment operator+(double gpu_seconds) const { return {seconds + gpu_seconds, host_seconds}; }
  void pass_on_host(double more) { *this = {seconds + more, host_seconds + more}; }
};

Moment later(const Moment& one, const Moment& other) {
  return other.seconds > one.seconds ? other : one;
}

/// Returns a kernel's end time. `free_from` holds when each resource is next free, and is updated.
double end_after_turns(const KernelCost& cost, double start, Amounts<Resource>& free_from) {
  double end = start + cost.seconds;
  for (const Resource resource : kEvery<Resource>) {
    if (cost.busy[resource] <= 0) continue;
    free_from[resource] =
        std::max(free_from[resource], start) + std::min(cost.busy[resource], cost.seconds);
    end = std::max(end, free_from[resource]);
  }
  return end;
}

}  // namespace

ReplayTimes schedule(const RecordedStep& step, std::span<const std::optional<KernelCost>> costs,
                     const SpanSink& sink) {
  ReplayTimes times;
  Moment host;
  Moment last;
  std::vector<Moment> ends;
  ends.reserve(step.entries.size());
  std::vector<std::optional<Moment>> stream_ends(step.streams);
  Amounts<Resource> free_from;
  std::size_t next_after = 0;
  for (const StepEntry& entry : step.entries) {
    host.pass_on_host(entry.host_seconds);
    times.host_seconds += entry.host_seconds;
    const bool is_wait = entry.stream == StepEntry::kNone;
    Moment start = host + entry.launch_seconds;
    for (; next_after < entry.after_end; ++next_after)
      start = later(start, ends[step.after[next_after]] + entry.gap_seconds);
    if (is_wait) {
      if (sink && start.seconds > host.seconds) sink(entry, host.seconds, start.seconds);
      ends.push_back(host = start);
      continue;
    }
    if (const auto& before = stream_ends[entry.stream])
      start = later(start, *before + entry.gap_seconds);
    start = start + entry.stall_seconds;
    const KernelCost* cost =
        entry.group < costs.size() && costs[entry.group] ? &*costs[entry.group] : nullptr;
    const Moment end{cost != nullptr ? end_after_turns(*cost, start.seconds, free_from)
                                     : start.seconds + entry.seconds,
                     start.host_seconds};
    times.working_seconds += cost != nullptr ? cost->seconds : entry.seconds;
    times.kept_seconds += cost != nullptr ? 0 : entry.seconds;
    times.stall_seconds += entry.stall_seconds;
    if (sink) sink(entry, start.seconds, end.seconds);
    ends.push_back(end);
    stream_ends[entry.stream] = end;
    last = later(last, end);
  }
  host.pass_on_host(step.closing_seconds);
  times.host_seconds += step.closing_seconds;
  last = later(last, host);
  times.seconds = last.seconds;
  times.chain_host_seconds = last.host_seconds;
  times.chain_gpu_seconds = last.seconds - last.host_seconds;
  return times;
}

}  // namespace warpline
