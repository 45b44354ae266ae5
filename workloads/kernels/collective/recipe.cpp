#include "workloads/kernels/collective/recipe.hpp"

namespace warpline {

namespace {

constexpr Rule kPiece = between(1, 1e12, Dimension::bytes);
constexpr Rule kLimit = between(0, 1e15, Dimension::bytes);
constexpr Rule kRate = between(1e-3, 1e9, Dimension::bytes_per_cycle);
constexpr Rule kTiedRate = between(0, 1e9, Dimension::bytes_per_cycle);
constexpr Rule kDelay = between(0, 1, Dimension::duration);
constexpr Rule kShare = between(0.01, 1);

Schema<ProtocolRecipe> protocol_schema(Protocol protocol) {
  using P = ProtocolRecipe;
  return Schema<P>()
      .add("payload", &P::payload, "share of the bytes sent that are data, and not flags", kShare)
      .add("least_piece", &P::least_piece, "bytes per step before another channel is added", kPiece)
      .add("piece", &P::piece, "most bytes that a channel moves per step", kPiece)
      .add("rate", &P::rate,
           "data rate of a channel that stores each byte once; for ll128, 0 follows ll",
           protocol == Protocol::ll128 ? kTiedRate : kRate)
      .add("sync", &P::sync, "barrier and fence delay per step", kCycles)
      .add("rule.base", &P::rule_base, "tuner's fixed latency", kDelay)
      .add("rule.ring_step", &P::rule_ring_step, "tuner's NVLink latency per ring step", kDelay)
      .add("rule.ring_network_step", &P::rule_ring_network_step,
           "tuner's network latency per ring step", kDelay)
      .add("rule.tree_step", &P::rule_tree_step, "tuner's NVLink latency per tree step", kDelay)
      .add("rule.tree_network_step", &P::rule_tree_network_step,
           "tuner's network latency per tree step", kDelay)
      .add("rule.ring_share", &P::rule_ring_share, "share of rule.bandwidth for a ring", kShare)
      .add("rule.tree_share", &P::rule_tree_share, "share of rule.bandwidth for a tree", kShare);
}

}  // namespace

const Schema<CollectiveRecipe>& CollectiveRecipe::schema() {
  using R = CollectiveRecipe;
  static const auto schema = [] {
    auto fields =
        Schema<R>()
            .add("algorithms", &R::algorithms, "algorithms that the library has")
            .add("channels", &R::channels, "most channels (CTAs)", between(1, 1024))
            .add("threads", &R::threads, "threads in a CTA", between(32, 1024))
            .add("thread_registers", &R::thread_registers, "a thread's registers", between(1, 255))
            .add("setup", &R::setup, "delay before the kernel's first send", kCycles)
            .add("spread", &R::spread, "standard deviation of a channel's start", kCycles)
            .add("slice", &R::slice, "bytes sent before the peer can start on them", kPiece)
            .add("copy_rate", &R::copy_rate,
                 "rate at which a channel copies out of its staging buffer", kRate)
            .add("pairwise.setup", &R::pairwise_setup,
                 "set-up delay of send/receive; 0 for that of setup", kCycles)
            .add("pairwise.peer", &R::pairwise_peer, "extra send/receive set-up per GPU", kCycles)
            .add("pairwise.rate", &R::pairwise_rate,
                 "fenced send/receive rate per channel; 0 for half of copy_rate", kTiedRate)
            .add("pairwise.sync", &R::pairwise_sync,
                 "send/receive sync delay; 0 for one fence, which is half of simple.sync", kCycles)
            .add("pairwise.channels", &R::pairwise_channels, "most send/receive channels",
                 between(1, 1024))
            .add("pairwise.least_piece", &R::pairwise_least_piece,
                 "bytes for a peer before it gets another fenced channel", kPiece)
            .add("pairwise.ll_piece", &R::pairwise_ll_piece,
                 "bytes for a peer before it gets another channel with flags", kPiece)
            .add("pairwise.ll_up_to", &R::pairwise_ll_up_to,
                 "most bytes for a peer that travel with flags within an NVLink domain", kPiece)
            .add("in_switch.from", &R::switch_from, "fewest GPUs of a domain that use the switch",
                 between(2, 1e6))
            .add("in_switch.piece", &R::switch_piece, "most bytes per channel and in-switch step",
                 kPiece)
            .add("in_switch.sync", &R::switch_sync,
                 "sync delay per in-switch step; 0 for one fence", kCycles)
            .add("direct.peer", &R::direct_peer,
                 "one or two shots: delay for each peer that a thread polls", kCycles)
            .add("direct.sync", &R::direct_sync, "two shots: delay of a barrier's fence", kCycles)
            .add("direct.link_cost", &R::direct_link_cost,
                 "one or two shots: NVLink time per byte relative to a ring", between(1, 100))
            .add("direct.staged_above", &R::direct_staged_above,
                 "bytes above which one shot goes through a staging buffer; 0 for never", kLimit)
            .add("direct.nccl_from", &R::nccl_from,
                 "bytes from which the library calls nccl instead; 0 for never", kLimit)
            .add("rule.bandwidth", &R::rule_bandwidth, "NVLink bandwidth that the tuner assumes",
                 between(1e6, 1e18, Dimension::byte_rate))
            .add("rule.switch_step", &R::rule_switch_step, "tuner's NVLink switch latency", kDelay)
            .add("rule.switch_network_step", &R::rule_switch_network_step,
                 "tuner's network latency per in-switch step", kDelay);
    for (const Protocol protocol : kEvery<Protocol>) {
      const auto index = static_cast<std::size_t>(protocol);
      fields.nest(
          std::string(warpline::name(protocol)) + ".",
          [index](auto& recipe) -> auto& { return recipe.protocols[index]; },
          protocol_schema(protocol));
    }
    return fields;
  }();
  return schema;
}

}  // namespace warpline
