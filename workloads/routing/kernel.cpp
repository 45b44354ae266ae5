#include "workloads/routing/kernel.hpp"

#include "workloads/kernels/stream.hpp"
#include "workloads/routing/policy.hpp"

namespace warpline {

Schema<RoutingRecipe> RoutingRecipe::schema() {
  using R = RoutingRecipe;
  return Schema<R>()
      .add("threads", &R::threads, "threads in a CTA of the routing kernel", between(32, 1024))
      .add("pairs", &R::pairs, "token-expert pairs per routing thread", between(1, 1e6))
      .add("choice", &R::choice, "time to weigh one replica; every GPU weighs them all",
           between(0, 1e9, Dimension::cycles))
      .add("host_solve", &R::host_solve,
           "time to copy the picks to the host and solve the assignment there",
           between(0, 10, Dimension::duration));
}

void add_routing_kernel(Kernels& kernels, const PolicyInfo& policy, const RoutingProblem& problem,
                        Count pairs, const RoutingRecipe& recipe, const GpuSpec& gpu) {
  constexpr double kIdBytes = 4;
  const Count ctas = ceil_div(pairs, recipe.threads * recipe.pairs);
  const double bytes = real(pairs) * kIdBytes;
  const double trips = real(ceil_div(pairs, ctas * recipe.threads));
  Kernel& kernel = add_stream_kernel(kernels, "pick replicas", ctas, recipe.threads);
  if (policy.sweeps > 0 && !policy.on_host) {
    add_pass(kernel, {.name = "count", .trips = trips, .read_bytes = bytes}, gpu.l2);
    double choices = 0;  // an expert with one host needs none
    for (Count expert = 0; expert < problem.placement.experts(); ++expert) {
      const Count hosts = std::ssize(problem.placement.hosts(expert));
      if (hosts > 1 && problem.tokens[as_size(expert)] > 0) choices += real(hosts);
    }
    kernel.add_phase("choose", Cadence::once).steps.add().chain[Wait::cycle] =
        policy.sweeps * choices * recipe.choice;
  }
  add_pass(kernel, {.name = "rewrite", .trips = trips, .read_bytes = bytes, .write_bytes = bytes},
           gpu.l2);
}

}  // namespace warpline
