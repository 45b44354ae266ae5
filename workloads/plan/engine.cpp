#include "workloads/plan/engine.hpp"

#include "workloads/plan/plan.hpp"

namespace warpline {

const Schema<EngineRecipe>& EngineRecipe::schema() {
  using R = EngineRecipe;
  constexpr Rule kDelay = between(0, 10, Dimension::duration);
  static const auto schema =
      Schema<R>()
          .add("step", &R::step, "host time in a step that the GPU's work does not hide", kDelay)
          .add("request", &R::request,
               "further such host time, for each request of a replica's batch", kDelay)
          .add("memory_share", &R::memory_share, "share of dram.size that the engine takes",
               between(0.01, 1))
          .add("reserved", &R::reserved,
               "memory that graphs, activations and libraries take of the engine's share",
               between(0, 1e15, Dimension::bytes))
          .nest("routing.", &R::routing, RoutingRecipe::schema())
          .nest("", &R::switches, Switches::schema())
          .add("launch_overlap", &R::launch_overlap,
               "share of a kernel's launch that dependent launch hides", between(0, 1))
          .add("fp8_gemm_impl", &R::fp8_gemm_impl, "library of FP8 GEMMs that have no block scales",
               automatic())
          .add("dispatch", &R::dispatch, "how tokens reach experts, unless the policy decides",
               {.optional = true})
          .nest("scheduling.", &R::scheduling, SchedulingRules::schema())
          .add("launch", &R::launch, "host time for each kernel of a step that has no graph",
               kDelay)
          .add("arrival", &R::arrival, "time that the front end spends on each request", kDelay)
          .add("arrival_token", &R::arrival_token, "further such time for each token of a prompt",
               kDelay)
          .add("reply", &R::reply, "time from the end of a step until the client has its token",
               kDelay);
  return schema;
}

void add_host_work(Plan& plan, const EngineRecipe& engine, Count requests) {
  plan.segments.emplace_back().graph.push_back(
      {.name = "engine",
       .part = StepPart::host,
       .host_seconds = engine.step + engine.request * real(requests)});
}

}  // namespace warpline
