// Rates that all SMs share. A hardware file states each for one SM and cycle, so that the GPU's
// total follows a change in sm.count or clock.max. The total has a key too, and may be given
// instead.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "hw/spec.hpp"

namespace warpline {

struct SharedRate {
  std::string_view total_key;
  std::string_view sm_key;
  std::string_view derivation;  ///< of the total, for people
  void (*derive_total)(GpuSpec&);
  void (*derive_sm_rate)(GpuSpec&);
};

/// Cycles that all SMs together run in a second, at clock.max.
constexpr double sm_cycles_per_second(const GpuSpec& gpu) {
  return real(gpu.sm.count) * gpu.clock.max;
}

inline constexpr std::array<SharedRate, 2> kSharedRates{{
    {"l2.bandwidth", "l2.sm_bandwidth", "l2.sm_bandwidth x sm.count x clock.max",
     [](GpuSpec& gpu) { gpu.l2.bandwidth = gpu.l2.sm_bandwidth * sm_cycles_per_second(gpu); },
     [](GpuSpec& gpu) { gpu.l2.sm_bandwidth = gpu.l2.bandwidth / sm_cycles_per_second(gpu); }},
    {"launch.cta", "launch.sm_cta", "launch.sm_cta / (sm.count x clock.max)",
     [](GpuSpec& gpu) { gpu.launch.cta = gpu.launch.sm_cta / sm_cycles_per_second(gpu); },
     [](GpuSpec& gpu) { gpu.launch.sm_cta = gpu.launch.cta * sm_cycles_per_second(gpu); }},
}};

/// The rate whose total has this key, or nothing.
inline const SharedRate* rate_with_total(std::string_view key) {
  const auto* found = std::ranges::find(kSharedRates, key, &SharedRate::total_key);
  return found == kSharedRates.end() ? nullptr : found;
}

}  // namespace warpline
