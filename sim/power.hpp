// The power limit, and the SM clock that it allows.
#pragma once

#include "sim/machine.hpp"
#include "sim/profile.hpp"

namespace warpline {

/// The power allowed to a load that lasts `load_seconds` from an idle start (infinite for a
/// sustained one): the burst power at first, then the limit.
double power_cap(const PowerModel& power, double load_seconds);

/// The energy of a kernel's work, at the reference clock's voltage.
class Energy {
 public:
  Energy(const Demand& work, double tensor_activity, const PowerModel& power) {
    Amounts<Resource> joules = work * power.joules;
    joules[Resource::tensor] *= tensor_activity;
    dram_ = joules[Resource::dram];
    core_ = joules.sum() - dram_;
  }

  /// DRAM has its own supply. All other energy goes with the square of the core's voltage.
  [[nodiscard]] double joules(double clock_hz, const PowerModel& power) const {
    return core_ * square(1 + power.voltage_slope * (clock_hz / power.reference_hz - 1)) + dram_;
  }

 private:
  double core_;
  double dram_;
};

struct OperatingPoint {
  double clock_hz = 0;
  double seconds = 0;
  double watts = 0;
};

/// The highest clock, up to boost, at which the kernel's mean power stays under the cap.
OperatingPoint operating_point(const Profile& profile, double boost_seconds, double tensor_activity,
                               double cap_watts, const Machine& machine);

}  // namespace warpline
