#include "sim/profile.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "sim/error.hpp"
#include "sim/occupancy.hpp"

namespace warpline {
namespace {

/// The largest of the resources in [first, last], as a bound in cycles.
Bound busiest(const Amounts<Resource>& cost, Resource first, Resource last) {
  Bound bound{.limiter = limiter_of(first)};
  for (const Resource resource : kEvery<Resource>) {
    if (resource < first || resource > last || cost[resource] <= bound.cycles) continue;
    bound = {.cycles = cost[resource], .limiter = limiter_of(resource)};
  }
  return bound;
}

/// One lane's serial time.
struct LaneLoad {
  double cycles = 0;
  double memory_seconds = 0;
  Bound longest_step;  ///< the largest stretch of work, which names the lane's limiter
  double work_cycles = 0;
};

/// What one CTA asks for in one or more phases.
class CtaLoad {
 public:
  /// Adds a phase and returns its demand.
  Demand add(const Phase& phase, const Machine& machine) {
    Demand trip_work;
    for (const Step& step : phase.steps) {
      trip_work += step.work;
      const double serial_trips = phase.trips / step.in_flight;
      Bound work = busiest(step.work * machine.cost, Resource::tensor, Resource::l2_port);
      work.cycles *= serial_trips;
      LaneLoad& lane = lanes_.at(step.lane);
      lane.work_cycles += work.cycles;
      lane.cycles += work.cycles + (step.chain * machine.wait_cycles).sum() * serial_trips;
      lane.memory_seconds += (step.chain * machine.wait_seconds).sum() * serial_trips;
      if (work.cycles > lane.longest_step.cycles) lane.longest_step = work;
      lanes_used_ = std::max<std::size_t>(lanes_used_, step.lane + 1U);
    }
    const Demand work = trip_work * phase.trips;
    cost_ += work * machine.cost;
    return work;
  }

  /// The bounds on `waves` waves of `ctas` CTAs, of which the busiest SM holds `per_sm`.
  [[nodiscard]] Stage stage(double waves, Count ctas, Count per_sm, double period) const {
    const Bound shared = busiest(cost_, Resource::l2, Resource::dispatch);
    Stage stage{
        .waves = waves,
        .compute = busiest(cost_, Resource::tensor, Resource::tmem),
        .port = {cost_[Resource::l2_port] * real(per_sm), 0, limiter_of(Resource::l2_port)},
        .shared = {0, shared.cycles * real(ctas), shared.limiter},
        .latency = {},
    };
    stage.compute.cycles *= real(per_sm);
    for (std::size_t i = 0; i < lanes_used_; ++i) {
      const LaneLoad& lane = lanes_[i];
      Bound serial{lane.cycles, lane.memory_seconds, Limiter::latency};
      if (2 * lane.work_cycles * period > serial.at(period)) {
        serial.limiter = lane.longest_step.limiter;
      }
      Bound& group = lane.memory_seconds > 0 ? stage.latency : stage.compute;
      if (serial.at(period) > group.at(period)) group = serial;
    }
    return stage;
  }

 private:
  Amounts<Resource> cost_;
  std::array<LaneLoad, kMaxLanes> lanes_{};
  std::size_t lanes_used_ = 0;
};

/// The exposed part of each of a stage's compute, memory and latency bounds, for all its waves.
std::array<double, 3> exposed(const Stage& stage, double period, double knee) {
  std::array<double, 3> parts{stage.compute.at(period),
                              std::max(stage.port.at(period), stage.shared.seconds),
                              stage.latency.at(period)};
  const double* largest = std::max_element(parts.begin(), parts.end());
  if (*largest == 0) return parts;
  const double scale = knee / square(*largest);
  for (double& part : parts) part *= stage.waves * (&part == largest ? 1 : scale * square(part));
  return parts;
}

}  // namespace

Profile::Profile(const Kernel& kernel, const Machine& machine)
    : knee_(machine.knee), launch_seconds_(machine.kernel_launch_seconds * real(kernel.launches)) {
  const Occupancy fit = occupancy(kernel, machine);
  if (fit.misfit != Misfit::none) {
    throw InputError(
        fmt::format("the {} kernel {}", kernel.name, describe(fit.misfit, kernel, machine)));
  }
  const Count waves = ceil_div(kernel.ctas, fit.wave);
  const Count first_ctas = std::min(kernel.ctas, fit.wave);
  const Count last_ctas = kernel.ctas - (waves - 1) * fit.wave;
  const Count last_per_sm = ceil_div(last_ctas, fit.sms);
  const Count first_per_sm = waves == 1 ? last_per_sm : fit.ctas_per_sm;
  const double launches = real(kernel.launches);
  const double period = 1 / machine.boost_hz;

  const auto add_full = [&](const CtaLoad& load, Count count) {
    if (count <= 0) return;
    stages_.add(load.stage(launches * real(count), first_ctas, first_per_sm, period));
  };
  const auto add_last = [&](const CtaLoad& load) {
    stages_.add(load.stage(launches, last_ctas, last_per_sm, period));
  };

  for (const Phase& phase : kernel.phases) {
    CtaLoad load;
    const Count ctas = phase.cadence == Cadence::once ? first_ctas : kernel.ctas;
    work_ += load.add(phase, machine) * (launches * real(ctas));
    if (phase.cadence == Cadence::once) {
      add_full(load, 1);
      continue;
    }
    if (phase.cadence == Cadence::every_wave && waves > 1) {
      const Phase* next = &phase + 1;
      const bool trailed = next != kernel.phases.end() && next->cadence == Cadence::trailing;
      add_full(load, trailed ? 1 : waves - 1);
      if (trailed) {
        load.add(*next, machine);
        add_full(load, waves - 2);
      }
    }
    add_last(load);
  }
}

double Profile::seconds(double clock_hz) const {
  const double period = 1 / clock_hz;
  double total = launch_seconds_;
  for (const Stage& stage : stages_) {
    const auto [compute, memory, latency] = exposed(stage, period, knee_);
    total += compute + memory + latency;
  }
  return total;
}

Amounts<Limiter> Profile::attribute(double clock_hz) const {
  const double period = 1 / clock_hz;
  Amounts<Limiter> blame{{Limiter::launch, launch_seconds_}};
  for (const Stage& stage : stages_) {
    const auto [compute, memory, latency] = exposed(stage, period, knee_);
    const bool port_binds = stage.port.at(period) > stage.shared.seconds;
    blame[stage.compute.limiter] += compute;
    blame[port_binds ? stage.port.limiter : stage.shared.limiter] += memory;
    blame[stage.latency.limiter] += latency;
  }
  return blame;
}

}  // namespace warpline
