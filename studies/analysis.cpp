#include "studies/analysis.hpp"

#include <numeric>

#include <fmt/core.h>

#include "studies/wording.hpp"

namespace warpline {
namespace {

constexpr std::size_t kMostExplained = 500;
constexpr std::size_t kMostRunTwice = 20'000;

struct StandIn {
  const Analysed* operation;
  double calls;  ///< scaled to give the total time of the operations that it represents
};

/// Explaining one operation costs dozens of predictions. So a long list is reduced to a sample with
/// the same total time.
std::vector<StandIn> sample_of(const std::vector<Analysed>& operations) {
  const double stride =
      operations.size() > kMostExplained ? total_seconds(operations) / kMostExplained : 0;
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

std::vector<BreakdownItem> path_of(std::span<const StandIn> sample) {
  std::vector<BreakdownItem> sums;
  const auto add = [&](const std::string& cause, double seconds) {
    const auto found = std::ranges::find(sums, cause, &BreakdownItem::name);
    (found == sums.end() ? sums.emplace_back(BreakdownItem{cause}) : *found).seconds += seconds;
  };
  for (const auto& [operation, calls] : sample) {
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

std::vector<HardwareChange> changes_of(std::span<const StandIn> sample, double before) {
  std::vector<HardwareChange> sums;
  for (const auto& [operation, calls] : sample) {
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

void find_ceilings(Analysis& analysis) {
  analysis.compute = compute_ceilings(analysis.platform());
  analysis.memory = memory_ceilings(analysis.platform());
}

std::shared_ptr<const Analysis> before_changes(const Analysis& after) {
  if (after.platform().changes().empty() || after.operations.size() > kMostRunTwice) return nullptr;
  Analysis before{.label = after.label + ", unchanged", .phase = after.phase};
  before.operations.reserve(after.operations.size());
  try {
    // Operations on one GPU may differ in the recipe files that their platforms have loaded.
    std::map<const Platform*, std::shared_ptr<const Platform>> unchanged;
    for (const Analysed& one : after.operations) {
      std::shared_ptr<const Platform>& platform = unchanged[one.bound.platform.get()];
      if (!platform) platform = std::make_shared<Platform>(without_changes(*one.bound.platform));
      before.operations.emplace_back(BoundCase{one.bound.item, platform, one.bound.beside},
                                     one.name, one.calls);
    }
  } catch (const InputError&) {  // it runs only with the changes
    return nullptr;
  }
  find_ceilings(before);
  return std::make_shared<const Analysis>(std::move(before));
}

}  // namespace

Platform without_changes(const Platform& platform) {
  Platform unchanged = platform;
  for (const Platform::Change& change : platform.changes())
    unchanged.set(change.key, change.before);
  return unchanged;
}

Analysis what_if(Analysis before, Analysis after) {
  find_ceilings(before);
  find_ceilings(after);
  after.before = std::make_shared<const Analysis>(std::move(before));
  return after;
}

std::string described(const BoundCase& bound) {
  const auto words = [](const Case& item) { return operation_of(item).describe_problem(item); };
  return bound.beside ? words(bound.item) + "; beside it, " + words(*bound.beside)
                      : words(bound.item);
}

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
  const Evidence evidence = evidence_for(bound.item, prediction.lowered, *bound.platform);
  validated = evidence.applies;
  interval = evidence.interval(estimate.seconds);
}

double Analysed::flop() const {
  if (roofline.carrier != Resource::dram) return 0;
  return roofline.flop > 0 ? roofline.flop : 2 * real(kWarpThreads) * estimate.work[Resource::fma];
}

void file_under_gpu(std::vector<Analysis>& analyses, Analysed one) {
  const Platform& platform = *one.bound.platform;
  auto home = std::ranges::find_if(analyses, [&](const Analysis& other) {
    return &other.platform() == &platform || other.platform().is_like(platform);
  });
  const auto namesakes = [&] {
    return std::ranges::count_if(analyses, [&](const Analysis& other) {
      return other.platform().name() == platform.name();
    });
  };
  if (home == analyses.end()) {
    if (analyses.size() == kMostCompared)
      throw InputError(fmt::format(
          "a page compares {} GPUs or variants at most; report a sweep for more", kMostCompared));
    const Count earlier = namesakes();
    home = analyses.insert(
        home,
        {earlier == 0 ? file_label(platform.name())
                      : fmt::format("{} (variant {})", file_label(platform.name()), earlier + 1)});
  }
  home->operations.push_back(std::move(one));
}

double total_seconds(std::span<const Analysed> operations) {
  return std::transform_reduce(operations.begin(), operations.end(), 0.0, std::plus(),
                               std::mem_fn(&Analysed::total_seconds));
}

void Analysis::add(const Plan& plan, const std::shared_ptr<const Platform>& platform) {
  for (const Segment& segment : plan.segments) {
    for (const Node& node : segment.graph) {
      BoundCase bound{node.item, platform};
      bound.item.run = plan.conditions;
      Analysed one = at_place(
          node.name, [&] { return Analysed(bound, node.name, segment.copies * segment.runs); });
      const auto like = std::ranges::find(operations, one.name, &Analysed::name);
      if (like != operations.end() && like->problem == one.problem) {
        like->calls += one.calls;
        continue;
      }
      if (like != operations.end() && !segment.layers.empty())
        one.name += fmt::format(", as in layer {}", segment.layers.front());
      operations.push_back(std::move(one));
    }
  }
}

void Analysis::complete() {
  std::vector<Analysed*> order;  // sorts pointers, since an Analysed is costly to move
  order.reserve(operations.size());
  for (Analysed& one : operations) order.push_back(&one);
  std::ranges::stable_sort(order, std::greater(), &Analysed::total_seconds);
  std::vector<Analysed> sorted;
  sorted.reserve(order.size());
  for (Analysed* one : order) sorted.push_back(std::move(*one));
  operations = std::move(sorted);

  const std::vector<StandIn> sample = sample_of(operations);
  sampled = sample.size();
  path = path_of(sample);
  changes = changes_of(sample, seconds());
  find_ceilings(*this);
  before = before_changes(*this);
}

double Analysis::seconds() const { return total_seconds(operations); }

Amounts<Limiter> Analysis::attributed() const {
  Amounts<Limiter> sum;
  for (const Analysed& one : operations) sum += one.estimate.attributed * one.calls;
  return sum;
}

}  // namespace warpline
