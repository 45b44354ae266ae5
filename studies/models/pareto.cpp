#include "studies/models/pareto.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

namespace warpline {
namespace {

constexpr Count kUsualGpus = 8;
constexpr Count kMostUsers = 1 << 16;
constexpr double kCloseEnough = 0.03;  // of the largest batch that meets the target
constexpr std::array kReplications{1.0, 1.125, 1.25, 1.5};

/// The given value, or else the powers of two that divide `gpus`, and `gpus` itself.
Counts ways_to_divide(Count gpus, Count given) {
  if (given > 0) return {given};
  Counts ways;
  for (Count each = 1; each < gpus && gpus % each == 0; each *= 2) ways.push_back(each);
  ways.push_back(gpus);
  return ways;
}

/// 1, 2, 3, 4, 6, 8, 12 and so on.
Count next_batch(Count batch) {
  return batch + std::max<Count>(static_cast<Count>(std::bit_floor(as_size(batch))) / 2, 1);
}

class Search {
 public:
  Search(const ServeRequest& request, const Model& model, const Platform& platform)
      : request_(request), given_(request.run), model_(model), platform_(platform) {}

  ParetoFront run() {
    Deployment trial = given_;
    const bool sized = given_.tp + given_.dp > 0;
    trial.gpus =
        or_else(given_.gpus, sized ? or_else(given_.tp, 1) * or_else(given_.dp, 1) : kUsualGpus);
    for (const Count tp : ways_to_divide(trial.gpus, sized ? trial.completed(model_).tp : 0)) {
      trial.tp = tp;
      for (const Count ep :
           ways_to_divide(trial.gpus, or_else(given_.ep, model_.experts > 0 ? 0 : 1))) {
        trial.ep = ep;
        try_replications(trial);
      }
    }
    if (met_.empty()) refuse();
    std::ranges::stable_sort(met_, {}, &Serving::tpot);
    for (Serving& point : met_) {
      if (front_.points.empty() ||
          point.requests_per_second > front_.points.back().requests_per_second)
        front_.points.push_back(std::move(point));
    }
    return std::move(front_);
  }

 private:
  /// Spare slots are tried where each GPU has experts of its own, rounded up to what divides.
  void try_replications(Deployment trial) {
    if (given_.replication > 0 || trial.ep == 1 || trial.ep < trial.gpus ||
        is_path(given_.placement))
      return try_policies(trial);
    for (const double replication : kReplications) {
      const Count slots = round_up(rounded(real(model_.experts) * replication), trial.ep);
      const double exact = real(slots) / real(model_.experts);
      if (std::exchange(trial.replication, exact) != exact) try_policies(trial);
    }
  }

  void try_policies(const Deployment& trial) {
    try {
      const DeployedModel deployed(trial, model_, platform_);
      front_.warnings = deployed.warnings();
      const Policy usual = *deployed.deployment().policy;
      try_batches(deployed, usual);
      if (given_.policy || usual != Policy::eplb || deployed.replication() == 1) return;
      try_batches(deployed, Policy::metro);
      if (deployed.deployment().exchanges()) try_batches(deployed, Policy::nearest);
    } catch (const MissingInput&) {
      throw;
    } catch (const InputError& error) {
      if (trial.replication <= std::max(given_.replication, 1.0) || last_refusal_.empty())
        last_refusal_ = error.what();
    }
  }

  /// Latency grows with the batch, so the first that misses the target ends the climb.
  void try_batches(const DeployedModel& deployed, Policy policy) {
    if (request_.concurrency > 0) {
      keep_if_met(serve(deployed, request_, policy, request_.concurrency));
      return;
    }
    const Count replicas = deployed.deployment().dp;
    const auto at = [&](Count batch) {
      return serve(deployed, request_, policy, batch * replicas);
    };
    Count met = 0;
    Count missed = 1;
    for (;; met = std::exchange(missed, next_batch(missed))) {
      Serving point = at(missed);
      const bool is_full =
          point.limit != BatchLimit::concurrency || point.concurrency >= kMostUsers;
      if (is_full) missed = ceil_div(point.running, replicas);
      if (!keep_if_met(is_full ? serve(deployed, request_, policy, point.running)
                               : std::move(point)))
        break;
      if (is_full) return;
    }
    const std::size_t climbed = met_.size();
    while (real(missed - met) > std::max(1.0, kCloseEnough * real(met))) {
      const Count middle = (met + missed) / 2;
      (keep_if_met(at(middle)) ? met : missed) = middle;
    }
    if (met_.size() > climbed + 1)
      met_.erase(met_.begin() + std::ptrdiff_t(climbed), met_.end() - 1);
  }

  bool keep_if_met(Serving point) {
    ++front_.tried;
    const bool meets = excess(point) <= 1;
    if (meets) {
      met_.push_back(std::move(point));
    } else if (!nearest_ || excess(point) < excess(*nearest_)) {
      nearest_ = std::move(point);
    }
    return meets;
  }

  /// Latency over its target, for the target that is missed by most.
  [[nodiscard]] double excess(const Serving& point) const {
    return std::max(request_.max_tpot > 0 ? point.tpot() / request_.max_tpot : 0,
                    request_.max_ttft > 0 ? point.ttft / request_.max_ttft : 0);
  }

  [[noreturn]] void refuse() const {
    if (!nearest_) throw InputError(last_refusal_);
    const bool by_tpot = request_.max_tpot > 0 && nearest_->tpot() > request_.max_tpot;
    const auto text = [](double seconds) {
      return format_quantity(seconds, Dimension::duration, 4);
    };
    throw InputError(fmt::format(
        "{} '{}' cannot be met on {}: the nearest is a TPOT of {} and a TTFT of {}, with tp {} and "
        "concurrency {}",
        by_tpot ? "max_tpot" : "max_ttft", text(by_tpot ? request_.max_tpot : request_.max_ttft),
        counted(nearest_->deployment.gpus, "GPU"), text(nearest_->tpot()), text(nearest_->ttft),
        nearest_->deployment.tp, nearest_->concurrency));
  }

  const ServeRequest& request_;
  const Deployment& given_;
  const Model& model_;
  const Platform& platform_;
  std::vector<Serving> met_;
  std::optional<Serving> nearest_;
  std::string last_refusal_;
  ParetoFront front_;
};

}  // namespace

ParetoFront search_serving(const ServeRequest& request, const Model& model,
                           const Platform& platform) {
  return Search(request, model, platform).run();
}

ParetoFront serve_or_search(const ServeRequest& request, const Model& model,
                            const Platform& platform) {
  if (request.has_target()) return search_serving(request, model, platform);
  const DeployedModel deployed(request.run, model, platform);
  return {{serve(deployed, request, *deployed.deployment().policy, request.concurrency)},
          1,
          deployed.warnings()};
}

}  // namespace warpline
