#include "workloads/kernels/recurrence/state_update.hpp"

#include "workloads/kernels/stream.hpp"

namespace warpline {

Schema<StateUpdateRecipe> StateUpdateRecipe::schema() {
  using R = StateUpdateRecipe;
  return Schema<R>()
      .add("thread_elements", &R::thread_elements, "elements of the state that a thread holds",
           between(1, 1024))
      .add("start", &R::start,
           "delay of the first wave's gates, norms and update, which later waves hide", kCycles)
      .add("dram_cost", &R::dram_cost,
           "cost of a DRAM byte where reads and writes alternate, relative to a stream",
           between(1, 10));
}

void add_state_update(Kernels& kernels, const StateUpdate& update, double cold,
                      const StateUpdateRecipe& recipe, const GpuSpec& gpu) {
  // A CTA is one warp. Its threads hold the state, and as many values again while they update it.
  const Count ctas =
      update.states * ceil_div(update.elements, kWarpThreads * recipe.thread_elements);
  Kernel& kernel = add_stream_kernel(kernels, "state update", ctas, kWarpThreads);
  kernel.footprint.registers =
      kWarpThreads * std::min(2 * recipe.thread_elements, gpu.sm.thread_registers);
  const double tokens = real(update.tokens);
  add_pass(kernel,
           {.name = "update",
            .trips = tokens,
            .read_bytes = update.state_bytes() + update.token_bytes,
            .read_miss = cold,
            .write_bytes = update.state_bytes() * tokens,
            .write_miss = cold,
            .arithmetic = update.per_element * (update.state_bytes() / kFloatBytes * tokens)},
           gpu.l2);
  kernel.phases[0].steps[0].work[Resource::dram] *= recipe.dram_cost;
  kernel.add_phase("first wave", Cadence::once).add_step(0).chain[Wait::cycle] = recipe.start;
}

}  // namespace warpline
