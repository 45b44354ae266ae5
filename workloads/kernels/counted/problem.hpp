// A kernel known only by a profiler's counters.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/schema.hpp"
#include "models/data_type.hpp"
#include "sim/resource.hpp"

namespace warpline {

/// One launch, as a profiler saw it. A 0 or an empty field means that the profile does not tell.
struct CountedKernel {
  std::string profiled_on;  ///< a built-in GPU or a hardware file
  double profiled_us = 0;
  double profiled_mhz = 0;
  /// These two override `profiled_on`, where it only approximates the real GPU.
  Count profiled_sms = 0;
  double profiled_dram_bandwidth = 0;  ///< B/s at its peak

  Count ctas = 0;
  Count threads = 0;     ///< of a CTA
  Count registers = 0;   ///< of a thread
  Count smem_bytes = 0;  ///< of a CTA, without what the system reserves
  Count cluster = 0;
  std::optional<DataType> dtype;  ///< of the tensor cores' inputs

  /// The work of the whole launch, in each resource's unit; for tensor cores, FLOP of `dtype`.
  std::map<Resource, double> counts;
  /// How busy a resource was, in percent of its peak over the launch. A count takes precedence.
  std::map<Resource, double> percents;
  /// The same for the busiest unit of the SM and of the memory system, whichever those were.
  std::optional<double> sm_pct;
  std::optional<double> memory_pct;
  /// The percentage of the launch's time in which the mean SM had an active warp.
  std::optional<double> active_pct;
  /// The percentage of the warps' stalls in which they waited for L2 or DRAM.
  std::optional<double> memory_stall_pct;
  std::optional<double> l2_hit_pct;

  static const Schema<CountedKernel>& schema();
};

}  // namespace warpline
