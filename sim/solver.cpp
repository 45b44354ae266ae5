#include "sim/solver.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/units.hpp"
#include "sim/power.hpp"
#include "sim/profile.hpp"

namespace warpline {
namespace {

bool has_tensor_clock(const Kernel& kernel) {
  return kernel.among_tensor_kernels || std::ranges::any_of(kernel.phases, [](const Phase& phase) {
           return std::ranges::any_of(
               phase.steps, [](const Step& step) { return step.work[Resource::tensor] > 0; });
         });
}

Estimate solve_clocked(std::span<const Kernel> kernels, const Machine& machine,
                       const RunConditions& run) {
  InlineVec<Profile, kMaxKernels> profiles;
  InlineVec<double, kMaxKernels> at_boost;
  for (const Kernel& kernel : kernels) {
    at_boost.add(profiles.emplace(kernel, machine).seconds(machine.boost_hz));
  }
  const double cap_watts = power_cap(
      machine.power, load_seconds(std::accumulate(at_boost.begin(), at_boost.end(), 0.0), run));

  EstimateBuilder estimate(machine, cap_watts);
  for (std::size_t i = 0; i < kernels.size(); ++i)
    estimate.add(profiles[i], at_boost[i], kernels[i].tensor_activity);
  return estimate.finish(graph_launch_share(machine, run));
}

}  // namespace

const Schema<RunConditions>& RunConditions::schema() {
  static const auto schema =
      Schema<RunConditions>()
          .add("replay_copies", &RunConditions::replay_copies,
               "time it in a benchmark loop that replays a CUDA graph of this many copies; 0 runs "
               "it once, with a cold L2",
               between(0, 1e6))
          .add("replays", &RunConditions::replays,
               "replays of the benchmark loop, with its warm-up; more keep the GPU under load for "
               "longer",
               between(1, 1e9))
          .add("sustained", &RunConditions::sustained,
               "the GPU has long been under this load, so it gets no burst of power")
          .add("locked_mhz", &RunConditions::locked_mhz,
               "SM clock that the GPU is locked to, which power can still lower",
               automatic(between(1, 1e6)))
          .add("graph_calls", &RunConditions::graph_calls,
               "calls in the replayed graph, which share its launch (default replay_copies)",
               automatic(between(1, 1e6)));
  return schema;
}

double load_seconds(double seconds, const RunConditions& run) {
  if (run.sustained) return std::numeric_limits<double>::infinity();
  return run.replay_copies == 0 ? seconds
                                : seconds * real(run.calls_in_graph()) * real(run.replays);
}

OperatingPoint EstimateBuilder::add(const Profile& profile, double boost_seconds,
                                    double tensor_activity) {
  const OperatingPoint point =
      operating_point(profile, boost_seconds, tensor_activity, cap_watts_, machine_);
  profile.attribute(point.clock_hz, point.seconds, boost_seconds, estimate_.attributed);
  if (point.seconds > longest_) {
    longest_ = point.seconds;
    estimate_.clock_hz = point.clock_hz;
  }
  estimate_.joules += point.watts * point.seconds;
  estimate_.work += profile.work();
  estimate_.busy += busy_seconds(profile.work(), point.clock_hz, machine_);
  return point;
}

Estimate EstimateBuilder::finish(double launch_seconds) {
  estimate_.attributed[Limiter::launch] += launch_seconds;
  estimate_.joules += machine_.power.idle_watts * launch_seconds;
  estimate_.seconds = estimate_.attributed.sum();
  return estimate_;
}

double Estimate::hold(Limiter cause) const {
  const auto index = static_cast<std::size_t>(cause);
  return std::max(attributed[cause],
                  index < kCountOf<Resource> ? busy[static_cast<Resource>(index)] : 0);
}

Limiter Estimate::runner_up() const {
  Amounts<Limiter> holds = attributed;
  for (const Resource resource : kEvery<Resource>)
    holds[limiter_of(resource)] = larger(attributed[limiter_of(resource)], busy[resource]);
  holds[limiter()] = -1;
  return holds.largest();
}

Machine clocked_for(std::span<const Kernel> kernels, Machine machine, const RunConditions& run) {
  if (std::ranges::any_of(kernels, has_tensor_clock)) machine.boost_hz *= machine.tensor_boost;
  machine.tensor_boost = 1;
  if (run.locked_mhz > 0) machine.boost_hz = std::min(machine.boost_hz, run.locked_mhz * kMega);
  return machine;
}

Estimate solve(std::span<const Kernel> kernels, const Machine& machine, const RunConditions& run) {
  if (run.locked_mhz == 0 && machine.tensor_boost == 1) return solve_clocked(kernels, machine, run);
  return solve_clocked(kernels, clocked_for(kernels, machine, run), run);
}

Estimate solve_host(double seconds, const Machine& machine) {
  return {.seconds = seconds,
          .joules = seconds * machine.power.idle_watts,
          .attributed = {{Limiter::host, seconds}}};
}

double tuning_seconds(std::span<const Kernel> kernels, const Machine& machine) {
  double seconds = 0;
  for (const Kernel& kernel : kernels) seconds += seconds_at(machine.tuning_hz(), kernel, machine);
  return seconds;
}

}  // namespace warpline
