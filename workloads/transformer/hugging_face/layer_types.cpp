// The many ways in which configs say which mixer each layer has.
#include <array>

#include <fmt/core.h>

#include "workloads/transformer/hugging_face/reader.hpp"

namespace warpline::hugging_face {
namespace {

constexpr std::string_view kFull = "full_attention";
constexpr std::string_view kSliding = "sliding_attention";
constexpr std::string_view kLinear = "linear_attention";

constexpr auto kNemotronLetters =
    std::to_array<Alias>({{"*", kFull}, {"M", "mamba"}, {"-", "mlp"}, {"E", "moe"}});
constexpr auto kWindowLetters = std::to_array<Alias>({{"L", kSliding}, {"G", kFull}});
/// Those of families.json.
constexpr auto kFamilyLetters = std::to_array<Alias>({{"f", kFull},
                                                      {"s", kSliding},
                                                      {"l", kLinear},
                                                      {"i", "indexed_attention"},
                                                      {"c", "conv"},
                                                      {"h", "hybrid"},
                                                      {"p", "compressed_sparse_attention"},
                                                      {"P", "heavily_compressed_attention"}});

LayerTypeList spelt_out(std::string_view letters, std::span<const Alias> meanings,
                        const std::string& key) {
  LayerTypeList list{key};
  for (const char letter : letters) {
    const auto found = std::ranges::find(meanings, std::string_view(&letter, 1), &Alias::spelling);
    if (found == meanings.end()) {
      Names known;
      for (const Alias& meaning : meanings) known.push_back(meaning.spelling);
      throw InputError(fmt::format("{} has an unknown letter at layer {}; it takes {}", key,
                                   list.names.size(), join(known)),
                       key);
    }
    list.names.emplace_back(found->name);
  }
  return list;
}

template <class Choose>
LayerTypeList for_each_layer(const Settings& settings, std::string key, Choose type_of) {
  LayerTypeList list{std::move(key)};
  for (Count layer = 0; layer < settings.layers(); ++layer) list.names.emplace_back(type_of(layer));
  return list;
}

/// From a list with a 1 or a 0 for each layer.
LayerTypeList marked(const Counts& marks, std::string key, std::string_view one,
                     std::string_view zero) {
  LayerTypeList list{std::move(key)};
  for (const Count mark : marks) {
    if (mark != 0 && mark != 1)
      throw InputError(fmt::format("{} takes 0 and 1, not '{}'", list.key, mark), list.key);
    list.names.emplace_back(mark == 1 ? one : zero);
  }
  return list;
}

/// Attention in the layers that the key numbers, and `others` in the rest.
LayerTypeList attention_in(const Settings& settings, std::string_view key,
                           std::string_view others) {
  const std::optional<Settings::Found> found = settings.find({key});
  if (!found) return {};
  const Counts layers = settings.layer_numbers(*found);
  if (layers.empty() && !settings.family().is_known) return {};
  return for_each_layer(settings, found->key,
                        [&](Count layer) { return contains(layers, layer) ? kFull : others; });
}

std::optional<Settings::Found> find_names(const Settings& settings) {
  std::optional<Settings::Found> list =
      settings.find({"layer_types", "layers_block_type", "attention_layers"});
  const std::optional<Settings::Found> letters = settings.find({"hybrid_override_pattern"});
  return list && list->in.is_set(list->key) ? list : letters;
}

LayerTypeList names_in(const std::optional<Settings::Found>& found) {
  if (!found) return {};
  if (!found->key.ends_with("pattern")) return {found->key, found->in.texts({found->key})};
  return spelt_out(trim(found->in.text({found->key})), kNemotronLetters, found->key);
}

LayerTypeList by_name(const Settings& settings) {
  LayerTypeList list = names_in(find_names(settings));
  if (!list.names.empty()) settings.check_length(list.names.size(), list.key);
  return list;
}

/// MiMo's list.
LayerTypeList by_window_marks(const Settings& settings) {
  return marked(settings.count_list({"hybrid_layer_pattern"}), "hybrid_layer_pattern", kSliding,
                kFull);
}

/// DeepSeek-V4's list. Transformers cuts off what is too long.
LayerTypeList by_compression(const Settings& settings) {
  const std::optional<Settings::Found> found = settings.find({"compress_ratios"});
  if (!found) return {};
  const Counts ratios = found->in.counts({found->key});
  if (!found->in.is_set(found->key) && !settings.has({"o_lora_rank"})) return {};
  settings.check_length(std::min(ratios.size(), as_size(settings.layers())), found->key);
  LayerTypeList list{found->key};
  for (const Count ratio : ratios) {
    if (ratio != 0 && ratio != 4 && ratio != 128)
      throw InputError(fmt::format("{} takes 0, 4 and 128, not '{}'", list.key, ratio), list.key);
    list.names.emplace_back(ratio == 0   ? kSliding
                            : ratio == 4 ? "compressed_sparse_attention"
                                         : "heavily_compressed_attention");
  }
  return list;
}

/// Kimi's two lists, which count from 1.
LayerTypeList by_kda_layers(const Settings& settings) {
  const std::optional<Config> linear = settings.child({"linear_attn_config"});
  const std::optional<Settings::Found> kda = find_in(linear, {"kda_layers"});
  if (!kda && settings.is_on({"linear_attn_config"}) && !find_names(settings))
    Settings::refuse_missing("kda_layers", "linear_attn_config");
  if (!kda) return {};
  const Counts recurrent = settings.layer_numbers(*kda, 1);
  const std::optional<Settings::Found> full = find_in(linear, {"full_attn_layers"});
  const Counts attending = full ? settings.layer_numbers(*full, 1) : Counts();
  return for_each_layer(settings, kda->key, [&](Count layer) {
    const bool is_recurrent = contains(recurrent, layer);
    if (full && is_recurrent == contains(attending, layer)) {
      throw InputError(fmt::format("layer {} of {} is in {} kda_layers {} full_attn_layers, which "
                                   "count from 1",
                                   layer + 1, settings.layers(), is_recurrent ? "both" : "neither",
                                   is_recurrent ? "and" : "nor"),
                       kda->key);
    }
    return is_recurrent ? kLinear : kFull;
  });
}

/// MiniMax-M3's list.
LayerTypeList by_sparse_marks(const Settings& settings) {
  const std::optional<Config> sparse = settings.child({"sparse_attention_config"});
  if (!sparse || !settings.is_on({"sparse_attention_config"}) ||
      !sparse->flag({"use_sparse_attention"}).value_or(true))
    return {};
  const std::string key = "sparse_attention_freq";
  const Counts marks =
      sparse->has(key) ? sparse->counts({key}) : Counts(as_size(settings.layers()), 1);
  settings.check_length(marks.size(), key);
  return marked(marks, key, "indexed_attention", kFull);
}

LayerTypeList by_interval(const Settings& settings) {
  const Count every = settings.count({"full_attention_interval"}).value_or(0);
  if (every == 0) return {};
  return for_each_layer(settings, "full_attention_interval",
                        [&](Count layer) { return (layer + 1) % every == 0 ? kFull : kLinear; });
}

/// A family's "FIRST|CYCLE|LAST": the first layers, those that then repeat, and the last ones.
LayerTypeList by_family(const Settings& settings) {
  const std::string pattern = settings.family().code.text({"layers"});
  if (pattern.empty()) return {};
  const Names parts = split(pattern, '|');
  const std::size_t layers = as_size(settings.layers());
  std::string letters(parts[0]);
  while (letters.size() < layers) letters += parts[1];
  letters.resize(layers - std::min(layers, parts[2].size()));
  letters += parts[2];
  if (settings.family().has("counts_from_last")) std::ranges::reverse(letters);
  return spelt_out(letters, kFamilyLetters, "model_type");
}

/// Llama 4's global layers are those without RoPE.
LayerTypeList by_chunks(const Settings& settings) {
  const Counts rotated = settings.count_list({"no_rope_layers"});
  const Count every =
      settings.count({"no_rope_layer_interval", "nope_layer_interval"}, 1).value_or(4);
  return for_each_layer(settings, "", [&](Count layer) {
    const bool is_global =
        rotated.empty() ? (layer + 1) % every == 0 : rotated[as_size(layer)] == 0;
    return is_global ? kFull : "chunked_attention";
  });
}

LayerTypeList by_window_period(const Settings& settings, const Settings::Found& period) {
  if (period.in.is_text(period.key) && !parse_number(period.in.text({period.key}))) {
    const LayerTypeList cycle = spelt_out(period.in.text({period.key}), kWindowLetters, period.key);
    return for_each_layer(settings, "", [&](Count layer) {
      return cycle.names[as_size(layer) % cycle.names.size()];
    });
  }
  const Count every = settings.count({period.key}, 1).value();
  const bool starts_global = settings.family().code.text({"layers"}).starts_with("|fs");
  // Cohere's leading dense layers have a period of their own.
  const std::optional<Count> at_first = settings.count({"prefix_dense_sliding_window_pattern"}, 1);
  const Count first = at_first ? settings.count({"first_k_dense_replace"}).value_or(0) : 0;
  return for_each_layer(settings, "", [&](Count layer) {
    const Count place =
        layer < first ? (layer + 1) % *at_first : (layer - first + (starts_global ? 0 : 1)) % every;
    return place == 0 ? kFull : kSliding;
  });
}

/// For a config that lists no layers.
LayerTypeList by_window_keys(const Settings& settings) {
  const auto is_used = [](const auto& window) { return window && window->in.is_set(window->key); };
  const bool slides =
      is_used(find_window(settings, false)) && settings.flag({"use_sliding_window"}).value_or(true);
  if (!slides && is_used(find_window(settings, true))) return by_chunks(settings);
  if (slides && settings.family().has("slides_irregularly"))
    refuse_layers("irregularly windowed", "use_sliding_window");
  const std::optional<Settings::Found> period =
      settings.find({"sliding_window_pattern", "_sliding_window_pattern",
                     "global_attn_every_n_layers", "global_attention_every_n_layers"});
  LayerTypeList list =
      slides && is_used(period) ? by_window_period(settings, *period) : by_family(settings);
  list.names.resize(as_size(settings.layers()), std::string(kSliding));
  const Count first_local = settings.family().has("ignores_max_window_layers")
                                ? 0
                                : settings.count({"max_window_layers"}).value_or(0);
  for (Count layer = 0; std::string & name : list.names) {
    if (name == kSliding && (!slides || layer < first_local)) name = kFull;
    ++layer;
  }
  return list;
}

}  // namespace

std::optional<std::pair<Settings::Found, Count>> listed_layers(const Settings& settings) {
  const std::optional<Settings::Found> found = find_names(settings);
  if (!found) return std::nullopt;
  return std::pair(*found, std::ssize(names_in(found).names));
}

LayerTypeList read_layer_types(const Settings& settings) {
  if (contains(settings.count_list({"attn_type_list"}), 0))
    refuse_layers("lightning attention", "attn_type_list");
  const std::array lists{by_name(settings),
                         by_window_marks(settings),
                         by_compression(settings),
                         by_kda_layers(settings),
                         by_sparse_marks(settings),
                         attention_in(settings, "full_attn_idxs", "conv"),
                         attention_in(settings, "attn_layer_indices", "mamba"),
                         by_interval(settings)};
  const auto given =
      std::ranges::find_if(lists, [](const auto& list) { return !list.names.empty(); });
  return given == lists.end() ? by_window_keys(settings) : *given;
}

LayerTypeList read_draft_types(const Settings& settings) {
  LayerTypeList list = names_in(
      settings.find({"mtp_layers_block_type", "mtp_hybrid_override_pattern", "mtp_layer_types"}));
  if (list.key == "mtp_layer_types" && !list.names.empty()) list.names.resize(1);
  return list;
}

}  // namespace warpline::hugging_face
