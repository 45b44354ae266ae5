#include "workloads/transformer/model_toml.hpp"

#include <fmt/core.h>

#include "hw/setting.hpp"
#include "workloads/transformer/layers/kinds.hpp"

namespace warpline {
namespace {

constexpr std::string_view kGroupPrefix = "group.";
constexpr std::string_view kDraftPrefix = "draft.";

/// Keys of LayerSpec that hold for some layers. Their names have lost the table's prefix.
struct LayerTable {
  std::vector<Entry> entries;
  std::optional<Entry> layers;  ///< a group's list of them
  bool is_inherited = false;
};

/// The entries of a chain of files, by what they describe.
struct ModelTables {
  std::vector<Entry> model;
  LayerTable all_layers;
  std::vector<LayerTable> groups;
  LayerTable draft;

  [[nodiscard]] bool has_layer_keys() const {
    return !all_layers.entries.empty() || !groups.empty() || !draft.entries.empty();
  }
};

Entry without_prefix(Entry entry, std::size_t length) {
  entry.key.erase(0, length);
  return entry;
}

/// A file that sets `dtype` overrides the per-matrix types that it inherits.
void forget_types(ModelTables& tables) {
  const auto forget = [](LayerTable& table) {
    std::erase_if(table.entries,
                  [](const Entry& entry) { return entry.key.starts_with("types."); });
  };
  forget(tables.all_layers);
  forget(tables.draft);
  std::ranges::for_each(tables.groups, forget);
}

void add_groups(const Layer& file, bool is_inherited, ModelTables& tables) {
  std::string last_table;
  for (const Entry& entry : file.entries) {
    if (!entry.key.starts_with(kGroupPrefix)) continue;
    const std::size_t end = entry.key.find_first_not_of("0123456789", kGroupPrefix.size());
    if (end == kGroupPrefix.size() || end == std::string::npos)
      throw InputError(entry.place + ": a group starts with [[group]], in double brackets",
                       "group");
    if (const std::string table = entry.key.substr(0, end);
        table != std::exchange(last_table, table))
      tables.groups.push_back({.is_inherited = is_inherited});
    Entry own = without_prefix(entry, end + 1);
    if (own.key == "layers") {
      tables.groups.back().layers = std::move(own);
    } else {
      tables.groups.back().entries.push_back(std::move(own));
    }
  }
}

ModelTables tables_of(const std::vector<Layer>& files) {
  ModelTables tables;
  for (const Layer& file : files) {
    if (std::ranges::count(file.entries, "dtype", &Entry::key) > 0) forget_types(tables);
    add_groups(file, &file != &files.back(), tables);
    for (const Entry& entry : file.entries) {
      if (entry.key.starts_with(kGroupPrefix)) continue;
      if (entry.key.starts_with(kDraftPrefix)) {
        tables.draft.entries.push_back(without_prefix(entry, kDraftPrefix.size()));
        tables.draft.is_inherited = &file != &files.back();
      } else if (Model::schema().find(entry.key) != nullptr) {
        tables.model.push_back(entry);
      } else if (LayerSpec::schema().find(entry.key) != nullptr) {
        tables.all_layers.entries.push_back(entry);
      } else {
        Names known = Model::schema().names();
        std::ranges::copy(LayerSpec::schema().names(), std::back_inserter(known));
        throw InputError(entry.place + ": " + unknown("key", entry.key, known));
      }
    }
  }
  return tables;
}

/// Runs `check`. Its error then points at the first of `entries` that is to blame, or at `place`.
template <class Check>
void blaming(const std::vector<Entry>& entries, std::string_view place, Check check,
             std::string_view preface = "") {
  try {
    check();
  } catch (const InputError& error) {
    const auto* conflict = dynamic_cast<const ModelConflict*>(&error);
    const std::vector<std::string> keys = conflict ? conflict->keys : std::vector{error.key()};
    const auto named = std::ranges::find_if(
        entries, [&](const Entry& entry) { return contains(keys, entry.key); });
    throw InputError(fmt::format("{}: {}{}", named == entries.end() ? place : named->place, preface,
                                 error.what()),
                     error.key());
  }
}

/// A file may have fewer layers than the one that it inherits its groups from.
Counts members_of(const LayerTable& group, Count layers) {
  if (!group.layers)
    throw InputError(group.entries.front().place + ": this group has no list of layers", "layers");
  return at_place(group.layers->place, [&] {
    const FieldInfo field{"layers", "", Kind::counts, automatic(between(0, kLargestSide))};
    Counts members = std::get<Counts>(field.parse(group.layers->joined(kListSeparator)));
    const auto is_outside = [&](Count layer) { return layer >= layers; };
    if (group.is_inherited) std::erase_if(members, is_outside);
    const auto outside = std::ranges::find_if(members, is_outside);
    if (outside == members.end()) return members;
    throw InputError(
        fmt::format("layers has '{}', and layers run from 0 to {}", *outside, layers - 1),
        "layers");
  });
}

/// The tables that apply to each layer, and last to the draft layer. Later tables override earlier.
std::vector<std::vector<const LayerTable*>> tables_by_layer(const ModelTables& tables,
                                                            const Model& model) {
  std::vector<std::vector<const LayerTable*>> all(as_size(model.layers + 1), {&tables.all_layers});
  for (const LayerTable& group : tables.groups) {
    for (const Count layer : members_of(group, model.layers)) all[as_size(layer)].push_back(&group);
  }
  if (model.draft_layers == 0 && !tables.draft.entries.empty() && !tables.draft.is_inherited)
    throw InputError(tables.draft.entries.front().place + ": draft_layers is missing",
                     "draft_layers");
  all.back().push_back(&tables.draft);
  return all;
}

/// `given` is the model before its defaults were filled in. A layer's own sizes decide those.
void set_layer_keys(const ModelTables& tables, const Model& given, const Layer& file,
                    Model& model) {
  std::vector<LayerSpec> layers = model.layer_list();
  std::vector<Entry> top_level = file.entries;
  std::erase_if(top_level, [](const Entry& entry) { return entry.key.starts_with(kGroupPrefix); });
  const auto own_tables = tables_by_layer(tables, model);
  for (std::size_t index = 0; index < layers.size(); ++index) {
    LayerSpec& layer = layers[index];
    const LayerSpec usual = layer;
    layer.kv_heads = given.kv_heads;
    layer.v_head_dim = given.v_head_dim;
    layer.q_latent_dim = given.q_latent_dim;
    std::vector<Entry> suspects = top_level;
    std::string place = file.path;
    for (const LayerTable* table : own_tables[index]) {
      for (const Entry& entry : table->entries)
        apply_entry(LayerSpec::schema(), layer, entry.key, entry);
      if (table->is_inherited) continue;
      suspects.insert(suspects.begin(), table->entries.begin(), table->entries.end());
      if (table->layers) place = table->layers->place;
    }
    const auto complete = [&] {
      info(layer.mixer).complete(layer, model);
      info(layer.feed_forward).complete(layer, model);
    };
    const bool is_draft = index == as_size(model.layers);
    if (!is_draft || model.draft_layers > 0)
      blaming(suspects, place, complete,
              is_draft ? "in the draft layer, " : fmt::format("in layer {}, ", index));
    if (layer.mixer == MixerKind::latent_attention) layer.kv_heads = layer.heads;
    layer.kv_heads = or_else(layer.kv_heads, usual.kv_heads);
    layer.v_head_dim = or_else(layer.v_head_dim, usual.v_head_dim);
  }
  model.set_layers(std::move(layers));
}

}  // namespace

Model read_model_toml(const std::vector<Layer>& files, std::string_view reference) {
  const Layer& file = files.back();
  const ModelTables tables = tables_of(files);
  Model given{.name = file.builtin ? file.name : std::string(reference)};
  for (const Entry& entry : tables.model) apply_entry(Model::schema(), given, entry.key, entry);
  Model model = given;
  if (!tables.has_layer_keys()) {
    blaming(file.entries, reference, [&] { model.complete(); });
    return model;
  }
  // Each layer checks these two for itself: only some may be dense, or have a query latent.
  model.ffn = or_else(given.ffn, 1);
  if (!model.is_latent()) model.q_latent_dim = 0;
  blaming(file.entries, reference, [&] { model.complete(); });
  model.ffn = given.ffn;
  set_layer_keys(tables, given, file, model);
  return model;
}

}  // namespace warpline
