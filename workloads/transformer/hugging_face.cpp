// The steps are in hugging_face/: first which layer is which, then the sizes that most layers have,
// then what each layer has of its own.
#include "workloads/transformer/hugging_face.hpp"

#include <filesystem>

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/json_line.hpp"
#include "workloads/transformer/hugging_face/reader.hpp"
#include "workloads/transformer/layers/kinds.hpp"
#include "workloads/transformer/quantization.hpp"

namespace warpline {
namespace hugging_face {
namespace {

bool is_encoder(const Settings& settings, const Config& whole) {
  const std::optional<Settings::Found> both_ways = settings.find({"use_bidirectional_attention"});
  if (both_ways && contains(Names{"true", "\"all\""}, both_ways->in.quoted(both_ways->key)))
    return true;
  if (const std::optional<bool> causal = settings.flag({"is_causal", "causal"})) return !*causal;
  if (settings.is_on({"is_decoder"})) return false;
  const auto is_masked = [](const std::string& name) { return name.ends_with("ForMaskedLM"); };
  return settings.family().has("encoder") ||
         std::ranges::any_of(whole.texts({"architectures"}), is_masked);
}

bool has_rope(const Settings& settings) {
  if (settings.is_on({"alibi"}) || settings.is_on({"mla_use_nope"})) return false;
  const std::string positions = settings.word({"position_embedding_type"});
  if (!positions.empty()) return positions.starts_with("ro");
  return settings.family().code.flag({"rope"}).value_or(true);
}

void read_layer_counts(Settings& settings, Model& model) {
  const Config::Keys keys{"num_hidden_layers", "n_layer", "num_layers", "n_layers"};
  if (!settings.take(model, "layers", keys)) {
    const auto listed = listed_layers(settings);
    if (!listed) Settings::refuse_missing(*keys.begin());
    settings.set(model, "layers", listed->second, listed->first);
  }
  settings.take(
      model, "draft_layers",
      {"num_nextn_predict_layers", "mtp_num_hidden_layers", "num_mtp_modules", "num_mtp_layers"});
  settings.set_layer_counts(model.layers, model.draft_layers);
  if (!settings.flag({"use_mtp"}).value_or(true)) model.draft_layers = 0;
}

/// A multimodal model may give the vocabulary and the tie outside its text model.
void read_embeddings(const Settings& settings, const Config& whole, Model& model) {
  settings.need(model, "hidden", {"hidden_size", "n_embd", "d_model", "n_embed", "dim"});
  const Config::Keys width{"word_embed_proj_dim", "embedding_size"};
  if (settings.count(width).value_or(model.hidden) != model.hidden)
    refuse_layers("embedding projection", settings.find(width)->key);
  const Config::Keys vocab{"vocab_size", "padded_vocab_size"};
  if (settings.states(vocab) || !settings.take(model, "vocab", find_in(whole, vocab)))
    settings.need(model, "vocab", vocab);
  const Config::Keys tie{"tie_embedding", "tie_word_embeddings"};
  model.tied_embeddings =
      settings.states(tie) ? settings.is_on(tie) : whole.flag(tie).value_or(settings.is_on(tie));
  settings.take(model, "layer_input", {"hidden_size_per_layer_input"});
  const std::optional<Settings::Found> rows = settings.find({"vocab_size_per_layer_input"});
  if (model.layer_input > 0) settings.take(model, "layer_input_vocab", rows);
  settings.take_unless_zero(model, "residual_streams", {"hc_mult"});
  settings.take(model, "residual_saved_every", {"attn_res_block_size"});
}

/// Copies the keys that a model and a layer have in common.
void take_as_usual(const LayerSpec& layer, Model& model) {
  for (const Field<LayerSpec>& field : LayerSpec::schema().fields()) {
    if (const Field<Model>* same = Model::schema().find(field.name))
      same->set(model, field.get(layer));
  }
}

void read_usual_sizes(const Settings& settings, const Layout& layout, Model& model) {
  LayerSpec usual{.heads = 1, .rope = has_rope(settings), .gated = model.gated};
  const bool is_normalised = settings.is_on({"use_qk_norm", "qk_layernorm", "qk_norm", "qk_ln"});
  usual.qk_norm = is_normalised || settings.family().has("qk_norm");
  const auto attends = [](const Role& role) { return info(role.mixer).attends; };
  if (layout.any(attends)) {
    read_usual_attention(settings, *std::ranges::find_if(layout.roles, attends), usual);
  } else {
    usual.head_dim = 1;  // every model has the sizes of attention
    settings.pass_over({"num_attention_heads", "num_key_value_heads"});
  }
  const auto is_windowed = [](const Role& role) { return role.windowed; };
  if (layout.any(is_windowed)) {
    usual.chunked = std::ranges::find_if(layout.roles, is_windowed)->chunked;
    settings.take(usual, "window", find_window(settings, usual.chunked));
    if (usual.window == 0)
      Settings::refuse_missing(usual.chunked ? "attention_chunk_size" : "sliding_window");
  }
  if (layout.has_one_part && layout.has(MixerKind::mamba))
    read_recurrent(settings, model, MixerKind::mamba, usual);
  if (layout.has(FeedForwardKind::dense)) read_dense(settings, model, usual);
  if (layout.has(FeedForwardKind::experts)) {
    if (model.experts == 0) Settings::refuse_missing("n_routed_experts");
    read_routing(settings, model);
    read_experts(settings, usual);
  } else {
    model.experts = 0;
  }
  take_as_usual(usual, model);
}

/// The lists by which a model's own members tell its layers apart.
void list_layers(const Layout& layout, Model& model) {
  for (Count layer = 0; layer < model.layers; ++layer) {
    const Role& role = layout.roles[as_size(layer)];
    const bool is_dense = role.feed_forward == FeedForwardKind::dense;
    if (model.window > 0 && !role.windowed) model.global_layers.push_back(layer);
    if (!layout.has_one_part) {
      if (model.experts > 0 && is_dense) model.dense_layers.push_back(layer);
    } else if (role.mixer == MixerKind::none) {
      model.pattern += is_dense ? '-' : 'E';
    } else {
      model.pattern += role.mixer == MixerKind::mamba ? 'M' : '*';
    }
  }
}

void read_layer(const Settings& all, const Model& model, Count index, const Role& role,
                LayerSpec& layer) {
  const Settings settings = all.of_layer(index, own_keys(all, index, role));
  layer.mixer = role.mixer;
  layer.feed_forward = role.feed_forward;
  layer.post_norms = settings.flag({"use_sandwich_norm", "sandwich_norm", "use_post_norm"})
                         .value_or(settings.family().has("post_norms"));
  if (info(role.mixer).attends) read_attention(settings, model, index, role, layer);
  read_recurrent(settings, model, role.mixer, layer);
  if (role.feed_forward == FeedForwardKind::dense) read_dense(settings, model, layer);
  if (role.feed_forward == FeedForwardKind::experts) read_experts(settings, layer);
}

Model read_model(Settings& settings, const Config& whole) {
  Model model;
  read_layer_counts(settings, model);
  read_embeddings(settings, whole, model);
  model.encoder = is_encoder(settings, whole);
  model.gated = read_gate(settings, model);
  if (const std::string type = settings.word({"mamba_ssm_cache_dtype", "mamba_ssm_dtype"});
      !contains(Names{"", "float32", "auto"}, type)) {
    model.warnings.push_back(fmt::format(
        "its recurrent state is in {}, and is modelled in float32, which is twice as large", type));
  }
  model.experts = read_expert_count(settings, model);
  const Layout layout = read_layout(settings, model);
  read_usual_sizes(settings, layout, model);
  list_layers(layout, model);

  // complete() asks for a dense width even if no layer is dense, or if each has its own.
  const Count usual_width = std::exchange(model.ffn, or_else(model.ffn, 1));
  model.complete();
  model.ffn = usual_width;

  std::vector<LayerSpec> layers = model.layer_list();
  for (Count index = 0; index < model.layers + std::min<Count>(model.draft_layers, 1); ++index)
    read_layer(settings, model, index, layout.roles[as_size(index)], layers[as_size(index)]);
  read_blocks(settings, model, layers);
  check_own_keys(settings);
  judge_unread_keys(settings, layout, model);
  model.set_layers(std::move(layers));
  for (const auto& [ours, source] : settings.sources()) model.key_names[ours] = source.key;
  if (const auto heads = model.key_names.find("heads"); heads != model.key_names.end())
    model.key_names.try_emplace("kv_heads", heads->second);
  return model;
}

/// Rewrites an error of the model's own checks in the config's keys.
InputError in_own_words(const ModelConflict& conflict, const Settings& settings) {
  std::string message = conflict.what();
  Names stated;
  Names defaults;
  for (const std::string& ours : conflict.keys) {
    const auto source = settings.sources().find(ours);
    if (source == settings.sources().end()) continue;
    const std::size_t at = (" " + message).find(" " + ours + " ");
    if (at != std::string::npos) message.replace(at, ours.size(), source->second.key);
    (source->second.is_default ? defaults : stated).emplace_back(source->second.key);
  }
  if (!defaults.empty()) {
    message += fmt::format("; the config leaves {} to the default of {}", join(defaults, " and "),
                           settings.family().name);
  }
  return InputError(message, stated.empty() ? "" : std::string(stated.front()));
}

Model read_text_model(const Config& text, const Config& whole) {
  const std::string own_type = text.word({"model_type"});
  Settings settings(text, family_of(own_type.empty() ? whole.word({"model_type"}) : own_type));
  if (wraps_text_model(own_type) && !settings.states({"hidden_size", "d_model"}))
    Settings::refuse_missing("text_config");
  try {
    Model model = read_model(settings, whole);
    const Config::Keys type{"dtype", "torch_dtype"};
    if ((text.word(type).empty() ? whole : text).word(type) == "float16")
      model.dtype = DataType::fp16;
    return model;
  } catch (const ModelConflict& conflict) {
    throw in_own_words(conflict, settings);
  } catch (const InputError& error) {
    if (!settings.sources().contains(error.key())) throw;
    throw in_own_words(ModelConflict(error.what(), {error.key()}), settings);
  }
}

/// Blanks out the JSON before the object `key`, so that an error's line number is looked up from
/// there.
std::string from_key_on(std::string json, std::string_view key) {
  const std::size_t start = key.empty() ? std::string::npos : json.find(fmt::format("\"{}\"", key));
  if (start == std::string::npos) return json;
  std::replace_if(
      json.begin(), json.begin() + static_cast<std::ptrdiff_t>(start),
      [](char letter) { return letter != '\n'; }, ' ');
  return json;
}

/// Engines take the config's quantisation before that of ModelOpt's file. Where ModelOpt wrote
/// both, its own file says more.
void read_types(const std::string& path, const std::string& json, const Config& text,
                const Config& whole, Model& model) {
  const std::string beside = std::filesystem::path(path).replace_filename("hf_quant_config.json");
  std::error_code ignored;
  const bool has_file = std::filesystem::exists(beside, ignored);
  const bool is_read = at_json_key(path, json, [&] {
    const Config::Keys keys{"quantization_config", "compression_config"};
    const std::optional<Config> stated = (find_in(text, keys) ? text : whole).child(keys);
    if (!stated) return false;
    const std::string method = stated->word({"quant_method"});
    if (has_file && (method.empty() || method.starts_with("modelopt"))) return false;
    read_quantization(*stated, text.word({"expert_dtype"}), model);
    return true;
  });
  if (!has_file) return;
  const std::string file_json = read_text(beside, kLongestDescription);
  const Config file = Config::parse(file_json, beside);
  at_json_key(beside, file_json,
              [&] { is_read ? read_cache_type(file, model) : read_quantization(file, model); });
}

}  // namespace
}  // namespace hugging_face

Model read_hugging_face(const std::string& path) {
  using namespace hugging_face;
  const std::string json = read_text(path, kLongestDescription);
  const Config whole = Config::parse(json, path);
  Config text = whole;
  std::string text_key;
  at_json_key(path, json, [&] {
    for (const std::string_view key :
         {"thinker_config", "text_config", "llm_config", "language_config"}) {
      if (!text.has(key)) continue;
      text = text.child({key}).value();
      text_key = key;
    }
  });
  Model model =
      at_json_key(path, from_key_on(json, text_key), [&] { return read_text_model(text, whole); });
  read_types(path, json, text, whole, model);
  return model;
}

}  // namespace warpline
