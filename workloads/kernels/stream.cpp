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
  const double share = 1 / (real(kernel.ctas) * pass.trips);  // of one CTA's trip
  Step& step = kernel.add_phase(pass.name, Cadence::every_wave, pass.trips).steps.add();
  step.work = demand_of(mix * share);
  add_traffic(step.work, writes(pass.write_bytes, pass.write_miss, l2), share);
  add_traffic(step.work, {1, 1, pass.read_miss}, pass.read_bytes * share);
  if (kernel.phases.size() == 1) step.work[Resource::dispatch] = real(kernel.ctas) * share;
  step.chain = load_latency(pass.read_miss);
  step.chain[Wait::cycle] = pass.serial_cycles;
}

}  // namespace warpline
