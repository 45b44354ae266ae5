#include "studies/serving/traffic.hpp"

#include <cmath>

#include <boost/random/gamma_distribution.hpp>
#include <boost/random/mersenne_twister.hpp>
#include <fmt/core.h>

#include "base/random.hpp"
#include "studies/serving/request_trace.hpp"

namespace warpline {
namespace {

constexpr Count kUsualRequestsPerUser = 10;  // as in InferenceX's benchmarks
/// By default, random arrivals last kUsualSeconds and number at least kLeastArrivals, so that a
/// queue has time to build up. For long replies they last kSecondsForReplyToken per output token
/// instead, which is some tens of request lifetimes.
constexpr double kUsualSeconds = 300;
constexpr double kSecondsForReplyToken = 0.5;
constexpr Count kLeastArrivals = 1000;
constexpr Count kMostUsualArrivals = 100'000;
constexpr double kNanoseconds = 1e9;

Count count_of_requests(const TrafficOptions& options, const TrafficSizes& sizes) {
  if (options.request_count > 0) return options.request_count;
  if (options.arrival_rate > 0) {
    const double seconds = std::max(kUsualSeconds, kSecondsForReplyToken * real(sizes.output_len));
    return std::clamp(rounded(options.arrival_rate * seconds), kLeastArrivals, kMostUsualArrivals);
  }
  const Count concurrency = sizes.concurrency;
  if (concurrency == 0) {
    throw MissingInput(
        "concurrency is missing: give it, an arrival_rate, a file of requests, or a max_tpot to "
        "search for",
        "concurrency");
  }
  const Count each = or_else(options.requests_per_user, kUsualRequestsPerUser);
  if (concurrency * each <= kMostRequests) return concurrency * each;
  throw InputError(fmt::format("concurrency '{}' times requests_per_user '{}' is over the limit of "
                               "{} requests in a run",
                               concurrency, each, kMostRequests),
                   "requests_per_user");
}

std::vector<ClientRequest> made_up(const TrafficOptions& options, const TrafficSizes& sizes) {
  require_given("serve", {{"input_len", sizes.input_len}, {"output_len", sizes.output_len}});
  if (options.arrival_rate == 0 && options.burstiness != 1)
    throw MissingInput("arrival_rate is missing, and burstiness describes its gaps",
                       "arrival_rate");
  if (options.arrival_rate > 0 && options.requests_per_user > 0) {
    throw InputError(
        "requests_per_user is for a closed loop; with an arrival_rate, give request_count",
        "requests_per_user");
  }
  std::vector<ClientRequest> requests(as_size(count_of_requests(options, sizes)));
  Random random(sizes.seed);
  const auto around = [&](Count mean) {
    const Count reach = std::min(rounded(real(mean) * options.length_spread), mean - 1);
    return mean - reach + random.below(2 * reach + 1);
  };
  for (ClientRequest& request : requests) {
    request.input = around(sizes.input_len);
    request.output = around(sizes.output_len);
  }
  if (options.arrival_rate == 0) return requests;

  // Boost's distributions, unlike the standard library's, are the same on every platform. Whole
  // nanoseconds hide any difference in a logarithm's last bit.
  boost::random::mt19937_64 bits(random.next());
  boost::random::gamma_distribution<double> gap(options.burstiness, 1 / options.burstiness);
  for (std::size_t i = 1; i < requests.size(); ++i) {
    requests[i].arrival =
        requests[i - 1].arrival +
        std::round(gap(bits) / options.arrival_rate * kNanoseconds) / kNanoseconds;
  }
  return requests;
}

void refuse_beside_trace(const TrafficOptions& options, const TrafficSizes& sizes) {
  for (const auto& [name, is_given] : {std::pair("input_len", sizes.input_len > 0),
                                       {"output_len", sizes.output_len > 0},
                                       {"length_spread", options.length_spread > 0},
                                       {"requests_per_user", options.requests_per_user > 0},
                                       {"burstiness", options.burstiness != 1}}) {
    if (!is_given) continue;
    throw InputError(
        fmt::format("{} is given, and the requests in {} have their own lengths and times", name,
                    options.requests),
        name);
  }
}

}  // namespace

double RequestTraffic::offered_rate() const {
  const double span = requests.back().arrival;
  return span > 0 ? real(std::ssize(requests) - 1) / span : 0;
}

std::pair<Count, Count> RequestTraffic::mean_lengths() const {
  Count inputs = 0;
  Count outputs = 0;
  for (const ClientRequest& request : requests) {
    inputs += request.input;
    outputs += request.output;
  }
  const double count = real(std::ssize(requests));
  return {rounded(real(inputs) / count), rounded(real(outputs) / count)};
}

const Schema<TrafficOptions>& TrafficOptions::schema() {
  using T = TrafficOptions;
  constexpr Rule kRequestCount = automatic(between(1, kMostRequests));
  static const auto schema =
      Schema<T>()
          .add("length_spread", &T::length_spread,
               "lengths are uniform within this share of their means", between(0, 1))
          .add("requests_per_user", &T::requests_per_user,
               "requests that each user of a closed loop sends (default 10)", kRequestCount)
          .add("arrival_rate", &T::arrival_rate,
               "requests a second, which arrive at random; it speeds a trace up or slows it down",
               automatic(between(1e-6, 1e6)))
          .add("burstiness", &T::burstiness,
               "shape of the gaps between arrivals: 1 is Poisson, and less is burstier",
               between(0.01, 1e6))
          .add("request_count", &T::request_count,
               "requests in all (default five minutes or more of arrivals, or a whole trace)",
               kRequestCount)
          .add("requests", &T::requests,
               "a trace of requests: Azure's CSV or Mooncake's JSON Lines", automatic())
          .add("prefix_hit_rate", &T::prefix_hit_rate,
               "share of each prompt that is in the prefix cache (default by a trace's hashes)",
               between(0, 1));
  return schema;
}

RequestTraffic make_traffic(const TrafficOptions& options, const TrafficSizes& sizes) {
  RequestTraffic traffic{.most_in_flight = sizes.concurrency, .file = options.requests};
  std::vector<ClientRequest>& requests = traffic.requests;
  if (options.requests.empty()) {
    requests = made_up(options, sizes);
  } else {
    refuse_beside_trace(options, sizes);
    requests = read_request_trace(options.requests);
    if (options.request_count > 0)
      requests.resize(std::min(requests.size(), as_size(options.request_count)));
    if (options.arrival_rate > 0 && traffic.offered_rate() == 0) {
      throw InputError(fmt::format("arrival_rate is '{}', and the requests in {} all have one time",
                                   options.arrival_rate, options.requests),
                       "arrival_rate");
    }
    const double stretch =
        options.arrival_rate > 0 ? traffic.offered_rate() / options.arrival_rate : 1;
    for (ClientRequest& request : requests) request.arrival *= stretch;
  }
  if (!options.prefix_hit_rate) return traffic;
  for (ClientRequest& request : requests) {
    request.hashes.clear();
    request.known_prefix = rounded(*options.prefix_hit_rate * real(request.input));
  }
  return traffic;
}

}  // namespace warpline
