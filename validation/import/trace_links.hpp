// Which operator launched each kernel of a trace. Events may come in any order, so a few numbers
// are kept of each, and all are linked at the end.
#pragma once

#include <deque>
#include <vector>

#include "base/arithmetic.hpp"

namespace warpline {

using Id = std::uint32_t;
inline constexpr Id kNoId = UINT32_MAX;

/// What an operator does with the kernels that are launched within it.
enum class Ownership : std::uint8_t {
  yields,  ///< its kernels go to an enclosing operator that takes them
  keeps,   ///< its kernels stay with it
  takes,   ///< it owns its kernels, and those of inner operators that yield
};

struct OperatorEvent {
  double start_us = 0;
  double end_us = 0;
  Count external_id = -1;
  Id thread = 0;
  Id kind = 0;
  Ownership ownership = Ownership::yields;
  Id parent = kNoId;
};

enum class CallKind : std::uint8_t {
  launch,
  graph_launch,
  capture_mark,  ///< the start or the end of a graph's capture
  // The rest matter only to a replay.
  transfer,  ///< of a copy or a memset
  event_record,
  stream_wait,  ///< a stream is told to wait for an event
  device_sync,
  stream_sync,
  event_sync,
};

/// A call of CUDA's runtime or driver.
struct CallEvent {
  Count correlation = -1;
  double start_us = 0;
  double duration_us = 0;
  Id thread = 0;
  CallKind kind = CallKind::launch;

  [[nodiscard]] double end_us() const { return start_us + duration_us; }
};

enum class Origin : std::uint8_t {
  launched,
  unlaunched,  ///< the trace has neither its launch nor its operator
  graph,       ///< a CUDA graph's launch, which records no operators
  captured,    ///< from a graph too, but matched to an operator in the graph's capture
};

/// A kernel, a copy or a memset.
struct KernelEvent {
  double start_us = 0;
  double duration_us = 0;
  Count correlation = -1;
  Id external_id = 0;  ///< its low bits
  Id kind = 0;
  Id stream = 0;
  Id owner = kNoId;  ///< among the operators
  Id group = kNoId;
  Origin origin = Origin::launched;
  std::uint8_t place = 0;  ///< among the kernels of its group's call

  [[nodiscard]] double end_us() const { return start_us + duration_us; }
};

/// What the profiler adds, under enable_cuda_sync_events, to a call that waits.
struct SyncEvent {
  Count correlation = -1;
  Id stream = kNoId;          ///< that waits for an event, or that the host waits for
  Id awaited_stream = kNoId;  ///< on which the event was recorded
  Count awaited_record = -1;  ///< the correlation of the call that recorded it
};

struct TraceLinks {
  std::deque<OperatorEvent> operators;
  std::deque<CallEvent> calls;
  std::deque<KernelEvent> kernels;
  std::deque<KernelEvent> transfers;
  std::deque<SyncEvent> syncs;

  /// Throws InputError if there are too many events.
  void check_size() const;
  /// Removes and returns the kernels that outlast later ones on their stream, and so have corrupt
  /// durations. `is_known` says which streams the trace names.
  std::vector<KernelEvent> drop_impossible(const std::vector<bool>& is_known);
  /// Sets each kernel's owner and origin, and sorts the calls by their correlation.
  void link();
  /// The call with that correlation that came last before the time, or else the first; or nothing.
  [[nodiscard]] const CallEvent* call_of(Count correlation, double time_us) const;
};

void sort_by_stream(std::deque<KernelEvent>& kernels);

}  // namespace warpline
