// What the request queue asks of the GPUs: how long a step takes.
#pragma once

#include "base/arithmetic.hpp"

namespace warpline {

/// What one rank runs in a step.
struct RankStep {
  Count decoding = 0;  ///< sequences
  Count context = 0;   ///< their tokens, in all
  Count chunks = 0;    ///< of prompts
  Count prompt_tokens = 0;
  double scores = 0;  ///< attention scores: sum of chunk tokens x mean context

  void add_chunk(Count tokens, Count before) {
    ++chunks;
    prompt_tokens += tokens;
    scores += real(tokens) * (real(before) + real(tokens) / 2);
  }
  [[nodiscard]] Count tokens(Count drafts) const { return decoding * (drafts + 1) + prompt_tokens; }
};

/// One step of a worker, whose ranks wait for the busiest.
struct WorkerStep {
  RankStep busiest;
  Count padded_tokens = 0;  ///< the busiest rank's, padded to a CUDA graph's size
  Count all_tokens = 0;     ///< of all ranks
  Count all_decoding = 0;   ///< sequences of all ranks
  Count decoders = 0;       ///< requests that wait for a token, whether or not they get one now
};

struct StepSeconds {
  double layers = 0;  ///< all layers; divided among the pipeline stages
  double end = 0;     ///< the output head and any drafts, on the last stage
  double send = 0;    ///< from one stage to the next
};

class StepTimer {
 public:
  StepTimer() = default;
  StepTimer(const StepTimer&) = delete;
  StepTimer& operator=(const StepTimer&) = delete;
  virtual ~StepTimer() = default;

  virtual StepSeconds time(const WorkerStep& step) = 0;
  /// How long a rank's link is busy receiving the KV cache of that many tokens from a prefill
  /// worker.
  virtual double receive(Count tokens) = 0;
};

}  // namespace warpline
