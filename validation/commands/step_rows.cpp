#include "validation/commands/step_rows.hpp"

#include <fmt/core.h>

#include "studies/wording.hpp"

namespace warpline {
namespace {

/// A call's time is shared evenly among its kernels. A collective mostly waits for its links, so it
/// takes no resources from concurrent kernels.
KernelCost kernel_cost(const ReplayedRow& row, const Table& profile) {
  const Estimate& estimate = row.prediction->estimate;
  const double share = 1 / real(count_in(profile, *row.row, "launches_per_call"));
  const bool is_collective = row.prediction->lowered.gpus > 1;
  return {estimate.seconds * share, estimate.busy * (is_collective ? 0 : share)};
}

/// A bar of the timeline. Kernels too short to see are merged into one bar, which is labelled with
/// the operation that takes most of its time.
struct MergedSpan {
  double start = 0;
  double end = 0;
  Count kernels = 0;
  std::map<std::string_view, double> seconds;  ///< by operation

  [[nodiscard]] std::string_view operation() const {
    return std::ranges::max_element(seconds, {}, [](const auto& one) { return one.second; })->first;
  }
};

/// Each stream's rank by busy time, where 0 is the busiest.
std::vector<std::size_t> stream_ranks(const RecordedStep& step) {
  std::vector<std::pair<double, std::size_t>> idleness(step.streams);
  for (std::size_t stream = 0; stream < step.streams; ++stream) idleness[stream].second = stream;
  for (const StepEntry& entry : step.entries) {
    if (entry.stream != StepEntry::kNone) idleness[entry.stream].first -= entry.seconds;
  }
  std::ranges::sort(idleness);
  std::vector<std::size_t> ranks(step.streams);
  for (std::size_t rank = 0; rank < step.streams; ++rank) ranks[idleness[rank].second] = rank;
  return ranks;
}

double share_or_zero(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace

ReplayedStep::ReplayedStep(std::shared_ptr<const RecordedStep> step, const Table& profile,
                           const Replay* replay)
    : step_(std::move(step)) {
  for (const TableRow& row : profile.rows) operations_.emplace_back(cell_of(profile, row, "op"));
  if (replay != nullptr) {
    gpu_ = replay->platform->name();
    for (const ReplayedRow& row : replay->rows) {
      if (!row.prediction) operations_[costs_.size()].clear();
      costs_.push_back(row.prediction ? std::optional(kernel_cost(row, profile)) : std::nullopt);
    }
  }
  times_ = schedule(*step_, costs_);
}

Rows ReplayedStep::rows() const {
  Rows rows(
      words_of("hw measured_us time_us limiter gpu_us host_us host_exposed_us kept_pct stall_us"));
  rows.add({gpu_.empty() ? Cell() : Cell(gpu_), microseconds(step_->recorded_seconds),
            microseconds(times_.seconds), std::string_view(times_.is_host_bound() ? "host" : "gpu"),
            microseconds(times_.working_seconds), microseconds(times_.host_seconds),
            microseconds(times_.chain_host_seconds),
            percent(share_or_zero(times_.kept_seconds, times_.working_seconds)),
            microseconds(times_.stall_seconds)});
  return rows;
}

std::string ReplayedStep::summary() const {
  constexpr double kWorthNaming = 0.01;
  std::string text = fmt::format(
      "The trace's wall time is {}. Replayed with its streams, dependencies and host gaps, it "
      "takes {} {}.",
      shown_time(step_->recorded_seconds), shown_time(times_.seconds),
      gpu_.empty() ? "with its measured kernel times" : "on " + gpu_);
  if (!gpu_.empty()) {
    text += fmt::format(
        " Kernels with no model, copies and memsets keep their measured times, which are {:.1f}% "
        "of the GPU's work.",
        kPercent * share_or_zero(times_.kept_seconds, times_.working_seconds));
  }
  const std::string host = shown_time(times_.host_seconds);
  if (times_.is_host_bound()) {
    text += fmt::format(
        " The host is the limit: its own work takes {}, so no GPU could take more than {} off the "
        "step.",
        host, shown_time(std::max(0.0, times_.seconds - times_.host_seconds)));
  } else if (times_.host_seconds > 0) {
    text += fmt::format(
        " The host's own work takes {}, so it would become the limit if the step were {:.3g}x as "
        "fast.",
        host, times_.seconds / times_.host_seconds);
  }
  if (times_.stall_seconds > kWorthNaming * times_.seconds) {
    text += fmt::format(
        " Work waited {} for things that the trace does not show, and those waits are kept.",
        shown_time(times_.stall_seconds));
  }
  return text;
}

void ReplayedStep::open_page(Explanation& out) const {
  const std::string_view limit = times_.is_host_bound() ? "host" : "GPU";
  out.answer = fmt::format(
      "Replayed {}, the step takes {}, against {} in the trace, and the {} is the limit.",
      gpu_.empty() ? "with its measured kernel times" : "on " + file_label(gpu_),
      shown_time(times_.seconds), shown_time(step_->recorded_seconds), limit);
  const double speedup = share_or_zero(step_->recorded_seconds, times_.seconds);
  out.figures = {{"Step time", shown_time(times_.seconds), "", speedup},
                 {"Against the trace", fmt::format("{:.2f}x", speedup), "as fast"},
                 {"GPU's work", shown_time(times_.working_seconds)},
                 {"Host's work", shown_time(times_.host_seconds)}};
}

void ReplayedStep::add_spans(Rows& rows, std::string_view label,
                             std::span<const std::optional<KernelCost>> costs) const {
  constexpr std::size_t kMostStreams = 6;
  constexpr double kBarsAcross = 300;
  const double shortest = std::max(times_.seconds, step_->recorded_seconds) / kBarsAcross;
  const std::vector<std::size_t> ranks = stream_ranks(*step_);
  std::array<std::vector<MergedSpan>, kMostStreams> streams;
  schedule(*step_, costs, [&](const StepEntry& entry, double start, double end) {
    if (entry.stream == StepEntry::kNone || ranks[entry.stream] >= kMostStreams) return;
    std::vector<MergedSpan>& spans = streams[ranks[entry.stream]];
    if (spans.empty() || end - spans.back().start > shortest) spans.push_back({.start = start});
    MergedSpan& span = spans.back();
    span.end = end;
    ++span.kernels;
    const std::string_view operation = entry.group == StepEntry::kNone
                                           ? "copy or memset"
                                           : std::string_view(operations_[entry.group]);
    span.seconds[operation.empty() ? "not modelled" : operation] += end - start;
  });
  for (std::size_t rank = 0; rank < kMostStreams; ++rank) {
    for (const MergedSpan& span : streams[rank]) {
      // A bar is as wide as its kernels' time, so that idle time shows.
      double start = span.end;
      for (const auto& kind : span.seconds) start -= kind.second;
      rows.add({label, span.operation(), static_cast<Count>(rank), microseconds(start),
                microseconds(span.end), span.kernels, span.operation()});
    }
  }
}

Exhibit ReplayedStep::timeline() const {
  Rows rows(words_of("schedule name stream start_us end_us kernels op"));
  add_spans(rows, "measured", {});
  if (!gpu_.empty()) add_spans(rows, gpu_, costs_);
  return {.title = "The step",
          .note =
              "The busiest streams. Short kernels are drawn together, in the colour of the kind "
              "that takes longest.",
          .rows = shared(std::move(rows)),
          .chart = Spans{},
          .leads = true};
}

}  // namespace warpline
