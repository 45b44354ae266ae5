// Judges the keys that nothing has read, by their values and by the words of their names.
#include <array>

#include <fmt/core.h>

#include "workloads/transformer/hugging_face/reader.hpp"

namespace warpline::hugging_face {
namespace {

constexpr std::size_t kMostNamedKeys = 8;

/// Starts of keys, each with the unmodelled kind of layer that it reveals in any family.
constexpr auto kUnmodelledKeys = std::to_array<Alias>({
    {"is_encoder_decoder", "cross-attention"},
    {"add_cross_attention", "cross-attention"},
    {"cross_attention_layers", "cross-attention"},
    {"block_types", "recurrent"},
    {"altup_", "AltUp"},
    {"zero_expert_num", "zero-computation expert"},
    {"parallel_attn_mlp_res", "residual expert"},
    {"use_cla", "cross-layer attention"},
    {"index_topk", "sparse (indexed) attention without MLA"},
    {"index_kpool", "pooled indexer"},
    {"mamba_dt_rank", "Mamba-1"},
});

/// Keys that change nothing when they are 1.
constexpr std::string_view kNeutralAtOne =
    "attn_layer_period layer_group_size expert_layer_period mtp_transformer_layers num_loops "
    "loop_num total_ut_steps cla_share_factor num_hidden_groups";

/// Keys that sound like sizes, and that repeat other keys or change no matrix.
constexpr std::string_view kHarmlessKeys =
    "output_hidden_states output_attentions chunk_size_feed_forward cross_attention_hidden_size "
    "no_repeat_ngram_size encoder_no_repeat_ngram_size tie_encoder_decoder qk_head_dim "
    "num_hash_layers hc_sinkhorn_iters index_share_for_mtp_iteration index_local_blocks "
    "moe_shared_expert_overlap shared_expert_combination_strategy time_step_rank "
    "mlp_expansion_factor block_dim conv_dim conv_dim_out block_use_swiglu dim_model_base "
    "parallel_attn num_ln_in_parallel_attn reorder_and_upcast_attn attention_types "
    "use_mixed_mlp_moe moe_renormalize norm_expert_weight moe_normalize_expert_weights "
    "expert_dtype hc_magnitude linear_allow_neg_eigval embedding_fraction "
    "use_bidirectional_attention";

/// Words of keys that describe the other modalities, or positions, whatever else the key says.
constexpr std::string_view kForeignWords =
    "vision visual vit image img video audio speech mm multimodal projector patch token tokens "
    "rope mrope rotary position positions pos yarn summary classifier pooler quantization";

/// Words of keys that set numerics, training or kernels.
constexpr std::string_view kHarmlessWords =
    "eps epsilon dropout pdrop drop layerdrop init initializer std scale scaling scalar multiplier "
    "multipliers theta bias loss coef limit limits alpha beta softcap softcapping clip dtype fp32 "
    "func fn act activation norm layernorm rmsnorm temperature jitter noise flash impl "
    "implementation kernels router routing min max bound floor id ids seq length tuning";

/// Last words of keys that give a size or a list, whatever harmless word they also have.
constexpr std::string_view kSizeWords = "size sizes dim dims rank heads layers experts width";

/// Words of keys that shape layers.
constexpr std::string_view kShapingWords =
    "layer layers expert experts moe head heads attention attn ffn mlp window swa sliding sparse "
    "linear mamba ssm conv lora rank latent kv index indexer gate gated gating shared hybrid "
    "recurrent loop loops dim intermediate hidden block blocks ngram engram memory state embed "
    "embedding pattern compress compression chunk local global streams hc depth width ut lru "
    "expand expansion mla gqa mtp dense lightning delta mixer sharing";

bool has_word(std::string_view list, std::string_view word) {
  return contains(split(list, ' '), word);
}

bool has_any_word(std::string_view list, std::string_view key) {
  return std::ranges::any_of(split(key, '_'), [&](auto word) { return has_word(list, word); });
}

/// The words of keys about kinds of layer that this model is known not to have, or to have as its
/// other keys say.
std::string idle_words(const Settings& settings, const Layout& layout) {
  const bool is_listed = !layout.key.empty() || settings.has({"attn_type_list"});
  std::string words;
  if (!layout.has(FeedForwardKind::experts))
    words += " expert experts moe shared dense sparse latent";
  if (settings.has({"per_layer_config"}) ||
      (is_listed && !layout.any([](const Role& role) { return role.windowed; })))
    words += " swa sliding";
  if (!layout.any([](const Role& role) { return role.indexed; }) &&
      (is_listed || !settings.is_on({"index_topk"})))
    words += " index indexer";
  if (!layout.has(MixerKind::latent_attention) && !settings.is_on({"q_lora_rank"})) words += " qk";
  if (!is_listed) return words;
  if (!layout.has(MixerKind::mamba) && !layout.has(MixerKind::attention_and_mamba))
    words += " mamba ssm expand chunk state conv";
  if (!layout.has(MixerKind::gated_delta) && !layout.has(MixerKind::kda)) words += " linear kda";
  return words;
}

/// Throws InputError if it surely does, in a way that is not modelled.
bool may_change_layers(const Config& object, const std::string& spelling, std::string_view idle,
                       const Model& model) {
  const std::string key = lowercase(spelling);
  const std::string value = object.quoted(spelling);
  const bool is_embedding_width = key == "word_embed_proj_dim" || key == "embedding_size";
  if (is_embedding_width && value != std::to_string(model.hidden))
    refuse_layers("embedding projection", spelling);
  if (is_embedding_width || (has_word(kNeutralAtOne, key) && value == "1") ||
      has_word(kHarmlessKeys, key) || has_any_word(kForeignWords, key) || has_any_word(idle, key))
    return false;
  for (const auto& [start, kind] : kUnmodelledKeys) {
    if (key.starts_with(start)) refuse_layers(kind, spelling);
  }
  const bool is_size = has_word(kSizeWords, split(key, '_').back());
  if (!is_size && has_any_word(kHarmlessWords, key)) return false;
  const bool is_usual_text = object.is_text(spelling) &&
                             has_word(
                                 "none default standard full full_attention gqa mha eager sdpa "
                                 "softmax sigmoid dense",
                                 object.word({spelling}));
  return !is_usual_text && has_any_word(kShapingWords, key);
}

std::string named_keys(std::vector<std::string> keys) {
  const std::size_t rest = keys.size() - std::min(keys.size(), kMostNamedKeys);
  keys.resize(keys.size() - rest);
  return join(keys) + (rest > 0 ? fmt::format(" and {} more", rest) : "");
}

}  // namespace

void judge_unread_keys(const Settings& settings, const Layout& layout, Model& model) {
  // Keys that are read only where their layers exist, or that a list of layers overrules.
  settings.pass_over({"sliding_window",
                      "sliding_window_size",
                      "use_sliding_window",
                      "sliding_window_pattern",
                      "_sliding_window_pattern",
                      "max_window_layers",
                      "global_attn_every_n_layers",
                      "global_attention_every_n_layers",
                      "prefix_dense_sliding_window_pattern",
                      "attention_chunk_size",
                      "global_head_dim",
                      "num_global_key_value_heads",
                      "no_rope_layers",
                      "intermediate_size",
                      "intermediate_size_mlp",
                      "dense_intermediate_size",
                      "first_dense_intermediate_size",
                      "prefix_dense_intermediate_size",
                      "use_double_wide_mlp",
                      "mlp_only_layers",
                      "mlp_layer_types",
                      "topk_group",
                      "mtp_mlp_layer_types",
                      "use_grouped_topk",
                      "compress_rates",
                      "head_dim"});
  const Family& family = settings.family();
  const std::string idle = idle_words(settings, layout);
  std::vector<std::string> doubtful;
  for (const Config& object : settings.objects()) {
    for (const std::string& key : object.keys()) {
      if (!object.is_set(key) || settings.was_read(key)) continue;
      if (!may_change_layers(object, key, idle, model)) continue;
      if (!family.is_known) {
        throw InputError(fmt::format("{} is {}, which seems to change the layers and is not "
                                     "understood; if it changes none, remove it",
                                     key, object.quoted(key)),
                         key);
      }
      doubtful.push_back(key);
    }
  }
  if (!doubtful.empty()) {
    model.warnings.push_back(
        fmt::format("{} may change the layers, but a {} model has no such key, "
                    "so it is read without",
                    named_keys(doubtful), family.name));
  }
  if (family.is_known || family.name.empty()) return;
  model.warnings.push_back(
      fmt::format("model_type '{}' is not known, so the model is read from its "
                  "keys alone, and what only its code says is missed",
                  family.name));
}

}  // namespace warpline::hugging_face
