#include "validation/import/trace_links.hpp"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <vector>

#include "base/error.hpp"

namespace warpline {
namespace {

constexpr std::size_t kMostEvents = 50'000'000;
/// Real operators nest a dozen deep. This keeps the work linear on any file.
constexpr int kMostAncestors = 64;

using Operators = std::deque<OperatorEvent>;

/// Sorts operators by thread and start, outer ones first, and sets each one's parent.
void nest(Operators& operators) {
  std::ranges::sort(operators, {}, [](const OperatorEvent& event) {
    return std::tuple(event.thread, event.start_us, -event.end_us, event.external_id);
  });
  for (Id id = 1; id < operators.size(); ++id) {
    OperatorEvent& event = operators[id];
    Id parent = operators[id - 1].thread == event.thread ? id - 1 : kNoId;
    const double middle = std::midpoint(event.start_us, event.end_us);  // the ends are rounded
    while (parent != kNoId && operators[parent].end_us < middle) parent = operators[parent].parent;
    event.parent = parent;
  }
}

/// The innermost `wanted` operator among `id` and its ancestors.
template <class Predicate>
Id climb(const Operators& operators, Id id, Predicate wanted) {
  for (int step = 0; step < kMostAncestors && id != kNoId; ++step, id = operators[id].parent) {
    if (wanted(operators[id])) return id;
  }
  return kNoId;
}

Id innermost_around(const Operators& operators, const LaunchEvent& launch) {
  const double time = launch.start_us + launch.duration_us / 2;
  const auto after = std::ranges::upper_bound(
      operators, std::pair(launch.thread, time), {},
      [](const OperatorEvent& event) { return std::pair(event.thread, event.start_us); });
  if (after == operators.begin() || after[-1].thread != launch.thread) return kNoId;
  return climb(operators, static_cast<Id>(after - operators.begin() - 1),
               [&](const OperatorEvent& event) { return event.end_us >= time; });
}

std::pair<Count, double> order_of(const LaunchEvent& launch) {
  return {launch.correlation, launch.start_us};
}

/// Joined traces repeat ids, so this takes the last launch before the kernel, or else the first.
const LaunchEvent* launch_of(const std::deque<LaunchEvent>& launches, const KernelEvent& kernel) {
  if (kernel.correlation < 0) return nullptr;
  const auto after = std::ranges::upper_bound(
      launches, std::pair(kernel.correlation, kernel.start_us), {}, order_of);
  if (after != launches.begin() && after[-1].correlation == kernel.correlation) return &after[-1];
  return after != launches.end() && after->correlation == kernel.correlation ? &*after : nullptr;
}

}  // namespace

void TraceLinks::check_size() const {
  if (operators.size() + launches.size() + kernels.size() > kMostEvents)
    throw InputError("it has over 50 million kernels, launches and operators, which is the limit");
}

void TraceLinks::link() {
  nest(operators);
  std::ranges::sort(launches, {}, order_of);
  std::vector<Id> by_external(operators.size());
  std::iota(by_external.begin(), by_external.end(), 0);
  const auto external_of = [&](Id id) { return operators[id].external_id; };
  std::ranges::sort(by_external, {}, external_of);

  for (KernelEvent& kernel : kernels) {
    const LaunchEvent* launch = launch_of(launches, kernel);
    Id inner = launch == nullptr ? kNoId : innermost_around(operators, *launch);
    // Older traces give a kernel its correlation as its external id, which is not its operator's.
    if (inner == kNoId && kernel.external_id > 0 &&
        (kernel.external_id != kernel.correlation || launches.empty())) {
      const auto found = std::ranges::lower_bound(by_external, kernel.external_id, {}, external_of);
      if (found != by_external.end() && external_of(*found) == kernel.external_id) inner = *found;
    }
    const Id outer =
        climb(operators, inner, [](const OperatorEvent& event) { return event.owns_inner; });
    kernel.owner = outer == kNoId ? inner : outer;
    if (launch == nullptr && inner == kNoId) ++unlaunched;
  }
  std::ranges::sort(kernels, {}, [](const KernelEvent& kernel) {
    return std::tuple(kernel.owner, kernel.start_us, kernel.kind);
  });
}

}  // namespace warpline
