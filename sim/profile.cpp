#include "sim/profile.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <stdexcept>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/wide_vectors.hpp"
#include "sim/makespan.hpp"
#include "sim/occupancy.hpp"
#include "sim/packed.hpp"

namespace warpline {
namespace {

/// For each resource, cycles of one SM or seconds of the GPU; see Machine::cost.
using Costs = Packed<Resource>;

Costs costs_of(const Step& step, const Machine& machine) { return Costs(step.work) * machine.cost; }

/// The time bounds that one CTA's demand sets. They grow with the number of CTAs that share each
/// resource. With `kBlames`, each bound also records its limiter, which a search does not need.
template <bool kBlames>
struct ResourceBounds {
  static constexpr Resource kLast = kEvery<Resource>.back();

  ResourceBounds(const Costs& trip, double trips)
      : pipe{.cycles = trip.most<Resource::tensor, Resource::tmem>() * trips},
        port_cycles(trip[Resource::l2_port] * trips),
        shared{.seconds = trip.most<kFirstShared, kLast>() * trips} {
    if (!kBlames) return;
    pipe.limiter = limiter_of(trip.largest<Resource::tensor, Resource::tmem>());
    shared.limiter = limiter_of(trip.largest<kFirstShared, kLast>());
  }

  Bound pipe;
  double port_cycles;
  Bound shared;
};

/// The longest lane that never waits on memory, and the longest that does.
struct LaneBounds {
  Bound math;
  Bound memory;
};

/// One CTA's demand in a phase.
template <bool kBlames>
class CtaLoad {
 public:
  CtaLoad(const Phase& phase, const Machine& machine) : machine_(machine), trips_(phase.trips) {
    Costs trip;
    for (const Step& step : phase.steps) {
      const Costs costs = costs_of(step, machine);
      trip += costs;
      const double cycles = costs.most<Resource::tensor, Resource::l2_port>() * trips_;
      if (step.exclusive) add_to_lane(kExclusiveLane, {cycles, 0, 0, cycles, &step});
      const double serial = 1 / step.in_flight;
      const Packed<Wait> chain(step.chain);
      add_to_lane(
          step.lane,
          {cycles * serial, (chain * machine.wait_cycles).sum() * (trips_ * serial),
           (chain * machine.wait_seconds).sum() * (trips_ * serial), cycles * serial, &step});
    }
    trip_ = trip;
  }

  [[nodiscard]] ResourceBounds<kBlames> resources() const { return {trip_, trips_}; }
  /// The bounds when the previous wave's trailing phase runs too. `on_sm` and `in_all` are that
  /// wave's CTAs relative to this wave's, on one SM and on the whole GPU.
  [[nodiscard]] ResourceBounds<kBlames> resources_with(const CtaLoad& trailing, double on_sm = 1,
                                                       double in_all = 1) const {
    Costs both = trip_.scaled(trips_);
    both += trailing.trip_.template scaled<kFirstShared>(trailing.trips_ * in_all,
                                                         trailing.trips_ * on_sm);
    return {both, 1};
  }

  /// Adds a trailing phase's steps to the lanes that they share with this one.
  void join_lanes(const CtaLoad& trailing) {
    for (unsigned rest = trailing.used_; rest != 0; rest &= rest - 1) {
      const auto index = static_cast<std::size_t>(std::countr_zero(rest));
      add_to_lane(index, trailing.lanes_[index]);
    }
  }

  /// The longest lanes, compared at the clock period `period`.
  [[nodiscard]] LaneBounds lanes(double period) const {
    const LaneLoad* math = nullptr;
    const LaneLoad* memory = nullptr;
    double math_seconds = 0;
    double memory_seconds = 0;
    for (unsigned rest = used_; rest != 0; rest &= rest - 1) {
      const LaneLoad& lane = lanes_[static_cast<std::size_t>(std::countr_zero(rest))];
      const double seconds = (lane.work_cycles + lane.wait_cycles) * period + lane.memory_seconds;
      if (lane.memory_seconds > 0 && seconds > memory_seconds) {
        memory = &lane;
        memory_seconds = seconds;
      } else if (lane.memory_seconds <= 0 && seconds > math_seconds) {
        math = &lane;
        math_seconds = seconds;
      }
    }
    return {bound_of(math, period), bound_of(memory, period)};
  }

 private:
  /// One lane's serial time.
  struct LaneLoad {
    double work_cycles;
    double wait_cycles;
    double memory_seconds;
    double longest_cycles;
    const Step* longest_step;  ///< the step with most work, which names the lane's limiter
  };
  static constexpr std::size_t kExclusiveLane = kMaxLanes;

  void add_to_lane(std::size_t index, const LaneLoad& more) {
    LaneLoad& lane = lanes_.at(index);
    if ((used_ >> index & 1U) == 0) {
      used_ |= 1U << index;
      lane = more;
      return;
    }
    lane.work_cycles += more.work_cycles;
    lane.wait_cycles += more.wait_cycles;
    lane.memory_seconds += more.memory_seconds;
    if (!kBlames || more.longest_cycles <= lane.longest_cycles) return;
    lane.longest_cycles = more.longest_cycles;
    lane.longest_step = more.longest_step;
  }

  /// A lane that mostly waits is blamed on latency.
  [[nodiscard]] Bound bound_of(const LaneLoad* lane, double period) const {
    if (lane == nullptr) return {};
    const Bound waiting{lane->work_cycles + lane->wait_cycles, lane->memory_seconds};
    if (!kBlames || 2 * lane->work_cycles * period <= waiting.at(period)) return waiting;
    const Costs costs = costs_of(*lane->longest_step, machine_);
    return {waiting.cycles, waiting.seconds,
            limiter_of(costs.largest<Resource::tensor, Resource::l2_port>())};
  }

  Costs trip_;
  const Machine& machine_;
  double trips_;
  unsigned used_ = 0;  ///< a bit for each lane that has a step; the others are never set or read
  std::array<LaneLoad, kMaxLanes + 1> lanes_;
};

/// A grid as full waves and a last one.
struct Waves {
  Count count = 0;
  Count first_ctas = 0;
  Count first_per_sm = 0;  ///< on the busiest SM
  Count last_ctas = 0;
  Count last_per_sm = 0;
  Count most_per_sm = 0;
};

[[noreturn, gnu::noinline]] void refuse(Misfit misfit, const Kernel& kernel,
                                        const Machine& machine) {
  throw InputError(fmt::format("the {} kernel {}", kernel.name, describe(misfit, kernel, machine)));
}

Waves waves_of(const Kernel& kernel, const Machine& machine) {
  const Occupancy fit = occupancy(kernel, machine);
  if (fit.misfit != Misfit::none) refuse(fit.misfit, kernel, machine);
  Waves waves{.count = ceil_div(kernel.ctas, fit.wave),
              .first_ctas = std::min(kernel.ctas, fit.wave)};
  waves.most_per_sm = fit.ctas_per_sm;
  waves.last_ctas = kernel.ctas - (waves.count - 1) * fit.wave;
  waves.last_per_sm = fit.ctas_per_sm == 1 ? 1 : ceil_div(waves.last_ctas, fit.sms);
  waves.first_per_sm = waves.count == 1 ? waves.last_per_sm : fit.ctas_per_sm;
  return waves;
}

/// A stage's compute, memory and latency bounds, for one wave.
std::array<double, 3> bounds_at(const Stage& stage, double period) {
  return {stage.compute.at(period) + stage.between.at(period),
          larger(stage.port_cycles * period, stage.shared.seconds), stage.latency.at(period)};
}

/// What the shorter of two overlapping bounds adds to the longer.
double exposed(double shorter, double longer, double knee) {
  return knee * shorter * square(shorter / (longer + std::numeric_limits<double>::min()));
}

double overlapped(double one, double other, double knee) {
  const double longer = larger(one, other);
  return longer + exposed(smaller(one, other), longer, knee);
}

/// The part of overlapped() that each of the two bounds is blamed for.
std::array<double, 2> parts_of(double one, double other, double knee) {
  if (one >= other) return {one, exposed(other, one, knee)};
  return {exposed(one, other, knee), other};
}

double stage_seconds(const Stage& stage, double period, double knee) {
  const auto [compute, memory, latency] = bounds_at(stage, period);
  return stage.waves * overlapped(overlapped(compute, memory, knee), latency, knee);
}

/// The stages of a phase and the `between` phase after it.
template <bool kBlames>
class LoopStages {
 public:
  LoopStages(const Kernel& kernel, const CtaLoad<kBlames>& loop, const CtaLoad<kBlames>& between,
             double knee, double period)
      : kernel_(kernel),
        knee_(knee),
        period_(period),
        pipe_(loop.resources().pipe),
        lanes_(loop.lanes(period)),
        both_(loop.resources_with(between)) {
    const Bound pipe = between.resources().pipe;
    const LaneBounds lanes = between.lanes(period);
    between_pipe_ = pipe.cycles;
    between_ = longer(pipe, longer(lanes.math, lanes.memory));
  }

  /// CTAs of uneven length stretch the last wave, so fewer of them run at a time in that wave.
  template <class Take>
  void run(const Waves& waves, Take take) const {
    const double full = real(waves.count - 1);
    const Stage first = stage(full, real(waves.first_ctas), real(waves.first_per_sm));
    if (waves.count > 1) take(first);
    const double length =
        makespan(kernel_.ctas, waves.first_ctas, spread(first), kernel_.loop.sorted_run) - full;
    take(stage(length, real(waves.last_ctas) / length,
               std::clamp(real(waves.last_per_sm) / length, 1.0, real(waves.most_per_sm))));
  }

 private:
  [[nodiscard]] const Bound& longer(const Bound& one, const Bound& other) const {
    return other.at(period_) > one.at(period_) ? other : one;
  }

  /// The relative spread of the CTAs' total times. The `between` phase is the same in every CTA.
  [[nodiscard]] double spread(const Stage& full) const {
    const double loop = std::max(pipe_.cycles, lanes_.math.cycles) * period_;
    const auto [compute, memory, latency] = bounds_at(full, period_);
    const double varying = std::max({loop, memory, latency});
    return varying > 0 ? (kernel_.loop.longest - 1) * varying / (varying + between_.at(period_))
                       : 0;
  }

  /// Once two groups of warps share the pipes, the pipe bound and the lane bound also overlap
  /// imperfectly, by the same rule as in Stage.
  [[nodiscard]] Stage stage(double waves, double ctas, double per_sm) const {
    const double hidden = std::min(per_sm - 1, 1.0);  // of the `between` phase, by another CTA
    const Bound pipe{(pipe_.cycles + hidden * between_pipe_) * per_sm, 0, pipe_.limiter};
    const Bound lane{lanes_.math.cycles + hidden * between_.cycles, hidden * between_.seconds,
                     lanes_.math.limiter};
    const Bound& longest = longer(pipe, lane);
    const double ratio = std::min(pipe.at(period_), lane.at(period_)) /
                         (longest.at(period_) + std::numeric_limits<double>::min());
    const double contended = std::min(kernel_.loop.contenders * per_sm - 1, 1.0);
    return {.waves = waves * real(kernel_.launches),
            .compute = longest * (1 + contended * knee_ * ratio * square(ratio)),
            .between = between_ * (1 - hidden),
            .port_cycles = both_.port_cycles * per_sm,
            .shared = both_.shared * ctas,
            .latency = lanes_.memory};
  }

  const Kernel& kernel_;
  double knee_;
  double period_;
  Bound pipe_;  ///< this and lanes_ leave out the `between` phase
  LaneBounds lanes_;
  ResourceBounds<kBlames> both_;
  Bound between_;
  double between_pipe_ = 0;
};

/// Calls `take` with each of the kernel's stages. Lanes are compared at the clock `period`.
template <bool kBlames, class Take>
void for_each_stage(const Kernel& kernel, const Waves& waves, const Machine& machine, double period,
                    Take take) {
  using Resources = ResourceBounds<kBlames>;
  const auto run = [&](const Resources& cta, const LaneBounds& lanes, Count count, Count ctas,
                       Count per_sm) {
    const Bound pipe{cta.pipe.cycles * real(per_sm), 0, cta.pipe.limiter};
    take(Stage{.waves = real(kernel.launches * count),
               .compute = lanes.math.cycles > pipe.cycles ? lanes.math : pipe,
               .port_cycles = cta.port_cycles * real(per_sm),
               .shared = {0, cta.shared.seconds * real(ctas), cta.shared.limiter},
               .latency = lanes.memory});
  };
  const auto run_full = [&](const Resources& cta, const LaneBounds& lanes, Count count) {
    if (count > 0) run(cta, lanes, count, waves.first_ctas, waves.first_per_sm);
  };
  const auto run_last = [&](const Resources& cta, const LaneBounds& lanes) {
    run(cta, lanes, 1, waves.last_ctas, waves.last_per_sm);
  };

  for (const Phase* phase = kernel.phases.begin(); phase != kernel.phases.end(); ++phase) {
    if (phase->cadence > Cadence::once)
      throw std::logic_error("a trailing or between phase must follow an every_wave one");
    const Cadence next = phase + 1 == kernel.phases.end() ? Cadence::once : phase[1].cadence;
    CtaLoad<kBlames> load(*phase, machine);
    if (phase->cadence == Cadence::every_wave && next == Cadence::between) {
      LoopStages<kBlames>(kernel, load, {*++phase, machine}, machine.knee, period).run(waves, take);
      continue;
    }
    const Resources resources = load.resources();
    const LaneBounds lanes = load.lanes(period);
    if (phase->cadence == Cadence::once) {
      run_full(resources, lanes, 1);
    } else if (next != Cadence::trailing) {
      run_full(resources, lanes, waves.count - 1);
      run_last(resources, lanes);
    } else {
      const CtaLoad<kBlames> trailing(*++phase, machine);
      run_full(resources, lanes, 1);
      if (waves.count > 1) {
        load.join_lanes(trailing);
        const LaneBounds joined = load.lanes(period);
        if (waves.count > 2) run_full(load.resources_with(trailing), joined, waves.count - 2);
        run_last(load.resources_with(trailing, real(waves.first_per_sm) / real(waves.last_per_sm),
                                     real(waves.first_ctas) / real(waves.last_ctas)),
                 joined);
      }
      run_last(trailing.resources(), trailing.lanes(period));
    }
  }
}

double launch_seconds(const Kernel& kernel, const Machine& machine) {
  if (kernel.fused) return 0;
  return (machine.kernel_launch_seconds * (1 - kernel.hidden_launch) +
          kernel.cold_code * machine.wait_seconds[Wait::dram]) *
         real(kernel.launches);
}

/// All CTAs' demand.
Demand work_of(const Kernel& kernel, const Waves& waves) {
  Demand work;
  for (const Phase& phase : kernel.phases) {
    const Count ctas = phase.cadence == Cadence::once ? waves.first_ctas : kernel.ctas;
    const double trips = real(kernel.launches) * real(ctas) * phase.trips;
    for (const Step& step : phase.steps) {
      if (step.counted) work += step.work * trips;
    }
  }
  return work;
}

}  // namespace

Profile::Profile(const Kernel& kernel, const Machine& machine)
    : knee_(machine.knee), launch_seconds_(launch_seconds(kernel, machine)) {
  with_wide_vectors([&] {
    const Waves waves = waves_of(kernel, machine);
    for_each_stage<true>(kernel, waves, machine, 1 / machine.boost_hz,
                         [&](const Stage& stage) { stages_.add(stage); });
    work_ = work_of(kernel, waves);
  });
}

double Profile::seconds(double clock_hz) const {
  const double period = 1 / clock_hz;
  double total = launch_seconds_;
  for (const Stage& stage : stages_) total += stage_seconds(stage, period, knee_);
  return total;
}

void Profile::attribute(double clock_hz, double seconds, double boost_seconds,
                        Amounts<Limiter>& blame) const {
  const double period = 1 / clock_hz;
  const double unthrottled =
      seconds > boost_seconds ? (boost_seconds - launch_seconds_) / (seconds - launch_seconds_) : 1;
  blame[Limiter::launch] += launch_seconds_;
  blame[Limiter::power] += seconds - boost_seconds;
  for (const Stage& stage : stages_) {
    const std::array<double, 3> bounds = bounds_at(stage, period);
    const auto [compute, memory] = parts_of(bounds[0], bounds[1], knee_);
    const auto [work, latency] = parts_of(compute + memory, bounds[2], knee_);
    const double weight = stage.waves * unthrottled;
    blame[stage.latency.limiter] += weight * latency;
    if (work <= 0) continue;

    const double shown = weight * (work / (compute + memory));
    const bool port_binds = stage.port_cycles * period > stage.shared.seconds;
    blame[port_binds ? limiter_of(Resource::l2_port) : stage.shared.limiter] += shown * memory;
    const double between = stage.between.at(period);
    const double share = between > 0 ? between / bounds[0] : 0;
    blame[stage.compute.limiter] += shown * compute * (1 - share);
    if (share > 0) blame[stage.between.limiter] += shown * compute * share;
  }
}

double seconds_at(double clock_hz, const Kernel& kernel, const Machine& machine) {
  return with_wide_vectors([&] {
    const double period = 1 / clock_hz;
    double total = launch_seconds(kernel, machine);
    for_each_stage<false>(
        kernel, waves_of(kernel, machine), machine, period,
        [&](const Stage& stage) { total += stage_seconds(stage, period, machine.knee); });
    return total;
  });
}

}  // namespace warpline
