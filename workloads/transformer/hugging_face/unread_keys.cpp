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
    "loop_num total_ut_steps full_attn_mod num_hidden_groups";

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
    "cla_share_factor mamba_use_mlp output_gate_type attention_projection_layout layer_switch "
    "order_of_interleaved_layers use_embedding_sharing block_size";

/// Keys that are read only where their layers exist, that a list of layers overrules, or that are
/// read from an object of their own.
constexpr std::string_view kUnderstoodKeys =
    "sliding_window sliding_window_size use_sliding_window sliding_window_pattern "
    "_sliding_window_pattern max_window_layers global_attn_every_n_layers "
    "global_attention_every_n_layers prefix_dense_sliding_window_pattern attention_chunk_size "
    "num_sliding_attention_heads global_head_dim num_global_key_value_heads head_dim "
    "intermediate_size intermediate_size_mlp dense_intermediate_size first_dense_intermediate_size "
    "prefix_dense_intermediate_size mlp_intermediate_size shared_intermediate_size "
    "moe_intermediate_size top_k_experts "
    "use_double_wide_mlp mlp_only_layers mlp_layer_types mtp_mlp_layer_types decoder_sparse_step "
    "first_k_dense_replace num_dense_layers compress_rates index_n_heads index_head_dim "
    "index_block_size index_topk_blocks indexer_types index_topk_freq index_skip_topk_offset "
    "kda_layers full_attn_layers short_conv_kernel_size use_full_rank_gate use_sparse_attention "
    "sparse_attention_freq sparse_block_size sparse_topk_blocks sparse_index_dim "
    "sparse_num_index_heads sparse_disable_index_value sparse_local_block sparse_score_type";

/// Words of keys that describe the other modalities, or positions, whatever else the key says.
constexpr std::string_view kForeignWords =
    "vision visual vit image img video audio speech mm multimodal projector patch token tokens "
    "rope mrope rotary position positions pos relative yarn summary classifier pooler quantization";

/// Words of keys that set numerics, training or kernels.
constexpr std::string_view kHarmlessWords =
    "eps epsilon dropout pdrop drop layerdrop init initializer std scale scaling scalar multiplier "
    "multipliers theta bias loss coef limit limits alpha beta softcap softcapping clip dtype fp32 "
    "func fn act activation norm layernorm rmsnorm temperature jitter noise flash impl "
    "implementation kernels router routing min max bound floor id ids seq length tuning aux "
    "capacity "
    "parallel ignore";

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

/// Words that mark a key as irrelevant, since the config says that the model has no such layers.
std::string idle_words(const Settings& settings, const Layout& layout) {
  std::string words;
  if (!layout.has(FeedForwardKind::experts) &&
      settings.mentions({"n_routed_experts", "num_experts", "num_local_experts", "moe_num_experts",
                         "enable_moe_block", "use_moe"}))
    words += " expert experts moe";
  if (settings.has({"per_layer_config"}) ||
      !layout.any([](const Role& role) { return role.windowed; }))
    words += " swa";
  if (!settings.flag({"use_mla"}).value_or(true)) words += " lora nope";
  const bool is_listed = !layout.key.empty() || settings.has({"attn_type_list"}) ||
                         settings.objects().front().quoted("attn_layer_period") == "1";
  if (!is_listed) return words;
  settings.pass_over({"conv_kernel", "expand", "chunk_size", "state_size", "conv_L_cache"});
  if (!layout.has(MixerKind::mamba) && !layout.has(MixerKind::attention_and_mamba))
    words += " mamba ssm";
  if (!layout.has(MixerKind::gated_delta) && !layout.has(MixerKind::kda)) words += " linear kda";
  return words;
}

/// The objects whose keys are judged: the config, and those in it that describe layers that it has.
std::vector<Config> judged_objects(const Settings& settings, const Layout& layout) {
  std::vector<Config> objects = settings.objects();
  const std::optional<Config> linear = settings.child({"linear_attn_config"});
  const std::optional<Config> sparse = settings.child({"sparse_attention_config"});
  if (linear && layout.has(MixerKind::kda)) objects.push_back(*linear);
  if (sparse && layout.any([](const Role& role) { return role.indexed; }))
    objects.push_back(*sparse);
  return objects;
}

/// Whether an unread key may change the layers. Throws InputError if it surely does so in a way
/// that is not modelled.
bool may_change_layers(const Config& object, const std::string& spelling, std::string_view idle) {
  const std::string key = lowercase(spelling);
  const std::string value = object.quoted(spelling);
  if ((has_word(kNeutralAtOne, key) && value == "1") || has_word(kHarmlessKeys, key) ||
      has_word(kUnderstoodKeys, key) || has_any_word(kForeignWords, key) || has_any_word(idle, key))
    return false;
  for (const auto& [start, kind] : kUnmodelledKeys) {
    if (key.starts_with(start)) refuse_layers(kind, spelling);
  }
  const bool is_size = has_word(kSizeWords, split(key, '_').back());
  if (!is_size && has_any_word(kHarmlessWords, key)) return false;
  const bool is_usual_text = object.is_text(spelling) &&
                             has_word(
                                 "none default standard full full_attention gqa mha eager sdpa "
                                 "softmax sigmoid dense flash topk",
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
  const Family& family = settings.family();
  const std::string idle = idle_words(settings, layout);
  std::vector<std::string> doubtful;
  for (const Config& object : judged_objects(settings, layout)) {
    for (const std::string& key : object.keys()) {
      if (!object.is_set(key) || settings.was_read(key)) continue;
      if (!may_change_layers(object, key, idle)) continue;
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
