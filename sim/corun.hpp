// The speeds of concurrent kernels: their shares of the GPU, at the clock that power allows.
#pragma once

#include <span>
#include <vector>

#include "sim/power.hpp"
#include "sim/sharing.hpp"

namespace warpline {

/// A kernel that is running beside others.
struct Resident {
  const Profile* whole = nullptr;  ///< with the GPU to itself
  Profile granted;                 ///< with the room that it was given
  Energy energy;
  Count priority = 0;

  /// Never less than the time on the whole GPU, even if less room packs the last wave better.
  [[nodiscard]] double seconds(double clock_hz) const {
    return std::max(granted.seconds(clock_hz), whole->seconds(clock_hz));
  }
};

struct Pace {
  double clock_hz = 0;
  double watts = 0;
  std::vector<Sharer> shares;  ///< one for each resident
};

Pace pace_of(std::span<const Resident> residents, double boost_hz, double cap_watts,
             const Machine& machine);

}  // namespace warpline
