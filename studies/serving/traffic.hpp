// The requests that a server gets: their times, their lengths, and what their prompts share.
#pragma once

#include "base/schema.hpp"

namespace warpline {

inline constexpr Count kMostRequests = 5'000'000;
inline constexpr Count kMostRequestTokens = 1 << 24;
/// Tokens that one of a trace's prefix hashes stands for, as in Mooncake's traces.
inline constexpr Count kHashedTokens = 512;

struct ClientRequest {
  double arrival = 0;  ///< seconds from the first request
  Count input = 0;     ///< tokens
  Count output = 0;
  Count known_prefix = 0;  ///< tokens of the prompt that the server is taken to have cached
  Counts hashes;           ///< one per kHashedTokens; equal hashes mean equal prefixes
  Count line = 0;          ///< in the trace's file; 0 for a synthetic request
};

struct RequestTraffic {
  std::vector<ClientRequest> requests;  ///< by arrival
  Count most_in_flight = 0;             ///< the client's limit on concurrent requests; 0 for none
  std::string file;                     ///< the trace's path, if any

  /// Requests a second; 0 if they all arrive at once, as a closed loop's do.
  [[nodiscard]] double offered_rate() const;
  /// Of a prompt and of a reply, rounded.
  [[nodiscard]] std::pair<Count, Count> mean_lengths() const;
};

/// What makes traffic, besides the mean lengths and the count of users.
struct TrafficOptions {
  double length_spread = 0;
  Count requests_per_user = 0;  ///< 0 for the usual benchmark's 10
  double arrival_rate = 0;      ///< requests a second; 0 for a closed loop or a trace's own times
  double burstiness = 1;        ///< the shape of the gaps' gamma distribution; 1 is Poisson
  Count request_count = 0;
  std::string requests;                   ///< a trace's file
  std::optional<double> prefix_hit_rate;  ///< if it is not given, a trace's hashes decide

  bool operator==(const TrafficOptions&) const = default;
  static const Schema<TrafficOptions>& schema();
};

struct TrafficSizes {
  Count input_len = 0;
  Count output_len = 0;
  Count concurrency = 0;
  Count seed = 0;
};

/// Throws InputError if something is missing, at odds or past a limit.
RequestTraffic make_traffic(const TrafficOptions& options, const TrafficSizes& sizes);

}  // namespace warpline
