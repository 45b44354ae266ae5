#include "workloads/kernels/stream.hpp"

namespace warpline {
namespace {

constexpr Count kThreadRegisters = 32;  // the most that leaves room for all of an SM's threads

}  // namespace

Kernel& add_stream_kernel(Kernels& kernels, std::string_view name, Count ctas, Count threads) {
  Kernel& kernel = kernels.add();
  kernel.name = name;
  kernel.ctas = ctas;
  kernel.footprint = {.threads = threads, .registers = threads * kThreadRegisters};
  return kernel;
}

void add_pass(Kernel& kernel, const StreamPass& pass, const L2Spec& l2) {
  Instructions mix = pass.arithmetic;
  mix.other += (pass.read_bytes + pass.write_bytes) / kVectorBytes;
  Demand work =
      demand_of(mix) + demand_of(writes(pass.write_bytes, pass.write_miss, l2)) +
      demand_of(Traffic{pass.read_bytes, pass.read_bytes, pass.read_bytes * pass.read_miss});
  if (kernel.phases.empty()) work[Resource::dispatch] = real(kernel.ctas);
  Step& step = kernel.add_phase(pass.name, Cadence::every_wave, pass.trips).steps.add();
  step.work = work * (1 / (real(kernel.ctas) * pass.trips));
  step.chain = load_latency(pass.read_miss);
  step.chain[Wait::cycle] = pass.serial_cycles;
}

}  // namespace warpline
