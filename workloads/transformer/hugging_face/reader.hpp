// The steps by which ../hugging_face.cpp reads a config. Each throws InputError.
#pragma once

#include "workloads/transformer/hugging_face/settings.hpp"

namespace warpline::hugging_face {

/// What one layer is, before its sizes are known.
struct Role {
  MixerKind mixer = MixerKind::attention;
  FeedForwardKind feed_forward = FeedForwardKind::dense;
  bool windowed = false;
  bool chunked = false;  ///< its window is a fixed chunk
  bool indexed = false;
  Count compression = 0;
};

struct Layout {
  std::vector<Role> roles;    ///< of each layer, and last of the multi-token prediction layer
  std::string key;            ///< that says which layer is which; empty if none does
  bool has_one_part = false;  ///< each layer has a mixer or a feed-forward part, as in Nemotron-H

  /// Whether any layer but the draft layer is such.
  template <class Predicate>
  [[nodiscard]] bool any(Predicate holds) const {
    return std::any_of(roles.begin(), roles.end() - 1, holds);
  }
  [[nodiscard]] bool has(MixerKind kind) const {
    return any([&](const Role& role) { return role.mixer == kind; });
  }
  [[nodiscard]] bool has(FeedForwardKind kind) const {
    return any([&](const Role& role) { return role.feed_forward == kind; });
  }
};

/// Each layer's type, in the words of Transformers' `layer_types`, and the key that gives them.
struct LayerTypeList {
  std::string key;
  std::vector<std::string> names;
};

// layer_types.cpp
/// The length of a hybrid's list of layers, for a config that has no count of them.
std::optional<std::pair<Settings::Found, Count>> listed_layers(const Settings& settings);
LayerTypeList read_layer_types(const Settings& settings);
/// The parts of the draft layer, if keys of its own name them.
LayerTypeList read_draft_types(const Settings& settings);

// layout.cpp
/// `model` has its counts of layers, draft layers and experts.
Layout read_layout(const Settings& settings, const Model& model);

// attention.cpp
/// The sliding window, or with `chunked` the size of a chunk.
std::optional<Settings::Found> find_window(const Settings& settings, bool chunked);
bool has_latent_attention(const Settings& settings);
/// The sizes that the config gives for all attention layers.
void read_usual_attention(const Settings& settings, const Role& role, LayerSpec& layer);
/// All of the attention of layer `index`, whose `settings` are its own.
void read_attention(const Settings& settings, const Model& model, Count index, const Role& role,
                    LayerSpec& layer);

// sparse_attention.cpp
void read_indexer(const Settings& settings, Count index, LayerSpec& layer);

// recurrent.cpp
/// Which mixer a config means by "linear_attention". `key` is the one that names such layers.
MixerKind recurrent_mixer(const Settings& settings, std::string_view key);
void read_recurrent(const Settings& settings, const Model& model, MixerKind kind, LayerSpec& layer);

// feed_forward.cpp
/// The number of routed experts; 0 for a dense model.
Count read_expert_count(const Settings& settings, Model& model);
void read_routing(const Settings& settings, Model& model);
/// Whether each layer, and last the draft layer, has experts.
std::vector<bool> read_expert_layers(const Settings& settings);
bool read_gate(const Settings& settings, Model& model);
void read_dense(const Settings& settings, const Model& model, LayerSpec& layer);
void read_experts(const Settings& settings, LayerSpec& layer);

// layer_overrides.cpp
/// The objects that give one layer keys of its own.
std::vector<Config> own_keys(const Settings& settings, Count index, const Role& role);
void check_own_keys(const Settings& settings);
/// Nemotron-NAS's block_configs: first the parts that a layer lacks, then the sizes of the rest.
void drop_skipped_parts(const Settings& settings, Layout& layout);
void read_blocks(const Settings& settings, Model& model, std::vector<LayerSpec>& layers);

// unread_keys.cpp
/// Refuses the model, or warns, if a key that nothing has read may change its layers.
void judge_unread_keys(const Settings& settings, const Layout& layout, Model& model);

}  // namespace warpline::hugging_face
