// Capacity, in the form that the solver reads. models/machine_builder.hpp makes it from a spec.
#pragma once

#include <algorithm>
#include <functional>

#include "base/arithmetic.hpp"
#include "sim/resource.hpp"

namespace warpline {

/// What one CTA holds while it is resident; also what one SM has to give.
struct Footprint {
  Count threads = 0;
  Count registers = 0;  ///< 32-bit, over all threads
  Count smem_bytes = 0;
  Count tmem_bytes = 0;

  bool operator==(const Footprint&) const = default;
};

/// Applies `combine` to each pair of fields.
template <class Combine>
constexpr Footprint combined(const Footprint& a, const Footprint& b, Combine combine) {
  return {combine(a.threads, b.threads), combine(a.registers, b.registers),
          combine(a.smem_bytes, b.smem_bytes), combine(a.tmem_bytes, b.tmem_bytes)};
}
constexpr Footprint operator+(const Footprint& a, const Footprint& b) {
  return combined(a, b, std::plus());
}
constexpr Footprint operator*(const Footprint& a, Count ctas) {
  return combined(a, {ctas, ctas, ctas, ctas}, std::multiplies());
}
/// Saturates at zero.
constexpr Footprint operator-(const Footprint& a, const Footprint& b) {
  return combined(a, b, [](Count have, Count taken) { return std::max<Count>(have - taken, 0); });
}
constexpr Footprint least(const Footprint& a, const Footprint& b) {
  return combined(a, b, std::ranges::min);
}
constexpr Footprint most(const Footprint& a, const Footprint& b) {
  return combined(a, b, std::ranges::max);
}

struct PowerModel {
  double limit_watts = 0;     ///< what the controller holds under a long load
  double burst_watts = 0;     ///< what a load may draw before the controller acts
  double settle_seconds = 0;  ///< load duration at which the cap is halfway from burst to limit
  double idle_watts = 0;      ///< drawn whatever the work
  Amounts<Resource> joules;   ///< for one unit of demand, at the reference clock's voltage
  double reference_hz = 0;
  double voltage_slope = 0;  ///< relative change in voltage for a relative change in clock
  double min_hz = 0;
};

struct Machine {
  Count sm_count = 0;
  Count gpc_count = 0;  ///< a cluster of CTAs cannot span GPCs
  Count max_ctas_per_sm = 0;
  Count max_cluster = 0;
  Footprint sm_capacity;

  double boost_hz = 0;
  double tensor_boost = 1;  ///< share of boost_hz reached while tensor cores run
  /// The cost of one unit of demand: cycles of one SM for Scope::sm, seconds for Scope::gpu.
  Amounts<Resource> cost;
  /// A wait takes its cycles plus its seconds.
  Latency wait_cycles;
  Latency wait_seconds;
  /// sm.overlap_loss: the time added when two bounds are equal, as a share of one. See profile.hpp.
  double knee = 0;

  double kernel_launch_seconds = 0;
  double graph_launch_seconds = 0;
  PowerModel power;

  /// The clock at which tile choices are compared. It is capped at the reference clock, since power
  /// limits any clock above that. So a higher boost clock does not change the choice of tile.
  [[nodiscard]] double tuning_hz() const {
    return std::min(boost_hz, power.reference_hz) * tensor_boost;
  }
};

/// Seconds for which `work` keeps each resource busy, when spread evenly over the whole GPU.
inline Amounts<Resource> busy_seconds(const Demand& work, double clock_hz, const Machine& machine) {
  Amounts<Resource> busy = work * machine.cost;
  const double sm_cycle = 1 / (real(machine.sm_count) * clock_hz);
  for (const Resource resource : kEvery<Resource>) {
    if (info(resource).scope == Scope::sm) busy[resource] *= sm_cycle;
  }
  return busy;
}

}  // namespace warpline
