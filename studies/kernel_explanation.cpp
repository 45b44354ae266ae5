#include "studies/kernel_explanation.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "studies/wording.hpp"

namespace warpline {
namespace {

constexpr int kBarWidth = 30;
constexpr int kShownDigits = 4;
constexpr double kWorthNaming = 1.005;  // the least speed-up that is advised
constexpr double kNearlyTied = 0.9;
constexpr std::size_t kMostChanges = 3;

std::string bar(double share) {
  const auto filled = std::lround(std::clamp(share, 0.0, 1.0) * kBarWidth);
  std::string text;
  for (int i = 0; i < kBarWidth; ++i) text += i < filled ? "█" : "·";
  return text;
}

std::string rates(const Roofline& roofline, double seconds) {
  const double flops = roofline.flop / seconds;
  const double bytes = roofline.bytes / seconds;
  if (roofline.compute_bound()) {
    return fmt::format("{} TFLOP/s, {:.0f}% of the datasheet's {}", shown(flops / kTera),
                       kPercent * flops / roofline.peak_flops, shown(roofline.peak_flops / kTera));
  }
  return fmt::format("{}{} GB/s {}, {:.0f}% of the datasheet's {}",
                     flops > 0 ? shown(flops / kTera) + " TFLOP/s; " : "", shown(bytes / kGiga),
                     roofline.carrier == Resource::dram
                         ? "of operands"
                         : fmt::format("that {} must carry", info(roofline.carrier).label),
                     kPercent * bytes / roofline.peak_bytes, shown(roofline.peak_bytes / kGiga));
}

std::string limiters(const Estimate& estimate) {
  const bool tied =
      estimate.hold(estimate.runner_up()) > kNearlyTied * estimate.hold(estimate.limiter());
  return fmt::format("{}; runner-up: {}{}", label(estimate.limiter()), label(estimate.runner_up()),
                     tied ? " (so close that relieving only one gains little)" : "");
}

std::string clock_and_power(const Estimate& estimate, const GpuSpec& gpu) {
  const double watts = estimate.joules / estimate.seconds;
  std::string text = fmt::format("{:.0f} MHz", estimate.clock_hz / kMega);
  if (estimate.clock_hz < gpu.clock.max)
    text += fmt::format(", down from {:.0f}", gpu.clock.max / kMega);
  text += fmt::format("; about {:.0f} W", watts);
  if (std::round(watts) <= gpu.power.limit) return text;
  return text + fmt::format(", over the {:.0f} W limit {}", gpu.power.limit,
                            estimate.clock_hz <= gpu.clock.min ? "even at clock.min"
                                                               : "for a burst (see --sustained)");
}

/// The speed-up that --set gives. Empty if nothing was set, or if the case cannot run without it.
std::string gain_from_changes(const Case& item, double seconds, const Platform& platform) {
  if (platform.changes().empty()) return {};
  try {
    const Estimate before = predict(item, without_changes(platform)).estimate;
    return fmt::format("{:.2f}x as fast as without --set, which takes {} us (limiter: {})",
                       before.seconds / seconds, shown(before.seconds / kMicro),
                       label(before.limiter()));
  } catch (const InputError&) {
    return {};
  }
}

Passage utilisation_bars(const Estimate& estimate) {
  Passage passage{"Utilisation, of what each resource can deliver at that clock"};
  for (const Resource resource : kEvery<Resource>) {
    if (estimate.work[resource] == 0) continue;
    const double share = estimate.utilisation(resource);
    passage.facts.push_back({std::string(info(resource).label),
                             fmt::format("{} {:3.0f}%", bar(share), kPercent * share)});
  }
  return passage;
}

/// Rounds the running total and not each item, so that the printed figures add up too.
Passage breakdown_lines(const std::vector<BreakdownItem>& items, const Prediction& prediction) {
  const Roofline& roofline = prediction.lowered.roofline;
  const double total_us = prediction.estimate.seconds / kMicro;
  const int decimals = std::max(0, kShownDigits - 1 - static_cast<int>(std::log10(total_us)));
  const double steps_per_us = std::pow(10.0, decimals);
  Passage passage{"From the datasheet's time to this one"};
  const auto line = [&](std::string_view sign, std::string_view name, double steps) {
    passage.facts.push_back({fmt::format("{} {}", sign, name),
                             fmt::format("{:>10.{}f} us", steps / steps_per_us, decimals)});
  };
  double sum = 0;
  double printed = 0;
  for (const BreakdownItem& item : items) {
    sum += item.seconds;
    const double steps = std::round(sum / kMicro * steps_per_us) - printed;
    printed += steps;
    if (&item == &items.front()) {
      line(" ",
           roofline.compute_bound()
               ? "datasheet FLOP/s"
               : fmt::format("datasheet {} bandwidth", info(roofline.carrier).label),
           steps);
    } else if (steps != 0) {
      line(steps < 0 ? "-" : "+", item.name, std::abs(steps));
    }
  }
  line("=", "predicted", printed);
  return passage;
}

Passage advice_lines(const std::vector<HardwareChange>& changes, double seconds) {
  Passage passage{"The hardware change that would help most"};
  for (const HardwareChange& change : changes) {
    if (seconds / change.seconds < kWorthNaming || passage.facts.size() == kMostChanges) break;
    passage.facts.push_back(
        {fmt::format("--set {}={}", change.key, change.factor),
         fmt::format("{:>10} us  {:.2f}x faster", shown(change.seconds / kMicro),
                     seconds / change.seconds)});
  }
  if (passage.facts.empty())
    passage.facts.push_back({"no single change gains even half a percent"});
  return passage;
}

}  // namespace

void explain_kernel(const Case& item, const Platform& platform, Explanation& out) {
  const Prediction prediction = predict(item, platform);
  const auto& [lowered, estimate] = prediction;
  const Operation& operation = operation_of(item);
  const std::string problem = operation.describe_problem(item);
  out.title = item.name.empty() ? problem : item.name;
  out.heading = fmt::format("{}{}, on {} with {}", item.name.empty() ? "" : item.name + ": ",
                            problem, platform.name(), lowered.impl);
  out.add({{"time", fmt::format("{} us: {}", shown(estimate.seconds / kMicro),
                                rates(lowered.roofline, estimate.seconds))},
           {"limiter", limiters(estimate)},
           {lowered.roofline.flop > 0 ? "tile" : "kernel",
            operation.describe_mapping(lowered, platform.machine())},
           {"clock", clock_and_power(estimate, platform.gpu())}});
  if (const auto interval = evidence_for(item, lowered, platform).interval(estimate.seconds)) {
    std::vector<Fact>& facts = out.passages.back().facts;
    facts.insert(facts.begin() + 1,
                 {"interval",
                  fmt::format("{} to {} us, by the errors of 8 in 10 measurements near this case",
                              shown(interval->low / kMicro), shown(interval->high / kMicro))});
  }
  if (const std::string gain = gain_from_changes(item, estimate.seconds, platform); !gain.empty())
    out.passages.back().facts.push_back({"change", gain});
  if (out.for_page) {
    out.analyses.push_back(
        {file_label(platform.name()), {{{item, out.platforms.back()}, item.name}}});
    return out.analyses.back().complete();
  }
  out.passages.push_back(utilisation_bars(estimate));
  out.passages.push_back(breakdown_lines(
      breakdown(lowered.kernels, lowered.main, lowered.roofline, platform.machine(), item.run),
      prediction));
  out.passages.push_back(advice_lines(rank_hardware_changes(item, platform), estimate.seconds));
}

}  // namespace warpline
