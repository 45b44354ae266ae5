// Builds a kernel from a profiled launch. The kernel is fitted (anchored) to the measured time on
// the profiled GPU, and can then be predicted on another GPU.
#pragma once

#include "workloads/catalogue.hpp"
#include "workloads/kernels/counted/demand.hpp"

namespace warpline {

/// An assumption about the time that the counters do not explain. By default that time is latency.
struct Supposition {
  std::optional<Resource> busy;  ///< this uncounted resource explains as much as it can
  bool waits_on_memory = false;  ///< without a stall counter, all latency is memory latency
};

/// Must not outlive the CountedKernel that it is built from.
class AnchoredLaunch {
 public:
  /// `platform` is used as the profiled GPU only if the launch names none. Throws InputError.
  AnchoredLaunch(const CountedKernel& launch, const Platform& platform,
                 const Supposition& supposed = {});

  /// Throws InputError if the platform lacks the launch's type.
  void lower(const Platform& platform, Lowered& lowered) const;

  /// The share of the counted work that is kept. It is under 1 if the model would need longer than
  /// the measured time for all of it.
  [[nodiscard]] double work_share() const { return work_share_; }
  /// Whether the counted work overshoots the measured time so far that the GPU or a counter must be
  /// wrong.
  [[nodiscard]] bool is_doubtful() const { return work_share_ < 0.75; }
  /// The share of the time on the profiled GPU that is charged to latency.
  [[nodiscard]] double unexplained_share() const { return waiting_seconds_ / demand_.seconds; }
  /// Whether the kernel uses tensor cores and must be rewritten for `gpu`'s MMA instructions.
  [[nodiscard]] bool is_ported_to(const GpuSpec& gpu) const;

 private:
  /// The kernel's cluster size and footprint, with no phases yet.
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

  // The unknowns, fitted in this order. Each keeps its initial value if the earlier ones already
  // reach the measured time.
  double work_share_ = 1;
  double suspected_share_ = 0;
  double waiting_seconds_ = 0;
};

/// The range of a launch's time, over the assumptions about its missing counters.
struct TimeRange {
  double fastest = 0;
  double slowest = 0;

  [[nodiscard]] bool is_wide() const { return slowest > 1.01 * fastest; }
};

/// `predicted_seconds` is the case's own time. A launch with no measured time has no range.
std::optional<TimeRange> range_of_times(const Case& item, const Platform& platform,
                                        double predicted_seconds);

}  // namespace warpline
