// The power limit, and the SM clock that it allows.
#pragma once

#include "sim/machine.hpp"
#include "sim/profile.hpp"

namespace warpline {

/// The power allowed to a load that lasts `load_seconds` from an idle start (infinite for a
/// sustained one): the burst power at first, then the limit.
double power_cap(const PowerModel& power, double load_seconds);

struct OperatingPoint {
  double clock_hz = 0;
  double seconds = 0;
  double watts = 0;
};

/// The highest clock, up to boost, at which the kernel's mean power stays under the cap.
OperatingPoint operating_point(const Profile& profile, double boost_seconds, double tensor_activity,
                               double cap_watts, const Machine& machine);

}  // namespace warpline
