#include "workloads/plan/scheduling_rules.hpp"

namespace warpline {

const Schema<SchedulingRules>& SchedulingRules::schema() {
  using R = SchedulingRules;
  constexpr Rule kTokensOrNone = between(0, 1 << 24);
  constexpr Rule kShareOfAll = between(0, 1);
  static const auto schema =
      Schema<R>()
          .add("budget", &R::budget,
               "most tokens in a rank's step; 0 gives the steady state, with no queue",
               kTokensOrNone)
          .add("large_budget", &R::large_budget, "the budget on a GPU with large_memory",
               kTokensOrNone)
          .add("large_memory", &R::large_memory, "dram.size from which large_budget holds",
               between(0, 1e15, Dimension::bytes))
          .add("divides_budget", &R::divides_budget, "data-parallel ranks share one budget")
          .add("prefill_budget", &R::prefill_budget, "the budget of a prefill worker's rank",
               kTokensOrNone)
          .add("mixed", &R::mixed, "a step holds prompts and decodes; false runs prompts first")
          .add("chunking", &R::chunking, "a prompt may be cut to fit a step")
          .add("max_running", &R::max_running, "most requests that run on a rank", kTokensOrNone)
          .add("overlap", &R::overlap, "the host plans a step while the one before runs")
          .add("deals_in_turn", &R::deals_in_turn, "ranks get requests in turn, and not by load")
          .add("align_steps", &R::align_steps,
               "most steps that a prompt waits until every rank has one", kTokensOrNone)
          .add("graph_sizes", &R::graph_sizes, "tokens of the captured CUDA graphs",
               automatic(between(1, kTokensOrNone.max)))
          .add("graphs_with_prompts", &R::graphs_with_prompts, "steps with prompts use graphs too")
          .add("block", &R::block, "tokens in a block of the KV cache", between(0, 65536))
          .add("output_reserve", &R::output_reserve,
               "share of the running requests' remaining output that admission leaves room for",
               kShareOfAll)
          .add("least_output_reserve", &R::least_output_reserve, "what that share falls to",
               kShareOfAll)
          .add("reserve_steps", &R::reserve_steps, "decode steps over which it falls",
               kTokensOrNone)
          .add("draft_acceptance", &R::draft_acceptance,
               "chance that a drafted token is kept, where acceptance is not given", kShareOfAll);
  return schema;
}

}  // namespace warpline
