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
  double scores = 0;  ///< each chunk's tokens times its prompt's, up to the chunk's middle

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
  Count padded_tokens = 0;  ///< of the busiest rank, up to the size of a CUDA graph
  Count all_tokens = 0;     ///< of all ranks
  Count all_decoding = 0;   ///< sequences of all ranks
  Count decoders = 0;       ///< requests that wait for a token, whether or not they get one now
};

struct StepSeconds {
  double layers = 0;  ///< which pipeline stages divide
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
  /// The seconds for which the cache of that many tokens, from a prefill worker, holds a rank's
  /// link.
  virtual double receive(Count tokens) = 0;
};

}  // namespace warpline
