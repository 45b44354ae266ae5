// The resources that a profiler counts, and the parameters that hold their counters.
#pragma once

#include <array>
#include <vector>

#include "workloads/kernels/counted/problem.hpp"

namespace warpline {

/// Nsight Compute's summary gives the busiest unit of each of these, without saying which it was.
enum class UnitGroup : std::uint8_t { sm, memory };

struct CountedResource {
  Resource resource;
  UnitGroup group;
  std::string_view count;  ///< the parameter for its work
  std::string_view count_help;
  std::string_view percent;  ///< the parameter for how busy it was
  std::string_view percent_help;
};

/// Within a group, the resource that is most often the busiest comes first.
inline constexpr auto kCountedResources = std::to_array<CountedResource>({
    {Resource::tensor, UnitGroup::sm, "profiled_tensor_flop", "FLOP on the tensor cores",
     "profiled_tensor_pct", "how busy the tensor cores were"},
    {Resource::issue, UnitGroup::sm, "profiled_instructions", "warp instructions",
     "profiled_issue_pct", "how busy the issue slots were"},
    {Resource::fma, UnitGroup::sm, "profiled_fma_instructions", "warp instructions on the FMA pipe",
     "profiled_fma_pct", "how busy the FMA pipe was"},
    {Resource::alu, UnitGroup::sm, "profiled_alu_instructions", "warp instructions on the ALU pipe",
     "profiled_alu_pct", "how busy the ALU pipe was"},
    {Resource::sfu, UnitGroup::sm, "profiled_sfu_instructions",
     "warp instructions on the special-function pipe", "profiled_sfu_pct",
     "how busy the special-function pipe was"},
    {Resource::dram, UnitGroup::memory, "profiled_dram_bytes",
     "bytes read from and written to DRAM", "profiled_dram_pct", "how busy DRAM was"},
    {Resource::l2, UnitGroup::memory, "profiled_l2_bytes", "bytes through L2", "profiled_l2_pct",
     "how busy L2 was"},
    {Resource::smem, UnitGroup::memory, "profiled_l1_bytes", "bytes through L1 and shared memory",
     "profiled_l1_pct", "how busy L1 and shared memory were"},
});

/// Every parameter of a launch but `dtype` starts with this.
inline constexpr std::string_view kProfiledPrefix = "profiled_";

inline bool is_counted(const CountedKernel& launch, Resource resource) {
  return launch.counts.contains(resource) || launch.percents.contains(resource);
}

inline std::optional<double> busiest_percent(const CountedKernel& launch, UnitGroup group) {
  return group == UnitGroup::sm ? launch.sm_pct : launch.memory_pct;
}

/// The resources that have neither a count nor a percentage.
std::vector<Resource> uncounted_resources(const CountedKernel& launch);

/// Their names, as `limiter` has them.
Names resource_names(std::span<const Resource> resources);

}  // namespace warpline
