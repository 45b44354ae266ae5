// A launch that Nsight Compute counted, as a case of `counters`.
#pragma once

#include "validation/import/nsight_metrics.hpp"
#include "validation/import/recording.hpp"

namespace warpline {

/// The built-in GPU that a launch ran on. For any other GPU, it is the nearest built-in one, with
/// corrections to its SM count and DRAM bandwidth (0 where none is needed).
struct ProfiledGpu {
  std::string name;  ///< empty if the file tells nothing of its GPU
  Count sms = 0;
  double dram_bandwidth = 0;

  /// `launches` is what each launch on the device says of it.
  ProfiledGpu(std::string_view device, std::vector<GpuDescription> launches);
};

/// `op` and its parameters; nothing if the launch's counters give no demand.
Facts counted_facts(CountedKernel launch, std::string_view kernel, const ProfiledGpu& gpu);

}  // namespace warpline
