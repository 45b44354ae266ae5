#include "cli/report/analysis.hpp"

#include <numeric>

#include "cli/views/scores.hpp"
#include "studies/evidence.hpp"

namespace warpline {
namespace {

constexpr std::size_t kMostExplained = 500;

}  // namespace

Analysed::Analysed(BoundCase bound_case, std::string label, double call_count, double measured)
    : bound(std::move(bound_case)),
      name(std::move(label)),
      calls(call_count),
      measured_seconds(measured) {
  const Prediction prediction = predict(bound);
  problem = described(bound);
  if (name.empty()) name = problem;
  estimate = prediction.estimate;
  roofline = prediction.lowered.roofline;
  dtype = roofline.flop > 0 ? prediction.lowered.dtype : DataType::fp32;
  impl = prediction.lowered.impl;
  validated = evidence_for(bound.item, prediction.lowered, *bound.platform).applies;
}

double Analysed::flop() const {
  if (roofline.carrier != Resource::dram) return 0;
  return roofline.flop > 0 ? roofline.flop : 2 * real(kWarpThreads) * estimate.work[Resource::fma];
}

double total_seconds(std::span<const Analysed> operations) {
  return std::transform_reduce(operations.begin(), operations.end(), 0.0, std::plus(),
                               std::mem_fn(&Analysed::total_seconds));
}

void Analysis::sort() {
  std::vector<Analysed*> order;  // they are large to move
  order.reserve(operations.size());
  for (Analysed& one : operations) order.push_back(&one);
  std::ranges::stable_sort(order, std::greater(), &Analysed::total_seconds);
  std::vector<Analysed> sorted;
  sorted.reserve(order.size());
  for (Analysed* one : order) sorted.push_back(std::move(*one));
  operations = std::move(sorted);
}

double Analysis::seconds() const { return total_seconds(operations); }

Amounts<Limiter> Analysis::attributed() const {
  Amounts<Limiter> sum;
  for (const Analysed& one : operations) sum += one.estimate.attributed * one.calls;
  return sum;
}

std::vector<StandIn> Analysis::sample() const {
  const double stride = operations.size() > kMostExplained ? seconds() / kMostExplained : 0;
  std::vector<StandIn> chosen;
  for (std::size_t first = 0, end = 0; first < operations.size(); first = end) {
    double sum = 0;
    while (end < operations.size() && (end == first || sum < stride))
      sum += operations[end++].total_seconds();
    const Analysed& middle = operations[std::midpoint(first, end - 1)];
    chosen.push_back({&middle, sum / middle.estimate.seconds});
  }
  return chosen;
}

std::vector<BreakdownItem> Analysis::path() const {
  std::vector<BreakdownItem> sums;
  const auto add = [&](const std::string& cause, double seconds) {
    const auto found = std::ranges::find(sums, cause, &BreakdownItem::name);
    (found == sums.end() ? sums.emplace_back(BreakdownItem{cause}) : *found).seconds += seconds;
  };
  for (const auto& [operation, calls] : sample()) {
    const Analysed& one = *operation;
    const Case& item = one.bound.item;
    const auto [lowered, alone] = predict(item, *one.bound.platform);
    for (const BreakdownItem& step : breakdown(lowered.kernels, lowered.main, lowered.roofline,
                                               one.bound.platform->machine(), item.run))
      add(step.name, calls * step.seconds);
    if (one.bound.beside) add("what runs beside", calls * (one.estimate.seconds - alone.seconds));
  }
  return sums;
}

std::vector<HardwareChange> Analysis::changes() const {
  const double before = seconds();
  std::vector<HardwareChange> sums;
  for (const auto& [operation, calls] : sample()) {
    const Analysed& one = *operation;
    if (one.bound.beside) continue;
    for (const HardwareChange& change :
         rank_hardware_changes(one.bound.item, *one.bound.platform)) {
      const auto found = std::ranges::find(sums, change.key, &HardwareChange::key);
      (found == sums.end() ? sums.emplace_back(HardwareChange{change.key, change.factor, before})
                           : *found)
          .seconds += calls * (change.seconds - one.estimate.seconds);
    }
  }
  std::ranges::stable_sort(sums, {}, &HardwareChange::seconds);
  return sums;
}

}  // namespace warpline
