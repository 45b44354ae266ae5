#include "workloads/platform.hpp"

#include <algorithm>
#include <map>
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

std::shared_ptr<const Hardware> hardware_of(const GpuFile& file) {
  return std::make_shared<Hardware>(file.spec,
                                    file.base ? std::make_shared<Hardware>(*file.base) : nullptr);
}

Provenance provenance_of_setting(std::string_view text) {
  return {Status::assumed, fmt::format("set to {}", text)};
}

}  // namespace

Hardware::Hardware(const GpuSpec& gpu, std::shared_ptr<const Hardware> changed_from)
    : spec(gpu), machine(build_machine(gpu)), base(std::move(changed_from)) {}

struct Platform::ChangedFile {
  std::once_flag made;
  std::unique_ptr<GpuFile> file;
};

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
      loaded_(hardware_of(*file_)),
      hardware_(*loaded_),
      recipes_(std::make_shared<decltype(recipes_)::element_type>(recipe_kinds().size())) {
  name_ = file_->builtin ? file_->lineage.front() : reference;
  for (auto& recipes : *recipes_) recipes = std::make_shared<Recipes>();
  if (file_->builtin) return;
  // A user's file may be wrong about any recipe, and the error should not wait for its first use.
  for (const Entry& entry : file_->recipe_entries)
    at_place(entry.place, [&] { check_recipe_entry(entry); });
  for (std::size_t kind = 0; kind < recipes_->size(); ++kind) own_recipes(kind);
}

Platform::Platform(const Platform& recipes_from, Hardware hardware)
    : name_(recipes_from.name_),
      file_(recipes_from.file_),
      loaded_(recipes_from.loaded_),
      hardware_(std::move(hardware)),
      recipes_(recipes_from.recipes_),
      is_as_loaded_(false) {}

std::size_t Platform::kind_of(const RecipeFamily& family) {
  const auto kinds = recipe_kinds();
  return as_size(std::ranges::find(kinds, &family, &RecipeKind::family) - kinds.begin());
}

void Platform::load_into(Recipes& recipes, const Names& references) const {
  GpuFile gpu{.spec = file_->spec};
  gpu.recipe_entries = file_->recipe_entries;
  for (const std::string_view reference : references) recipes.list->load(reference, gpu);
  recipes.provenances.merge(gpu.provenances);
}

void Platform::load_recipe_file(std::size_t kind, std::string_view path) {
  load_into(own_recipes(kind), {path});
  has_recipe_files_ = true;
}

const Platform::Recipes& Platform::of_kind(std::size_t kind) const {
  Recipes& recipes = *(*recipes_)[kind];
  std::call_once(recipes.loaded, [&] {
    recipes.list = recipe_kinds()[kind].empty_list->clone();
    load_into(recipes, recipe_kinds()[kind].family->shelf.names());
  });
  return recipes;
}

const RecipeList& Platform::list_of(std::size_t kind) const { return *of_kind(kind).list; }

Platform::Recipes& Platform::own_recipes(std::size_t kind) {
  const Recipes& shared = of_kind(kind);
  if (recipes_.use_count() > 1)
    recipes_ = std::make_shared<decltype(recipes_)::element_type>(*recipes_);
  std::shared_ptr<Recipes>& own = (*recipes_)[kind];
  if (own.use_count() == 1) return *own;
  auto copy = std::make_shared<Recipes>();
  std::call_once(copy->loaded, [&] {
    copy->list = shared.list->clone();
    copy->provenances = shared.provenances;
  });
  own = std::move(copy);
  return *own;
}

const GpuFile& Platform::file() const {
  if (!changed_file_) return *file_;
  std::call_once(changed_file_->made, [&] {
    GpuFile& file = *(changed_file_->file = std::make_unique<GpuFile>(*file_));
    file.spec = gpu();
    for (const auto& [key, loaded, text] : settings_) {
      if (key.owner > 0 || text.empty()) continue;
      record(file.provenances, key.name, provenance_of_setting(text));
      for (const SharedRate& rate : kSharedRates) {
        if (key.name == rate.total_key || key.name == rate.sm_key)
          record_derived(file.provenances, rate, key.name == rate.total_key);
      }
    }
  });
  return *changed_file_->file;
}

void Platform::refuse_type(std::string_view impl, DataType type,
                           std::span<const DataType> types) const {
  if (impl.empty()) {
    throw InputError(fmt::format("no recipe is the usual one for dtype '{}' on {}; give impl",
                                 warpline::name(type), name_));
  }
  if (std::ranges::none_of(types, [&](DataType other) { return supports(gpu(), other); }))
    throw InputError(fmt::format("impl '{}' has no kernel for {}'s architecture", impl, name_));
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
  for (std::size_t kind = 0; kind < recipes_->size(); ++kind) {
    for (RecipePlace place{kind}; const std::string& prefix : list_of(kind).prefixes()) {
      const std::vector<const FieldInfo*> fields = list_of(kind).fields_of(place.recipe);
      for (std::size_t i = 0; i < fields.size() && !prefix.empty(); ++i)
        all.push_back({prefix + fields[i]->name, fields[i], place.owner(), i});
      ++place.recipe;
    }
  }
  return all;
}

Platform::Key Platform::key(std::string_view name) const {
  const std::string wanted = canonical_name(name);
  // Callers look keys up for every row, so only an error lists them all.
  if (const auto* field = GpuSpec::schema().find(wanted)) {
    return {wanted, field, 0, static_cast<std::size_t>(field - GpuSpec::schema().fields().data())};
  }
  const Names parts = split(wanted, '.');
  for (std::size_t kind = 0; kind < recipes_->size() && parts.size() > 1; ++kind) {
    if (parts[1] != recipe_kinds()[kind].family->name) continue;
    for (RecipePlace place{kind}; const std::string& prefix : list_of(kind).prefixes()) {
      if (!prefix.empty() && wanted.starts_with(prefix)) {
        const std::vector<const FieldInfo*> fields = list_of(kind).fields_of(place.recipe);
        const auto found =
            std::ranges::find(fields, wanted.substr(prefix.size()), &FieldInfo::name);
        if (found != fields.end())
          return {wanted, *found, place.owner(), as_size(found - fields.begin())};
      }
      ++place.recipe;
    }
  }
  const std::vector<Key> all = keys();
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
      key.owner == 0 ? file().provenances : of_kind(RecipePlace::of(key).kind).provenances;
  const auto found = known.find(key.name);
  return found == known.end() ? nullptr : &found->second;
}

Value Platform::parse(const Key& key, std::string_view text) const {
  if (key.field->choices == &choices_of(MmaKind{}) || key.name == "smem.tma") {
    throw InputError(fmt::format("{} picks the recipes, so only a hardware file can make it '{}'",
                                 key.name, text));
  }
  // A factor on a total means the same before and after a change to sm.count.
  const bool follows = rate_with_total(key.name) != nullptr && !was_set(key.name);
  return parse_gpu_setting(*key.field, text, follows ? loaded_value(key) : get(key), gpu());
}

Value Platform::loaded_value(const Key& key) const {
  return GpuSpec::schema().fields()[key.index].get(loaded_->spec);
}

bool Platform::was_set(std::string_view name) const {
  return std::ranges::any_of(settings_,
                             [&](const Setting& setting) { return setting.key.name == name; });
}

/// A total that is held at its first value is a change too, if it would otherwise have moved.
bool Platform::differs(const Setting& setting) const {
  return get(setting.key) != setting.loaded ||
         (rate_with_total(setting.key.name) != nullptr &&
          sm_cycles_per_second(gpu()) != sm_cycles_per_second(loaded_->spec));
}

std::vector<Platform::Change> Platform::changes() const {
  std::vector<Change> all;
  for (const Setting& setting : settings_) {
    if (differs(setting)) all.push_back({setting.key, setting.loaded, get(setting.key)});
  }
  std::ranges::sort(all, {}, [](const Change& change) { return change.key.name; });
  return all;
}

void Platform::set_hardware_value(const Key& key, const Value& value) {
  GpuSpec spec = gpu();
  GpuSpec::schema().fields()[key.index].set(spec, value);
  const bool rescales = sm_cycles_per_second(spec) != sm_cycles_per_second(gpu());
  for (const SharedRate& rate : kSharedRates) {
    if (key.name == rate.total_key || (rescales && was_set(rate.total_key))) {
      rate.derive_sm_rate(spec);
    } else if (key.name == rate.sm_key || rescales) {
      rate.derive_total(spec);
    }
  }
  check_consistent(spec);
  for (const SharedRate& rate : kSharedRates) {  // the later of a rate's two keys holds
    if (key.name != rate.sm_key && key.name != rate.total_key) continue;
    const std::string_view other = key.name == rate.sm_key ? rate.total_key : rate.sm_key;
    std::erase_if(settings_, [&](const Setting& setting) { return setting.key.name == other; });
  }
  hardware_.spec = spec;
  hardware_.machine = build_machine(spec);
  changed_file_ = std::make_shared<ChangedFile>();
}

Platform::Setting& Platform::set_value(const Key& key, const Value& value) {
  const Value before = key.owner > 0 ? get(key) : loaded_value(key);
  if (key.owner > 0) {
    const auto [kind, recipe] = RecipePlace::of(key);
    own_recipes(kind).list->set(recipe, key.index, value);
  } else {
    set_hardware_value(key, value);
  }
  const auto found = std::ranges::find(
      settings_, key.name, [](const Setting& s) -> auto& { return s.key.name; });
  Setting& setting =
      found != settings_.end() ? *found : settings_.emplace_back(Setting{key, before});

  bool changes_hardware = false;
  is_as_loaded_ = true;
  for (const Setting& each : settings_) {
    // An unchanged GPU runs the library's rule anyway.
    const bool asks_for_usual = each.key.name == kTuningKey && !loaded_->base &&
                                gpu().kernels.tuning == Tuning::library &&
                                loaded_->spec.kernels.tuning != Tuning::best;
    if (asks_for_usual || !differs(each)) continue;
    is_as_loaded_ = false;
    changes_hardware = changes_hardware || each.key.owner == 0;
  }
  hardware_.base = changes_hardware ? loaded_ : loaded_->base;
  return setting;
}

void Platform::set(const Key& key, const Value& value) { set_value(key, value); }

void Platform::set(std::string_view name, std::string_view text) {
  const Key found = key(name);
  set_value(found, parse(found, text)).text = text;
  if (found.owner == 0) return;
  record(own_recipes(RecipePlace::of(found).kind).provenances, found.name,
         provenance_of_setting(text));
}

}  // namespace warpline
