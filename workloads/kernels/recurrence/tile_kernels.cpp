#include "workloads/kernels/recurrence/tile_kernels.hpp"

#include <cmath>

#include "models/tensor_core.hpp"
#include "workloads/kernels/stream.hpp"

namespace warpline {

Schema<TileKernelRecipe> TileKernelRecipe::schema() {
  using R = TileKernelRecipe;
  return Schema<R>()
      .add("threads", &R::threads, "threads in a CTA", between(32, 1024))
      .add("thread_registers", &R::thread_registers, "registers of a thread", between(16, 1024))
      .add("instructions", &R::instructions,
           "instructions to address, mask and convert an element that is loaded or stored",
           between(0, 1e4))
      .add("setup", &R::setup, "delay for a CTA to find its sequence and its chunk", kCycles)
      .add("trip", &R::trip, "delay of a trip's barriers and changes of layout", kCycles);
}

Demand TileKernels::products(double count, Count m, Count n, Count k) const {
  const MmaTile tile{.m = m, .n = n, .k = k, .warps = ceil_div(recipe_.threads, kWarpThreads)};
  return mma_demand(tile, gpu_.tensor, DataType::bf16) * count;
}

void TileKernels::add(const TileWork& work) {
  Kernel& kernel = kernels_.add();
  kernel.name = work.name;
  kernel.ctas = work.ctas;
  kernel.footprint = {.threads = recipe_.threads,
                      .registers = recipe_.threads * recipe_.thread_registers};

  const double share = 1 / (real(work.ctas) * work.trips);  // of one CTA's trip
  const double read = work.distinct_bytes + work.reread_bytes;
  const double miss = cold_ * miss_ratio(work.distinct_bytes + work.written_bytes, gpu_.l2);
  Phase& phase = kernel.add_phase("tiles", Cadence::every_wave, work.trips);
  Step& copies = phase.add_step(0);
  add_traffic(copies.work, {read, read, work.distinct_bytes * miss}, share);
  add_traffic(copies.work, writes(work.written_bytes, cold_, gpu_.l2), share);
  copies.work[Resource::dispatch] = 1 / work.trips;
  copies.chain = load_latency(miss);

  Instructions mix = work.arithmetic;
  // A masked element moves no bytes, but takes the same instructions.
  const double tile_bytes =
      (read + work.written_bytes - work.state_bytes) / filled_ + work.state_bytes;
  mix.other += tile_bytes / kHalfBytes * recipe_.instructions;
  const double cycles = recipe_.trip + (recipe_.setup + work.serial_cycles) / work.trips;
  phase.steps.add({0, demand_of(mix * share), {{Wait::cycle, cycles}}});
  if (work.products[Resource::tensor] > 0)
    phase.steps.add({0, work.products * share, {{Wait::mma, 1}}});
}

Kernel& TileKernels::add_stream(std::string_view name, double read_bytes, double written_bytes,
                                const Instructions& arithmetic) {
  constexpr double kThreadVectors = 2;
  const double cta_bytes = real(recipe_.threads) * kThreadVectors * kVectorBytes;
  const auto ctas = static_cast<Count>(std::ceil(larger(read_bytes, written_bytes) / cta_bytes));
  Kernel& kernel = add_stream_kernel(kernels_, name, ctas, recipe_.threads);
  add_pass(kernel,
           {.name = name,
            .read_bytes = read_bytes,
            .read_miss = cold_,
            .write_bytes = written_bytes,
            .write_miss = cold_,
            .arithmetic = arithmetic},
           gpu_.l2);
  return kernel;
}

}  // namespace warpline
