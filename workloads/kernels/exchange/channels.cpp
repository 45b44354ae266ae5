// DeepEP's normal kernels. A channel is a pair of SMs that takes an equal share of the tokens: one
// SM stores them into its peers' queues, and the other empties this GPU's queues.
#include <cmath>

#include "workloads/kernels/exchange/kernel.hpp"
#include "workloads/kernels/stream.hpp"

namespace warpline {
namespace {

/// The solver needs identical CTAs. So each CTA models a whole channel, with the sender and the
/// receiver as two lanes, and puts half of the channel's demand on the shared resources.
class ChannelSteps {
 public:
  ChannelSteps(const ExchangeContext& context, const Kernel& kernel)
      : context_(context),
        tokens_(std::max(context.tokens(), 1.0)),
        // The busiest receiver sets the pace of those that send to it.
        copies_(std::max(context.messages.sent, context.messages.received) / tokens_),
        warps_(real(kernel.footprint.threads / kWarpThreads)),
        trips_(std::ceil(tokens_ / real(std::max<Count>(kernel.ctas / 2, 1)))),
        share_(1 / (real(kernel.ctas) * trips_)) {}

  /// Tokens of the fullest channel. Each is a trip.
  [[nodiscard]] double trips() const { return trips_; }

  /// A dispatch reads where each token goes before it looks at the next. The warps then copy their
  /// messages side by side, and all of the stores leave through the SM's one port.
  [[nodiscard]] Step send() const {
    const double bytes = context_.message_bytes();
    const double miss = context_.miss();
    const double rows = context_.dispatches() ? tokens_ : context_.messages.received;
    Step step{.work = context_.link_work() * share_,
              .chain = load_latency(miss) * (copies_ / warps_)};
    add_traffic(step.work, {0, copies_ * tokens_ * bytes, rows * bytes * miss}, share_);
    step.work[Resource::l2_port] = writes(copies_ * bytes, 0, context_.gpu.l2).port;
    step.chain[Wait::cycle] = context_.phase().copy * copies_;
    if (context_.dispatches()) step.chain[Wait::l2] += 1;
    return step;
  }

  /// A dispatch copies each message out of its queue. A combine gives each token to a warp, which
  /// sums it a vector at a time; `tokens_in_hand` says how many warps can be busy.
  [[nodiscard]] Step receive(double tokens_in_hand) const {
    const double bytes = context_.message_bytes();
    const double queued = copies_ * tokens_ * bytes;
    const double written = context_.dispatches() ? queued : context_.elements() * kHalfBytes;
    const Traffic stores = writes(written, context_.miss(), context_.gpu.l2);
    Step step{.lane = 1};
    add_traffic(step.work, {0, queued + stores.l2, stores.dram}, share_);
    if (context_.dispatches()) {
      // The receiver's SM has its own L2 port, so its stores are modelled as a wait in this lane.
      step.chain[Wait::cycle] = copies_ * bytes / context_.gpu.l2.port_write_bandwidth;
      step.chain[Wait::l2] = copies_ / warps_;
      return step;
    }
    const double vectors = std::ceil(bytes / (kVectorBytes * real(kWarpThreads)));
    const double cycles = context_.recipe.sum_vector + context_.recipe.sum_copy * copies_;
    step.chain = Latency{{Wait::cycle, cycles}, {Wait::l2, 1}} * vectors;
    step.in_flight = std::clamp(tokens_in_hand, 1.0, warps_);
    return step;
  }

 private:
  const ExchangeContext& context_;
  double tokens_;
  double copies_;  ///< of one token
  double warps_;
  double trips_;
  double share_;  ///< of the whole exchange, for one CTA and trip
};

/// Counts the tokens for each GPU and expert. A CTA takes a few experts, and reads all of the top-k
/// indices.
void add_layout_kernel(Kernels& kernels, const ExchangeContext& context) {
  constexpr Count kLayoutThreads = 256;
  constexpr Count kExpertsOfACta = 4;
  constexpr double kIndexBytes = 8;
  const Count ctas = ceil_div(context.problem.experts, kExpertsOfACta);
  const double picks = context.pairs.sent * real(ctas);
  add_pass(add_stream_kernel(kernels, "layout", ctas, kLayoutThreads),
           {.name = "count",
            .trips = std::max(std::ceil(context.tokens() / real(kLayoutThreads)), 1.0),
            .read_bytes = picks * kIndexBytes,
            .arithmetic = {.alu = 2 * picks}},
           context.gpu.l2);
}

}  // namespace

std::size_t add_channel_kernels(Kernels& kernels, const ExchangeContext& context) {
  add_kernels_before_exchange(kernels, context);
  if (context.problem.end_to_end && context.dispatches()) add_layout_kernel(kernels, context);

  // A small kernel first clears the queues, between two barriers of all GPUs.
  Kernel& notify = add_stream_kernel(kernels, "notify", 1, kWarpgroupThreads);
  Latency& barriers = notify.add_phase("barriers", Cadence::once).steps.add().chain;
  barriers = context.flag_wait() * 2;
  barriers[Wait::cycle] = context.phase().setup;

  const std::size_t main = kernels.size();
  Kernel& kernel = context.add_kernel(kernels, std::max<Count>(context.sms() / 2 * 2, 1));
  kernel.one_per_sm = true;
  const ChannelSteps steps(context, kernel);
  const double chunk = std::min(context.phase().chunk, steps.trips());
  if (chunk > 0) kernel.add_phase("first chunk", Cadence::once, chunk).steps.add(steps.send());
  kernel.add_phase("flags", Cadence::once).steps.add().chain = context.flag_wait();
  if (steps.trips() > chunk) {
    Phase& stream = kernel.add_phase("stream", Cadence::once, steps.trips() - chunk);
    stream.steps.add(steps.send());
    stream.steps.add(steps.receive(steps.trips()));
  }
  if (chunk > 0)
    kernel.add_phase("last chunk", Cadence::once, chunk).steps.add(steps.receive(chunk));
  add_kernels_after_exchange(kernels, context);
  return main;
}

}  // namespace warpline
