#include "workloads/kernels/stream.hpp"

#include <cmath>

namespace warpline {
namespace {

constexpr Count kThreadRegisters = 32;  // the most that leaves room for all of an SM's threads
constexpr Count kFlatThreads = 256;

}  // namespace

Kernel& add_stream_kernel(Kernels& kernels, std::string_view name, Count ctas, Count threads) {
  Kernel& kernel = kernels.add();
  kernel.name = name;
  kernel.ctas = ctas;
  kernel.footprint = {.threads = threads, .registers = threads * kThreadRegisters};
  return kernel;
}

void add_pass(Kernel& kernel, const StreamPass& pass, double cycles) {
  const double bytes = pass.read_bytes + pass.write_bytes;
  const double dram = pass.read_bytes * pass.read_miss + pass.write_bytes * pass.write_miss;
  Instructions mix = pass.arithmetic;
  mix.other += bytes / kVectorBytes;
  Step& step = kernel.add_phase(pass.name, Cadence::every_wave, pass.trips).steps.add();
  step.work = (demand_of(mix) + demand_of(Traffic{bytes, bytes, dram})) *
              (1 / (real(kernel.ctas) * pass.trips));
  step.chain = load_latency(pass.read_miss);
  step.chain[Wait::cycle] = cycles;
}

Kernel& add_flat_kernel(Kernels& kernels, double bytes, const StreamPass& pass) {
  const auto ctas = static_cast<Count>(std::ceil(bytes / (kVectorBytes * kFlatThreads)));
  Kernel& kernel = add_stream_kernel(kernels, pass.name, ctas, kFlatThreads);
  add_pass(kernel, pass);
  return kernel;
}

}  // namespace warpline
