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

/// The case predicted again with each rate or size doubled and each delay halved, one at a time,
/// fastest first. The recipe may choose another tile.
std::vector<HardwareChange> rank_hardware_changes(const Case& item, const Platform& platform);

}  // namespace warpline
