// How one library runs a collective, and how it picks an algorithm and a protocol. A channel is one
// CTA. Sizes are in bytes, rates in B/clk per channel, and delays in SM cycles. The `rule_` fields
// are the tuner's own estimates (seconds, B/s and shares), which only rank mappings.
#pragma once

#include <array>

#include "workloads/kernels/collective/problem.hpp"
#include "workloads/recipe_file.hpp"

namespace warpline {

struct ProtocolRecipe {
  double payload = 0;      ///< share of the bytes that are data, not flags
  double least_piece = 0;  ///< bytes per step before another channel is added
  double piece = 0;        ///< most bytes per channel and step
  double rate = 0;
  double sync = 0;  ///< delay per step

  double rule_base = 0;
  double rule_ring_step = 0;
  double rule_ring_network_step = 0;
  double rule_tree_step = 0;
  double rule_tree_network_step = 0;
  double rule_ring_share = 0;
  double rule_tree_share = 0;
};

struct CollectiveRecipe {
  std::string name;
  bool builtin = false;
  std::vector<Algorithm> algorithms;
  Count channels = 0;
  Count threads = 0;
  Count thread_registers = 0;
  double setup = 0;  ///< delay before the first send
  double slice = 0;  ///< bytes sent before the peer can start on them
  double copy_rate = 0;
  std::array<ProtocolRecipe, kCountOf<Protocol>> protocols;

  double pairwise_setup = 0;
  double pairwise_peer = 0;  ///< extra set-up delay per GPU
  double pairwise_rate = 0;
  double pairwise_sync = 0;
  Count switch_from = 0;  ///< fewest GPUs in a domain for in-switch reduction
  double switch_piece = 0;
  double switch_sync = 0;

  double rule_bandwidth = 0;
  double rule_switch_step = 0;
  double rule_switch_network_step = 0;

  Count pairwise_channels = 32;
  double pairwise_least_piece = 65536;  ///< Simple protocol: bytes per peer and channel
  double pairwise_ll_piece = 16384;     ///< the same for the LL protocol
  double pairwise_ll_up_to = 16384;     ///< most bytes per peer that use LL
  double spread = 0;                    ///< standard deviation of a channel's start

  double direct_peer = 0;          ///< delay for each peer's flag or data that a thread polls
  double direct_sync = 0;          ///< delay of the fence in a barrier
  double direct_link_cost = 1;     ///< NVLink time per byte, relative to a ring
  double direct_staged_above = 0;  ///< 0 for never
  double nccl_from = 0;            ///< 0 for never

  [[nodiscard]] const ProtocolRecipe& of(Protocol protocol) const {
    return protocols[static_cast<std::size_t>(protocol)];
  }

  /// If LL128 has no rate of its own, it stores bytes as fast as LL, but a larger share of them is
  /// payload.
  [[nodiscard]] double rate_of(Protocol protocol) const {
    const ProtocolRecipe& own = of(protocol);
    return own.rate > 0 ? own.rate : of(Protocol::ll).rate * own.payload / of(Protocol::ll).payload;
  }

  static const Schema<CollectiveRecipe>& schema();
  static const RecipeFamily& family() { return recipe_family("collective"); }
  static CollectiveRecipe load(std::string_view reference, GpuFile& gpu) {
    return load_plain_recipe<CollectiveRecipe>(reference, gpu);
  }
};

}  // namespace warpline
