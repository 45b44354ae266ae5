// Continuous batching in its steady state: a fixed number of users, each of whom sends the next
// request when the last one ends.
#pragma once

#include "studies/models/deployed_model.hpp"

namespace warpline {

/// Each field's meaning is in serve.cpp.
struct ServeRequest {
  Deployment run;
  Count input_len = 0;
  Count output_len = 0;
  Count concurrency = 0;
  Count chunk = 8192;
  bool prefill = true;
  bool align_prefill = true;
  double max_tpot = 0;
  double max_ttft = 0;

  [[nodiscard]] bool has_target() const { return max_tpot > 0 || max_ttft > 0; }

  static const Schema<ServeRequest>& schema();
};

/// What keeps more requests from running.
enum class BatchLimit : std::uint8_t { concurrency, memory, chunk };
const Choices& choices_of(BatchLimit);

struct Serving {
  Deployment deployment;  ///< completed
  DataType dtype = DataType::bf16;
  DataType kv_dtype = DataType::bf16;
  Count concurrency = 0;
  Count running = 0;  ///< the others wait
  BatchLimit limit = BatchLimit::concurrency;

  double ttft = 0;          ///< seconds, with the wait for a place
  Amounts<StepPart> parts;  ///< of the mean step that a decoding request sees
  double prefill = 0;       ///< the seconds of it that other requests' prompts add
  double requests_per_second = 0;
  Policy routed_as = Policy::eplb;  ///< in the steps with fewest chunks, as is the next
  std::optional<Dispatch> dispatch;
  double weight_bytes = 0;  ///< of one GPU, as is the next
  double cache_bytes = 0;

  [[nodiscard]] double tpot() const { return parts.sum(); }
};

/// `request` gives the lengths, and not the deployment or the concurrency. Throws InputError.
Serving serve(const DeployedModel& deployed, const ServeRequest& request, Policy policy,
              Count concurrency);

}  // namespace warpline
