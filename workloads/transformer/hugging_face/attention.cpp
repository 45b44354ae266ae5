// The sizes and the variants of grouped-query, latent and compressed attention.
#include <fmt/core.h>

#include "workloads/transformer/hugging_face/reader.hpp"

namespace warpline::hugging_face {
namespace {

void read_kv_heads(const Settings& settings, LayerSpec& layer) {
  layer.kv_heads = 0;
  settings.take(layer, "kv_heads",
                {"num_key_value_heads", "num_kv_heads", "n_head_kv", "num_attention_groups",
                 "multi_query_group_num", "kv_n_heads", "num_query_groups"});
  const bool has_groups = settings.is_on({"new_decoder_architecture"});
  if ((settings.is_on({"multi_query"}) && !has_groups) ||
      settings.word({"attn_type"}) == "multiquery_attention")
    layer.kv_heads = 1;
  if (!settings.flag({"multi_query_attention"}).value_or(true)) layer.kv_heads = 0;
}

void read_latents(const Settings& settings, LayerSpec& layer) {
  settings.need(layer, "latent_dim", {"kv_lora_rank"});
  settings.need(layer, "head_dim", {"qk_nope_head_dim"});
  settings.need(layer, "rope_dim", {"qk_rope_head_dim"});
  settings.take(layer, "q_latent_dim", {"q_lora_rank"});
  settings.set(layer, "head_dim", layer.head_dim + layer.rope_dim,
               settings.find({"qk_nope_head_dim"}).value());
  if (!settings.has({"v_head_dim"}) && settings.family().has("values_fill_hidden"))
    layer.v_head_dim = settings.count({"hidden_size"}).value_or(0) / layer.heads;
}

/// Sizes that only windowed layers have, as in MiMo and Step-3.5.
void read_window_sizes(const Settings& settings, LayerSpec& layer) {
  settings.take_unless_zero(layer, "heads",
                            {"swa_num_attention_heads", "num_sliding_attention_heads"});
  if (!settings.take_unless_zero(layer, "kv_heads", {"swa_num_key_value_heads"}))
    layer.kv_heads *= settings.family().code.count({"window_kv_factor"}).value_or(1);
  settings.take_unless_zero(layer, "head_dim", {"swa_head_dim"});
  settings.take_unless_zero(layer, "v_head_dim", {"swa_v_head_dim"});
  if (layer.latent_dim == 0) return;
  settings.take_unless_zero(layer, "latent_dim", {"swa_kv_lora_rank"});
  settings.take(layer, "q_latent_dim", {"swa_q_lora_rank"});
  const std::optional<Settings::Found> plain = settings.find({"swa_qk_nope_head_dim"});
  if (!plain) return;
  const Count unrotated = settings.count({plain->key}, 1).value();
  if (!settings.take(layer, "rope_dim", {"swa_qk_rope_head_dim"}))
    settings.set(layer, "rope_dim", layer.head_dim - unrotated, *plain);
  settings.set(layer, "head_dim", unrotated + layer.rope_dim, *plain);
}

/// Sizes that only global layers have, as in Gemma 4.
void read_global_sizes(const Settings& settings, LayerSpec& layer) {
  settings.take_unless_zero(layer, "head_dim", {"global_head_dim"});
  if (settings.flag({"attention_k_eq_v"}).value_or(true))
    settings.take_unless_zero(layer, "kv_heads", {"num_global_key_value_heads"});
}

bool rotates(const Settings& settings, const Model& model, Count index, const Role& role) {
  if (!model.rope || index == model.layers) return model.rope && (!model.chunked || role.windowed);
  if (settings.family().has("rotates_windows_only") && model.window > 0) return role.windowed;
  if (const Counts marks = settings.count_list({"no_rope_layers"}); !marks.empty())
    return marks[as_size(index)] != 0;
  if (const Count every = settings.count({"no_rope_layer_interval"}).value_or(0); every > 0)
    return (index + 1) % every != 0;
  return !model.chunked || role.windowed;
}

OutputGate gate_of(const Settings& settings) {
  // Laguna always has a gate, and this key says which.
  const std::optional<Settings::Found> gating = settings.find({"gating"});
  if (gating && (settings.family().is_known || settings.is_on({"gating"}))) {
    return contains(Names{"true", "\"per-head\""}, gating->in.quoted(gating->key))
               ? OutputGate::head
               : OutputGate::channel;
  }
  const std::optional<bool> by_head =
      settings.flag({"use_head_wise_attn_gate", "headwise_attn_output_gate", "use_attention_gate"});
  const std::optional<bool> by_channel =
      settings.flag({"attn_output_gate", "attention_output_gate", "mla_use_output_gate",
                     "elementwise_attn_output_gate"});
  const std::string usual = settings.family().code.text({"output_gate"});
  if (by_channel.value_or(usual == "channel")) return OutputGate::channel;
  return by_head.value_or(usual == "head") ? OutputGate::head : OutputGate::none;
}

bool has_sinks(const Settings& settings, const Role& role) {
  const std::string usual = settings.family().code.text({"sinks"});
  const std::optional<bool> in_all = settings.flag({"sink", "attention_sinks", "learnable_sink"});
  return settings
      .flag({role.windowed ? "add_swa_attention_sink_bias" : "add_full_attention_sink_bias"})
      .value_or(in_all.value_or(usual == "all" || (usual == "window" && role.windowed)));
}

/// Whether the layer reuses another's KV cache. Gemma 4 gives a count of such layers at the end,
/// and other families name each layer's source.
bool shares_cache(const Settings& settings, const Model& model, Count index, const Role& role) {
  const Count last = settings.count({"num_kv_shared_layers"}).value_or(0);
  if (last >= model.layers) {
    throw InputError(fmt::format("num_kv_shared_layers '{}' leaves none of the {} layers to make "
                                 "the cache",
                                 last, model.layers),
                     "num_kv_shared_layers");
  }
  const Counts sources = settings.count_list({"kv_source_layers"});
  if (index == model.layers) return false;
  const bool shares =
      index >= model.layers - last || (!sources.empty() && sources[as_size(index)] != index);
  if (shares && role.mixer != MixerKind::attention)
    refuse_layers("shared-cache MLA", last > 0 ? "num_kv_shared_layers" : "kv_source_layers");
  return shares;
}

void read_compression(const Settings& settings, const Role& role, LayerSpec& layer) {
  settings.need(layer, "q_latent_dim", {"q_lora_rank"});
  settings.need(layer, "output_rank", {"o_lora_rank"});
  settings.take(layer, "output_groups", {"o_groups"});
  settings.set(layer, "compression", role.compression,
               {settings.objects().back(), "compress_rates"});
  if (layer.kv_heads > 1) refuse_layers("multi-head compressed attention", "num_key_value_heads");
}

}  // namespace

std::optional<Settings::Found> find_window(const Settings& settings, bool chunked) {
  if (chunked) return settings.find({"attention_chunk_size"});
  return settings.find({"sliding_window_size", "sliding_window", "window_size", "local_attention"});
}

bool has_latent_attention(const Settings& settings) {
  if (!settings.flag({"use_mla"}).value_or(true)) return false;
  return settings.is_on({"kv_lora_rank"}) ||
         (settings.is_on({"qk_nope_head_dim"}) && !settings.has({"kv_lora_rank"}));
}

void read_usual_attention(const Settings& settings, const Role& role, LayerSpec& layer) {
  settings.need(layer, "heads",
                {"num_attention_heads", "n_head", "n_heads", "num_heads", "attention_heads"});
  read_kv_heads(settings, layer);
  layer.v_head_dim = 0;
  settings.take_unless_zero(layer, "v_head_dim", {"v_head_dim"});
  const std::optional<Settings::Found> width =
      settings.find({"head_dim", "attention_head_dim", "kv_channels"});
  if (role.mixer == MixerKind::latent_attention) return read_latents(settings, layer);
  if (!settings.family().has("ignores_head_dim")) settings.take(layer, "head_dim", width);
}

void read_attention(const Settings& settings, const Model& model, Count index, const Role& role,
                    LayerSpec& layer) {
  read_usual_attention(settings, role, layer);
  if (index < model.layers)
    settings.take_unless_zero(layer, "heads", {"num_attention_heads_per_layer"});
  // Transformers 5 writes these sizes into per_layer_config, and then reads only that.
  if (!settings.has({"per_layer_config"}))
    role.windowed ? read_window_sizes(settings, layer) : read_global_sizes(settings, layer);
  if (role.mixer == MixerKind::compressed_attention) read_compression(settings, role, layer);

  layer.window = 0;
  layer.chunked = role.chunked;
  if (role.windowed &&
      (!settings.take(layer, "window", find_window(settings, role.chunked)) || layer.window == 0))
    Settings::refuse_missing(role.chunked ? "attention_chunk_size" : "sliding_window");
  layer.rope = rotates(settings, model, index, role);
  if (!layer.rope && settings.family().has("unrotated_layers_lack_rope_dim")) layer.rope_dim = 0;
  if (role.mixer == MixerKind::latent_attention || layer.kv_heads == 0)
    layer.kv_heads = layer.heads;
  layer.v_head_dim = or_else(layer.v_head_dim, layer.head_dim - layer.rope_dim);

  const std::string norm = settings.word({"qk_norm_type"});
  layer.qk_norm_spans_heads =
      layer.qk_norm && (norm.empty() ? settings.family().has("qk_norm_spans_heads")
                                     : norm == "per_layer" || norm == "olmo");
  layer.output_gate = gate_of(settings);
  layer.sinks = has_sinks(settings, role);
  layer.shares_cache = shares_cache(settings, model, index, role);
  layer.keys_are_values = settings.is_on({"attention_k_eq_v"}) && !role.windowed;
  if (role.indexed) read_indexer(settings, index, layer);
}

}  // namespace warpline::hugging_face
