// What `serve` takes for a request-level run, besides its traffic.
#pragma once

#include <optional>

#include "base/schema.hpp"

namespace warpline {

/// Prefill workers. The deployment then describes one decode worker. 0 takes the default.
struct Disaggregation {
  Count prefill_workers = 0;
  Count decode_workers = 0;
  Count prefill_tp = 0;
  Count prefill_dp = 0;
  Count prefill_ep = 0;
  Count prefill_chunk = 0;
  std::string prefill_hw;

  bool operator==(const Disaggregation&) const = default;
  static const Schema<Disaggregation>& schema();
};

struct QueueOptions {
  Count pp = 1;
  Count max_batch = 0;
  Count poll_steps = 0;
  Count draft_tokens = 0;
  double acceptance = 0;
  Count max_draft_tokens = 0;
  std::optional<bool> disaggregate;  ///< in a search; by default it tries both
  double slo_ttft = 0;               ///< seconds; the limits that goodput counts, or 0
  double slo_tpot = 0;
  double percentile = 0;  ///< that max_ttft and max_tpot hold for; 0 for the means
  Disaggregation workers;

  bool operator==(const QueueOptions&) const = default;
  static const Schema<QueueOptions>& schema();
};

}  // namespace warpline
