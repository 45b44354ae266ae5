#include "workloads/transformer/hugging_face.hpp"

#include <array>
#include <filesystem>

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/json_line.hpp"
#include "workloads/transformer/quantization.hpp"

namespace warpline {
namespace {

/// Key prefixes, each with the unmodelled kind of layer that it reveals.
constexpr auto kOtherLayers = std::to_array<Alias>({
    {"hybrid_override_pattern", "Mamba"},
    {"mamba_", "Mamba"},
    {"ssm_", "Mamba"},
    {"state_size", "Mamba"},
    {"attn_layer_period", "Mamba"},
    {"layers_block_type", "Mamba or recurrent"},
    {"block_types", "recurrent"},
    {"linear_", "linear_attention"},
    {"full_attention_interval", "linear_attention"},
    {"attn_type_list", "linear_attention"},
    {"layer_group_size", "linear_attention"},
    {"conv_L_cache", "convolution"},
    {"index_topk", "sparse (indexed) attention"},
    {"cross_attention_layers", "cross-attention"},
    {"block_configs", "differently sized (block_configs)"},
    {"global_head_dim", "differently sized global attention"},
    {"num_global_key_value_heads", "differently sized global attention"},
    {"altup_", "AltUp"},
    {"zero_expert_num", "zero-computation expert"},
    {"moe_latent_size", "latent expert"},
});
/// Flags that reveal an unmodelled kind of layer when true.
constexpr auto kOtherSwitches =
    std::to_array<Alias>({{"is_encoder_decoder", "cross-attention"},
                          {"attn_output_gate", "gated attention"},
                          {"parallel_attn_mlp_res", "residual expert"}});

/// Prefixes of model_type that reveal an unmodelled kind of layer.
constexpr auto kOtherFamilies = std::to_array<Alias>({{"mamba", "Mamba"},
                                                      {"jamba", "Mamba"},
                                                      {"falcon_h1", "Mamba"},
                                                      {"qwen3_next", "linear_attention"},
                                                      {"qwen3_5", "linear_attention"},
                                                      {"kimi_linear", "linear_attention"}});

/// What Transformers takes for a key that a family's config leaves out.
struct FamilyDefault {
  std::string_view family;
  std::string_view key;
  Count value;
};
constexpr auto kFamilyDefaults = std::to_array<FamilyDefault>({
    {"gemma", "head_dim", 256},
    {"gemma2", "head_dim", 256},
    {"gemma3_text", "head_dim", 256},
    {"gemma3_text", "num_attention_heads", 8},
    {"gemma3_text", "num_key_value_heads", 4},
    {"gemma3_text", "vocab_size", 262208},
    {"qwen3", "head_dim", 128},
    {"mistral", "num_key_value_heads", 8},
    {"mixtral", "num_key_value_heads", 8},
    {"gpt_oss", "head_dim", 64},
    {"gpt_oss", "num_key_value_heads", 8},
    {"llama4_text", "head_dim", 128},
    {"llama4_text", "num_key_value_heads", 8},
});

[[noreturn]] void refuse_layer(std::string_view kind, std::string_view key) {
  throw InputError(
      fmt::format("this model has {} layers (see {}), which are not modelled", kind, key),
      std::string(key));
}

bool is_hybrid(std::string_view family) { return family.starts_with("nemotron_h"); }

void check_layer_kinds(const Config& config, std::string_view family) {
  const Names modelled{"full_attention", "sliding_attention", "chunked_attention", "attention"};
  for (const std::string& kind : config.texts({"layer_types"})) {
    if (!contains(modelled, kind)) refuse_layer(kind, "layer_types");
  }
  const std::vector<std::string> keys = config.keys();
  for (const auto& [start, kind] : kOtherLayers) {
    for (const std::string& key : keys) {
      if (key.starts_with(start) && !(is_hybrid(family) && kind == "Mamba"))
        refuse_layer(kind, key);
    }
  }
  for (const auto& [key, kind] : kOtherSwitches) {
    if (config.flag({key}).value_or(false)) refuse_layer(kind, key);
  }
  for (const auto& [start, kind] : kOtherFamilies) {
    if (family.starts_with(start)) refuse_layer(kind, "model_type");
  }
  if (config.count({"num_kv_shared_layers"}).value_or(0) > 0) {
    refuse_layer("shared-cache", "num_kv_shared_layers");
  }
}

class Reader {
 public:
  Reader(const Config& whole, const Config& text)
      : whole_(whole), config_(text), family_(text.word({"model_type"})) {
    if (family_.empty()) family_ = whole.word({"model_type"});
  }

  Model read() {
    check_layer_kinds(config_, family_);
    need("layers", {"num_hidden_layers", "n_layer", "num_layers", "n_layers"});
    need("hidden", {"hidden_size", "n_embd", "d_model", "n_embed"});
    need("heads", {"num_attention_heads", "n_head", "n_heads"});
    if (!take("vocab", {"vocab_size"}, whole_) || config_.has("vocab_size"))
      need("vocab", {"vocab_size"});
    const bool tied_by_default = is_one_of({"gemma", "gpt2", "opt", "bloom", "falcon", "starcoder2",
                                            "gpt_bigcode", "cohere", "mpt", "smollm3"});
    model_.tied_embeddings =
        config_.flag({"tie_word_embeddings"})
            .value_or(whole_.flag({"tie_word_embeddings"}).value_or(tied_by_default));
    read_attention();
    read_windows();
    read_feed_forward();
    read_experts();
    if (is_hybrid(family_)) read_hybrid();
    if (model_.experts == 0 && model_.ffn == 0) need("ffn", {"intermediate_size"});
    model_.complete();
    return std::move(model_);
  }

 private:
  [[nodiscard]] bool is_one_of(const Names& families) const {
    return std::ranges::any_of(families,
                               [&](std::string_view start) { return family_.starts_with(start); });
  }

  /// Sets one of the model's counts, within its bounds, if the config has it.
  bool take(std::string_view name, Config::Keys keys, const Config& from) {
    for (const std::string_view key : keys) {
      std::optional<Count> value = from.count({key});
      for (const FamilyDefault& usual : kFamilyDefaults) {
        if (!value && usual.family == family_ && usual.key == key) value = usual.value;
      }
      if (!value) continue;
      const Field<Model>& field = Model::schema().at(name);
      FieldInfo shown = field;
      shown.name = key;
      field.set(model_, shown.from_number(real(*value), std::to_string(*value)));
      return true;
    }
    return false;
  }
  bool take(std::string_view name, Config::Keys keys) { return take(name, keys, config_); }
  void need(std::string_view name, Config::Keys keys) {
    if (!take(name, keys))
      throw InputError(fmt::format("{} is missing", *keys.begin()), std::string(*keys.begin()));
  }

  template <class Predicate>
  [[nodiscard]] Counts layers_where(Predicate holds) const {
    Counts layers;
    for (Count layer = 0; layer < model_.layers; ++layer) {
      if (holds(layer)) layers.push_back(layer);
    }
    return layers;
  }

  template <class Item>
  void check_length(const std::vector<Item>& list, std::string_view key) const {
    if (list.empty() || std::ssize(list) == model_.layers) return;
    throw InputError(
        fmt::format("{} lists {} layers, and the model has {}", key, list.size(), model_.layers),
        std::string(key));
  }

  [[nodiscard]] Count period(Config::Keys keys, Count usual) const {
    const Count every = config_.count(keys).value_or(usual);
    if (every > 0) return every;
    throw InputError(fmt::format("{} must be above zero, not '{}'", *keys.begin(), every),
                     std::string(*keys.begin()));
  }

  void read_attention() {
    const bool one_kv_head = config_.flag({"multi_query"}).value_or(false) &&
                             !config_.flag({"new_decoder_architecture"}).value_or(false);
    take("kv_heads", {"num_key_value_heads", "num_kv_heads", "n_head_kv", "multi_query_group_num"});
    if (one_kv_head) model_.kv_heads = 1;
    model_.rope = !is_one_of({"gpt2", "opt", "bloom", "gpt_bigcode", "mpt"});
    model_.qk_norm = config_.flag({"use_qk_norm", "qk_layernorm"})
                         .value_or(is_one_of({"qwen3", "gemma3", "olmo2", "olmoe"}));
    if (config_.has("qk_nope_head_dim")) need("latent_dim", {"kv_lora_rank"});
    take("v_head_dim", {"v_head_dim"});
    if (!take("latent_dim", {"kv_lora_rank"}) || !model_.is_latent()) {
      take("head_dim", {"head_dim", "attention_head_dim", "kv_channels"});
      return;
    }
    need("head_dim", {"qk_nope_head_dim"});
    need("rope_dim", {"qk_rope_head_dim"});
    take("q_latent_dim", {"q_lora_rank"});
    model_.head_dim += model_.rope_dim;
  }

  /// Its Mamba layers carry the position, so attention has no rotation.
  void read_hybrid() {
    model_.pattern = config_.word({"hybrid_override_pattern"});
    if (model_.pattern.empty())
      throw InputError("hybrid_override_pattern is missing", "hybrid_override_pattern");
    if (contains(model_.pattern, 'e'))
      refuse_layer("Mamba and expert ('E')", "hybrid_override_pattern");
    std::ranges::replace(model_.pattern, 'm', 'M');
    model_.rope = false;
    need("mamba_heads", {"mamba_num_heads"});
    take("mamba_head_dim", {"mamba_head_dim"});
    take("mamba_state", {"ssm_state_size", "mamba_state_dim"});
    need("mamba_groups", {"n_groups", "mamba_n_groups", "mamba_num_groups"});
    take("mamba_convolution", {"conv_kernel", "mamba_d_conv"});
    take("mamba_chunk", {"chunk_size", "mamba_chunk_size"});
  }

  void read_windows() {
    const std::vector<std::string> kinds = config_.texts({"layer_types"});
    check_length(kinds, "layer_types");
    const bool slides = kinds.empty()
                            ? config_.flag({"use_sliding_window"}).value_or(!is_one_of({"qwen"}))
                            : contains(kinds, "sliding_attention");
    if (slides && !kinds.empty()) need("window", {"sliding_window"});
    if (slides) take("window", {"sliding_window"});
    if (model_.window == 0)
      model_.chunked = take("window", {"attention_chunk_size"}) && model_.window > 0;
    if (contains(kinds, "chunked_attention")) need("window", {"attention_chunk_size"});
    if (model_.window == 0) return;

    const Counts rotated = config_.counts({"no_rope_layers"});  // 0 marks a global layer
    check_length(rotated, "no_rope_layers");
    const Count usual = is_one_of({"gemma2", "gpt_oss"}) ? 2
                        : is_one_of({"gemma3"})          ? 6
                                                         : model_.layers + 1;
    const Count every = !kinds.empty() ? 1
                        : model_.chunked
                            ? period({"no_rope_layer_interval"}, 4)
                            : period({"sliding_window_pattern", "_sliding_window_pattern"}, usual);
    const Count first_local = config_.count({"max_window_layers"}).value_or(0);
    model_.global_layers = layers_where([&](Count layer) {
      const auto place = static_cast<std::size_t>(layer);
      if (!kinds.empty())
        return kinds[place] != "sliding_attention" && kinds[place] != "chunked_attention";
      if (model_.chunked && !rotated.empty()) return rotated[place] == 0;
      return (layer + 1) % every == 0 || layer < first_local;
    });
  }

  void read_feed_forward() {
    const std::string activation =
        config_.word({"hidden_act", "hidden_activation", "activation_function", "mlp_hidden_act"});
    const bool plain_family = is_one_of(
        {"gpt2", "opt", "bloom", "falcon", "starcoder2", "gpt_bigcode", "mpt", "gpt_neox", "gptj"});
    const bool gated_family =
        is_one_of({"gemma", "llama", "mistral", "mixtral", "qwen", "deepseek", "gpt_oss"});
    const bool plain = activation.starts_with("gelu") || activation.starts_with("relu") ||
                       (activation.empty() && plain_family);
    model_.gated = gated_family || !plain;
    if (!gated_family && !plain && !contains(Names{"", "silu", "swish"}, activation) &&
        !activation.ends_with("glu")) {
      model_.warnings.push_back(
          fmt::format("the activation '{}' is not known, and is taken as gated", activation));
    }
    if (!take("ffn", {"intermediate_size_mlp", "intermediate_size", "ffn_dim", "n_inner",
                      "ffn_hidden_size"}) &&
        plain_family) {
      model_.ffn = 4 * model_.hidden;
    }
  }

  void read_experts() {
    take("experts", {"n_routed_experts", "num_experts", "num_local_experts", "moe_num_experts"});
    const bool routes =
        config_.count({"num_experts_per_tok", "moe_intermediate_size"}).value_or(0) > 1;
    if (model_.experts == 0 && (routes || config_.has("ffn_config")) && model_.ffn == 0)
      need("experts", {"num_experts"});
    if (model_.experts == 0 && routes) {
      model_.warnings.emplace_back(
          "it has keys for experts but no count of them, so it is read as dense");
    }
    if (model_.experts <= 1 && !config_.has("num_experts_per_tok")) model_.experts = 0;
    if (model_.experts == 0) return;
    need("topk",
         {"num_experts_per_tok", "experts_per_token", "moe_topk", "moe_k", "top_k_experts"});
    need("expert_ffn", {"moe_intermediate_size", "intermediate_size"});
    take("expert_groups", {"n_group"});
    if (!take("topk_groups", {"topk_group"})) model_.topk_groups = model_.expert_groups;
    if (!take("shared_ffn", {"shared_expert_intermediate_size", "shared_intermediate_size"})) {
      model_.shared_ffn = is_one_of({"llama4"}) || config_.has("intermediate_size_mlp") ? 1 : 0;
      take("shared_ffn", {"n_shared_experts", "num_shared_experts", "moe_num_shared_experts"});
      model_.shared_ffn *= model_.expert_ffn;
    }

    const Count first =
        config_.count({"first_k_dense_replace", "moe_layer_start_index"}).value_or(0);
    const Counts marks =
        config_.is_list("moe_layer_freq") ? config_.counts({"moe_layer_freq"}) : Counts();
    check_length(marks, "moe_layer_freq");
    const Count frequency = marks.empty() ? period({"moe_layer_freq"}, 1) : 1;
    const Count step =
        period({"decoder_sparse_step", "interleave_moe_layer_step", "moe_layer_interval"}, 1);
    const Counts dense = config_.counts({"mlp_only_layers"});
    for (const Count layer : dense) {
      if (layer < 0 || layer >= model_.layers)
        throw InputError(fmt::format("mlp_only_layers has '{}', which is no layer", layer),
                         "mlp_only_layers");
    }
    if (first < 0)
      throw InputError(fmt::format("first_k_dense_replace must be at least 0, not '{}'", first),
                       "first_k_dense_replace");
    const Counts sparse = config_.counts({"moe_layers"});
    model_.dense_layers = layers_where([&](Count layer) {
      if (config_.has("moe_layers")) return !contains(sparse, layer);
      return layer < first || layer % frequency != 0 || (layer + 1) % step != 0 ||
             contains(dense, layer) ||
             (!marks.empty() && marks[static_cast<std::size_t>(layer)] == 0);
    });
    if (model_.dense_layers.empty()) model_.ffn = 0;
  }

  const Config& whole_;
  const Config& config_;
  std::string family_;
  Model model_;
};

}  // namespace

Model read_hugging_face(const std::string& path) {
  const std::string json = read_text(path, kLongestDescription);
  const Config whole = Config::parse(json, path);
  Model model;
  std::optional<Config> quantization;
  at_json_key(path, json, [&] {
    const Config text =
        whole.child({"text_config", "llm_config", "language_config"}).value_or(whole);
    model = Reader(whole, text).read();
    const auto type_in = [](const Config& config) { return config.word({"dtype", "torch_dtype"}); };
    if ((type_in(text).empty() ? type_in(whole) : type_in(text)) == "float16")
      model.dtype = DataType::fp16;
    quantization = text.child({"quantization_config", "compression_config"});
    if (!quantization) quantization = whole.child({"quantization_config", "compression_config"});
  });

  const std::string beside = std::filesystem::path(path).replace_filename("hf_quant_config.json");
  if (std::error_code ignored; std::filesystem::exists(beside, ignored)) {
    const std::string beside_json = read_text(beside, kLongestDescription);
    const Config file = Config::parse(beside_json, beside);
    at_json_key(beside, beside_json, [&] { read_quantization(file, model); });
  } else if (quantization) {
    at_json_key(path, json, [&] { read_quantization(*quantization, model); });
  }
  return model;
}

}  // namespace warpline
