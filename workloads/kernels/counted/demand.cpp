#include "workloads/kernels/counted/demand.hpp"

#include <filesystem>

#include <fmt/core.h>

#include "models/tensor_core.hpp"
#include "sim/power.hpp"
#include "workloads/kernels/counted/root.hpp"

namespace warpline {
namespace {

/// If a counted unit is within this factor of its group's busiest percentage, it is taken to be
/// that busiest unit.
constexpr double kSameUnit = 1.05;
/// Percentages have two decimals, so one below this is too coarse to derive a time from.
constexpr double kLeastTellingPercent = 1;

/// Every row of a profile names the same GPU, so a hardware file is read again only if it changed.
const GpuSpec& spec_named(const std::string& reference) {
  thread_local std::pair<std::string, std::filesystem::file_time_type> loaded;
  thread_local GpuSpec spec;
  std::error_code ignored;
  const std::pair wanted(reference, is_path(reference)
                                        ? std::filesystem::last_write_time(reference, ignored)
                                        : std::filesystem::file_time_type());
  if (wanted != loaded) {
    spec = at_key("profiled_on", [&] { return load_gpu(reference).spec; });
    loaded = wanted;
  }
  return spec;
}

class CounterReader {
 public:
  CounterReader(const CountedKernel& launch, const Hardware& profiled,
                std::optional<Resource> suspect)
      : launch_(launch), gpu_(profiled.spec), machine_(profiled.machine), suspect_(suspect) {}

  /// `seconds` is 0 if it is not known.
  [[nodiscard]] CountedDemand at(double clock_hz, double seconds) const {
    CountedDemand demand{.known = counts(), .seconds = seconds, .clock_hz = clock_hz};
    if (seconds == 0) demand.seconds = least_seconds(demand);
    for (const auto& [resource, percent] : launch_.percents) {
      if (!launch_.counts.contains(resource))
        demand.known[resource] = work_at(percent, resource, demand);
    }
    for (const UnitGroup group : {UnitGroup::sm, UnitGroup::memory}) place_busiest(group, demand);
    settle_l2(demand);
    // No pipe runs more instructions than were issued.
    for (const Resource pipe : {Resource::fma, Resource::alu, Resource::sfu}) {
      if (is_counted(launch_, Resource::issue) && !is_counted(launch_, pipe)) {
        demand.known[pipe] = std::min(demand.known[pipe], demand.known[Resource::issue]);
        demand.suspected[pipe] = std::min(demand.suspected[pipe], demand.known[Resource::issue]);
      }
    }
    demand.uses_tensor_cores = demand.known[Resource::tensor] > 0 || suspect_ == Resource::tensor;
    return demand;
  }

 private:
  [[nodiscard]] Demand counts() const {
    Demand work;
    for (const auto& [resource, count] : launch_.counts) work[resource] = count;
    if (work[Resource::tensor] > 0)
      work[Resource::tensor] = pipe_work(work[Resource::tensor], gpu_.tensor, tensor_type(launch_));
    return work;
  }

  /// Seconds for one unit of work at the peak rate. For DRAM, a profiler's 100% is the datasheet's
  /// bandwidth.
  [[nodiscard]] double peak_seconds(Resource resource, double clock_hz) const {
    if (resource == Resource::dram) return 1 / gpu_.dram.bandwidth;
    return busy_seconds({{resource, 1}}, clock_hz, machine_)[resource];
  }

  [[nodiscard]] double work_at(double percent, Resource resource, const CountedDemand& run) const {
    return percent / kPercent * run.seconds / peak_seconds(resource, run.clock_hz);
  }

  /// The stated percentage, or else the one that the count comes to.
  [[nodiscard]] double percent_of(Resource resource, const CountedDemand& demand) const {
    if (launch_.percents.contains(resource)) return launch_.percents.at(resource);
    const double all = work_at(kPercent, resource, demand);
    return all > 0 ? kPercent * demand.known[resource] / all : 0;
  }

  /// Derives the launch's time from counts and percentages. If the counted work takes t at the peak
  /// rate and the resource was 25% busy, the launch took 4t.
  [[nodiscard]] double least_seconds(const CountedDemand& demand) const {
    double seconds = 0;
    for (const CountedResource& counted : kCountedResources) {
      const Resource resource = counted.resource;
      const double percent = launch_.percents.contains(resource)
                                 ? launch_.percents.at(resource)
                                 : busiest_percent(launch_, counted.group).value_or(kPercent);
      const double busy = demand.known[resource] * peak_seconds(resource, demand.clock_hz);
      seconds =
          std::max(seconds, percent < kLeastTellingPercent ? busy : busy * kPercent / percent);
    }
    return seconds;
  }

  /// If no counted unit is as busy as the group's busiest percentage, gives that percentage to the
  /// likeliest uncounted unit.
  void place_busiest(UnitGroup group, CountedDemand& demand) const {
    const std::optional<double> busiest = busiest_percent(launch_, group);
    std::optional<Resource> likeliest;
    double counted_percent = 0;
    for (const CountedResource& unit : kCountedResources) {
      if (unit.group != group) continue;
      if (unit.resource == suspect_) {
        demand.suspected[unit.resource] =
            work_at(busiest.value_or(kPercent), unit.resource, demand);
        return;
      }
      if (is_counted(launch_, unit.resource)) {
        counted_percent = std::max(counted_percent, percent_of(unit.resource, demand));
      } else if (!likeliest && (unit.resource != Resource::tensor || launch_.dtype)) {
        likeliest = unit.resource;
      }
    }
    if (likeliest && busiest > kSameUnit * counted_percent)
      demand.known[*likeliest] = work_at(*busiest, *likeliest, demand);
  }

  /// All DRAM traffic passes through L2. A profiler's L2 percentage is that of L2's busiest
  /// sub-unit. If DRAM's percentage is at least as high, that sub-unit is taken to be the path to
  /// DRAM.
  void settle_l2(CountedDemand& demand) const {
    if (launch_.counts.contains(Resource::l2)) return;
    double& l2 = demand.known[Resource::l2];
    const double dram = demand.known[Resource::dram];
    if (percent_of(Resource::l2, demand) <= percent_of(Resource::dram, demand))
      l2 = std::min(l2, dram * (1 + gpu_.l2.write_cost) / 2);
    l2 = std::max(l2, dram);
  }

  const CountedKernel& launch_;
  const GpuSpec& gpu_;
  const Machine& machine_;
  std::optional<Resource> suspect_;
};

void check_tensor_type(const CountedKernel& launch, const GpuSpec& gpu) {
  const auto tensor_counter = [](const std::map<Resource, double>& counters) {
    return counters.contains(Resource::tensor) ? counters.at(Resource::tensor) : 0;
  };
  const bool is_idle = is_counted(launch, Resource::tensor) &&
                       tensor_counter(launch.counts) + tensor_counter(launch.percents) == 0;
  if (is_idle || tensor_ratio(gpu.tensor, tensor_type(launch)) > 0) return;
  throw InputError(fmt::format("dtype is '{}', which the profiled GPU's tensor cores do not run",
                               name(tensor_type(launch))),
                   "dtype");
}

}  // namespace

Hardware profiled_hardware(const CountedKernel& launch, const Platform& platform) {
  GpuSpec gpu =
      launch.profiled_on.empty() ? platform.loaded_file().spec : spec_named(launch.profiled_on);
  if (launch.profiled_dram_bandwidth > 0) gpu.dram.bandwidth = launch.profiled_dram_bandwidth;
  if (launch.profiled_sms > 0) {
    gpu.sm.count = launch.profiled_sms;
    for (const SharedRate& rate : kSharedRates) rate.derive_total(gpu);
  }
  return Hardware(gpu);
}

CountedDemand counted_demand(const CountedKernel& launch, const Hardware& profiled,
                             std::optional<Resource> suspect) {
  check_tensor_type(launch, profiled.spec);
  const Machine& machine = profiled.machine;
  const CounterReader reader(launch, profiled, suspect);
  const double seconds = launch.profiled_us * kMicro;
  const CountedDemand at_boost = reader.at(machine.boost_hz, seconds);
  if (at_boost.seconds == 0) {
    throw MissingInput("profiled_us is missing: counters needs the launch's time, or else a count",
                       "profiled_us");
  }
  double highest_hz = machine.boost_hz * (at_boost.uses_tensor_cores ? machine.tensor_boost : 1);
  if (launch.profiled_mhz > 0) highest_hz = std::min(highest_hz, launch.profiled_mhz * kMega);

  // A percentage is a share of the cycles, and the power limit may have lowered the clock. So solve
  // for the clock at which the work stays within that limit.
  const double activity = tensor_activity(profiled.spec, tensor_type(launch));
  const auto excess_watts = [&](double clock_hz) {
    const CountedDemand demand = reader.at(clock_hz, seconds);
    const double joules =
        Energy(demand.known, activity, machine.power).joules(clock_hz, machine.power);
    return machine.power.idle_watts + joules / demand.seconds -
           power_cap(machine.power, demand.seconds);
  };
  const double lowest_hz = std::min(machine.power.min_hz, highest_hz);
  return reader.at(zero_between(lowest_hz, highest_hz, excess_watts), seconds);
}

}  // namespace warpline
