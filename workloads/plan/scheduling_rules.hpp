// How a serving engine builds its steps, as its recipe states it. studies/serving/ follows these
// rules request by request.
#pragma once

#include "base/schema.hpp"

namespace warpline {

struct SchedulingRules {
  Count budget = 0;             ///< most tokens in a rank's step; 0 if the recipe has no such rules
  Count large_budget = 0;       ///< replaces `budget` on a GPU with at least `large_memory`
  double large_memory = 0;      ///< bytes
  bool divides_budget = false;  ///< data-parallel ranks that step together share one budget
  Count prefill_budget = 0;     ///< the budget of a prefill-only worker
  bool mixed = true;            ///< a step holds prompts and decodes; otherwise prompts go first
  bool chunking = true;         ///< a prompt may be cut to fit a step
  Count max_running = 0;        ///< on a rank
  /// The host plans a step while the one before runs, so a new request misses both.
  bool overlap = true;
  bool deals_in_turn = false;  ///< ranks get requests round-robin, and not by their load
  Count align_steps = 0;       ///< most steps that a prompt waits until every rank has one

  Counts graph_sizes;                ///< tokens of the captured graphs, in ascending order
  bool graphs_with_prompts = false;  ///< steps with prompts use them too

  Count block = 0;  ///< tokens in a block of the KV cache
  /// A new request is admitted only if the KV cache has room for this share of the running
  /// requests' remaining output. The share falls to `least_output_reserve` over `reserve_steps`
  /// decode steps, and starts again after a pre-emption.
  double output_reserve = 0;
  double least_output_reserve = 0;
  Count reserve_steps = 0;
  double draft_acceptance = 0;  ///< the chance that a draft is kept, if those before it were

  static const Schema<SchedulingRules>& schema();
};

}  // namespace warpline
