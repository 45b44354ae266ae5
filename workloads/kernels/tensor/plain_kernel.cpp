#include "workloads/kernels/tensor/plain_kernel.hpp"

#include <cmath>

#include "models/memory.hpp"
#include "workloads/kernels/stream.hpp"

namespace warpline {
namespace {

/// Of a functor's instructions, those that run on the special function unit.
double special_instructions(Functor functor) {
  using enum Functor;
  if (functor == adam) return 4;
  if (functor == tanh || functor == silu) return 2;
  return contains(std::array{divide, sqrt, exp, gelu, pow}, functor) ? 1 : 0;
}

double count_of(const Instructions& mix) {
  return mix.fma + mix.alu + mix.imul + mix.sfu + mix.other;
}

}  // namespace

Instructions operator+(const Instructions& one, const Instructions& other) {
  return {one.fma + other.fma,
          one.alu + other.alu,
          one.imul + other.imul,
          one.sfu + other.sfu,
          one.other + other.other,
          one.fma_pairs + other.fma_pairs,
          one.wide_imul + other.wide_imul};
}

double cold_share_of(double bytes, bool warm, Count replay_copies, const L2Spec& l2) {
  return warm && replay_copies == 0 ? miss_ratio(bytes, l2) : cold_share(bytes, replay_copies, l2);
}

double PlainContext::resident_ctas(Count threads) const {
  return real(gpu.sm.count * std::clamp<Count>(gpu.sm.max_threads / threads, 1, gpu.sm.max_ctas));
}

Instructions PlainContext::arithmetic(Functor functor, double elements) const {
  const double all = recipe.instructions[functor];
  // Philox is half multiplies, and half exclusive ors and sums.
  if (functor == Functor::random) return Instructions{.alu = all / 2, .imul = all / 2} * elements;
  const double special = std::min(all, special_instructions(functor));
  return Instructions{.fma = all - special, .sfu = special} * elements;
}

Instructions PlainContext::scalar_accesses(double elements) const {
  const double all = recipe.access_instructions * elements;
  return {.alu = all / 2, .other = all / 2};
}

Instructions PlainContext::vector_accesses(double elements, double element_bytes) {
  return {.alu = element_bytes < kFloatBytes ? elements : 0,
          .other = 2 * elements * element_bytes / kVectorBytes};  // an address, and the access
}

Instructions PlainContext::divisions(double count) const {
  const double all = recipe.division_instructions * count;
  return {.alu = all / 2, .imul = all / 3, .other = all / 6};
}

void PlainContext::add(const PlainKernel& plain) const {
  const double ctas = std::ceil(std::max(1.0, plain.ctas / real(plain.launches)));
  const Count threads = round_up(plain.threads, kWarpThreads);
  Kernel& kernel = add_stream_kernel(kernels, plain.name, static_cast<Count>(ctas), threads);
  kernel.footprint.registers = threads * plain.registers;
  kernel.launches = plain.launches;
  kernel.cold_code = 1;  // many other kernels run between two calls of this one

  const double share = 1 / (ctas * real(plain.launches));
  const Instructions mix = plain.instructions * share +
                           Instructions{.other = recipe.thread_instructions * real(threads)};
  Step& step = kernel.add_phase(plain.name, Cadence::every_wave).steps.add();
  step.work = demand_of(mix);
  // L1 shares its banks with shared memory, and delivers one line per cycle.
  step.work[Resource::smem] = (plain.read.l1 + plain.written.l1) * share;
  step.work[Resource::dispatch] = 1;
  add_traffic(step.work, writes(plain.written.l2, 0, gpu.l2), share);
  add_traffic(step.work,
              {plain.read.l2, plain.read.l2, (plain.read.memory + plain.written.memory) * cold},
              share);
  step.chain = load_latency(cold) * (plain.trips * recipe.load_ratio);
  step.chain[Wait::l2] += plain.cached_trips * recipe.load_ratio;
  // The lane already counts the cycles in which the CTA's warps issue, four at a time.
  const double issuing = count_of(mix) / real(kWarpgroupThreads);
  const double dependent = count_of(mix) / real(threads) * recipe.instruction_delay;
  step.chain[Wait::cycle] =
      recipe.cta_delay + plain.sums * recipe.reduction + std::max(0.0, dependent - issuing);
}

void PlainContext::add_helpers(Count count) const {
  if (count <= 0) return;
  add({.name = "helper",
       .threads = recipe.threads,
       .trips = 0,
       .cached_trips = 1,
       .launches = count});
}

}  // namespace warpline
