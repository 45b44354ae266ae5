// A kernel that takes a launch's measured time on the GPU that it ran on, and can run on another.
#pragma once

#include "workloads/catalogue.hpp"
#include "workloads/kernels/counted/demand.hpp"

namespace warpline {

/// What is supposed of the time that the counters do not explain. By default it is latency.
struct Supposition {
  std::optional<Resource> busy;  ///< a resource with no counter takes as much of it as it can
  bool waits_on_memory = false;  ///< all of the latency is memory's, if no counter tells
};

/// It must not outlive the launch.
class AnchoredLaunch {
 public:
  /// `platform` only stands for the profiled GPU if the launch names none. Throws InputError.
  AnchoredLaunch(const CountedKernel& launch, const Platform& platform,
                 const Supposition& supposed = {});

  /// Throws InputError if the platform lacks the launch's type.
  void lower(const Platform& platform, Lowered& lowered) const;

  /// Under 1 if the model needs longer than the measured time for the counted work.
  [[nodiscard]] double work_share() const { return work_share_; }
  /// Whether the counted work is so far over that time that the GPU or a counter must be wrong.
  [[nodiscard]] bool is_doubtful() const { return work_share_ < 0.75; }
  /// Of the time on the profiled GPU.
  [[nodiscard]] double unexplained_share() const { return waiting_seconds_ / demand_.seconds; }
  /// Whether `gpu` has other matrix instructions, for which a tensor kernel must be written again.
  [[nodiscard]] bool is_ported_to(const GpuSpec& gpu) const;

 private:
  /// With no work yet.
  [[nodiscard]] Kernel grid_on(const GpuSpec& gpu) const;
  [[nodiscard]] Count ctas_on(const GpuSpec& gpu, const Machine& machine) const;
  [[nodiscard]] Demand work_on(const GpuSpec& gpu) const;
  [[nodiscard]] Kernel kernel_on(const GpuSpec& gpu, Count ctas) const;
  void add_waits(Kernel& kernel) const;

  const CountedKernel& launch_;
  Hardware profiled_;
  CountedDemand demand_;
  Count ctas_;           ///< on the profiled GPU
  Count waves_ = 0;      ///< likewise
  double memory_share_;  ///< of the CTAs' waits

  // The anchor's unknowns. Each leaves its first value only if those before it are not enough.
  double work_share_ = 1;
  double suspected_share_ = 0;
  double waiting_seconds_ = 0;
};

/// The times that a launch may take, whatever its missing counters are.
struct TimeRange {
  double fastest = 0;
  double slowest = 0;

  [[nodiscard]] bool is_wide() const { return slowest > 1.01 * fastest; }
};

/// `predicted_seconds` is the case's own time. A launch with no measured time has no range.
std::optional<TimeRange> range_of_times(const Case& item, const Platform& platform,
                                        double predicted_seconds);

}  // namespace warpline
