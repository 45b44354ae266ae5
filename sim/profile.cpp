#include "sim/profile.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

#include <fmt/core.h>

#include "base/error.hpp"
#include "sim/makespan.hpp"
#include "sim/occupancy.hpp"

namespace warpline {
namespace {

/// The largest cost among the resources in [first, last].
template <Resource first, Resource last>
double largest(const Amounts<Resource>& cost) {
  if constexpr (first == last) {
    return cost[first];
  } else {  // as a tree, whose branches the processor runs side by side
    constexpr int kMiddle = (static_cast<int>(first) + static_cast<int>(last)) / 2;
    return std::max(largest<first, Resource{kMiddle}>(cost),
                    largest<Resource{kMiddle + 1}, last>(cost));
  }
}

/// One CTA's demand in a phase, or in two overlapped phases. With `kBlames` it also names the
/// limiters, which a search does not need.
template <bool kBlames>
class CtaLoad {
 public:
  CtaLoad(const Phase& phase, const Machine& machine) {
    for (const Step& step : phase.steps) {
      const Amounts<Resource> cost = step.work * machine.cost * phase.trips;
      cost_ += cost;
      const double serial = 1 / step.in_flight;
      const double work = largest<Resource::tensor, Resource::l2_port>(cost);
      if (step.exclusive) lane_at(kExclusiveLane).add_work(work, cost);
      LaneLoad& lane = lane_at(step.lane);
      lane.add_work(work, cost, serial);
      lane.wait_cycles += (step.chain * machine.wait_cycles).sum() * phase.trips * serial;
      lane.memory_seconds += (step.chain * machine.wait_seconds).sum() * phase.trips * serial;
    }
  }

  /// Adds the previous wave's trailing phase. `on_sm` and `in_all` are that wave's CTAs relative to
  /// this wave's, on one SM and on the whole GPU.
  void pool(const CtaLoad& trailing, double on_sm, double in_all) {
    for (const Resource resource : kEvery<Resource>) {
      cost_[resource] += trailing.cost_[resource] * (resource < kFirstShared ? on_sm : in_all);
    }
    for (std::size_t i = 0; i < trailing.lanes_.size(); ++i) {
      const LaneLoad& other = trailing.lanes_[i];
      LaneLoad& lane = lane_at(i);
      lane.work_cycles += other.work_cycles;
      lane.wait_cycles += other.wait_cycles;
      lane.memory_seconds += other.memory_seconds;
      if (other.longest_step > lane.longest_step) lane.limiter = other.limiter;
    }
  }

  /// The bounds on one CTA. Resource bounds grow with the CTAs that share them; lane bounds do not.
  struct Bounds {
    Bound pipe;
    double port_cycles = 0;
    Bound shared;
    Bound math_lane;
    Bound memory_lane;
  };

  [[nodiscard]] Bounds bounds(double period) const {
    const double pipe = largest<Resource::tensor, Resource::tmem>(cost_);
    const double shared = largest<kFirstShared, kEvery<Resource>.back()>(cost_);
    Bounds bounds{.pipe = {pipe, 0, blamed(cost_, Resource::tensor, pipe)},
                  .port_cycles = cost_[Resource::l2_port],
                  .shared = {0, shared, blamed(cost_, kFirstShared, shared)}};
    for (const LaneLoad& lane : lanes_) {
      Bound serial{lane.work_cycles + lane.wait_cycles, lane.memory_seconds, Limiter::latency};
      if (kBlames && 2 * lane.work_cycles * period > serial.at(period))
        serial.limiter = lane.limiter;
      Bound& longest = lane.memory_seconds > 0 ? bounds.memory_lane : bounds.math_lane;
      if (serial.at(period) > longest.at(period)) longest = serial;
    }
    return bounds;
  }

 private:
  /// One lane's serial time.
  struct LaneLoad {
    double work_cycles = 0;
    double wait_cycles = 0;
    double memory_seconds = 0;
    double longest_step = 0;  ///< the largest stretch of work, which names the lane's limiter
    Limiter limiter = Limiter::latency;

    void add_work(double cycles, const Amounts<Resource>& cost, double serial = 1) {
      work_cycles += cycles * serial;
      if (!kBlames || cycles * serial <= longest_step) return;
      longest_step = cycles * serial;
      limiter = blamed(cost, Resource::tensor, cycles);
    }
  };
  static constexpr std::size_t kExclusiveLane = kMaxLanes;

  LaneLoad& lane_at(std::size_t index) {
    while (lanes_.size() <= index) lanes_.add();
    return lanes_[index];
  }

  /// The first resource, from `first` on, that has the given cost.
  static Limiter blamed(const Amounts<Resource>& cost, Resource first, double amount) {
    auto index = static_cast<std::size_t>(first);
    while (kBlames && index + 1 < kCountOf<Resource> &&
           cost[static_cast<Resource>(index)] != amount)
      ++index;
    return static_cast<Limiter>(index);
  }

  Amounts<Resource> cost_;
  InlineVec<LaneLoad, kMaxLanes + 1> lanes_;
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

Waves waves_of(const Kernel& kernel, const Machine& machine) {
  const Occupancy fit = occupancy(kernel, machine);
  if (fit.misfit != Misfit::none) {
    throw InputError(
        fmt::format("the {} kernel {}", kernel.name, describe(fit.misfit, kernel, machine)));
  }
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
          std::max(stage.port_cycles * period, stage.shared.seconds), stage.latency.at(period)};
}

/// What the shorter of two overlapping bounds adds to the longer.
double exposed(double shorter, double longer, double knee) {
  return knee * shorter * square(shorter / (longer + std::numeric_limits<double>::min()));
}

double overlapped(double one, double other, double knee) {
  const double longer = std::max(one, other);
  return longer + exposed(std::min(one, other), longer, knee);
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
  LoopStages(const Kernel& kernel, const Phase* phase, const Machine& machine, double period)
      : kernel_(kernel), knee_(machine.knee), period_(period) {
    CtaLoad<kBlames> load(phase[0], machine);
    const CtaLoad<kBlames> between(phase[1], machine);
    loop_ = load.bounds(period);
    const auto own = between.bounds(period);
    between_pipe_ = own.pipe.cycles;
    between_ = longer(own.pipe, longer(own.math_lane, own.memory_lane));
    load.pool(between, 1, 1);
    both_ = load.bounds(period);
  }

  /// Uneven CTAs stretch the last wave, which then has fewer of them running at a time.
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

  /// The spread of whole CTAs' times. The `between` phase is the same in every CTA.
  [[nodiscard]] double spread(const Stage& full) const {
    const double loop = std::max(loop_.pipe.cycles, loop_.math_lane.cycles) * period_;
    const auto [compute, memory, latency] = bounds_at(full, period_);
    const double varying = std::max({loop, memory, latency});
    return varying > 0 ? (kernel_.loop.longest - 1) * varying / (varying + between_.at(period_))
                       : 0;
  }

  /// Pipes and lanes meet in a knee of their own, as soon as two groups of warps share the pipes.
  [[nodiscard]] Stage stage(double waves, double ctas, double per_sm) const {
    const double hidden = std::min(per_sm - 1, 1.0);  // of the `between` phase, by another CTA
    const Bound pipe{(loop_.pipe.cycles + hidden * between_pipe_) * per_sm, 0, loop_.pipe.limiter};
    const Bound lane{loop_.math_lane.cycles + hidden * between_.cycles, hidden * between_.seconds,
                     loop_.math_lane.limiter};
    const Bound& longest = longer(pipe, lane);
    const double ratio = std::min(pipe.at(period_), lane.at(period_)) /
                         (longest.at(period_) + std::numeric_limits<double>::min());
    const double contended = std::min(kernel_.loop.contenders * per_sm - 1, 1.0);
    return {.waves = waves * real(kernel_.launches),
            .compute = longest * (1 + contended * knee_ * ratio * square(ratio)),
            .between = between_ * (1 - hidden),
            .port_cycles = both_.port_cycles * per_sm,
            .shared = both_.shared * ctas,
            .latency = loop_.memory_lane};
  }

  const Kernel& kernel_;
  double knee_;
  double period_;
  typename CtaLoad<kBlames>::Bounds loop_;
  typename CtaLoad<kBlames>::Bounds both_;
  Bound between_;
  double between_pipe_ = 0;
};

/// Calls `take` with each of the kernel's stages. Lanes are compared at the clock `period`.
template <bool kBlames, class Take>
void for_each_stage(const Kernel& kernel, const Waves& waves, const Machine& machine, double period,
                    Take take) {
  using Bounds = typename CtaLoad<kBlames>::Bounds;
  const auto run = [&](const Bounds& cta, Count count, Count ctas, Count per_sm) {
    const Bound pipe{cta.pipe.cycles * real(per_sm), 0, cta.pipe.limiter};
    take(Stage{.waves = real(kernel.launches * count),
               .compute = cta.math_lane.cycles > pipe.cycles ? cta.math_lane : pipe,
               .port_cycles = cta.port_cycles * real(per_sm),
               .shared = {0, cta.shared.seconds * real(ctas), cta.shared.limiter},
               .latency = cta.memory_lane});
  };
  const auto run_full = [&](const Bounds& cta, Count count) {
    run(cta, count, waves.first_ctas, waves.first_per_sm);
  };
  const auto run_last = [&](const Bounds& cta) { run(cta, 1, waves.last_ctas, waves.last_per_sm); };

  for (const Phase* phase = kernel.phases.begin(); phase != kernel.phases.end(); ++phase) {
    if (phase->cadence > Cadence::once)
      throw std::logic_error("a trailing or between phase must follow an every_wave one");
    const Cadence next = phase + 1 == kernel.phases.end() ? Cadence::once : phase[1].cadence;
    if (phase->cadence == Cadence::every_wave && next == Cadence::between) {
      LoopStages<kBlames>(kernel, phase++, machine, period).run(waves, take);
      continue;
    }
    CtaLoad<kBlames> load(*phase, machine);
    const Bounds alone = load.bounds(period);
    if (phase->cadence == Cadence::once) {
      run_full(alone, 1);
    } else if (next != Cadence::trailing) {
      if (waves.count > 1) run_full(alone, waves.count - 1);
      run_last(alone);
    } else {
      const CtaLoad<kBlames> trailing(*++phase, machine);
      run_full(alone, 1);
      if (waves.count > 2) {
        CtaLoad<kBlames> both = load;
        both.pool(trailing, 1, 1);
        run_full(both.bounds(period), waves.count - 2);
      }
      if (waves.count > 1) {
        load.pool(trailing, real(waves.first_per_sm) / real(waves.last_per_sm),
                  real(waves.first_ctas) / real(waves.last_ctas));
        run_last(load.bounds(period));
      }
      run_last(trailing.bounds(period));
    }
  }
}

double launch_seconds(const Kernel& kernel, const Machine& machine) {
  if (kernel.fused) return 0;
  return (machine.kernel_launch_seconds * (1 - kernel.hidden_launch) +
          kernel.cold_code * machine.wait_seconds[Wait::dram]) *
         real(kernel.launches);
}

}  // namespace

Profile::Profile(const Kernel& kernel, const Machine& machine)
    : knee_(machine.knee), launch_seconds_(launch_seconds(kernel, machine)) {
  const Waves waves = waves_of(kernel, machine);
  for_each_stage<true>(kernel, waves, machine, 1 / machine.boost_hz,
                       [&](const Stage& stage) { stages_.add(stage); });
  for (const Phase& phase : kernel.phases) {
    const Count ctas = phase.cadence == Cadence::once ? waves.first_ctas : kernel.ctas;
    const double trips = real(kernel.launches) * real(ctas) * phase.trips;
    for (const Step& step : phase.steps) {
      if (step.counted) work_ += step.work * trips;
    }
  }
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
    const bool port_binds = stage.port_cycles * period > stage.shared.seconds;
    const std::array limiters{stage.compute.limiter,
                              port_binds ? limiter_of(Resource::l2_port) : stage.shared.limiter,
                              stage.latency.limiter};
    const auto [compute, memory] = parts_of(bounds[0], bounds[1], knee_);
    const auto [work, latency] = parts_of(compute + memory, bounds[2], knee_);
    const double shown = work > 0 ? work / (compute + memory) : 0;
    const std::array parts{compute * shown, memory * shown, latency};
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      const double part = parts[i];
      const double share = i == 0 && part > 0 ? stage.between.at(period) / bounds[0] : 0;
      blame[limiters[i]] += stage.waves * part * unthrottled * (1 - share);
      blame[stage.between.limiter] += stage.waves * part * unthrottled * share;
    }
  }
}

double seconds_at(double clock_hz, const Kernel& kernel, const Machine& machine) {
  const double period = 1 / clock_hz;
  double total = launch_seconds(kernel, machine);
  for_each_stage<false>(
      kernel, waves_of(kernel, machine), machine, period,
      [&](const Stage& stage) { total += stage_seconds(stage, period, machine.knee); });
  return total;
}

}  // namespace warpline
