#include "validation/import/trace_step.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/units.hpp"

namespace warpline {
namespace {

/// Work that starts more than this long after its known dependencies must have had another one.
constexpr double kPromptUs = 5;
/// A longer delay is a stall: too long for a launch, a gap, or a reaction to other work ending.
constexpr double kLongestReactionUs = 20;
/// A launch with this much work ahead of it may have waited for room in the driver's queue.
constexpr std::size_t kFullQueue = 256;
/// Real steps keep a few streams busy. This keeps the work linear on any file.
constexpr std::size_t kMostBusyStreams = 64;
constexpr double kFarOff = std::numeric_limits<double>::infinity();

/// Each kind of delay is replayed at its mean over the trace.
enum class Delay : std::uint8_t { launch, gap, graph_gap, count_ };

struct GpuWork {
  double start_us = 0;
  double end_us = 0;
  double issue_us = 0;  ///< when the host had handed it over
  const CallEvent* call = nullptr;
  Id stream = 0;
  Id group = kNoId;
  Id entry = kNoId;
};

/// The host hands work over when its call returns, unless the work has started by then. A copy that
/// ends within its call was handed over first, and then waited for.
double issue_time(const KernelEvent& event, const CallEvent& call) {
  const bool blocks = call.kind == CallKind::transfer && event.end_us() <= call.end_us();
  return std::min(event.start_us, blocks ? call.start_us : call.end_us());
}

/// In the order of issue. Work with no call was issued with the work before it in its stream.
std::vector<GpuWork> work_in(TraceLinks& links, double start_us) {
  std::deque<KernelEvent> events = std::move(links.kernels);
  for (; !links.transfers.empty(); links.transfers.pop_front())
    events.push_back(links.transfers.front());
  sort_by_stream(events);
  std::vector<GpuWork> all;
  all.reserve(events.size());
  for (; !events.empty(); events.pop_front()) {
    const KernelEvent& event = events.front();
    const CallEvent* call = links.call_of(event.correlation, event.start_us);
    const bool follows = !all.empty() && all.back().stream == event.stream;
    const double earliest = follows ? all.back().issue_us : start_us;
    all.push_back({event.start_us, event.end_us(),
                   call == nullptr ? earliest : std::max(earliest, issue_time(event, *call)), call,
                   event.stream, event.group});
  }
  std::ranges::stable_sort(
      all, {}, [](const GpuWork& work) { return std::pair(work.issue_us, work.start_us); });
  return all;
}

class StepBuilder {
 public:
  StepBuilder(TraceLinks& links, std::size_t streams, double start_us)
      : links_(links),
        work_(work_in(links, start_us)),
        by_end_(work_.size()),
        issued_(streams),
        awaited_(streams),
        host_us_(start_us) {
    step_.streams = streams;
    step_.entries.reserve(work_.size());
    std::iota(by_end_.begin(), by_end_.end(), 0);
    std::ranges::stable_sort(by_end_, {}, [&](Id id) { return work_[id].end_us; });
    std::ranges::sort(links.syncs, {}, &SyncEvent::correlation);
  }

  RecordedStep build(double host_end_us) {
    std::vector<const CallEvent*> calls;
    calls.reserve(links_.calls.size());
    for (const CallEvent& call : links_.calls) calls.push_back(&call);
    std::ranges::stable_sort(calls, {}, &CallEvent::start_us);
    for (std::size_t i = 0; i < calls.size(); ++i) {
      issue_until(calls[i]->start_us);
      take_call(*calls[i], i + 1 < calls.size() ? calls[i + 1]->start_us : kFarOff);
    }
    issue_until(kFarOff);
    step_.closing_seconds = std::max(0.0, host_end_us - host_us_) * kMicro;
    set_delays();
    return std::move(step_);
  }

 private:
  /// Gives each entry the mean launch delay and the mean gap, and subtracts the gap from its stall.
  void set_delays() {
    const auto mean = [&](Delay delay) {
      return static_cast<float>(delay_us_[delay] / std::max(delays_[delay], 1.0) * kMicro);
    };
    for (const GpuWork& work : work_) {
      StepEntry& entry = step_.entries[work.entry];
      if (work.call != nullptr) entry.launch_seconds = mean(Delay::launch);
      if (entry.gap_seconds > 0) entry.gap_seconds = mean(gap_kind(work));
      entry.stall_seconds = std::max(0.0F, entry.stall_seconds - entry.gap_seconds);
    }
  }

  static Delay gap_kind(const GpuWork& work) {
    return work.call != nullptr && work.call->kind == CallKind::graph_launch ? Delay::graph_gap
                                                                             : Delay::gap;
  }

  void issue_until(double time_us) {
    for (; next_ < work_.size() && work_[next_].issue_us <= time_us; ++next_) issue(next_);
  }

  /// How many items of work had ended by then. They are the first items of by_end_.
  [[nodiscard]] std::size_t ended_by(double time_us) const {
    const auto end_of = [&](Id id) { return work_[id].end_us; };
    return as_size(std::ranges::upper_bound(by_end_, time_us, {}, end_of) - by_end_.begin());
  }

  /// The last work to end within the two times, if the host has issued it; otherwise kNoId.
  [[nodiscard]] Id last_to_end(double after_us, double by_us) const {
    const std::size_t ended = ended_by(by_us);
    const Id id = ended == 0 ? kNoId : by_end_[ended - 1];
    return id < next_ && work_[id].end_us > after_us ? id : kNoId;
  }

  [[nodiscard]] const SyncEvent* sync_of(const CallEvent& call) const {
    const auto found =
        std::ranges::lower_bound(links_.syncs, call.correlation, {}, &SyncEvent::correlation);
    return found != links_.syncs.end() && found->correlation == call.correlation ? &*found
                                                                                 : nullptr;
  }

  /// The last work that a stream had been given when the awaited event was recorded; or kNoId.
  [[nodiscard]] Id recorded_after(const SyncEvent& sync, const CallEvent& call) const {
    const CallEvent* record = links_.call_of(sync.awaited_record, call.start_us);
    if (sync.awaited_stream == kNoId) return kNoId;
    const std::vector<Id>& issued = issued_[sync.awaited_stream];
    const auto after =
        std::ranges::upper_bound(issued, (record == nullptr ? call : *record).start_us, {},
                                 [&](Id id) { return work_[id].issue_us; });
    return after == issued.begin() ? kNoId : after[-1];
  }

  /// The last work of each busy stream that had ended by then.
  [[nodiscard]] std::vector<Id> drained_by(double time_us) const {
    std::vector<Id> drained;
    for (const Id stream : busy_streams_) {
      if (const Id last = issued_[stream].back(); work_[last].end_us <= time_us)
        drained.push_back(last);
    }
    return drained;
  }

  /// The work that a call blocks the host on. If the profiler did not record that, it is taken to
  /// be the work that had ended when the call returned.
  [[nodiscard]] std::vector<Id> awaited_by(const CallEvent& call) const {
    using enum CallKind;
    const SyncEvent* sync = sync_of(call);
    if (call.kind == event_sync && sync != nullptr && sync->awaited_stream != kNoId)
      return {recorded_after(*sync, call)};
    std::vector<Id> awaited;
    if (call.kind == device_sync || call.kind == stream_sync) awaited = drained_by(call.end_us());
    if (call.kind == stream_sync && sync != nullptr && sync->stream != kNoId) {
      std::erase_if(awaited, [&](Id id) { return work_[id].stream != sync->stream; });
      return awaited;
    }
    const bool has_own_copy = call.kind == transfer && next_ > 0 && work_[next_ - 1].call == &call;
    if (has_own_copy) return {next_ - 1};
    const bool may_block = call.kind <= transfer && next_ >= ended_by(call.start_us) + kFullQueue;
    if (call.kind >= device_sync || may_block)
      awaited.push_back(last_to_end(call.start_us, call.end_us()));
    return awaited;
  }

  void take_call(const CallEvent& call, double next_call_us) {
    if (call.kind == CallKind::stream_wait) {
      const SyncEvent* sync = sync_of(call);
      if (sync == nullptr || sync->stream == kNoId) {
        has_unknown_wait_ = true;
      } else if (const Id id = recorded_after(*sync, call); id != kNoId) {
        awaited_[sync->stream].push_back(id);
      }
      return;
    }
    std::vector<Id> awaited = awaited_by(call);
    std::erase_if(awaited, [&](Id id) { return id == kNoId || work_[id].end_us > call.end_us(); });
    double resume_us = call.start_us;
    for (const Id id : awaited) resume_us = std::max(resume_us, work_[id].end_us);
    // If the host issues more in the meantime, the waiting thread is not the one that drives the
    // step.
    const double next_us =
        std::min(next_call_us, next_ < work_.size() ? work_[next_].issue_us : kFarOff);
    if (awaited.empty() || next_us < resume_us) return;
    add_entry({}, call.start_us, awaited);
    host_us_ = std::max(host_us_, resume_us);
    for (const Id id : awaited) {
      if (issued_[work_[id].stream].back() == id) std::erase(busy_streams_, work_[id].stream);
    }
  }

  void add_entry(StepEntry entry, double time_us, const std::vector<Id>& awaited) {
    entry.host_seconds = std::max(0.0, time_us - host_us_) * kMicro;
    host_us_ = std::max(host_us_, time_us);
    for (const Id id : awaited) step_.after.push_back(work_[id].entry);
    entry.after_end = static_cast<std::uint32_t>(step_.after.size());
    step_.entries.push_back(entry);
  }

  /// The work on other streams that this work waits for. After a stream wait whose streams were not
  /// recorded, the next work is taken to wait for every stream that had drained by its start.
  std::vector<Id> awaited_by(const GpuWork& work) {
    std::vector<Id> awaited = std::exchange(awaited_[work.stream], {});
    if (std::exchange(has_unknown_wait_, false))
      std::ranges::copy(drained_by(work.start_us), std::back_inserter(awaited));
    std::erase_if(awaited, [&](Id id) {
      return work_[id].stream == work.stream || work_[id].end_us > work.start_us;
    });
    return awaited;
  }

  void issue(Id id) {
    GpuWork& work = work_[id];
    std::vector<Id>& stream = issued_[work.stream];
    std::vector<Id> awaited = awaited_by(work);
    const double before_us = stream.empty() ? -kFarOff : work_[stream.back()].end_us;
    double ready_us = std::max(work.issue_us, before_us);
    for (const Id other : awaited) ready_us = std::max(ready_us, work_[other].end_us);
    if (work.start_us - ready_us > kPromptUs) {  // blame whatever ended just before it started
      const Id cause =
          last_to_end(std::max(ready_us, work.start_us - kLongestReactionUs), work.start_us);
      if (cause != kNoId) {
        awaited.push_back(cause);
        ready_us = work_[cause].end_us;
      }
    }
    // With programmatic dependent launch, a kernel starts early and then waits. Only its time after
    // the previous kernel's end counts as its own.
    const double delay_us = work.start_us - ready_us;
    StepEntry entry{
        .seconds = std::max(0.0, work.end_us - std::max(work.start_us, before_us)) * kMicro,
        .gap_seconds = delay_us < 0 ? 0.0F : 1.0F,  // until set_delays()
        .stream = work.stream,
        .group = work.group};
    if (delay_us > kLongestReactionUs) {
      entry.stall_seconds = static_cast<float>(delay_us * kMicro);
    } else if (delay_us >= 0) {
      const Delay kind = ready_us > work.issue_us ? gap_kind(work) : Delay::launch;
      delay_us_[kind] += delay_us;
      ++delays_[kind];
    }
    work.entry = static_cast<Id>(step_.entries.size());
    add_entry(entry, work.issue_us, awaited);
    stream.push_back(id);
    if (std::ranges::find(busy_streams_, work.stream) != busy_streams_.end()) return;
    if (busy_streams_.size() == kMostBusyStreams) busy_streams_.erase(busy_streams_.begin());
    busy_streams_.push_back(work.stream);
  }

  const TraceLinks& links_;
  std::vector<GpuWork> work_;
  std::vector<Id> by_end_;
  Id next_ = 0;                           ///< the first work that the host has yet to issue
  std::vector<std::vector<Id>> issued_;   ///< for each stream
  std::vector<std::vector<Id>> awaited_;  ///< by each stream's next work
  std::vector<Id> busy_streams_;          ///< those with work that the host has not waited for
  bool has_unknown_wait_ = false;
  double host_us_;  ///< how far the host has come, in the trace's time
  Amounts<Delay> delay_us_;
  Amounts<Delay> delays_;
  RecordedStep step_;
};

}  // namespace

RecordedStep step_of(TraceLinks& links, std::size_t streams, const TraceSpan& span) {
  RecordedStep step = StepBuilder(links, streams, span.start_us).build(span.host_end_us);
  step.recorded_seconds = (std::max(span.host_end_us, span.gpu_end_us) - span.start_us) * kMicro;
  return step;
}

}  // namespace warpline
