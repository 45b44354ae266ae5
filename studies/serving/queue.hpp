// The request queue: a discrete-event simulation of clients, front ends and workers. It has no
// formula for a step on the GPUs, and asks a StepTimer for each.
#pragma once

#include <optional>

#include "base/amounts.hpp"
#include "studies/serving/gap_histogram.hpp"
#include "studies/serving/rank.hpp"

namespace warpline {

/// An engine's costs on the host, in seconds; see EngineRecipe.
struct HostCosts {
  double step = 0;
  double request = 0;
  double launches = 0;  ///< to launch a whole step's kernels without a CUDA graph
  double arrival = 0;
  double arrival_token = 0;
  double reply = 0;
};

/// Identical workers. A worker is one running engine, whose ranks step together.
struct WorkerPool {
  StepTimer* timer = nullptr;
  RankRules rules;
  Count workers = 1;
  Count ranks = 1;
  /// A pipeline keeps as many batches in flight as it has stages, each with its own requests.
  Count stages = 1;
  Count poll_steps = 1;  ///< decode steps between checks for new requests
};

struct Server {
  WorkerPool pool;
  std::optional<WorkerPool> prefill;  ///< runs prefill, and sends the KV caches to `pool`
  bool prefilled = false;             ///< prefill runs elsewhere, and takes no time
  HostCosts host;
};

/// As the client sees them, in seconds.
struct RequestTimes {
  double sent = 0;
  double first_token = 0;
  double end = 0;
};

/// Sums over a pool's steps.
struct PoolRecord {
  Count steps = 0;
  double busy_seconds = 0;     ///< from each step's start to its end
  double running_seconds = 0;  ///< each step's seconds times its running requests
  double decoder_seconds = 0;  ///< the same for the requests that wait for a further token
  double decoder_seconds_with_prompts = 0;  ///< in steps that hold a prompt
  double decoders = 0;
  double decoders_with_prompts = 0;
  Amounts<Blocked> blocked;   ///< a rank's busy seconds, by what kept a request waiting
  RankCounts counts;          ///< of all ranks, with the largest peak
  double leftover_bytes = 0;  ///< still held at the end, which must be none
  std::pair<WorkerStep, double> largest_prompt_step;  ///< with its seconds
  std::pair<WorkerStep, double> largest_decode_step;
};

struct QueueRecord {
  std::vector<RequestTimes> requests;
  GapHistogram gaps;  ///< inter-token latencies
  PoolRecord pool;
  PoolRecord prefill;
  double front_end_seconds = 0;  ///< busy, in the mean over the workers
};

/// Throws an InputError if a request can never run. `progress` gets the count of ended requests.
QueueRecord run_queue(const Server& server, const RequestTraffic& traffic,
                      const std::function<void(Count done, Count total)>& progress = {});

}  // namespace warpline
