#include "cli/views/answer.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "cli/views/json.hpp"
#include "studies/advice.hpp"
#include "studies/evidence.hpp"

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

std::vector<BreakdownItem> breakdown_of(const Case& item, const Lowered& lowered,
                                        const Platform& platform) {
  return breakdown(lowered.kernels, lowered.main, lowered.roofline, platform.machine(), item.run);
}

std::string title(const Case& item, const Lowered& lowered, const Platform& platform) {
  std::string text =
      fmt::format("{}{}, on {} with {}\n", item.name.empty() ? "" : printable(item.name) + ": ",
                  operation_of(item).describe_problem(item), printable(platform.name()),
                  printable(lowered.impl));
  return text + changed_hardware_lines(platform);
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

std::string headline(const Case& item, const Prediction& prediction, const Platform& platform) {
  const auto& [lowered, estimate] = prediction;
  const Operation& operation = operation_of(item);
  std::string text = fmt::format(
      "{}\n"
      "  time      {} us: {}\n"
      "  limiter   {}\n"
      "  {:<10}{}\n"
      "  clock     {}\n",
      title(item, lowered, platform), shown(estimate.seconds / kMicro),
      rates(lowered.roofline, estimate.seconds), limiters(estimate),
      lowered.roofline.flop > 0 ? "tile" : "kernel",
      operation.describe_mapping(lowered, platform.machine()),
      clock_and_power(estimate, platform.gpu()));
  if (const std::string gain = gain_from_changes(item, estimate.seconds, platform); !gain.empty())
    text += fmt::format("  change    {}\n", gain);
  for (const std::string& note : operation.notes(item, lowered, platform))
    text += fmt::format("  note      {}\n", note);
  return text;
}

std::string utilisation_bars(const Estimate& estimate) {
  std::string text = "\nUtilisation, of what each can deliver at that clock\n";
  for (const Resource resource : kEvery<Resource>) {
    if (estimate.work[resource] == 0) continue;
    const double share = estimate.utilisation(resource);
    text +=
        fmt::format("  {:<28}{} {:3.0f}%\n", info(resource).label, bar(share), kPercent * share);
  }
  return text;
}

/// Rounds the running total and not each item, so that the printed figures add up too.
std::string breakdown_lines(const std::vector<BreakdownItem>& items, const Prediction& prediction) {
  const Roofline& roofline = prediction.lowered.roofline;
  const double total_us = prediction.estimate.seconds / kMicro;
  const int decimals = std::max(0, kShownDigits - 1 - static_cast<int>(std::log10(total_us)));
  const double steps_per_us = std::pow(10.0, decimals);
  std::string text = "\nFrom the datasheet's time to this one\n";
  const auto line = [&](std::string_view sign, std::string_view name, double steps) {
    text += fmt::format("  {} {:<28}{:>10.{}f} us\n", sign, name, steps / steps_per_us, decimals);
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
  return text;
}

std::string advice_lines(const std::vector<HardwareChange>& changes, double seconds) {
  std::string text = "\nThe hardware change that would help most\n";
  std::size_t count = 0;
  for (const HardwareChange& change : changes) {
    if (seconds / change.seconds < kWorthNaming || count++ == kMostChanges) break;
    text += fmt::format("  {:<30}{:>10} us  {:.2f}x faster\n",
                        fmt::format("--set {}={}", change.key, change.factor),
                        shown(change.seconds / kMicro), seconds / change.seconds);
  }
  return count > 0 ? text : text + "  no single change gains even half a percent\n";
}

std::string evidence_line(const Case& item, const Lowered& lowered, const Platform& platform) {
  const Evidence evidence = evidence_for(item, lowered, platform);
  if (evidence.nearest == nullptr) {
    return fmt::format("\nMeasured error: none. No measurement backs {} {} on {}.\n",
                       printable(lowered.impl), name(lowered.dtype), printable(platform.name()));
  }
  const MeasuredError& error = *evidence.nearest;
  std::string kind = error.regime.empty() ? "" : " " + error.regime;
  if (!error.mask.empty())
    kind += fmt::format(" ({} mask, heads of {})", error.mask, error.head_dim);
  const std::string figure =
      fmt::format("{:.1f}% on average, over {} held-out shapes of {} {}{} on {}",
                  kPercent * error.mean, error.rows, error.impl, error.dtype, kind, error.hw);
  if (evidence.applies) return fmt::format("\nMeasured error: {}.\n", figure);
  return fmt::format("\nMeasured error: none {}.\nThe nearest is {}.\n",
                     platform.is_stock() ? "for this kind of case" : "on this changed hardware",
                     figure);
}

}  // namespace

std::string_view label(Limiter limiter) {
  if (limiter == Limiter::power) return "power limit";
  const auto* resource = std::ranges::find(kResources, name(limiter), &ResourceInfo::name);
  return resource == kResources.end() ? name(limiter) : resource->label;
}

std::string shown(double value) {
  std::string text;
  append_plain(text, Number{value, kShownDigits});
  return text;
}

std::string changed_hardware_lines(const Platform& platform) {
  std::string text;
  for (const auto& [key, before, after] : platform.changes()) {
    text += fmt::format("  with {} {}, and not {}\n", key.name, key.field->format(after),
                        key.field->format(before));
  }
  return text;
}

std::string answer_for_people(const Case& item, const Prediction& prediction,
                              const Platform& platform) {
  return headline(item, prediction, platform) + utilisation_bars(prediction.estimate) +
         breakdown_lines(breakdown_of(item, prediction.lowered, platform), prediction) +
         advice_lines(rank_hardware_changes(item, platform), prediction.estimate.seconds) +
         evidence_line(item, prediction.lowered, platform);
}

std::string gain_from_changes(const Case& item, double seconds, const Platform& platform) {
  const std::vector<Platform::Change> changes = platform.changes();
  if (changes.empty()) return {};
  try {
    Platform unchanged = platform;
    for (const Platform::Change& change : changes) unchanged.set(change.key, change.before);
    const Estimate before = predict(item, unchanged).estimate;
    return fmt::format("{:.2f}x as fast as without --set, which takes {} us (limiter: {})",
                       before.seconds / seconds, shown(before.seconds / kMicro),
                       label(before.limiter()));
  } catch (const InputError&) {
    return {};
  }
}

std::string answer_remarks(const Case& item, const Platform& platform) {
  const auto [lowered, estimate] = predict(item, platform);
  const Operation& operation = operation_of(item);
  std::string text =
      fmt::format("Limiter: {}. Kernel: {}, {}. Clock: {}. ", limiters(estimate), lowered.impl,
                  operation.describe_mapping(lowered, platform.machine()),
                  clock_and_power(estimate, platform.gpu()));
  for (const std::string& note : operation.notes(item, lowered, platform)) text += note + ' ';
  return text + printable(trim(evidence_line(item, lowered, platform)));
}

const Names& answer_lists() {
  static const Names names{"breakdown", "attribution", "notes", "hardware_changes"};
  return names;
}

std::string answer_members(const ResultRow& row, const Case& item, const Prediction& prediction,
                           const Platform& platform) {
  // The time and its parts keep every digit, so that the parts add up.
  const auto exact = [](double seconds) { return Number{seconds / kMicro}; };
  Cells cells = row.cells();
  const auto time = std::ranges::find(row.columns(), "time_us") - row.columns().begin();
  cells[static_cast<std::size_t>(time)] = exact(prediction.estimate.seconds);

  Rows parts(Style::json, {"name", "time_us"});
  for (const BreakdownItem& part : breakdown_of(item, prediction.lowered, platform)) {
    parts.add({part.name, exact(part.seconds)});
  }
  Rows blame(Style::json, {"limiter", "time_us"});
  for (const Limiter limiter : kEvery<Limiter>) {
    const double seconds = prediction.estimate.attributed[limiter];
    if (seconds != 0) blame.add({name(limiter), exact(seconds)});
  }
  Rows notes(Style::json, {"text"});
  for (const std::string& note : operation_of(item).notes(item, prediction.lowered, platform))
    notes.add({note});
  std::string text;
  append_json_members(text, row.columns(), cells);
  text += fmt::format(R"(, "breakdown": {}, "attribution": {}, "notes": {})", parts.text(),
                      blame.text(), notes.text());
  std::erase(text, '\n');
  return text;
}

std::string answer_as_json(const ResultRow& row, const Case& item, const Prediction& prediction,
                           const Platform& platform) {
  Rows changes(Style::json, {"key", "factor", "time_us"});
  for (const HardwareChange& change : rank_hardware_changes(item, platform)) {
    changes.add({change.key, change.factor, microseconds(change.seconds)});
  }
  return indented_json(fmt::format(R"({{{}, "hardware_changes": {}}})",
                                   answer_members(row, item, prediction, platform),
                                   changes.text()));
}

}  // namespace warpline
