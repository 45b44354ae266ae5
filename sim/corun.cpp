#include "sim/corun.hpp"

#include <algorithm>

namespace warpline {
namespace {

constexpr int kBisections = 20;  // to about 1 kHz

Pace pace_at(std::span<const Resident> residents, double clock_hz, const Machine& machine) {
  Pace pace{.clock_hz = clock_hz, .watts = machine.power.idle_watts};
  for (const Resident& resident : residents) {
    const Amounts<Resource> busy = busy_seconds(resident.whole->work(), clock_hz, machine);
    pace.shares.push_back({busy * (1 / resident.seconds(clock_hz)), resident.priority});
  }
  share(pace.shares);
  for (std::size_t i = 0; i < residents.size(); ++i) {
    pace.watts += residents[i].energy.joules(clock_hz, machine.power) * pace.shares[i].speed /
                  residents[i].seconds(clock_hz);
  }
  return pace;
}

}  // namespace

Pace pace_of(std::span<const Resident> residents, double boost_hz, double cap_watts,
             const Machine& machine) {
  if (Pace pace = pace_at(residents, boost_hz, machine); pace.watts <= cap_watts) return pace;
  // Bisect, since the shares have kinks that would upset the secant method.
  double low = std::min(machine.power.min_hz, boost_hz);
  double high = boost_hz;
  for (int step = 0; step < kBisections; ++step) {
    const double middle = (low + high) / 2;
    (pace_at(residents, middle, machine).watts <= cap_watts ? low : high) = middle;
  }
  return pace_at(residents, low, machine);
}

}  // namespace warpline
