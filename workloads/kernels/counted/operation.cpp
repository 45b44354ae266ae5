#include <fmt/core.h>

#include "workloads/kernels/counted/anchor.hpp"

namespace warpline {
namespace {

constexpr auto kLaunchOf = [](auto& item) -> auto& {
  return std::get<CountedKernel>(item.problem);
};

std::string rounded_time(double seconds) {
  return format_quantity(seconds, Dimension::duration, 4);
}

void lower_launch(const Case& item, const Platform& platform, Lowered& lowered) {
  if (!item.impl.empty() && item.impl != "counters")
    throw InputError(fmt::format("impl is '{}', and counters has no recipes", item.impl), "impl");
  AnchoredLaunch(kLaunchOf(item), platform).lower(platform, lowered);
}

/// A kernel's name without its namespaces, template arguments and parameters.
std::string bare_kernel_name(std::string name) {
  constexpr std::size_t kLongestName = 80;
  for (const std::string_view noise : {"void ", "<unnamed>::", "(anonymous namespace)::"}) {
    if (const std::size_t at = name.find(noise); at != std::string::npos)
      name.erase(at, noise.size());
  }
  name.resize(std::min(name.size(), name.find_first_of("<(")));
  if (const std::size_t colon = name.rfind(':'); colon != std::string::npos)
    name.erase(0, colon + 1);
  return name.size() > kLongestName ? name.substr(0, name.rfind('_', kLongestName)) : name;
}

std::string describe_launch(const Case& item) {
  const CountedKernel& launch = kLaunchOf(item);
  const std::string kernel = bare_kernel_name(item.name);
  return fmt::format(
      "counters of {}{}", kernel.empty() ? "a launch" : kernel,
      launch.profiled_us > 0 ? ", " + rounded_time(launch.profiled_us * kMicro) : "");
}

std::string anchor_note(const CountedKernel& launch, const AnchoredLaunch& anchored) {
  if (launch.profiled_us == 0) {
    return "The launch has no measured time, so this is only the time of the work that was "
           "counted. The real kernel may take far longer.";
  }
  const std::string start = fmt::format(
      "The time is anchored at the measured {} on {}{}.", rounded_time(launch.profiled_us * kMicro),
      launch.profiled_on.empty() ? "this GPU, before any change" : launch.profiled_on,
      launch.profiled_mhz > 0 ? fmt::format(" at {:.0f} MHz", launch.profiled_mhz) : "");
  if (anchored.work_share() == 1) {
    return fmt::format(
        "{} The counters leave {:.0f}% of it unexplained, which is taken as latency.", start,
        kPercent * std::min(anchored.unexplained_share(), 1.0));
  }
  return fmt::format(
      "{} The model needs longer for the counted work, so it keeps {:.0f}% of that work.{}", start,
      kPercent * anchored.work_share(),
      anchored.is_doubtful() ? " Check profiled_on and the counters." : "");
}

std::vector<std::string> launch_notes(const Case& item, const Lowered& lowered,
                                      const Platform& platform) {
  const CountedKernel& launch = kLaunchOf(item);
  const AnchoredLaunch anchored(launch, platform);
  std::vector<std::string> notes{anchor_note(launch, anchored)};
  if (const Names missing = resource_names(uncounted_resources(launch)); !missing.empty())
    notes.push_back(fmt::format("These resources have no counter: {}.", join(missing)));
  const double seconds = solve(lowered.kernels, platform.machine(), item.run).seconds;
  if (const auto range = range_of_times(item, platform, seconds); range && range->is_wide()) {
    notes.push_back(fmt::format("With what was not counted, the time may be from {} to {}.",
                                rounded_time(range->fastest), rounded_time(range->slowest)));
  }
  if (anchored.is_ported_to(platform.gpu())) {
    notes.emplace_back(
        "This GPU has other matrix instructions. The kernel is taken to be written again for them, "
        "and tuned as well as it was.");
  }
  return notes;
}

}  // namespace

Operation counters_operation() {
  return {.name = "counters",
          .summary = "Move a profiled launch to other hardware, from its counters and its time",
          .example =
              "--hw b200 --profiled-on h100 --profiled-us 205 --profiled-tensor-pct 90 "
              "--profiled-dram-bytes 180MB",
          .blank = {CountedKernel{}},
          .parameters =
              with_common_parameters(Schema<Case>().nest("", kLaunchOf, CountedKernel::schema())),
          .prepare = [](const Case&, Platform&) {},
          .sizes =
              [](const Case& item) {
                return Counts{kLaunchOf(item).ctas, kLaunchOf(item).threads};
              },
          .lower = lower_launch,
          .describe_problem = describe_launch,
          .notes = launch_notes};
}

}  // namespace warpline
