#include "validation/import/nearest_gpu.hpp"

#include <cmath>

#include "workloads/platform.hpp"

namespace warpline {
namespace {

/// Volta, Turing and the smaller Ampere chips have the tensor rate of an Ada SM.
Count nearest_capability(Count capability) {
  if (!gpus_of_capability(capability).empty()) return capability;
  return capability < 90 ? 89 : capability < 100 ? 90 : capability / 10 == 12 ? 120 : 100;
}

}  // namespace

Names gpus_of_capability(Count capability) {
  static const std::map<Count, Names> gpus{{80, {"a100"}},
                                           {89, {"l40s", "rtx_4090"}},
                                           {90, {"h100", "h200", "gh200", "h100_pcie", "h20"}},
                                           {100, {"b200", "gb200"}},
                                           {103, {"b300", "gb300"}},
                                           {120, {"rtx_pro_6000", "rtx_5090"}}};
  const auto found = gpus.find(capability);
  return found == gpus.end() ? Names() : found->second;
}

std::string_view most_alike_gpu(const GpuDescription& gpu) {
  if (gpu.capability == 0) return {};
  const auto distance = [&](std::string_view name) {
    const GpuSpec& spec = shared_platform(name)->gpu();
    const double ratio = gpu.dram_bandwidth > 0 ? gpu.dram_bandwidth / spec.dram.bandwidth : 1;
    return std::pair(gpu.sms > 0 && gpu.sms != spec.sm.count, std::abs(std::log(ratio)));
  };
  return std::ranges::min(gpus_of_capability(nearest_capability(gpu.capability)), {}, distance);
}

}  // namespace warpline
