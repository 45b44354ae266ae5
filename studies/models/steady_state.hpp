// Continuous batching in its steady state: a fixed number of users, each of whom sends the next
// request when the last one ends.
#pragma once

#include "studies/models/deployed_model.hpp"
#include "studies/serving/options.hpp"
#include "studies/serving/summary.hpp"

namespace warpline {

struct ServeRequest {
  Deployment run;
  Count input_len = 0;
  Count output_len = 0;
  Count concurrency = 0;      ///< users, over all GPUs
  Count chunk = 8192;         ///< most prompt tokens in one replica's step
  bool prefill = true;        ///< false if other GPUs run prefill
  bool align_prefill = true;  ///< replicas that share experts prefill in the same steps
  double max_tpot = 0;        ///< a target in seconds, or 0
  double max_ttft = 0;        ///< a target in seconds, or 0
  double price = 0;           ///< of a GPU-hour, or 0
  // Setting any of these selects the request queue; see studies/serving/simulator.hpp.
  TrafficOptions traffic;
  QueueOptions queue;
  bool is_chunk_given = false;  ///< if false, the request queue uses the engine's token budget

  [[nodiscard]] bool has_target() const { return max_tpot > 0 || max_ttft > 0; }

  static const Schema<ServeRequest>& schema();
};

/// What keeps more requests from running.
enum class BatchLimit : std::uint8_t {
  concurrency,
  memory,
  chunk,
  max_batch,
  prefill_workers,
  front_end,
  arrival_rate
};
const Choices& choices_of(BatchLimit);

/// One of the one or two kinds of step that the server runs.
struct StepKind {
  StepShape shape;
  Policy policy = Policy::eplb;
  std::optional<Dispatch> dispatch;
  double share = 0;  ///< of all steps
  double seconds = 0;
};

struct Serving {
  Deployment deployment;  ///< completed
  DataType dtype = DataType::bf16;
  DataType kv_dtype = DataType::bf16;
  Count concurrency = 0;
  Count running = 0;  ///< the others wait
  BatchLimit limit = BatchLimit::concurrency;

  double ttft = 0;          ///< seconds, including the time queued
  Amounts<StepPart> parts;  ///< of the mean step that a decoding request sees
  double prefill = 0;       ///< seconds of that step due to other requests' prefill
  double requests_per_second = 0;
  Policy routed_as = Policy::eplb;   ///< in the steps with fewest chunks
  std::optional<Dispatch> dispatch;  ///< in the steps with fewest chunks
  double weight_bytes = 0;           ///< on one GPU
  double cache_bytes = 0;            ///< on one GPU
  Amounts<Limiter> limiters;         ///< of the step that `parts` divides up
  double watts = 0;                  ///< of all GPUs
  std::vector<StepKind> steps;
  // Set only by the request queue. `deployment` then describes one pipeline stage of one worker.
  std::shared_ptr<const RunSummary> run;
  QueueOptions queue;
  Count all_gpus = 0;

  [[nodiscard]] Count gpus() const { return or_else(all_gpus, deployment.gpus); }
  [[nodiscard]] double tpot() const { return parts.sum(); }
};

/// Solves the steady state. The request's own deployment and concurrency are ignored in favour of
/// the other arguments. Throws InputError.
Serving serve(const DeployedModel& deployed, const ServeRequest& request, Policy policy,
              Count concurrency);

}  // namespace warpline
