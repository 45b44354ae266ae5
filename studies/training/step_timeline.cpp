#include "studies/training/step_timeline.hpp"

#include <fmt/core.h>

namespace warpline {
namespace {

bool is_compute(WorkKind kind) { return kind <= WorkKind::weight_gradients; }

/// Activities of one lane that follow each other without a pause, and do the same work.
struct JoinedSpan {
  const LaneWork* work = nullptr;
  double start = 0;
  double end = 0;
};

std::vector<std::vector<JoinedSpan>> joined_spans(const StepLanes& lanes,
                                                  std::span<const ActivityTimes> times, Count pp) {
  std::vector<std::vector<JoinedSpan>> by_lane(lane_of(pp, StageLane::compute));
  for (ActivityId id = 0; id < times.size(); ++id) {
    const LaneWork& work = lanes.work[id];
    if (work.kind == WorkKind::wait) continue;
    std::vector<JoinedSpan>& spans = by_lane[lanes.activities[id].lane];
    const bool goes_on = !spans.empty() && spans.back().work->kind == work.kind &&
                         spans.back().work->of == work.of && spans.back().end == times[id].start;
    if (!goes_on) spans.push_back({&work, times[id].start});
    spans.back().end = times[id].end;
  }
  return by_lane;
}

std::string label_of(const LaneWork& work, const TrainingLayout& layout) {
  if (!is_compute(work.kind)) return std::string(name(work.kind));
  const char letter = std::string_view("FBW")[static_cast<std::size_t>(work.kind)];
  const std::string pass = fmt::format("{}{}", letter, work.of.pass + 1);
  return layout.vpp > 1 ? fmt::format("{}, chunk {}", pass, work.of.chunk) : pass;
}

}  // namespace

StepTimeline::StepTimeline(const TrainingJob& job, std::size_t activities)
    : job_(job),
      plan_(lower_step(job)),
      costs_(plan_, job),
      passes_(passes_within(activities, plan_, job.layout)),
      lanes_(lay_out(plan_, costs_, job, passes_)),
      times_(schedule(lanes_.activities)) {}

Rows StepTimeline::spans(bool with_transfers, std::string_view remark) const {
  constexpr std::array<std::string_view, kCountOf<StageLane>> kLanes{"", ", sends on",
                                                                     ", sends back", ", replicas"};
  Rows rows(words_of("schedule name stream start_us end_us time_us limiter op"));
  const auto by_lane = joined_spans(lanes_, times_, job_.layout.pp);
  for (std::size_t lane = 0; lane < by_lane.size(); ++lane) {
    const std::string_view kind = kLanes.at(lane % kLanes.size());
    if (!with_transfers && !kind.empty()) continue;
    const std::string title = fmt::format("stage {}{}{}", lane / kLanes.size(), kind, remark);
    for (const auto& [work, start, end] : by_lane[lane]) {
      const std::string label = label_of(*work, job_.layout);
      rows.add({title, label, Count{0}, Number{start / kMicro, 12}, Number{end / kMicro, 12},
                microseconds(end - start), name(work->cost->limiters.largest()), name(work->kind)});
    }
  }
  return rows;
}

Rows StepTimeline::memory(Count stage) const {
  StageMemory memory(plan_, job_, stage);
  std::vector<std::pair<double, MemoryBytes>> points{{0, memory.held()}};
  const auto by_lane = joined_spans(lanes_, times_, job_.layout.pp);
  std::optional<ChunkPass> last;
  for (const auto& [work, start, end] : by_lane[lane_of(stage, StageLane::compute)]) {
    if (is_compute(work->kind) && last != work->of) {
      points.emplace_back(start, memory.held());
      const MemoryBytes most = memory.run(work->of);
      if (work->kind != WorkKind::forward) points.emplace_back(start, most);
      last = work->of;
    } else if (is_compute(work->kind)) {  // the same pass goes on after a wait
      points.pop_back();
    }
    points.emplace_back(end, memory.held());
  }
  Rows rows(words_of("time_ms kind memory_gb"));
  for (const auto& [seconds, bytes] : points)
    rows.add({milliseconds(seconds), "total", gigabytes(bytes.sum())});
  for (const MemoryKind kind : kEvery<MemoryKind>) {
    for (const auto& [seconds, bytes] : points)
      rows.add({milliseconds(seconds), name(kind), gigabytes(std::max(bytes[kind], 0.0))});
  }
  return rows;
}

}  // namespace warpline
