// The indexers of sparse attention: DeepSeek's picks tokens, and MiniMax-M3's picks blocks of them.
#include <fmt/core.h>

#include "workloads/transformer/hugging_face/reader.hpp"

namespace warpline::hugging_face {
namespace {

/// Whether the layer reuses an earlier layer's picks, as in GLM-5.2.
bool reuses_picks(const Settings& settings, Count index) {
  const std::optional<Settings::Found> list =
      settings.find({"indexer_types", "index_topk_pattern"});
  const Count every = std::max<Count>(settings.count({"index_topk_freq"}).value_or(1), 1);
  const Count offset = settings.count({"index_skip_topk_offset"}).value_or(2);
  if (index == settings.layers()) return false;
  if (!list || !list->in.is_set(list->key))
    return std::max<Count>(index - offset + 1, 0) % every != 0;

  std::string mark;
  if (list->in.is_text(list->key)) {
    const std::string letters = list->in.text({list->key});
    settings.check_length(letters.size(), list->key);
    mark = letters.substr(as_size(index), 1);
  } else {
    mark = settings.text_list({list->key})[as_size(index)];
  }
  const bool reuses = mark == "shared" || mark == "S";
  if (!reuses && mark != "full" && mark != "F") refuse_layers(mark + " indexer", list->key);
  if (!reuses || index > 0) return reuses;
  throw InputError(list->key + " makes layer 0 reuse the picks of an earlier layer", list->key);
}

void read_block_indexer(const Settings& settings, Count index, LayerSpec& layer) {
  const std::optional<Config> sparse = settings.child({"sparse_attention_config"});
  const auto find = [&](std::string_view nested, std::string_view flat) {
    const std::optional<Settings::Found> outside = settings.find({flat});
    const std::optional<Settings::Found> inside = find_in(sparse, {nested});
    if (!inside && !outside)
      Settings::refuse_missing(sparse ? nested : flat, sparse ? "sparse_attention_config" : "");
    return inside ? inside : outside;
  };
  settings.take(layer, "index_heads", find("sparse_num_index_heads", "index_n_heads"));
  settings.take(layer, "index_dim", find("sparse_index_dim", "index_head_dim"));
  settings.take(layer, "index_block", find("sparse_block_size", "index_block_size"));
  const std::optional<Settings::Found> blocks = find("sparse_topk_blocks", "index_topk_blocks");
  settings.take(layer, "index_topk", blocks);
  if (layer.index.topk == 0)
    throw InputError(blocks->key + " must be above zero, not '0'", blocks->key);
  settings.set(layer, "index_topk", layer.index.topk * layer.index.block, *blocks);

  const Counts valueless = sparse ? sparse->counts({"sparse_disable_index_value"}) : Counts();
  if (index < std::ssize(valueless) && valueless[as_size(index)] == 0)
    refuse_layers("indexer-value", "sparse_disable_index_value");
}

}  // namespace

void read_indexer(const Settings& settings, Count index, LayerSpec& layer) {
  if (layer.mixer == MixerKind::attention) return read_block_indexer(settings, index, layer);
  settings.need(layer, "index_topk", {"index_topk"});
  settings.need(layer, "index_heads", {"index_n_heads"});
  settings.take(layer, "index_dim", {"index_head_dim"});
  layer.index.shared = layer.mixer == MixerKind::latent_attention && reuses_picks(settings, index);
}

}  // namespace warpline::hugging_face
