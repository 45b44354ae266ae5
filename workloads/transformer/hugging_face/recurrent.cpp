// The sizes of the mixers that keep a state instead of a cache.
#include <fmt/core.h>

#include "workloads/transformer/hugging_face/reader.hpp"

namespace warpline::hugging_face {
namespace {

void read_mamba(const Settings& settings, const Model& model, LayerSpec& layer) {
  settings.need(layer, "mamba_heads", {"mamba_num_heads", "mamba_n_heads", "num_heads"});
  const std::optional<Settings::Found> width = settings.find({"mamba_head_dim", "mamba_d_head"});
  const std::optional<Count> expansion = settings.count({"mamba_expand", "expand"}, 1);
  const std::optional<Count> inner = settings.count({"mamba_d_ssm"}, 1);
  if (width && width->in.quoted(width->key) != "\"auto\"") {
    settings.take(layer, "mamba_head_dim", width);
  } else if (inner || expansion) {
    const Count channels = inner ? *inner : std::min(*expansion, model.hidden) * model.hidden;
    const Settings::Found& heads = settings.sources().at("mamba_heads");
    if (channels % layer.mamba.heads != 0) {
      throw InputError(fmt::format("{} '{}' does not divide Mamba's {} channels", heads.key,
                                   layer.mamba.heads, channels),
                       heads.key);
    }
    settings.set(layer, "mamba_head_dim", channels / layer.mamba.heads,
                 {heads.in, "the width of a Mamba head"});
  }
  settings.take(layer, "mamba_state",
                {"ssm_state_size", "mamba_state_dim", "mamba_d_state", "state_size"});
  settings.need(layer, "mamba_groups", {"n_groups", "mamba_n_groups", "mamba_num_groups"});
  settings.take(layer, "mamba_convolution", {"conv_kernel", "mamba_d_conv"});
  settings.take(layer, "mamba_chunk", {"chunk_size", "mamba_chunk_size"});
}

/// OLMo's hybrid works out the sizes that its config leaves out.
void read_gated_delta(const Settings& settings, const Model& model, LayerSpec& layer) {
  DeltaRule& sizes = layer.linear;
  const bool derives = settings.family().has("derives_linear_sizes");
  if (derives) sizes.heads = sizes.key_heads = model.heads;
  settings.take(layer, "linear_heads", {"linear_num_value_heads"});
  settings.take(layer, "linear_key_heads", {"linear_num_key_heads"});
  if (derives) sizes.head_dim = std::max<Count>(3 * model.hidden / (4 * sizes.key_heads), 1);
  settings.take(layer, "linear_head_dim", {"linear_key_head_dim"});
  if (derives) sizes.v_head_dim = 2 * sizes.head_dim;
  settings.take(layer, "linear_v_head_dim", {"linear_value_head_dim"});
  settings.take(layer, "linear_convolution", {"linear_conv_kernel_dim"});
}

void read_kda(const Settings& settings, LayerSpec& layer) {
  const std::optional<Config> nested = settings.child({"linear_attn_config"});
  settings.take(layer, "linear_heads", {"linear_num_heads"});
  settings.take(layer, "linear_head_dim", {"linear_head_dim"});
  settings.take(layer, "linear_convolution", {"linear_conv_kernel_dim"});
  settings.take(layer, "linear_heads", find_in(nested, {"num_heads"}));
  settings.take(layer, "linear_head_dim", find_in(nested, {"head_dim"}));
  settings.take(layer, "linear_convolution", find_in(nested, {"short_conv_kernel_size"}));
  if (layer.linear.heads == 0) Settings::refuse_missing("num_heads", "linear_attn_config");
  // So that an error about sharding the key heads can name the config's key.
  settings.set(layer, "linear_key_heads", layer.linear.heads,
               settings.sources().at("linear_heads"));
  layer.linear.low_rank_gate = !nested || !nested->is_set("use_full_rank_gate");
}

}  // namespace

MixerKind recurrent_mixer(const Settings& settings, std::string_view key) {
  if (settings.has({"linear_num_value_heads"}) || settings.family().has("derives_linear_sizes"))
    return MixerKind::gated_delta;
  if (settings.has({"linear_attn_config", "linear_num_heads"})) return MixerKind::kda;
  if (settings.has({"mamba_num_heads", "mamba_n_heads"}) ||
      (settings.has({"num_heads"}) && settings.has({"state_size"})))
    return MixerKind::mamba;
  throw InputError(
      fmt::format("this model has linear_attention layers (see {}), and no key gives "
                  "them the heads of Gated DeltaNet, KDA or Mamba-2; other kinds, such "
                  "as lightning attention and Mamba-1, are not modelled",
                  key),
      std::string(key));
}

void read_recurrent(const Settings& settings, const Model& model, MixerKind kind,
                    LayerSpec& layer) {
  if (kind == MixerKind::gated_delta) read_gated_delta(settings, model, layer);
  if (kind == MixerKind::kda) read_kda(settings, layer);
  if (kind == MixerKind::convolution) settings.need(layer, "linear_convolution", {"conv_L_cache"});
  if (kind == MixerKind::mamba || kind == MixerKind::attention_and_mamba)
    read_mamba(settings, model, layer);
}

}  // namespace warpline::hugging_face
