#include "validation/harness/timing.hpp"

#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "base/statistics.hpp"
#include "base/text.hpp"

namespace warpline {
namespace {

constexpr double kNano = 1e-9;

Count last_end(std::span<const KernelRecord> records) {
  return std::ranges::max_element(records, {}, &KernelRecord::end_ns)->end_ns;
}

}  // namespace

double span_seconds(std::span<const KernelRecord> records) {
  if (records.empty()) return 0;
  return kNano * real(last_end(records) -
                      std::ranges::min_element(records, {}, &KernelRecord::start_ns)->start_ns);
}

double busy_seconds(KernelRecords records) {
  std::ranges::sort(records, {}, &KernelRecord::start_ns);
  Count busy = 0;
  Count reached = 0;
  for (const KernelRecord& record : records) {
    busy += std::max<Count>(0, record.end_ns - std::max(record.start_ns, reached));
    reached = std::max(reached, record.end_ns);
  }
  return kNano * real(busy);
}

double overlap_seconds(std::span<const KernelRecord> records) {
  if (records.empty()) return 0;
  const Count first = std::ranges::min_element(records, {}, &KernelRecord::correlation)->stream;
  KernelRecords own;
  KernelRecords others;
  for (const KernelRecord& record : records)
    (record.stream == first ? own : others).push_back(record);
  return std::max(0.0, busy_seconds(own) + busy_seconds(others) -
                           busy_seconds({records.begin(), records.end()}));
}

std::vector<KernelRecords> split_runs(KernelRecords records, Count runs) {
  if (records.empty() || std::ssize(records) % runs != 0) {
    throw MeasureError(fmt::format("{} were recorded for {}",
                                   counted(std::ssize(records), "kernel"),
                                   counted(runs, "like run")));
  }
  std::ranges::stable_sort(records, {}, &KernelRecord::start_ns);
  const Count each = std::ssize(records) / runs;
  std::vector<KernelRecords> parts;
  for (auto first = records.begin(); first != records.end(); first += each)
    parts.emplace_back(std::make_move_iterator(first), std::make_move_iterator(first + each));
  return parts;
}

std::vector<double> periods(std::span<const KernelRecords> runs) {
  std::vector<double> seconds;
  for (std::size_t i = 1; i < runs.size(); ++i)
    seconds.push_back(kNano * real(last_end(runs[i]) - last_end(runs[i - 1])));
  return seconds;
}

Summary summary_of(std::vector<double> samples) {
  std::ranges::sort(samples);
  const double median = quantile(samples, 0.5);
  return {median, median > 0 ? (quantile(samples, 0.75) - quantile(samples, 0.25)) / median : 0,
          std::ssize(samples)};
}

std::string kernel_names(std::span<const KernelRecord> records) {
  Names names;
  for (const KernelRecord& record : records) {
    if (!contains(names, record.name)) names.emplace_back(record.name);
  }
  return join(names, " + ");
}

}  // namespace warpline
