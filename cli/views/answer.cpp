#include "cli/views/answer.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "cli/views/json.hpp"
#include "validation/evidence.hpp"
#include "workloads/advice.hpp"

namespace warpline {
namespace {

constexpr int kBarWidth = 30;
constexpr int kShownDigits = 4;
constexpr double kWorthNaming = 1.005;  // the least speed-up that is advised
constexpr std::size_t kMostChanges = 3;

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

std::string headline(const Case& item, const Prediction& prediction, const Platform& platform) {
  const auto& [lowered, estimate] = prediction;
  const Operation& operation = operation_of(item);
  const double flops = lowered.roofline.flop / estimate.seconds;
  const double watts = estimate.joules / estimate.seconds;
  const double limit = platform.gpu().power.limit;
  const double boost = platform.machine().boost_hz;
  return fmt::format(
      "{}{}, on {}{} with {}\n\n"
      "  time      {} us: {} TFLOP/s, {:.0f}% of the datasheet's {}\n"
      "  limiter   {}; runner-up: {}\n"
      "  tile      {}\n"
      "  clock     {:.0f} MHz{}, about {:.0f} W{}\n",
      item.name.empty() ? "" : printable(item.name) + ": ", operation.describe_problem(item),
      platform.file().builtin && !platform.is_stock() ? "a changed " : "",
      printable(platform.name()), printable(lowered.impl), shown(estimate.seconds / kMicro),
      shown(flops / kTera), kPercent * flops / lowered.roofline.peak_flops,
      shown(lowered.roofline.peak_flops / kTera), label(estimate.limiter()),
      label(estimate.runner_up()), operation.describe_mapping(lowered, platform.machine()),
      estimate.clock_hz / kMega,
      estimate.clock_hz < boost ? fmt::format(" (power-limited, from {:.0f})", boost / kMega) : "",
      watts,
      std::round(watts) > limit ? fmt::format(" in a burst over the {:.0f} W limit", limit) : "");
}

std::string utilisation_bars(const Estimate& estimate) {
  std::string text = "\nUtilisation\n";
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
           prediction.lowered.roofline.compute_bound() ? "datasheet FLOP/s"
                                                       : "datasheet DRAM bandwidth",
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
  const std::string figure =
      fmt::format("{:.1f}% on average, over {} held-out shapes of {} {} on {}",
                  kPercent * error.mean, error.rows, error.impl, error.dtype, error.hw);
  if (evidence.applies) return fmt::format("\nMeasured error: {}.\n", figure);
  return fmt::format("\nMeasured error: none {}.\nThe nearest is {}.\n",
                     platform.is_stock() ? "for this kind of case" : "on this changed hardware",
                     figure);
}

}  // namespace

std::string answer_for_people(const Case& item, const Prediction& prediction,
                              const Platform& platform) {
  return headline(item, prediction, platform) + utilisation_bars(prediction.estimate) +
         breakdown_lines(breakdown_of(item, prediction.lowered, platform), prediction) +
         advice_lines(rank_hardware_changes(item, platform), prediction.estimate.seconds) +
         evidence_line(item, prediction.lowered, platform);
}

std::string answer_as_json(const ResultRow& row, const Case& item, const Prediction& prediction,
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
  Rows changes(Style::json, {"key", "factor", "time_us"});
  for (const HardwareChange& change : rank_hardware_changes(item, platform)) {
    changes.add({change.key, change.factor, microseconds(change.seconds)});
  }
  return json_object(row.columns(), cells,
                     {{"breakdown", parts.text()},
                      {"attribution", blame.text()},
                      {"hardware_changes", changes.text()}});
}

}  // namespace warpline
