#include "sim/breakdown.hpp"

#include <algorithm>
#include <cmath>

#include "sim/profile.hpp"

namespace warpline {
namespace {

/// Records what each simplification saves, from the full time downwards.
class Descent {
 public:
  explicit Descent(double seconds) : level_(seconds), noise_(seconds * 1e-12) {}

  void down_to(double seconds, std::string_view cause) {
    if (std::abs(level_ - seconds) <= noise_) return;  // rounding error goes to the next item
    auto item = std::ranges::find(items_, cause, &BreakdownItem::name);
    if (item == items_.end()) item = items_.insert(item, {std::string(cause)});
    item->seconds += level_ - seconds;
    level_ = seconds;
  }
  void down_by(double seconds, std::string_view cause) { down_to(level_ - seconds, cause); }

  std::vector<BreakdownItem> finish(std::string_view floor) {
    items_.push_back({std::string(floor), level_});
    return {items_.rbegin(), items_.rend()};
  }

 private:
  std::vector<BreakdownItem> items_;
  double level_;
  double noise_;
};

/// Removes all of the phase's waits, and its demand on the resources that `drop` picks.
template <class Predicate>
void strip(Phase& phase, Predicate drop) {
  for (Step& step : phase.steps) {
    step.chain = {};
    for (const Resource resource : kEvery<Resource>) {
      if (drop(resource) || !step.counted) step.work[resource] = 0;
    }
  }
}

std::size_t busiest_phase(const Kernel& kernel, Resource resource) {
  const auto work = [&](const Phase& phase) {
    double sum = 0;
    for (const Step& step : phase.steps) sum += step.work[resource] * phase.trips;
    return sum;
  };
  return static_cast<std::size_t>(std::ranges::max_element(kernel.phases, {}, work) -
                                  kernel.phases.begin());
}

/// Names the last two items: work beyond the roofline's count, and the difference in rate.
std::pair<std::string_view, std::string_view> last_causes(const Roofline& roofline) {
  if (roofline.compute_bound()) return {"tile padding", "rate at boost clock"};
  if (roofline.carrier == Resource::dram) return {"L2 hits and re-reads", "DRAM efficiency"};
  return {"protocol and stragglers", "link efficiency"};
}

}  // namespace

std::vector<BreakdownItem> breakdown(std::span<const Kernel> kernels, std::size_t main,
                                     const Roofline& roofline, const Machine& unclocked,
                                     const RunConditions& run) {
  const Machine machine = clocked_for(kernels, unclocked, run);
  const Estimate estimate = solve(kernels, machine, run);
  Descent descent(estimate.seconds);
  descent.down_by(estimate.attributed[Limiter::power], "power limit");
  std::vector<Kernel> mains;
  for (std::size_t i = kernels.size(); i-- > 0;) {
    if (kernels[i].name == kernels[main].name) {
      mains.push_back(kernels[i]);
    } else {
      descent.down_by(seconds_at(machine.boost_hz, kernels[i], machine), kernels[i].name);
    }
  }

  Machine launchless = machine;
  launchless.kernel_launch_seconds = 0;
  const auto resolve = [&](std::string_view cause) {
    double seconds = 0;
    for (const Kernel& kernel : mains) seconds += seconds_at(machine.boost_hz, kernel, launchless);
    descent.down_to(seconds, cause);
  };
  for (Kernel& kernel : mains) kernel.cold_code = 0;
  resolve("launch");

  // Keep the resource that the roofline counts, and remove the other costs one kind at a time.
  const bool compute_bound = roofline.compute_bound();
  const Resource kept = compute_bound ? roofline.pipe : roofline.carrier;
  const bool on_link = roofline.carrier != Resource::dram;
  const auto other = [&](Resource resource) { return resource != kept; };
  for (Kernel& kernel : mains) {
    const std::size_t main_phase = busiest_phase(kernel, on_link ? kept : roofline.pipe);
    for (std::size_t i = kernel.phases.size(); i-- > 0;) {
      if (i == main_phase) continue;
      strip(kernel.phases[i], other);
      resolve(kernel.phases[i].name);
    }
  }
  const auto strip_all = [&](auto drop, std::string_view cause) {
    for (Kernel& kernel : mains) {
      for (Phase& phase : kernel.phases) strip(phase, drop);
    }
    resolve(cause);
  };
  strip_all([](Resource) { return false; }, "latency");
  strip_all([&](Resource r) { return other(r) && r >= Resource::l2_port; }, "memory traffic");
  strip_all(other, "SM pipes and shared memory");

  const auto busy = [&](double work) {
    return busy_seconds({{kept, work}}, machine.boost_hz, machine)[kept];
  };
  double issued = 0;
  for (const Kernel& kernel : mains) issued += Profile(kernel, machine).work()[kept];
  const auto [excess, rate] = last_causes(roofline);
  descent.down_to(busy(issued), "idle SMs");
  descent.down_to(busy(compute_bound ? roofline.pipe_work : roofline.bytes), excess);
  descent.down_to(roofline.seconds(), rate);
  return descent.finish("datasheet");
}

}  // namespace warpline
