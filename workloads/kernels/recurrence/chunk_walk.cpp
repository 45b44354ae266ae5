#include "workloads/kernels/recurrence/chunk_walk.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "models/memory.hpp"

namespace warpline {

Schema<ChunkWalkRecipe> ChunkWalkRecipe::schema() {
  using R = ChunkWalkRecipe;
  return Schema<R>()
      .add("threads", &R::threads, "threads in a CTA of the fused kernel", between(32, 1024))
      .add("setup", &R::setup, "delay before the fused kernel's first load", kCycles)
      .add("sequence", &R::sequence, "delay to start and finish one head's sequence", kCycles)
      .add("chunk", &R::chunk, "delay of a chunk, besides its products and arithmetic", kCycles);
}

bool keeps_on_chip(double state_bytes, const GpuSpec& gpu) {
  return 2 * state_bytes <= real(gpu.sm.registers) * kRegisterBytes;
}

void add_chunk_walk(Kernels& kernels, const ChunkWalk& walk, double cold,
                    const ChunkWalkRecipe& recipe, const GpuSpec& gpu) {
  constexpr Lane kLoads = 0;
  constexpr Lane kMaths = 1;
  constexpr double kStages = 2;

  if (!keeps_on_chip(walk.state_bytes, gpu)) {
    throw InputError(fmt::format("a head's state of {:.0f} elements is too large for a fused "
                                 "kernel, which keeps it in half of an SM's {} registers",
                                 walk.state_bytes / kRegisterBytes, gpu.sm.registers),
                     "impl");
  }
  Kernel& kernel = kernels.add();
  kernel.name = "chunk walk";
  kernel.ctas = walk.states;
  kernel.footprint = {.threads = recipe.threads, .registers = gpu.sm.registers};
  kernel.one_per_sm = true;
  kernel.add_phase("prologue", Cadence::once).add_step(kMaths).chain[Wait::cycle] = recipe.setup;

  // The state is loaded before the first chunk and stored after the last, so neither copy overlaps
  // a chunk.
  Phase& ends = kernel.add_phase("state in and out", Cadence::every_wave);
  Step& state = ends.add_step(kLoads);
  state.work = demand_of(writes(walk.state_bytes, cold, gpu.l2));
  add_traffic(state.work, {1, 1, cold}, walk.state_bytes);
  state.chain = load_latency(cold);
  kernel.add_phase("sequence changes", Cadence::every_wave).add_step(kMaths).chain[Wait::cycle] =
      recipe.sequence;

  Phase& loop = kernel.add_phase("main loop", Cadence::every_wave, real(walk.chunks));
  Step& load = loop.add_step(kLoads);
  load.work = demand_of(writes(walk.written_bytes, cold, gpu.l2));
  add_traffic(load.work, {walk.read_bytes, walk.read_bytes, walk.distinct_bytes * cold});
  load.work[Resource::smem] = (walk.read_bytes + walk.written_bytes) * gpu.smem.fill_share;
  load.chain = copy_latency(cold);
  load.in_flight = kStages;
  loop.steps.add({kMaths, walk.products, {{Wait::mma, walk.dependent_products}}});
  loop.steps.add({kMaths, demand_of(walk.arithmetic), {{Wait::cycle, recipe.chunk}}});
}

std::vector<std::string> idle_sm_notes(const Kernel& walk, std::string_view other_impl,
                                       const GpuSpec& gpu) {
  if (2 * walk.ctas > gpu.sm.count) return {};
  return {fmt::format(
      "One SM runs each head of a sequence, so only {} of {} SMs have work. --impl {} spreads the "
      "chunks over all of them.",
      walk.ctas, gpu.sm.count, other_impl)};
}

}  // namespace warpline
