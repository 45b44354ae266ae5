#include "workloads/plan/dropout.hpp"

#include <algorithm>

#include "workloads/kernels/attention/operation.hpp"

namespace warpline {
namespace {

constexpr Count kRngStream = 1;
constexpr Count kTileStep = 16;  // of keys, as the instructions take them
/// With fewer tiles of keys than this, padding and not registers would decide which tile is best.
constexpr Count kLeastTrips = 16;

bool attends(const Node& node) { return node.category() == Category::attention; }

/// Fused RNG needs registers, which can make the usual tile spill. Like FlashAttention-2, this then
/// narrows the tile.
void narrow_spilling_tile(Node& node, const Platform& platform, const RunConditions& run) {
  const Prediction usual = predict_alone(node, platform, run);
  const Count widest = std::get<AttentionVariant>(usual.lowered.mapping).tile_n;
  if (!usual.lowered.spills || attention_shape(node.item).kv_len < kLeastTrips * widest) return;
  Node narrower = node;
  for (Count tile_n = widest - kTileStep; 2 * tile_n >= widest; tile_n -= kTileStep) {
    VariantSettings::schema().at("tile_n").set(variant_settings(narrower.item), tile_n);
    const auto [lowered, estimate] = predict_alone(narrower, platform, run);
    if (lowered.spills) continue;
    if (estimate.seconds < usual.estimate.seconds) node = narrower;
    return;
  }
}

void end_passes_with_attention(OperationGraph& graph, bool with_backward) {
  const auto backward = std::ranges::find_if(graph, &Node::backward);
  std::rotate(graph.begin(), std::find_if(graph.begin(), backward, attends) + 1, backward);
  std::rotate(backward, std::find_if(backward, graph.end(), attends) + 1, graph.end());
  if (!with_backward) graph.erase(backward, graph.end());
  for (TaskId id = 0; id < graph.size(); ++id) graph[id].after.assign(id > 0 ? 1 : 0, id - 1);
}

}  // namespace

const Choices& choices_of(DropoutWay /*tag*/) {
  static const Choices choices{{"none", "sequential", "fused", "overlap"}};
  return choices;
}

Node mask_node(const Node& node) {
  const auto& attention = std::get<Attention>(node.item.problem);
  return {node.backward ? "rng backward" : "rng",
          {Rng{attention.batch, attention.q_len, attention.kv_len, attention.heads,
               attention.causal, attention.window, attention.philox}}};
}

void use_dropout(Node& node, DropoutWay way, const Philox& philox, const Platform& platform,
                 const RunConditions& run) {
  auto& attention = std::get<Attention>(node.item.problem);
  attention.dropout = way == DropoutWay::fused ? AttentionDropout::fused : AttentionDropout::stored;
  attention.philox = philox;
  if (way == DropoutWay::fused) narrow_spilling_tile(node, platform, run);
}

void add_dropout(Plan& layer, DropoutWay way, const DropoutOptions& options,
                 const Platform& platform) {
  OperationGraph& graph = layer.segments.front().graph;
  end_passes_with_attention(graph, options.with_backward);
  if (way == DropoutWay::none) return;
  for (Node& node : graph) {
    if (attends(node)) use_dropout(node, way, options.philox, platform, layer.conditions);
  }

  const auto needs_mask = [&](const Node& node) {
    return attends(node) && !(options.rereads && node.backward);
  };
  if (way == DropoutWay::sequential) {
    rewrite(graph, [&](Node& node, OperationGraph& out) {
      if (needs_mask(node)) out.push_back(mask_node(node));
      out.push_back(std::move(node));
    });
  }
  // An overlapped mask is made while the operations since the previous attention run.
  std::vector<TaskId> previous;
  for (TaskId id = 0, end = graph.size(); id < end && way == DropoutWay::overlap; ++id) {
    if (!needs_mask(graph[id])) continue;
    Node mask = mask_node(graph[id]);
    mask.after = std::exchange(previous, {id});
    mask.stream = kRngStream;
    graph[id].after.push_back(graph.size());
    graph.push_back(std::move(mask));
  }
}

void leave_room_for_masks(Plan& layer, Count ctas, const Platform& platform) {
  OperationGraph& graph = layer.segments.front().graph;
  const Footprint room = room_for(graph.back().item, ctas, platform);
  for (Node& node : graph) {
    if (node.stream != kRngStream && !attends(node)) node.leaves = room;
  }
}

Case mask_of(const Plan& layer) {
  return mask_node(*std::ranges::find_if(layer.segments.front().graph, attends)).item;
}

}  // namespace warpline
