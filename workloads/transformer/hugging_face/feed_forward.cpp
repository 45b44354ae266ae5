// Dense feed-forward networks, experts, and which layers have which.
#include <algorithm>

#include <fmt/core.h>

#include "workloads/transformer/hugging_face/reader.hpp"

namespace warpline::hugging_face {
namespace {

std::optional<Settings::Found> find_usual_width(const Settings& settings) {
  return settings.find({"block_ff_dim", "intermediate_size", "ffn_dim", "n_inner",
                        "ffn_hidden_size", "dff", "hidden_dim"});
}

/// Sets a count of the whole model, which some configs repeat for each layer.
bool take_for_all_layers(const Settings& settings, Model& model, std::string_view name,
                         Config::Keys keys) {
  const std::optional<Settings::Found> found = settings.find(keys);
  if (found && found->in.is_list(found->key)) {
    const Counts each = settings.count_list(keys);
    if (std::ranges::adjacent_find(each, std::not_equal_to()) != each.end())
      refuse_layers("differently routed expert", found->key);
  }
  return settings.take(model, name, found);
}

/// The product, kept small enough that the width's own bounds can refuse it.
Count scaled_width(Count width, double factor) {
  return static_cast<Count>(std::clamp(real(width) * factor, -kLargestSide, kLargestSide));
}

/// LFM2 states the width of an ungated network of the same size.
void adjust_lfm2_width(const Settings& settings, const Settings::Found& from, LayerSpec& layer) {
  const std::optional<double> factor = settings.number({"block_ffn_dim_multiplier"});
  const Count step = settings.count({"block_multiple_of"}, 1).value_or(1);
  if (!settings.is_on({"block_auto_adjust_ff_dim"})) return;
  const Count width = 2 * layer.ffn / 3;
  settings.set(layer, "ffn", factor ? round_up(scaled_width(width, *factor), step) : width, from);
}

/// By the keys that give the first layer with experts, and their spacing.
std::vector<bool> spaced_expert_layers(const Settings& settings) {
  const Config::Keys first_keys{"first_k_dense_replace", "num_dense_layers", "num_dense_blocks",
                                "moe_layer_start_index"};
  const std::optional<Settings::Found> spacing = settings.find({"moe_layer_freq"});
  const bool is_marked = spacing && spacing->in.is_list(spacing->key);
  const Counts marks = is_marked ? settings.count_list({"moe_layer_freq"}) : Counts();
  const Count frequency = is_marked ? 1 : settings.count({"moe_layer_freq"}, 1).value_or(1);
  const Count first =
      is_marked && !settings.states(first_keys) ? 0 : settings.count(first_keys).value_or(0);
  const Count last = settings.count({"moe_layer_end_index"}, -1).value_or(-1);
  const Count step = settings
                         .count({"decoder_sparse_step", "interleave_moe_layer_step",
                                 "moe_layer_interval", "moe_every_n_layer"},
                                1)
                         .value_or(1);
  const std::optional<Settings::Found> listed = settings.find({"mlp_only_layers"});
  const Counts dense = listed ? settings.layer_numbers(*listed) : Counts();
  std::vector<bool> has_experts;
  has_experts.reserve(as_size(settings.layers()));
  for (Count layer = 0; layer < settings.layers(); ++layer) {
    has_experts.push_back(layer >= first && (last < 0 || layer <= last) && layer % frequency == 0 &&
                          (layer + 1) % step == 0 && !contains(dense, layer) &&
                          (marks.empty() || marks[as_size(layer)] != 0));
  }
  return has_experts;
}

bool names_experts(const std::string& type, std::string_view key) {
  if (contains(Names{"sparse", "moe", "hash_moe"}, type)) return true;
  if (type != "dense") refuse_layers(type, key);
  return false;
}

}  // namespace

Count read_expert_count(const Settings& settings, Model& model) {
  const Config::Keys keys{"n_routed_experts", "num_experts", "num_local_experts",
                          "moe_num_experts"};
  const bool is_counted = take_for_all_layers(settings, model, "experts", keys);
  const std::optional<bool> is_enabled = settings.flag({"enable_moe_block", "use_moe", "is_moe"});
  if (!is_enabled.value_or(true)) return 0;
  const bool routes = settings.states({"num_experts_per_tok", "moe_intermediate_size"}) &&
                      settings.count({"num_experts_per_tok", "moe_intermediate_size"}) > 1;
  if (!is_counted && (is_enabled || (routes && !find_usual_width(settings))))
    Settings::refuse_missing("num_experts");
  if (!is_counted && routes) {
    model.warnings.emplace_back(
        "it has keys for experts but no count of them, so it is read as dense");
  }
  const bool has_router = settings.has({"num_experts_per_tok"}) ||
                          find_in(settings.family().defaults, keys).has_value();
  return model.experts > 1 || has_router ? model.experts : 0;
}

void read_routing(const Settings& settings, Model& model) {
  if (!take_for_all_layers(settings, model, "topk",
                           {"num_experts_per_tok", "num_experts_per_token", "experts_per_token",
                            "moe_topk", "moe_top_k", "moe_k", "top_k_experts"}))
    Settings::refuse_missing("num_experts_per_tok");
  if (!settings.is_on({"n_group", "num_expert_group"}) ||
      !settings.flag({"use_grouped_topk"}).value_or(true))
    return;
  settings.take(model, "expert_groups", {"n_group", "num_expert_group"});
  if (!settings.take(model, "topk_groups", {"topk_group"})) model.topk_groups = model.expert_groups;
}

std::vector<bool> read_expert_layers(const Settings& settings) {
  std::vector<bool> has_experts = spaced_expert_layers(settings);
  if (const auto listed = settings.find({"moe_layers", "moe_layers_enum"})) {
    const Counts layers = settings.layer_numbers(*listed);
    has_experts.clear();
    for (Count layer = 0; layer < settings.layers(); ++layer)
      has_experts.push_back(contains(layers, layer));
  }
  if (const auto types = settings.text_list({"mlp_layer_types"}); !types.empty()) {
    has_experts.clear();
    for (const std::string& type : types)
      has_experts.push_back(names_experts(type, "mlp_layer_types"));
  }
  const std::optional<Settings::Found> drafts = settings.find({"mtp_mlp_layer_types"});
  if (drafts && drafts->in.is_set(drafts->key))
    has_experts.push_back(names_experts(drafts->in.texts({drafts->key}).front(), drafts->key));
  has_experts.resize(as_size(settings.layers() + 1),
                     contains(has_experts, true) && !settings.family().has("draft_is_dense"));
  return has_experts;
}

bool read_gate(const Settings& settings, Model& model) {
  const std::optional<bool> stated = settings.flag({"gated_mlp", "mlp_gated", "gated_linear_unit"});
  if (const std::optional<bool> fixed = settings.family().code.flag({"gated"})) return *fixed;
  if (stated) return *stated;
  const std::string activation =
      settings.word({"hidden_act", "hidden_activation", "activation_function", "mlp_hidden_act"});
  if (settings.has({"hidden_activation"})) return true;  // Gemma's key; its GELU has a gate
  if (activation.starts_with("gelu") || activation.starts_with("relu")) return false;
  if (!contains(Names{"", "silu", "swish"}, activation) &&
      activation.find("glu") == std::string::npos) {
    model.warnings.push_back(
        fmt::format("the activation '{}' is not known, and is taken as gated", activation));
  }
  return true;
}

void read_dense(const Settings& settings, const Model& model, LayerSpec& layer) {
  const Family& family = settings.family();
  std::optional<Settings::Found> width = find_usual_width(settings);
  std::optional<Settings::Found> own = settings.find(
      {"intermediate_size_mlp", "dense_intermediate_size", "first_dense_intermediate_size",
       "mlp_intermediate_size", "prefix_dense_intermediate_size"});
  if (family.has("dense_is_shared")) own = settings.find({"shared_intermediate_size"});
  if (own && own->in.is_set(own->key)) width = own;
  const std::optional<Settings::Found> ratio =
      settings.find({"expansion_ratio", "intermediate_multiple_size", "mlp_ratio"});
  if (settings.take(layer, "ffn", width)) {
    adjust_lfm2_width(settings, *width, layer);
    if (family.has("width_counts_gate")) layer.ffn /= 2;
  } else if (ratio) {
    settings.set(layer, "ffn", scaled_width(model.hidden, *settings.number({ratio->key})), *ratio);
  } else if (family.is_known && !model.gated) {
    layer.ffn = 4 * model.hidden;
  } else if (!settings.has({"block_configs"})) {
    Settings::refuse_missing("intermediate_size");
  }
  if (settings.is_on({"use_double_wide_mlp"}) && layer.shares_cache) layer.ffn *= 2;
}

void read_experts(const Settings& settings, LayerSpec& layer) {
  const std::optional<Settings::Found> usual = find_usual_width(settings);
  if (!settings.take(layer, "expert_ffn", {"moe_intermediate_size", "expert_intermediate_size"}) &&
      !settings.take(layer, "expert_ffn", usual))
    Settings::refuse_missing("moe_intermediate_size");
  settings.take(layer, "expert_latent",
                {"moe_latent_size", "routed_expert_hidden_size", "moe_hidden_size"});
  layer.expert_latent_norm = settings.is_on({"latent_moe_use_norm"}) && layer.expert_latent > 0;

  const std::optional<Settings::Found> width =
      settings.find({"shared_expert_intermediate_size", "shared_intermediate_size",
                     "share_expert_dim", "share_expert_dims", "moe_shared_expert_intermediate_size",
                     "shared_experts_intermediate_size"});
  const std::optional<Settings::Found> number = settings.find(
      {"n_shared_experts", "num_shared_experts", "moe_num_shared_experts", "num_shared_expert"});
  // Only Llama 4 has this key, and it has one shared expert.
  layer.shared_ffn = settings.has({"intermediate_size_mlp"}) ? layer.expert_ffn : 0;
  if (settings.is_on({"enable_moe_block"})) {  // Gemma 4's dense network runs beside its experts
    settings.take(layer, "shared_ffn", usual);
    if (settings.is_on({"use_double_wide_mlp"}) && layer.shares_cache) layer.shared_ffn *= 2;
  } else if (width && (!number || number->in.is_set(number->key))) {
    settings.take(layer, "shared_ffn", width);
  } else if (number) {
    const double experts = real(settings.count({number->key}).value());
    settings.set(layer, "shared_ffn", scaled_width(layer.expert_ffn, experts),
                 {number->in, number->key + " x " + settings.sources().at("expert_ffn").key});
  }
  layer.shared_gate = layer.shared_ffn > 0 && settings.family().has("shared_gate");
}

}  // namespace warpline::hugging_face
