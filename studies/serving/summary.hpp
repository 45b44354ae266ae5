// What a benchmark's client would report of a run.
#pragma once

#include "studies/serving/queue.hpp"

namespace warpline {

/// One latency, such as TTFT, for each request, in seconds.
class Latencies {
 public:
  Latencies() = default;
  explicit Latencies(std::vector<double> seconds);

  /// Both return 0 if there are no requests.
  [[nodiscard]] double mean() const { return mean_; }
  [[nodiscard]] double percentile(double percent) const;

 private:
  std::vector<double> sorted_;
  double mean_ = 0;
};

struct RunSummary {
  Count requests = 0;
  double seconds = 0;  ///< from the first request to the last token
  double mean_input = 0;
  double mean_output = 0;
  Latencies ttft;
  Latencies tpot;  ///< of the requests that have a second token
  double itl_p50 = 0;
  double itl_p99 = 0;
  double goodput = 0;       ///< requests a second that met both limits
  double offered_rate = 0;  ///< requests a second; 0 in a closed loop
  /// If requests arrived faster than the server took them: the requests a second that it did take.
  std::optional<double> capacity;
  double prefix_hit_share = 0;  ///< of the prompts' tokens
  Count preemptions = 0;
  double cache_share = 0;  ///< of its capacity, at the fullest rank's peak
  Count budget = 0;        ///< most tokens in a rank's step
  double acceptance = 1;
  /// When a few hundred evenly spaced requests were sent, and their TTFTs.
  std::vector<std::pair<double, double>> sampled_ttfts;
};

/// The limits, in seconds, define goodput; 0 means no limit.
RunSummary summarise(const QueueRecord& record, const Server& server, const RequestTraffic& traffic,
                     double ttft_limit, double tpot_limit);

}  // namespace warpline
