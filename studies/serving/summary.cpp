#include "studies/serving/summary.hpp"

#include <numeric>

#include "base/statistics.hpp"
#include "base/units.hpp"

namespace warpline {
namespace {

/// The requests served per second, if the queue keeps growing. The requests are split into thirds.
/// The mean wait for a first token must grow from the first third to the second. From the second to
/// the last, it must grow by over 3% of the time between their arrivals. Requiring both rules out a
/// passing burst.
std::optional<double> capacity_if_overloaded(const QueueRecord& record,
                                             const RequestTraffic& traffic) {
  constexpr double kLeastExcess = 0.03;  // of the offered rate over the capacity
  constexpr std::size_t kLeastRequests = 30;
  const std::size_t count = traffic.requests.size();
  if (traffic.offered_rate() == 0 || count < kLeastRequests) return std::nullopt;
  const std::size_t third = count / 3;
  const auto means = [&](std::size_t first) {
    std::pair<double, double> sums;
    for (std::size_t id = first; id < first + third; ++id) {
      sums.first += traffic.requests[id].arrival / static_cast<double>(third);
      sums.second += record.requests[id].first_token / static_cast<double>(third);
    }
    return sums;
  };
  const auto [early_arrival, early_token] = means(0);
  const auto [middle_arrival, middle_token] = means(third);
  const auto [late_arrival, late_token] = means(2 * third);
  const bool keeps_growing =
      middle_token - early_token > middle_arrival - early_arrival &&
      late_token - middle_token > (1 + kLeastExcess) * (late_arrival - middle_arrival);
  if (!keeps_growing) return std::nullopt;
  // The first requests found the server empty, so only the later ones show its rate.
  return static_cast<double>(third) / (late_token - middle_token);
}

}  // namespace

Latencies::Latencies(std::vector<double> seconds) : sorted_(std::move(seconds)) {
  std::ranges::sort(sorted_);
  if (!sorted_.empty())
    mean_ = std::accumulate(sorted_.begin(), sorted_.end(), 0.0) / real(std::ssize(sorted_));
}

double Latencies::percentile(double percent) const {
  return sorted_.empty() ? 0 : quantile(sorted_, percent / kPercent);
}

RunSummary summarise(const QueueRecord& record, const Server& server, const RequestTraffic& traffic,
                     double ttft_limit, double tpot_limit) {
  RunSummary summary{.requests = std::ssize(traffic.requests)};
  std::vector<double> ttfts;
  std::vector<double> tpots;
  constexpr Count kMostSamples = 400;
  const std::size_t sample_stride = as_size(ceil_div(summary.requests, kMostSamples));
  Count good = 0;
  Count inputs = 0;
  Count outputs = 0;
  for (std::size_t id = 0; id < traffic.requests.size(); ++id) {
    const auto& [sent, first_token, end] = record.requests[id];
    const ClientRequest& request = traffic.requests[id];
    const double ttft = ttfts.emplace_back(first_token - sent);
    const double tpot =
        request.output > 1 ? tpots.emplace_back((end - first_token) / real(request.output - 1)) : 0;
    if ((ttft_limit == 0 || ttft <= ttft_limit) && (tpot_limit == 0 || tpot <= tpot_limit)) ++good;
    if (id % sample_stride == 0) summary.sampled_ttfts.emplace_back(sent, ttft);
    summary.seconds = std::max(summary.seconds, end);
    inputs += request.input;
    outputs += request.output;
  }
  summary.mean_input = real(inputs) / real(summary.requests);
  summary.mean_output = real(outputs) / real(summary.requests);
  summary.ttft = Latencies(std::move(ttfts));
  summary.tpot = Latencies(std::move(tpots));
  summary.itl_p50 = record.gaps.quantile(0.5);
  summary.itl_p99 = record.gaps.quantile(0.99);
  summary.goodput = real(good) / summary.seconds;
  summary.offered_rate = traffic.offered_rate();
  summary.capacity = capacity_if_overloaded(record, traffic);

  const RankCounts& counts = record.pool.counts;
  const RankRules& rules = server.pool.rules;
  summary.prefix_hit_share =
      real(counts.cached_tokens + record.prefill.counts.cached_tokens) / real(inputs);
  summary.preemptions = counts.preemptions;
  summary.cache_share = counts.peak_bytes / rules.cache.capacity;
  summary.budget = rules.scheduling.budget;
  summary.acceptance = rules.acceptance;
  return summary;
}

}  // namespace warpline
