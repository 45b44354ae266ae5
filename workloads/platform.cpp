#include "workloads/platform.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include <fmt/core.h>

#include "models/machine_builder.hpp"
#include "models/tensor_core.hpp"

namespace warpline {
namespace {

void check_recipe_entry(const Entry& entry) {
  const Names parts = split(entry.key, '.');
  Names kinds;
  for (const auto& [family, empty_list] : recipe_kinds()) {
    kinds.push_back(family->name);
    if (parts.size() < 4 || parts[1] != family->name) continue;
    const Names known = family->shelf.names();
    if (contains(known, parts[2]) || parts[2].starts_with(kOwnRecipeMark)) return;
    throw InputError(unknown("recipe", parts[2], known));
  }
  throw InputError(
      fmt::format("unknown key '{}'; a recipe's is recipes.KIND.NAME.KEY, for a KIND "
                  "among {}",
                  entry.key, join(kinds)));
}

/// Where a recipe is kept. Key::owner packs this into one number.
struct RecipePlace {
  std::size_t kind = 0;
  std::size_t recipe = 0;

  static RecipePlace of(const Platform::Key& key) {
    return {key.owner % recipe_kinds().size(), key.owner / recipe_kinds().size() - 1};
  }
  [[nodiscard]] std::size_t owner() const { return (recipe + 1) * recipe_kinds().size() + kind; }
};

/// An optimiser changes a fresh copy of a GPU for each prediction. Assigning over the last copy
/// that was freed reuses its hundreds of strings, which is several times faster than allocating
/// them.
std::shared_ptr<GpuFile> copy_of(const GpuFile& file) {
  static std::atomic<GpuFile*> spare = nullptr;
  std::unique_ptr<GpuFile> copy(spare.exchange(nullptr));
  if (!copy) copy = std::make_unique<GpuFile>();
  *copy = file;
  return {copy.release(), [](GpuFile* freed) { delete spare.exchange(freed); }};
}

}  // namespace

struct Platform::Recipes {
  std::once_flag loaded;
  std::unique_ptr<RecipeList> list;
  Provenances provenances;
};

std::shared_ptr<const Platform> shared_platform(std::string_view reference) {
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const Platform>, std::less<>> builtin;
  const std::scoped_lock lock(mutex);
  if (const auto found = builtin.find(reference); found != builtin.end()) return found->second;
  auto platform = at_key("hw", [&] { return std::make_shared<const Platform>(reference); });
  if (platform->file().builtin) builtin.emplace(reference, platform);
  return platform;
}

Platform::Platform(std::string_view reference)
    : file_(std::make_shared<GpuFile>(load_gpu(reference))),
      spec_(file_->spec),
      recipes_(recipe_kinds().size()),
      machine_(build_machine(spec_)) {
  name_ = file_->builtin ? file_->lineage.front() : reference;
  for (auto& recipes : recipes_) recipes = std::make_shared<Recipes>();
  if (file_->builtin) return;
  // A user's file may be wrong about any recipe, and the error should not wait for its first use.
  for (const Entry& entry : file_->recipe_entries)
    at_place(entry.place, [&] { check_recipe_entry(entry); });
  for (std::size_t kind = 0; kind < recipes_.size(); ++kind) own_recipes(kind);
}

std::size_t Platform::kind_of(const RecipeFamily& family) {
  const auto kinds = recipe_kinds();
  return as_size(std::ranges::find(kinds, &family, &RecipeKind::family) - kinds.begin());
}

void Platform::load_into(Recipes& recipes, const Names& references) const {
  GpuFile gpu{.spec = spec_};
  gpu.recipe_entries = file_->recipe_entries;
  for (const std::string_view reference : references) recipes.list->load(reference, gpu);
  recipes.provenances.merge(gpu.provenances);
}

void Platform::load_recipe_file(std::size_t kind, std::string_view path) {
  load_into(own_recipes(kind), {path});
  has_recipe_files_ = true;
}

const Platform::Recipes& Platform::of_kind(std::size_t kind) const {
  Recipes& recipes = *recipes_[kind];
  std::call_once(recipes.loaded, [&] {
    recipes.list = recipe_kinds()[kind].empty_list->clone();
    load_into(recipes, recipe_kinds()[kind].family->shelf.names());
  });
  return recipes;
}

const RecipeList& Platform::list_of(std::size_t kind) const { return *of_kind(kind).list; }

Platform::Recipes& Platform::own_recipes(std::size_t kind) {
  const Recipes& shared = of_kind(kind);
  if (recipes_[kind].use_count() == 1) return *recipes_[kind];
  auto copy = std::make_shared<Recipes>();
  std::call_once(copy->loaded, [&] {
    copy->list = shared.list->clone();
    copy->provenances = shared.provenances;
  });
  recipes_[kind] = std::move(copy);
  return *recipes_[kind];
}

GpuFile& Platform::own_file() {
  if (file_.use_count() > 1) file_ = copy_of(*file_);
  return *file_;
}

void Platform::refuse_type(std::string_view impl, DataType type,
                           std::span<const DataType> types) const {
  if (impl.empty()) {
    throw InputError(fmt::format("no recipe is the usual one for dtype '{}' on {}; give impl",
                                 warpline::name(type), name_));
  }
  throw InputError(fmt::format("impl '{}' has no kernel for dtype '{}' on {}; it has {}", impl,
                               warpline::name(type), name_, supported_among(types, gpu())));
}

bool Platform::is_like(const Platform& other) const {
  return name_ == other.name_ &&
         std::ranges::equal(changes(), other.changes(), [](const Change& a, const Change& b) {
           return a.key.name == b.key.name && a.after == b.after;
         });
}

void Platform::require(DataType type, std::string_view what) const {
  if (supports(gpu(), type)) return;
  throw InputError(fmt::format("{} lacks {} '{}'; it has {}", name_, what, warpline::name(type),
                               supported_among(kEvery<DataType>, gpu())),
                   std::string(what));
}

std::vector<Platform::Key> Platform::keys() const {
  std::vector<Key> all;
  for (const FieldInfo& field : GpuSpec::schema().fields())
    all.push_back({field.name, &field, 0, all.size()});
  for (std::size_t kind = 0; kind < recipes_.size(); ++kind) {
    const std::vector<const FieldInfo*> fields = list_of(kind).fields();
    for (RecipePlace place{kind}; const std::string& prefix : list_of(kind).prefixes()) {
      for (std::size_t i = 0; i < fields.size() && !prefix.empty(); ++i)
        all.push_back({prefix + fields[i]->name, fields[i], place.owner(), i});
      ++place.recipe;
    }
  }
  return all;
}

Platform::Key Platform::key(std::string_view name) const {
  const std::string wanted = canonical_name(name);
  // Most keys are the GPU's, and callers look them up for every row, so those need no list.
  if (const auto* field = GpuSpec::schema().find(wanted)) {
    return {wanted, field, 0, static_cast<std::size_t>(field - GpuSpec::schema().fields().data())};
  }
  const std::vector<Key> all = keys();
  const auto found = std::ranges::find(all, wanted, &Key::name);
  if (found != all.end()) return *found;
  Names names;
  for (const Key& known : all) names.emplace_back(known.name);
  throw InputError(unknown("key", name, names), std::string(name));
}

Value Platform::get(const Key& key) const {
  if (key.owner == 0) return GpuSpec::schema().fields()[key.index].get(gpu());
  const auto [kind, recipe] = RecipePlace::of(key);
  return list_of(kind).get(recipe, key.index);
}

const Provenance* Platform::provenance(const Key& key) const {
  const Provenances& known =
      key.owner == 0 ? file_->provenances : of_kind(RecipePlace::of(key).kind).provenances;
  const auto found = known.find(key.name);
  return found == known.end() ? nullptr : &found->second;
}

Value Platform::parse(const Key& key, std::string_view text) const {
  if (key.field->choices == &choices_of(MmaKind{})) {
    throw InputError(fmt::format("{} picks the recipes, so only a hardware file can make it '{}'",
                                 key.name, text));
  }
  return parse_gpu_setting(*key.field, text, get(key), gpu());
}

std::vector<Platform::Change> Platform::changes() const {
  std::vector<Change> all;
  for (const auto& [name, before] : loaded_values_) {
    const Key changed = key(name);
    all.push_back({changed, before, get(changed)});
  }
  return all;
}

void Platform::set(const Key& key, const Value& value) {
  const Value before = get(key);
  if (key.owner > 0) {
    const auto [kind, recipe] = RecipePlace::of(key);
    own_recipes(kind).list->set(recipe, key.index, value);
  } else {
    GpuSpec spec = gpu();
    GpuSpec::schema().fields()[key.index].set(spec, value);
    check_consistent(spec);
    own_file().spec = spec_ = spec;
    machine_ = build_machine(spec);
  }
  const auto loaded = loaded_values_.try_emplace(key.name, before).first;
  if (loaded->second == value) loaded_values_.erase(loaded);
}

void Platform::set(std::string_view name, std::string_view text) {
  const Key found = key(name);
  set(found, parse(found, text));
  record(found.owner == 0 ? own_file().provenances
                          : own_recipes(RecipePlace::of(found).kind).provenances,
         found.name, {Status::assumed, fmt::format("set to {}", text)});
}

}  // namespace warpline
