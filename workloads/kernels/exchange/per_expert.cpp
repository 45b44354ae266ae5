// DeepEP's low-latency kernels. They send a message for each token-expert pair, wait for the flags,
// and then pack or sum what arrived.
#include <cmath>

#include "workloads/kernels/exchange/kernel.hpp"
#include "workloads/kernels/stream.hpp"

namespace warpline {
namespace {

/// The CTAs divide the experts evenly. A combine uses more CTAs if that shortens its sums over
/// tokens.
Count per_expert_ctas(const ExchangeContext& context) {
  const auto dividing = [&](Count items) {
    return ceil_div(items, ceil_div(items, context.sms()));
  };
  const Count for_experts = dividing(context.problem.experts);
  if (context.dispatches()) return for_experts;
  return std::max(for_experts, dividing(std::max<Count>(rounded(context.tokens()), 1)));
}

/// The CTAs stay resident, since they wait for each other.
Kernel& add_resident_kernel(Kernels& kernels, const ExchangeContext& context) {
  Kernel& kernel = context.add_kernel(kernels, per_expert_ctas(context));
  kernel.one_per_sm = true;
  return kernel;
}

/// In a dispatch, a CTA takes its tokens one after another. It casts each token, claims its slots,
/// and waits for the stores to land; the links are idle meanwhile. Another warp prepares every
/// expert's counter in parallel. In a combine, the experts are signalled afterwards instead.
void add_sending(Kernel& kernel, const Demand& links, const ExchangeContext& context) {
  constexpr double kKibibyte = 1024;
  const ExchangePhaseRecipe& own = context.phase();
  const double message = context.message_bytes();
  const double start = own.setup + own.message * message / kKibibyte;
  const double turns = std::max(std::ceil(context.tokens() / real(kernel.ctas)), 1.0);
  const double experts = own.expert * real(context.problem.experts);
  Phase& serial = kernel.add_phase("set-up", Cadence::once);
  serial.add_step(0).chain[Wait::cycle] = start + own.token * turns;
  serial.add_step(context.dispatches() ? 1 : 0).chain[Wait::cycle] =
      experts + (context.dispatches() ? start : 0);

  const double cast = context.cast_instructions() / 2;
  add_pass(kernel,
           {.name = "send",
            .read_bytes = context.dispatches()
                              ? context.elements() * kHalfBytes + context.messages.sent * message
                              : context.messages.received * message,
            .read_miss = context.miss(),
            .arithmetic = {.fma = cast, .alu = cast}},
           context.gpu.l2);
  kernel.phases[1].steps[0].work += links * (1 / real(kernel.ctas));
}

/// Dispatch packs each expert's tokens together, and combine sums each token's results.
void add_receiving(Kernel& kernel, const ExchangeContext& context) {
  const bool dispatches = context.dispatches();
  const LinkLoad& messages = context.messages;
  const double bytes = (dispatches ? messages.received : messages.sent) * context.message_bytes();
  add_pass(kernel,
           {.name = "receive",
            .read_bytes = bytes,
            .read_miss = context.miss(),
            .write_bytes = dispatches ? bytes : context.elements() * kHalfBytes,
            .write_miss = context.miss(),
            .arithmetic = {.fma = dispatches ? 0 : messages.sent * real(context.problem.hidden)}},
           context.gpu.l2);
}

/// The network's bytes that remain when the SMs have finished their stores over NVLink.
double left_to_the_network(const Demand& links, const GpuSpec& gpu) {
  if (links[Resource::nvlink] == 0) return links[Resource::network];
  const double meanwhile = links[Resource::nvlink] * gpu.network.bandwidth / gpu.nvlink.bandwidth;
  return std::max(links[Resource::network] - meanwhile, 0.0);
}

}  // namespace

std::size_t add_per_expert_kernels(Kernels& kernels, const ExchangeContext& context) {
  const std::size_t first = kernels.size();
  Demand links = context.link_work();
  if (!context.problem.hook || context.problem.gpus == 1) {
    Kernel& kernel = add_resident_kernel(kernels, context);
    add_sending(kernel, links, context);
    kernel.add_phase("flags", Cadence::once).steps.add().chain = context.flag_wait();
    add_receiving(kernel, context);
    return first;
  }

  // The NIC keeps sending after the kernel has ended, and that occupies no SM.
  const double later = left_to_the_network(links, context.gpu);
  links[Resource::network] -= later;
  add_sending(add_resident_kernel(kernels, context), links, context);
  Kernel& adapter = kernels.add();
  adapter.name = "in flight";
  adapter.ctas = 1;
  adapter.fused = true;
  adapter.add_phase("network", Cadence::once).steps.add().work[Resource::network] = later;
  adapter.add_phase("flags", Cadence::once).steps.add().chain = context.flag_wait();
  Kernel& receiver = add_resident_kernel(kernels, context);
  receiver.name = "receive";
  add_receiving(receiver, context);
  return later > 0 ? first + 1 : first;
}

}  // namespace warpline
