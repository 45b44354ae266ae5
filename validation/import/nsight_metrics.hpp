// Nsight Compute's metrics, under their names on the raw page and their labels on the details page.
#pragma once

#include "validation/counters.hpp"
#include "validation/import/nearest_gpu.hpp"
#include "workloads/kernels/counted/problem.hpp"

namespace warpline {

inline constexpr std::string_view kDurationMetric = "gpu__time_duration.sum";
inline constexpr std::string_view kClockMetric = "sm__cycles_elapsed.avg.per_second";
inline constexpr std::string_view kDramRateMetric = "dram__bytes.sum.per_second";

/// The name under which a metric's value is kept; empty if it is not read. `name` is canonical.
std::string_view wanted_metric(std::string_view name);

/// What one launch's metrics say, whichever of their forms were collected. Values are in seconds,
/// hertz, bytes and percent.
class LaunchMetrics {
 public:
  explicit LaunchMetrics(const MetricValues& values) : values_(values) {}

  /// The counters, the time, the clock and the launch statistics.
  [[nodiscard]] CountedKernel launch() const;
  [[nodiscard]] GpuDescription gpu() const;

 private:
  /// The share of the launch during which an average SM had a resident warp.
  struct ActiveShare {
    double share = 1;
    bool is_known = false;  ///< if false, `share` is an upper bound
  };

  [[nodiscard]] std::optional<double> value(std::string_view metric) const;
  [[nodiscard]] Count whole(std::string_view metric) const;
  [[nodiscard]] ActiveShare active_share() const;
  [[nodiscard]] std::optional<double> percent(Resource resource, double active) const;
  [[nodiscard]] std::map<Resource, double> counts() const;
  [[nodiscard]] std::optional<double> dram_bytes() const;
  [[nodiscard]] std::optional<double> memory_stall_percent() const;
  [[nodiscard]] double clock_hz(const ActiveShare& active) const;

  const MetricValues& values_;
};

}  // namespace warpline
