// Objects that describe single layers: Transformers' per_layer_config, Step-3.5's
// attention_other_setting and Nemotron-NAS's block_configs.
#include <fmt/core.h>

#include "workloads/transformer/hugging_face/reader.hpp"

namespace warpline::hugging_face {
namespace {

/// The widths of Nemotron-NAS are multiples of this (vLLM, nemotron_nas.py).
constexpr Count kBlockWidthStep = 256;

/// The keys of per_layer_config are numbers, which may have leading zeros.
std::optional<Config> own_config(const Settings& settings, Count index) {
  const std::optional<Config> all = settings.child({"per_layer_config"});
  if (!all || index == settings.layers()) return std::nullopt;
  const std::size_t digits = std::to_string(settings.layers()).size();
  for (std::size_t width = 1; width <= digits; ++width) {
    if (auto own = all->child({fmt::format("{:0{}}", index, width)})) return own;
  }
  return std::nullopt;
}

std::vector<Config> blocks_of(const Settings& settings) {
  const std::optional<Settings::Found> found = settings.find({"block_configs"});
  std::vector<Config> blocks;
  if (found) blocks = found->in.children({found->key});
  if (!blocks.empty()) settings.check_length(blocks.size(), found->key);
  return blocks;
}

/// Runs `action`, whose errors then name the block and point at its line.
template <class Action>
void in_block(std::size_t index, Action action) {
  at_key(fmt::format("block_configs[{}]", index), action);
}

void refuse_other_keys(const Config& object, const Names& known) {
  for (const std::string& key : object.keys()) {
    if (object.is_set(key) && !contains(known, key))
      throw InputError(fmt::format("{} is {}, which is not modelled", key, object.quoted(key)));
  }
}

void read_attention_block(const Settings& settings, const Config& block, LayerSpec& layer) {
  refuse_other_keys(block, {"n_heads_in_group", "num_key_value_heads", "window_length"});
  settings.take(layer, "kv_heads", find_in(block, {"num_key_value_heads"}));
  settings.take(layer, "window", find_in(block, {"window_length"}));
  const std::optional<Count> group = block.count({"n_heads_in_group"});
  if (!group) return;
  if (*group < 1 || layer.heads % *group != 0) {
    throw InputError(fmt::format("n_heads_in_group '{}' does not divide num_attention_heads '{}'",
                                 *group, layer.heads));
  }
  settings.set(layer, "kv_heads", layer.heads / *group,
               {block, "num_attention_heads / n_heads_in_group"});
}

void read_dense_block(const Settings& settings, const Config& block, Count hidden,
                      LayerSpec& layer) {
  refuse_other_keys(block, {"ffn_mult", "intermediate_size", "hidden_act", "gated"});
  layer.gated = block.flag({"gated"}).value_or(layer.gated);
  settings.take(layer, "ffn", find_in(block, {"intermediate_size"}));
  if (const std::optional<double> factor = block.number({"ffn_mult"})) {
    const double width = std::clamp(2 * *factor * real(hidden) / 3, 0.0, kLargestSide);
    settings.set(layer, "ffn", round_up(static_cast<Count>(width), kBlockWidthStep),
                 {block, "width from ffn_mult"});
  }
  if (layer.ffn == 0) throw InputError("ffn_mult is missing, or not above zero");
}

}  // namespace

std::vector<Config> own_keys(const Settings& settings, Count index, const Role& role) {
  std::vector<Config> own;
  if (const std::optional<Config> config = own_config(settings, index)) own.push_back(*config);
  if (const std::optional<Config> other = settings.child({"attention_other_setting"})) {
    if (role.windowed == (other->word({"attention_type"}) != "full_attention"))
      own.push_back(*other);
  }
  return own;
}

void check_own_keys(const Settings& settings) {
  const std::optional<Config> all = settings.child({"per_layer_config"});
  for (const std::string& number : all ? all->keys() : std::vector<std::string>()) {
    const std::optional<double> layer = parse_number(number);
    if (!layer || *layer < 0 || *layer >= real(settings.layers())) {
      throw InputError(fmt::format("per_layer_config has '{}', which is no layer: they run from 0 "
                                   "to {}",
                                   number, settings.layers() - 1),
                       number);
    }
    const Config own = all->child({number}).value();
    for (const std::string& key : own.keys()) {
      if (settings.was_read_for_a_layer(key) || key.find("rope") != std::string::npos) continue;
      throw InputError(
          fmt::format("per_layer_config gives layer {} its own {}, which is not modelled", number,
                      key),
          number);
    }
  }
}

void drop_skipped_parts(const Settings& settings, Layout& layout) {
  const std::vector<Config> blocks = blocks_of(settings);
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    in_block(index, [&] {
      refuse_other_keys(blocks[index], {"attention", "ffn"});
      const auto skips = [&](std::string_view part) {
        return blocks[index].child({part}).value_or(blocks[index]).is_set("no_op");
      };
      if (skips("attention")) layout.roles[index].mixer = MixerKind::none;
      if (skips("ffn")) layout.roles[index].feed_forward = FeedForwardKind::none;
    });
  }
}

void read_blocks(const Settings& settings, Model& model, std::vector<LayerSpec>& layers) {
  const std::vector<Config> blocks = blocks_of(settings);
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    in_block(index, [&] {
      LayerSpec& layer = layers[index];
      const std::optional<Config> attention = blocks[index].child({"attention"});
      const std::optional<Config> dense = blocks[index].child({"ffn"});
      if (attention && layer.mixer != MixerKind::none)
        read_attention_block(settings, *attention, layer);
      if (dense && layer.feed_forward != FeedForwardKind::none)
        read_dense_block(settings, *dense, model.hidden, layer);
    });
  }
  if (blocks.empty()) return;
  // The model's own sizes, and so a draft layer's, become those of the first whole layer.
  const auto whole = std::ranges::find_if(layers, [](const LayerSpec& layer) {
    return layer.mixer != MixerKind::none && layer.feed_forward != FeedForwardKind::none;
  });
  const LayerSpec usual = *whole;  // the draft layer is whole
  model.kv_heads = layers.back().kv_heads = usual.kv_heads;
  model.ffn = layers.back().ffn = usual.ffn;
  for (LayerSpec& layer : layers) {
    if (layer.mixer == MixerKind::none) layer.kv_heads = usual.kv_heads;
    if (layer.feed_forward == FeedForwardKind::none) layer.ffn = usual.ffn;
  }
}

}  // namespace warpline::hugging_face
