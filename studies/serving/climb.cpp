#include "studies/serving/climb.hpp"

#include "studies/serving/cost_curve.hpp"

namespace warpline {
namespace {

constexpr Count kMostUsers = 1 << 16;
constexpr double kCloseEnough = 0.03;
constexpr double kRoughlyEnough = 0.34;

/// Whether further users would only queue.
bool is_full(const Serving& point, const Trials& earlier) {
  if (point.concurrency >= kMostUsers) return true;
  if (!point.run) return point.limit != BatchLimit::concurrency;
  return point.limit != BatchLimit::concurrency && !earlier.met.empty() &&
         point.requests_per_second < (1 + kCloseEnough) * earlier.met.back().requests_per_second;
}

}  // namespace

double targeted_tpot(const Serving& point, const ServeRequest& request) {
  const double percentile = request.queue.percentile;
  return point.run && percentile > 0 ? point.run->tpot.percentile(percentile) : point.tpot();
}

double targeted_ttft(const Serving& point, const ServeRequest& request) {
  const double percentile = request.queue.percentile;
  return point.run && percentile > 0 ? point.run->ttft.percentile(percentile) : point.ttft;
}

double excess_latency(const Serving& point, const ServeRequest& request) {
  return std::max(request.max_tpot > 0 ? targeted_tpot(point, request) / request.max_tpot : 0,
                  request.max_ttft > 0 ? targeted_ttft(point, request) / request.max_ttft : 0);
}

bool Trials::add(Serving point, const ServeRequest& request) {
  ++tried;
  const double excess = excess_latency(point, request);
  // An overloaded server's queue grows for as long as the traffic lasts.
  const bool meets = excess <= 1 && !(point.run && point.run->capacity);
  if (meets) {
    met.push_back(std::move(point));
  } else if (!nearest || excess < excess_latency(*nearest, request)) {
    nearest = std::move(point);
  }
  return meets;
}

void Trials::add(Trials others, const ServeRequest& request) {
  const Count all = tried + others.tried;
  std::ranges::move(others.met, std::back_inserter(met));
  if (others.nearest) add(*std::move(others.nearest), request);
  tried = all;
  if (refusal.empty()) refusal = std::move(others.refusal);
  if (warnings.empty()) warnings = std::move(others.warnings);
}

std::vector<Serving> pareto_points(std::vector<Serving> points) {
  std::ranges::stable_sort(points, {}, &Serving::tpot);
  std::vector<Serving> front;
  for (Serving& point : points) {
    if (front.empty() || gpu_throughput(point) > gpu_throughput(front.back()))
      front.push_back(std::move(point));
  }
  return front;
}

Trials climb(const ServeRequest& request, Count ranks, Stride stride,
             const std::function<Serving(Count)>& serve_users) {
  Trials trials;
  if (request.concurrency > 0) {
    trials.add(serve_users(request.concurrency), request);
    return trials;
  }
  // Latency grows with the batch, so the first that misses the target ends the climb.
  const auto next = [&](Count batch) {
    return stride == Stride::rough ? 4 * batch : half_octave_around(batch).second;
  };
  Count met = 0;
  Count missed = 1;
  for (;; met = std::exchange(missed, next(missed))) {
    Serving point = serve_users(missed * ranks);
    const bool full = is_full(point, trials);
    if (full && !point.run) {  // the steady state knows how many fit
      missed = ceil_div(point.running, ranks);
      point = serve_users(point.running);
    }
    if (!trials.add(std::move(point), request)) break;
    if (full) return trials;
  }
  const std::size_t climbed = trials.met.size();
  const double enough = stride == Stride::rough ? kRoughlyEnough : kCloseEnough;
  while (real(missed - met) > std::max(1.0, enough * real(met))) {
    const Count middle = (met + missed) / 2;
    (trials.add(serve_users(middle * ranks), request) ? met : missed) = middle;
  }
  if (trials.met.size() > climbed + 1)
    trials.met.erase(trials.met.begin() + std::ptrdiff_t(climbed), trials.met.end() - 1);
  return trials;
}

}  // namespace warpline
