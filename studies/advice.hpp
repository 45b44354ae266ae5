// Which change to the hardware would help a case most.
#pragma once

#include <string_view>
#include <vector>

#include "workloads/catalogue.hpp"

namespace warpline {

struct HardwareChange {
  std::string_view key;
  std::string_view factor;  ///< as `--set` takes it
  double seconds = 0;       ///< the case's time after that change alone
};

/// Predicts the case once for each change: one rate or size doubled, or one delay halved. Returns
/// the fastest first. The recipe may choose another tile after a change.
std::vector<HardwareChange> rank_hardware_changes(const Case& item, const Platform& platform);

}  // namespace warpline
