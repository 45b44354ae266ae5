// A model's layers one by one, and the groups in which it keeps them.
#include <algorithm>

#include <fmt/core.h>

#include "workloads/transformer/layers/kinds.hpp"

namespace warpline {
namespace {

/// The layer that the model's own members describe.
LayerSpec ungrouped_spec(const Model& model, const LayerKind& kind) {
  const MixerKind attention =
      model.is_latent() ? MixerKind::latent_attention : MixerKind::attention;
  return {.mixer = kind.attends()               ? attention
                   : kind.mixer == Mixer::mamba ? MixerKind::mamba
                                                : MixerKind::none,
          .feed_forward = kind.has_experts       ? FeedForwardKind::experts
                          : kind.feeds_forward() ? FeedForwardKind::dense
                                                 : FeedForwardKind::none,
          .heads = model.heads,
          .kv_heads = model.kv_heads,
          .head_dim = model.head_dim,
          .v_head_dim = model.v_head_dim,
          // Llama 4 does not rotate in the global layers between its chunked ones.
          .rope = model.rope && (!model.chunked || kind.local),
          .qk_norm = model.qk_norm,
          .latent_dim = model.latent_dim,
          .q_latent_dim = model.q_latent_dim,
          .rope_dim = model.rope_dim,
          .window = kind.local ? model.window : 0,
          .chunked = kind.local && model.chunked,
          .mamba = model.mamba,
          .ffn = model.ffn,
          .gated = model.gated,
          .expert_ffn = model.expert_ffn,
          .shared_ffn = model.shared_ffn};
}

LayerKind summary_of(const LayerSpec& layer, bool unquantized) {
  const bool mixes = layer.mixer != MixerKind::none;
  const bool feeds_forward = layer.feed_forward != FeedForwardKind::none;
  return {.has_experts = layer.feed_forward == FeedForwardKind::experts,
          .local = info(layer.mixer).attends && layer.window > 0,
          .unquantized = unquantized,
          .mixer = feeds_forward                     ? (mixes ? Mixer::block : Mixer::ffn)
                   : layer.mixer == MixerKind::mamba ? Mixer::mamba
                                                     : Mixer::attention};
}

LayerGroup group_for(const LayerSpec& layer, const Model& model, bool unquantized) {
  LayerGroup group{summary_of(layer, unquantized)};
  const LayerSpec usual = ungrouped_spec(model, group.kind);
  for (const Field<LayerSpec>& field : LayerSpec::schema().fields()) {
    if (Value value = field.get(layer); value != field.get(usual))
      group.values.emplace_back(&field, std::move(value));
  }
  return group;
}

}  // namespace

LayerSpec Model::spec_of(const LayerKind& kind) const {
  LayerSpec layer = ungrouped_spec(*this, kind);
  if (kind.group == 0) return layer;
  for (const auto& [field, value] : groups[as_size(kind.group - 1)].values)
    field->set(layer, value);
  return layer;
}

std::vector<LayerSpec> Model::layer_list() const {
  std::vector<LayerSpec> list;
  for (Count layer = 0; layer <= layers; ++layer) list.push_back(spec_of(kind_of(layer)));
  return list;
}

void Model::set_layers(std::vector<LayerSpec> list) {
  groups.clear();
  layer_groups.clear();
  Counts places;
  std::vector<std::pair<const LayerSpec*, LayerKind>> seen;  // for each group
  for (Count index = 0; LayerSpec & layer : list) {
    const LayerKind plain = kind_of(index);
    if (index < layers || draft_layers > 0) {
      info(layer.mixer).complete(layer, *this);
      info(layer.feed_forward).complete(layer, *this);
    }
    ++index;
    if (layer == ungrouped_spec(*this, plain)) {
      places.push_back(0);
      continue;
    }
    const auto like = std::ranges::find_if(seen, [&](const auto& other) {
      return *other.first == layer && other.second.unquantized == plain.unquantized;
    });
    places.push_back(like - seen.begin() + 1);
    if (like != seen.end()) continue;
    seen.emplace_back(&layer, plain);
    groups.emplace_back(group_for(layer, *this, plain.unquantized)).kind.group = places.back();
  }
  if (!groups.empty()) layer_groups = std::move(places);
}

std::string describe(const LayerKind& kind, const Model& model) {
  const LayerSpec layer = model.spec_of(kind);
  const bool is_whole = layer.mixer != MixerKind::none && kind.feeds_forward();
  const bool is_usual_mixer =
      layer.mixer == ungrouped_spec(model, {}).mixer && layer.index.topk == 0;
  std::vector<std::string> words;
  if (layer.mixer != MixerKind::none && !(is_whole && is_usual_mixer))
    words.push_back((layer.index.topk > 0 ? "indexed " : "") +
                    std::string(info(layer.mixer).label));
  if (layer.feed_forward != FeedForwardKind::none)
    words.emplace_back(is_whole || kind.has_experts ? name(layer.feed_forward) : "feed-forward");
  if (words.empty()) return "empty";
  if (kind.local)
    words.push_back(fmt::format("{} {}", layer.chunked ? "chunks of" : "window", layer.window));
  if (layer.compression > 0) words.push_back(fmt::format("pools of {}", layer.compression));
  if (kind.unquantized) words.emplace_back("unquantised");
  return join(words);
}

}  // namespace warpline
