// Attention dropout in a training step. plan/dropout.hpp describes the three ways to make the mask.
#include <limits>

#include "workloads/kernels/rng/philox.hpp"
#include "workloads/plan/schedule.hpp"
#include "workloads/training/chain.hpp"
#include "workloads/training/passes.hpp"

namespace warpline {
namespace {

bool is_fused_attention(const Node& node) {
  return std::holds_alternative<Attention>(node.item.problem);
}
bool draws_mask(const Node& node) { return is_fused_attention(node) && !node.backward; }

/// A mask has one bit for each score. It is saved for the backward pass, unless attention is
/// recomputed.
Node stored_mask(const Node& attention) {
  Node mask = mask_node(attention);
  const AttentionShape shape(std::get<Attention>(attention.item.problem));
  const double scores = shape.flop() / 2 / real(shape.head_dim + shape.v_head_dim);
  if (!attention.marks.recomputed) mask.kept.activation_bytes = scores / kBitsInByte;
  return mask;
}

/// Tries reserving room on each SM for 0 to 4 CTAs of the RNG kernel, and keeps the fastest.
void leave_best_room(OperationGraph& graph, const Platform& platform) {
  OperationGraph best;
  double least = std::numeric_limits<double>::infinity();
  for (const Count ctas : {0, 1, 2, 4}) {
    const Footprint room = room_for(graph.back().item, ctas, platform);
    for (Node& node : graph) {
      const bool is_compute = node.stream == 0 && node.category() != Category::communication;
      if (is_compute && !is_fused_attention(node)) node.leaves = room;
    }
    try {
      const double seconds = schedule(graph, platform).seconds;
      if (seconds < least) best = graph;
      least = std::min(least, seconds);
    } catch (const InputError&) {  // no GEMM kernel leaves so much room
      if (ctas == 0) throw;
    }
  }
  graph = std::move(best);
}

/// Among identical layers, a layer's mask can be generated as soon as the previous layer's
/// attention ends. So the list is rotated to end with attention, and the RNG kernel starts with the
/// list's first node.
void link_with_overlapped_masks(OperationGraph& list, const Platform& platform) {
  const auto after_attention = std::find_if(list.rbegin(), list.rend(), draws_mask).base();
  std::rotate(list.begin(), after_attention, list.end());
  link(list);
  for (TaskId id = 0, end = list.size(); id < end; ++id) {
    if (!draws_mask(list[id])) continue;
    list[id].after.push_back(list.size());
    list.push_back(stored_mask(list[id]));
    list.back().stream = kMaskStream;
  }
  leave_best_room(list, platform);
}

}  // namespace

void link_with_dropout(OperationGraph& list, const TrainingJob& job) {
  if (job.dropout == DropoutWay::none) return link(list);
  for (Node& node : list) {
    if (is_fused_attention(node))
      use_dropout(node, job.dropout, {}, job.platform, Plan().conditions);
  }
  if (job.dropout == DropoutWay::overlap && std::ranges::any_of(list, draws_mask))
    return link_with_overlapped_masks(list, job.pace());
  if (job.dropout == DropoutWay::sequential) {
    expand(list, [](Node& node, OperationGraph& out) {
      if (draws_mask(node)) out.push_back(stored_mask(node));
      out.push_back(std::move(node));
    });
  }
  link(list);
}

}  // namespace warpline
