// A branch and bound. The time of a family's forward and backward passes is a lower bound for all
// its layouts. Families are tried from the lowest bound, and skipped once they cannot reach the top
// list.
#include "studies/training/layout_search.hpp"

#include <limits>
#include <numeric>

#include <fmt/core.h>

#include "studies/training/explain.hpp"
#include "studies/training/layout_space.hpp"

namespace warpline {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();
/// Families that run side by side. It is fixed, so that every machine gives the same counts.
constexpr std::size_t kFamiliesAtOnce = 8;

TrainRequest with_even_load(TrainRequest request) {
  request.load.clear();
  request.skew = TrainRequest().skew;
  return request;
}

class LayoutSearch {
 public:
  LayoutSearch(const LayoutQuestion& question, const Model& model, const Platform& platform)
      : question_(question),
        model_(model),
        platform_(platform),
        families_(layout_families(question, model, platform.gpu())),
        bounds_(families_.size(), kNever),
        refusals_(families_.size()) {}

  LayoutFindings run(const Workers& workers) {
    workers.run(families_.size(), [&](std::size_t family) { find_bound(family); });
    std::vector<std::size_t> order(families_.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](std::size_t family) { return bounds_[family] == kNever; });
    std::ranges::stable_sort(order, {}, [&](std::size_t family) { return bounds_[family]; });

    for (std::size_t first = 0; first < order.size(); first += kFamiliesAtOnce) {
      std::vector<LayoutFindings> parts(std::min(kFamiliesAtOnce, order.size() - first));
      Workers{workers.threads}.run(parts.size(),
                                   [&](std::size_t i) { try_family(order[first + i], parts[i]); });
      for (LayoutFindings& part : parts) merge(part);
    }
    if (findings_.timed.empty()) refuse();
    return std::move(findings_);
  }

 private:
  /// The lower bound assumes no pipeline bubble: only the passes' compute and exposed
  /// communication.
  void find_bound(std::size_t family) {
    TrainRequest request = with_even_load(families_[family].front());  // which is the fastest
    request.vpp = 1;
    request.stage_layers.clear();

    try {
      const CompletedRequest completed(model_, request, platform_);
      const TrainingJob& job = completed.job;
      double pass = 0;
      for (const Unit& unit : lower_units(job).units) {
        for (const OperationGraph* graph : {&unit.forward, &unit.backward, &unit.weight_gradients})
          pass += launched_cost(*graph, job).seconds *
                  real(std::max<Count>(std::ssize(unit.layers), 1));
      }
      bounds_[family] = pass * real(job.layout.passes) / real(job.layout.pp);
    } catch (const InputError& error) {
      refusals_[family] = error.what();
    }
  }

  /// What a layout must beat to be listed.
  [[nodiscard]] double time_to_beat() const {
    return std::ssize(findings_.timed) < question_.top
               ? kNever
               : findings_.timed[as_size(question_.top - 1)].seconds();
  }

  void try_family(std::size_t family, LayoutFindings& found) {
    const LayoutFamily& requests = families_[family];
    if (bounds_[family] > time_to_beat()) {
      found.outpaced = std::ssize(requests);
      return;
    }
    // Requests that differ in vpp alone have the same units.
    StepPlan plan;
    std::vector<UnitCosts> costs;
    const TrainRequest* lowered = nullptr;
    std::optional<double> imbalance;  // drawn once, as it is the same for the whole family
    for (const TrainRequest& request : requests) {
      try {
        CompletedRequest completed(model_, imbalance ? with_even_load(request) : request,
                                   platform_);
        completed.job.imbalance = imbalance.emplace(imbalance.value_or(completed.job.imbalance));
        if (lowered == nullptr || request.pp != lowered->pp || request.zero != lowered->zero) {
          plan = lower_units(completed.job);
          costs.clear();
          lowered = &request;
        }
        try_layout(plan, costs, completed.job, found);
      } catch (const InputError& error) {
        refusals_[family] = error.what();
      }
    }
  }

  void try_layout(StepPlan& plan, std::vector<UnitCosts>& unit_costs, const TrainingJob& job,
                  LayoutFindings& found) const {
    add_stages(plan, job);
    TrainStep step = untimed_step(plan, job);
    if (!step.fits()) {
      ++found.too_large;
      return keep_nearer(found.nearest_miss, step);
    }
    if (unit_costs.empty()) unit_costs = costs_of(plan.units, job);
    const StepCosts costs(plan, unit_costs, job);
    if (least_step_seconds(costs, job.layout) > time_to_beat()) {
      ++found.outpaced;
      return;
    }
    add_times(step, schedule(plan, costs, job));
    found.timed.push_back(std::move(step));
  }

  static void keep_nearer(std::optional<TrainStep>& nearest, const TrainStep& step) {
    if (!nearest || step.missing_bytes < nearest->missing_bytes) nearest = step;
  }

  void merge(LayoutFindings& part) {
    findings_.too_large += part.too_large;
    findings_.outpaced += part.outpaced;
    if (part.nearest_miss) keep_nearer(findings_.nearest_miss, *part.nearest_miss);
    std::vector<TrainStep>& timed = findings_.timed;
    for (TrainStep& step : part.timed) {
      const auto place = std::ranges::upper_bound(timed, step.seconds(), {}, &TrainStep::seconds);
      timed.insert(place, std::move(step));
    }
  }

  [[noreturn]] void refuse() const {
    const std::string job = fmt::format("{} on gpus '{}'", model_.name, question_.gpus);
    if (const std::optional<TrainStep>& nearest = findings_.nearest_miss) {
      throw InputError(
          fmt::format("no layout of {} fits in memory. The nearest, {}, lacks {:.1f} GB on each "
                      "GPU; give more GPUs",
                      job, describe(nearest->layout), nearest->missing_bytes / kGiga),
          "gpus");
    }
    const auto refusal = std::ranges::find_if(refusals_, [](auto& text) { return !text.empty(); });
    if (refusal != refusals_.end())
      throw InputError(fmt::format("no layout of {} can run: {}", job, *refusal), "gpus");
    throw InputError(fmt::format("no layout of {} has sizes that divide: tp x cp x pp x dp must be "
                                 "gpus, and dp x micro_batch must divide batch '{}'",
                                 job, question_.request.batch),
                     "gpus");
  }

  const LayoutQuestion& question_;
  const Model& model_;
  const Platform& platform_;
  std::vector<LayoutFamily> families_;
  std::vector<double> bounds_;         ///< for each family; kNever if it cannot run
  std::vector<std::string> refusals_;  ///< for each family, why some layout of it cannot run
  LayoutFindings findings_;
};

}  // namespace

LayoutFindings search_layouts(const LayoutQuestion& question, const Model& model,
                              const Platform& platform, const Workers& workers) {
  return LayoutSearch(question, model, platform).run(workers);
}

}  // namespace warpline
