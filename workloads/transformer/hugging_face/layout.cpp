// Turns the names of the layers' types into their roles.
#include "workloads/transformer/hugging_face/reader.hpp"

namespace warpline::hugging_face {
namespace {

bool names_feed_forward(std::string_view type) { return type == "mlp" || type == "moe"; }

/// DeepSeek-V4's. Every layer of it has a window.
Role compressed_role(const Settings& settings, std::string_view type, std::string_view key) {
  Role role{.mixer = MixerKind::compressed_attention, .windowed = true};
  if (type == "sliding_attention") return role;
  role.indexed = type == "compressed_sparse_attention";
  if (!role.indexed && type != "heavily_compressed_attention") refuse_layers(type, key);
  const std::optional<Config> rates = settings.child({"compress_rates"});
  const std::optional<Count> own =
      settings.count({role.indexed ? "compress_rate_csa" : "compress_rate_hca"}, 1);
  const Count usual = role.indexed ? 4 : 128;
  role.compression = own.value_or(rates ? rates->count({type}).value_or(usual) : usual);
  return role;
}

Role role_of(const Settings& settings, std::string_view type, std::string_view key) {
  if (settings.is_on({"o_lora_rank"}) || type.find("compressed") != std::string_view::npos)
    return compressed_role(settings, type, key);
  if (names_feed_forward(type))
    return {MixerKind::none, type == "moe" ? FeedForwardKind::experts : FeedForwardKind::dense};
  if (type == "linear_attention" || type == "mamba") return {recurrent_mixer(settings, key)};
  if (type == "conv" && settings.has({"conv_L_cache"})) return {MixerKind::convolution};
  if (type == "hybrid" && recurrent_mixer(settings, key) == MixerKind::mamba)
    return {MixerKind::attention_and_mamba};

  Role role{has_latent_attention(settings) ? MixerKind::latent_attention : MixerKind::attention};
  role.chunked = type == "chunked_attention";
  role.windowed = role.chunked || type == "sliding_attention" || type == "local";
  role.indexed =
      contains(Names{"indexed_attention", "deepseek_sparse_attention", "minimax_m3_sparse"}, type);
  const bool is_full = contains(Names{"full_attention", "attention", "global"}, type);
  if (!is_full && !role.windowed && !role.indexed) refuse_layers(type, key);
  return role;
}

/// Without a list that picks some, DeepSeek's indexer is in every layer that has no window.
void add_indexers(const Settings& settings, Layout& layout) {
  if (!has_latent_attention(settings)) return;
  const bool indexes = settings.is_on({"index_topk"}) && settings.flag({"use_dsa"}).value_or(true);
  if (indexes && layout.any([](const Role& role) { return role.indexed; })) {
    layout.roles.back().indexed = true;
    return;
  }
  for (Role& role : layout.roles)
    role.indexed = indexes && role.mixer == MixerKind::latent_attention && !role.windowed;
}

/// A draft layer is a whole block. By default it attends to every token, if any layer does.
Role draft_role(const Settings& settings, const LayerTypeList& types, const Model& model,
                bool has_experts) {
  LayerTypeList parts = read_draft_types(settings);
  if (parts.names.empty() && std::ssize(types.names) > model.layers)
    parts = {types.key, {types.names[as_size(model.layers)]}};
  const bool slides = settings.is_on({"o_lora_rank"}) || settings.family().has("draft_slides");
  Role draft = role_of(settings, slides ? "sliding_attention" : "full_attention", types.key);
  std::optional<FeedForwardKind> named;
  for (const std::string& name :
       model.draft_layers > 0 ? parts.names : std::vector<std::string>()) {
    const Role part = role_of(settings, name, parts.key);
    if (names_feed_forward(name)) {
      named = part.feed_forward;
    } else {
      draft = part;
    }
  }
  draft.feed_forward =
      named.value_or(has_experts ? FeedForwardKind::experts : FeedForwardKind::dense);
  return draft;
}

}  // namespace

Layout read_layout(const Settings& settings, const Model& model) {
  const LayerTypeList types = read_layer_types(settings);
  Layout layout{.key = types.key,
                .has_one_part = settings.family().has("has_one_part") ||
                                types.key == "hybrid_override_pattern" ||
                                std::ranges::any_of(types.names, names_feed_forward)};
  const std::vector<bool> has_experts = model.experts > 0 && !layout.has_one_part
                                            ? read_expert_layers(settings)
                                            : std::vector<bool>(as_size(model.layers + 1));
  for (std::size_t layer = 0; layer < as_size(model.layers); ++layer) {
    Role& role = layout.roles.emplace_back(role_of(settings, types.names[layer], types.key));
    if (has_experts[layer]) role.feed_forward = FeedForwardKind::experts;
    if (layout.has_one_part && role.mixer != MixerKind::none)
      role.feed_forward = FeedForwardKind::none;
  }
  const bool drafts_with_experts =
      layout.has_one_part ? contains(types.names, "moe") : has_experts.back();
  layout.roles.push_back(draft_role(settings, types, model, drafts_with_experts));
  add_indexers(settings, layout);
  drop_skipped_parts(settings, layout);
  return layout;
}

}  // namespace warpline::hugging_face
