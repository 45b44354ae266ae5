#include "validation/harness/power.hpp"

#include <fmt/core.h>

namespace warpline {
namespace {

/// NVML's power is a mean over the last second, so the first second's readings are left out.
constexpr double kSensorSeconds = 1;
/// The GPU idles for a moment while each batch's records are collected, so batches are long.
constexpr double kPowerBatchSeconds = 0.2;
constexpr double kMostBatchKernels = 20'000;

}  // namespace

const Names& power_columns() {
  static const Names columns{"measured_w", "enforced_limit_w", "sustained_mhz", "loaded_pct"};
  return columns;
}

std::vector<Assignment> measure_power(Bench& bench, const std::function<void()>& launch,
                                      double seconds, Count kernels) {
  constexpr double kNano = 1e-9;
  std::optional<PowerReading> reading = bench.read_power();
  if (!reading) return {};
  const Count batch = std::max<Count>(
      rounded(std::min(kPowerBatchSeconds / seconds, kMostBatchKernels / real(kernels))), 1);
  std::vector<double> watts;
  std::vector<double> clocks;
  std::optional<Count> start_ns;
  double elapsed = 0;
  double busy = 0;
  while (elapsed < 2 * kSensorSeconds || watts.empty()) {
    for (Count i = 0; i < batch; ++i) launch();
    reading = bench.read_power();  // while the batch runs
    const KernelRecords records = bench.take_records();
    if (!reading) return {};
    if (elapsed >= kSensorSeconds) {
      watts.push_back(reading->watts);
      clocks.push_back(reading->clock_hz);
    }
    if (records.empty()) throw MeasureError("the load's kernels were not recorded");
    if (!start_ns) start_ns = std::ranges::min(records, {}, &KernelRecord::start_ns).start_ns;
    elapsed = kNano * real(std::ranges::max(records, {}, &KernelRecord::end_ns).end_ns - *start_ns);
    busy += busy_seconds(records);
  }
  const auto whole = [](double value) { return value > 0 ? fmt::format("{:.0f}", value) : ""; };
  return {{"measured_w", whole(summary_of(watts).median)},
          {"enforced_limit_w", whole(reading->limit_watts)},
          {"sustained_mhz", whole(summary_of(clocks).median / kMega)},
          {"loaded_pct", fmt::format("{:.1f}", kPercent * busy / elapsed)}};
}

}  // namespace warpline
