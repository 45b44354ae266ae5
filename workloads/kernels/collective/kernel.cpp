#include "workloads/kernels/collective/kernel.hpp"

#include <algorithm>
#include <cmath>

#include "models/memory.hpp"
#include "models/sm.hpp"

namespace warpline {
namespace {

struct PipelineCycles {
  double handover;  ///< of the first piece, from one stage to the next
  double round;     ///< of a channel, for each later piece
};

/// The recipe's value `own`, or the fallback `tied` if `own` is 0.
double own_or(double own, double tied) { return own > 0 ? own : tied; }

/// A channel is a CTA. It takes an equal share of the data, a piece at a time.
class Channels {
 public:
  Channels(Kernel& kernel, CollectiveMapping& mapping, const CollectiveContext& context)
      : kernel_(kernel),
        mapping_(mapping),
        context_(context),
        recipe_(context.recipe),
        protocol_(recipe_.of(*mapping.protocol)),
        rate_(recipe_.rate_of(*mapping.protocol)),
        topology_(context.topology),
        bytes_(real(context.problem.bytes)),
        gpus_(real(topology_.gpus)),
        local_(real(topology_.local)) {}

  /// The link idles while a flag travels, and while a GPU copies out the last piece to reach it.
  /// Each ring enters a domain once, and the rings are spread over the domain's network links.
  void ring() {
    const double share = start(bytes_ / gpus_, recipe_.setup);
    const double rounds = std::ceil(share / protocol_.piece);
    const double piece = share / rounds;
    if (topology_.gpus > 1) {
      const double steps = real(context_.problem.ring_steps()) * rounds;
      const double stored = piece * (1 + keeping_share() * protocol_.payload);
      const LinkLoad sent{
          .nvlink = piece, .network = piece / real(topology_.fewest()), .remote = piece};
      add("ring steps", steps, moving(piece, sent),
          {{Wait::cycle, protocol_.sync + stored / rate_}});
      const double crossing = real(topology_.domains - 1) / (gpus_ - 1);
      add("ring hops", steps, {},
          {{topology_.local_wait(), 1 - crossing}, {Wait::network, crossing}});
    }
    add("last copy", 1, moving(share, {}),
        {{Wait::cycle, protocol_.sync + last_slice(share) + share / recipe_.copy_rate}});
  }

  /// Data is reduced up the tree, and broadcast back down. Pieces shrink to keep that pipeline
  /// full.
  void tree() {
    const double share = start(bytes_, recipe_.setup);
    const double depth = 2 * (local_ - 1 + context_.tree_levels());
    const double wanted = std::max(share / (1 + depth), protocol_.least_piece);
    const double rounds = std::ceil(share / std::min(wanted, protocol_.piece));
    const double piece = share / rounds;
    const double cycles =
        protocol_.sync + piece * (1 + keeping_share() * protocol_.payload) / rate_;
    pipeline(rounds, moving(piece, piece * std::min(local_ - 1, 2.0), between_domains(piece)),
             2 * (local_ - 1), piece / protocol_.payload, {cycles, cycles});
  }

  /// NVLS. Each GPU sends all of its data to the switch, and receives the sum of the part that it
  /// owns. It sends that sum back, and receives every part. An all-gather or a reduce-scatter does
  /// half of this.
  void in_switch() {
    const bool both = context_.problem.kind == CollectiveKind::all_reduce;
    const double share = start(bytes_ / local_, recipe_.setup);
    const double rounds = std::ceil(share / recipe_.switch_piece);
    const double piece = share / rounds;
    const double stage = piece * local_ / context_.gpu.nvlink.switch_share;
    const Demand round = moving(piece * local_, stage * (both ? 1 + 1 / local_ : 1),
                                between_domains(piece * local_));
    pipeline(rounds, round, both ? 2 : 1, stage,
             {own_or(recipe_.switch_sync, fence()), piece * local_ / rate_});
  }

  /// Each peer has channels of its own, in which half of the threads send and half receive. A GPU's
  /// own part is copied like the others.
  void pairwise() {
    const bool fenced = mapping_.protocol == Protocol::simple;
    const double part = fenced ? recipe_.pairwise_least_piece : recipe_.pairwise_ll_piece;
    const double wanted = gpus_ * std::ceil(bytes_ / gpus_ / part);
    const Count most = std::min(recipe_.pairwise_channels, context_.gpu.sm.count);
    mapping_.channels = or_else(mapping_.channels, rounded(std::min(wanted, real(most))));
    const double setup = own_or(recipe_.pairwise_setup, recipe_.setup);
    const double share = start(bytes_, setup + recipe_.pairwise_peer * gpus_);
    Latency handshake = topology_.hop();
    handshake[Wait::cycle] = fenced ? own_or(recipe_.pairwise_sync, fence()) : protocol_.sync;
    add("handshake", 1, {}, handshake);
    const double rate = fenced ? own_or(recipe_.pairwise_rate, recipe_.copy_rate / 2) : rate_ / 2;
    add("transfer", 1, moving(share, even_links(share, topology_)), {{Wait::cycle, share / rate}});
    if (fenced) add("last copy", 1, {}, {{Wait::cycle, last_slice(share)}});
  }

  /// Each GPU writes to all of its peers, and polls for their writes: the data serves as its own
  /// flag. An all-reduce above `direct_staged_above` is also copied into a shared buffer and out
  /// again.
  void one_shot() {
    const double share = start(bytes_, recipe_.setup);
    const bool whole = context_.problem.kind == CollectiveKind::all_reduce;
    const double sent = share * (gpus_ - 1) / (whole ? 1 : gpus_);
    add("transfer", 1, straight_to_peers(std::max(sent, share), sent), {});
    add("signal", 1, {}, hearing_from_peers());
    if (!whole || recipe_.direct_staged_above == 0 || bytes_ <= recipe_.direct_staged_above) return;
    const double miss = miss_ratio(4 * bytes_, context_.gpu.l2);
    Demand copy = demand_of(writes(share, miss, context_.gpu.l2));
    add_traffic(copy, {share, share, share * miss});
    add("staging copies", 2, copy, load_latency(miss));
  }

  /// Each GPU loads its own slice from every peer and sums it, and then loads the others' sums. A
  /// barrier comes before each shot. A thread has one vector of each peer in flight.
  void two_shot() {
    const double slice = start(bytes_ / gpus_, recipe_.setup);
    const double trips = std::ceil(slice / (real(kernel_.footprint.threads) * kVectorBytes));
    add("barriers", 2, {}, hearing_from_peers() + Latency{{Wait::cycle, recipe_.direct_sync}});
    add("transfer", 2 * trips, straight_to_peers(slice * gpus_, slice * (gpus_ - 1)) * (1 / trips),
        topology_.hop() * 2 + load_latency(0));
  }

 private:
  [[nodiscard]] Count most() const { return std::min(recipe_.channels, context_.gpu.sm.count); }

  /// Cycles of one system-wide fence. A ring's step sends two slices, and has a fence for each.
  [[nodiscard]] double fence() const { return recipe_.of(Protocol::simple).sync / 2; }

  /// The share of a ring's steps that store the piece in the user's buffer as well as sending it.
  /// All-gather steps do, and reduce-scatter steps do not.
  [[nodiscard]] double keeping_share() const {
    if (context_.problem.kind == CollectiveKind::all_reduce) return 0.5;
    return context_.problem.kind == CollectiveKind::all_gather ? 1 : 0;
  }

  /// Cycles of the slice that a receiver copies after all sending is done.
  [[nodiscard]] double last_slice(double share) const {
    const bool fenced = mapping_.protocol == Protocol::simple;
    return std::min(share, recipe_.slice) / (fenced ? recipe_.copy_rate : rate_);
  }

  /// Picks the number of channels, and returns one channel's share of `bytes`. The collective
  /// ends with the channel that starts last.
  double start(double bytes, double setup_cycles) {
    const double wanted = std::min(std::ceil(bytes / protocol_.least_piece), real(most()));
    mapping_.channels = or_else(mapping_.channels, static_cast<Count>(wanted));
    kernel_.name = name(context_.problem.kind);
    kernel_.ctas = mapping_.channels;
    kernel_.one_per_sm = true;
    // On a smaller SM a CTA has fewer warps. Links limit its rate, so that is taken to stay.
    const SmSpec& sm = context_.gpu.sm;
    const Count fitting =
        std::min(sm.max_threads, sm.registers / std::max<Count>(recipe_.thread_registers, 1));
    const Count threads =
        std::min(recipe_.threads, std::max<Count>(fitting / kWarpThreads, 1) * kWarpThreads);
    kernel_.footprint = {threads, threads * recipe_.thread_registers};
    kernel_.add_phase("set-up", Cadence::once).steps.add().chain[Wait::cycle] =
        setup_cycles + recipe_.spread * expected_largest(mapping_.channels);
    return bytes / real(mapping_.channels);
  }

  /// A domain sends its sum up the tree and the result down. With two domains, each does half.
  [[nodiscard]] double between_domains(double bytes) const {
    return bytes * (topology_.domains > 2 ? 2 : 1) / real(topology_.fewest());
  }

  /// Data that passes between a user's buffer and a staging one in L2, and over the links.
  [[nodiscard]] Demand moving(double memory, const LinkLoad& bytes) const {
    return demand_of(Traffic{0, 2 * memory, memory}) +
           link_demand(bytes, 1 / protocol_.payload, topology_);
  }

  /// The same, where one GPU sends both `near` bytes within its domain and `far` bytes beyond it.
  [[nodiscard]] Demand moving(double memory, double near, double far) const {
    const double remote = near + (topology_.domains > 1 ? far : 0);
    return moving(memory, {.nvlink = near, .network = far, .remote = remote});
  }

  /// The same, within one domain, where every GPU sends to all others at once.
  [[nodiscard]] Demand straight_to_peers(double memory, double sent) const {
    Demand work = moving(memory, sent, 0);
    work[Resource::nvlink] *= recipe_.direct_link_cost;
    return work;
  }

  /// The wait until a thread has seen a store from each peer. It polls them in turn.
  [[nodiscard]] Latency hearing_from_peers() const {
    return topology_.hop() + load_latency(0) +
           Latency{{Wait::cycle, recipe_.direct_peer * (gpus_ - 1)}};
  }

  /// The first piece passes through each stage in turn. The others follow at the slowest stage's
  /// pace.
  void pipeline(double rounds, const Demand& round, double local_stages, double stage_bytes,
                PipelineCycles cycles) {
    const double network_stages = 2 * context_.tree_levels();
    kernel_.phases[0].steps[0].chain +=
        {{Wait::cycle, cycles.handover * (local_stages + network_stages)},
         {topology_.local_wait(), local_stages},
         {Wait::network, network_stages}};
    add("pipeline fill", local_stages, {{topology_.link, stage_bytes}}, {});
    add("pipeline fill", network_stages, {{Resource::network, round[Resource::network]}}, {});
    add("stream", rounds - 1, round, {{Wait::cycle, cycles.round}});
  }

  void add(std::string_view phase, double trips, const Demand& work, const Latency& chain) {
    if (trips > 0) kernel_.add_phase(phase, Cadence::every_wave, trips).steps.add({0, work, chain});
  }

  Kernel& kernel_;
  CollectiveMapping& mapping_;
  const CollectiveContext& context_;
  const CollectiveRecipe& recipe_;
  const ProtocolRecipe& protocol_;
  double rate_;
  const Topology& topology_;
  double bytes_;
  double gpus_;
  double local_;
};

}  // namespace

Topology layout_of(const Collective& problem, const GpuSpec& gpu) {
  const Topology whole = topology_of(problem.gpus, gpu, problem.stride);
  Topology used(problem.gpus,
                {.domain = std::min(or_else(problem.mapping.domain, whole.local), whole.local)});
  used.link = whole.link;
  return used;
}

double CollectiveContext::tree_levels() const {
  return std::ceil(std::log2(real(topology.domains)));
}

void add_collective_kernel(Kernels& kernels, CollectiveMapping& mapping,
                           const CollectiveContext& context) {
  Channels channels(kernels.add(), mapping, context);
  switch (*mapping.algorithm) {
    case Algorithm::ring:
      return channels.ring();
    case Algorithm::tree:
      return channels.tree();
    case Algorithm::in_switch:
      return channels.in_switch();
    case Algorithm::pairwise:
      return channels.pairwise();
    case Algorithm::two_shot:
      return channels.two_shot();
    default:
      return channels.one_shot();
  }
}

}  // namespace warpline
