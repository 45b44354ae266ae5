// TensorRT-LLM's one-sided kernels. Every GPU can address its peers' buffers, so a CTA stores its
// token where it is needed, and later loads the results from there. Nothing is queued or copied.
#include <cmath>

#include "workloads/kernels/exchange/kernel.hpp"
#include "workloads/kernels/stream.hpp"

namespace warpline {
namespace {

constexpr double kExpertIdBytes = 4;

/// A kernel that only touches a few counters or ids.
void add_bookkeeping_kernel(Kernels& kernels, std::string_view name, double threads, double bytes,
                            const ExchangeContext& context) {
  const Count ctas = std::max<Count>(ceil_div(rounded(threads), context.recipe.threads), 1);
  Kernel& kernel = add_stream_kernel(kernels, name, ctas, context.recipe.threads);
  kernel.most_sms = context.sms();
  add_pass(kernel, {.name = name, .write_bytes = bytes}, context.gpu.l2);
}

/// Loads that a thread makes, one after another, to cover `bytes` with the rest of its CTA.
double vectors_of_a_thread(double bytes, const Kernel& kernel) {
  return std::ceil(bytes / (kVectorBytes * real(kernel.footprint.threads)));
}

/// The CTA claims a slot on each of its token's GPUs, with one atomic after another. It then loads
/// the token once and stores it into every slot. The last CTA to finish sends the flags.
void add_storing(Kernel& kernel, const ExchangeContext& context) {
  const Exchange& problem = context.problem;
  const double tokens = std::max(context.tokens(), 1.0);
  const double bytes = context.message_bytes();
  const double miss = context.miss();
  kernel.add_phase("set-up", Cadence::once).steps.add().chain = {
      {Wait::cycle, context.phase().setup}, {Wait::l2, 1 + context.messages.sent / tokens}};

  // The elements, their scales, the experts' ids and their weights are copied in turn.
  const double elements = real(problem.hidden) * format_of(problem.dtype).element_bytes;
  const double trips = vectors_of_a_thread(elements, kernel) +
                       vectors_of_a_thread(problem.message_bytes() - elements, kernel) + 2;
  add_pass(kernel,
           {.name = "store",
            .trips = trips,
            .read_bytes = tokens * bytes,
            .read_miss = miss,
            .write_bytes = context.messages.sent * bytes,
            .write_miss = miss},
           context.gpu.l2);
  kernel.phases[1].steps[0].work += context.link_work() * (1 / (real(kernel.ctas) * trips));
  kernel.add_phase("flags", Cadence::once).steps.add().chain =
      context.flag_wait() + load_latency(0);
}

/// After the flags, a thread loads one vector from each of the token's GPUs, and sums them. It
/// waits for that round trip before it loads the next.
void add_loading(Kernel& kernel, const ExchangeContext& context) {
  const double bytes = context.message_bytes();
  Latency& start = kernel.add_phase("flags", Cadence::once).steps.add().chain;
  start = context.flag_wait();
  start[Wait::cycle] = context.phase().setup;

  const double trips = vectors_of_a_thread(bytes, kernel);
  add_pass(kernel,
           {.name = "load and sum",
            .trips = trips,
            .read_bytes = context.messages.sent * bytes,
            .read_miss = context.miss(),
            .write_bytes = context.elements() * kHalfBytes,
            .write_miss = context.miss(),
            .arithmetic = {.fma = context.messages.sent * real(context.problem.hidden)}},
           context.gpu.l2);
  Step& step = kernel.phases[1].steps[0];
  step.work += context.link_work() * (1 / (real(kernel.ctas) * trips));
  step.chain += context.topology.hop() * 2;
}

}  // namespace

std::size_t add_one_sided_kernels(Kernels& kernels, const ExchangeContext& context) {
  add_kernels_before_exchange(kernels, context);
  const double gpus = real(context.problem.gpus);
  add_bookkeeping_kernel(kernels, "prepare", 1, gpus * kExpertIdBytes, context);

  const std::size_t main = kernels.size();
  Kernel& kernel = context.add_kernel(kernels, std::max<Count>(rounded(context.tokens()), 1));
  kernel.most_sms = context.sms();
  if (!context.dispatches()) {
    add_loading(kernel, context);
    return main;
  }
  add_storing(kernel, context);
  // The buffer has a slot for every token of every GPU. Those that stay empty get no expert.
  const double slots = gpus * context.tokens();
  const double empty = std::max(slots - context.messages.received, 0.0);
  add_bookkeeping_kernel(kernels, "mark empty slots", slots,
                         empty * real(context.problem.topk) * kExpertIdBytes, context);
  add_kernels_after_exchange(kernels, context);
  return main;
}

}  // namespace warpline
