#include "studies/advice.hpp"

#include <algorithm>
#include <array>

namespace warpline {
namespace {

/// Each changes one resource. The SM count and the clock are left out, because they would raise a
/// dozen resources at once.
constexpr auto kChanges = std::to_array<HardwareChange>({
    {"tensor.rate", "2x"},
    {"dram.bandwidth", "2x"},
    {"power.limit", "2x"},
    {"l2.bandwidth", "2x"},
    {"l2.size", "2x"},
    {"l2.port_bandwidth", "2x"},
    {"l2.port_write_bandwidth", "2x"},
    {"smem.bandwidth", "2x"},
    {"smem.size", "2x"},
    {"tmem.bandwidth", "2x"},
    {"tmem.size", "2x"},
    {"sm.register_bandwidth", "2x"},
    {"sm.issue_rate", "2x"},
    {"sm.fma_rate", "2x"},
    {"sm.alu_rate", "2x"},
    {"sm.imul_rate", "2x"},
    {"sm.exp_rate", "2x"},
    {"nvlink.bandwidth", "2x"},
    {"network.bandwidth", "2x"},
    {"nvlink.latency", "0.5x"},
    {"network.latency", "0.5x"},
    {"launch.kernel", "0.5x"},
    {"launch.cta", "0.5x"},
    {"dram.latency", "0.5x"},
    {"l2.latency", "0.5x"},
});

}  // namespace

std::vector<HardwareChange> rank_hardware_changes(const Case& item, const Platform& platform) {
  std::vector<HardwareChange> ranked;
  Platform changed = platform;
  for (HardwareChange change : kChanges) {
    const Platform::Key key = platform.key(change.key);
    try {
      changed.set(key, platform.parse(key, change.factor));
      change.seconds = predict(item, changed).estimate.seconds;
      ranked.push_back(change);
    } catch (const InputError&) {  // the change would take the value out of its range
    }
    changed.set(key, platform.get(key));
  }
  std::ranges::stable_sort(ranked, {}, &HardwareChange::seconds);
  return ranked;
}

}  // namespace warpline
