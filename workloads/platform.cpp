#include "workloads/platform.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "models/machine_builder.hpp"
#include "models/tensor_core.hpp"

namespace warpline {
namespace {

template <class Predicate>
std::string types_where(Predicate holds) {
  Names names;
  for (const DataType type : kEvery<DataType>) {
    if (holds(type)) names.push_back(name(type));
  }
  return names.empty() ? "none" : join(names);
}

void check_recipe_entry(const Entry& entry) {
  const Names parts = split(entry.key, '.');
  if (parts.size() < 4 || parts[1] != "gemm") {
    throw InputError(
        fmt::format("unknown key '{}'; a recipe's is recipes.gemm.NAME.KEY", entry.key));
  }
  const Names known = gemm_recipe_shelf().names();
  if (!contains(known, parts[2]) && !parts[2].starts_with(kOwnRecipeMark)) {
    throw InputError(unknown("recipe", parts[2], known));
  }
}

}  // namespace

Platform::Platform(std::string_view reference)
    : file_(load_gpu(reference)), machine_(build_machine(file_.spec)) {
  name_ = file_.builtin ? file_.lineage.front() : reference;
  for (const Entry& entry : file_.recipe_entries) {
    at_place(entry.place, [&] { check_recipe_entry(entry); });
  }
  for (const std::string_view recipe : gemm_recipe_shelf().names()) {
    gemm_recipes_.push_back(load_gemm_recipe(recipe, file_));
  }
}

void Platform::prepare_gemm_recipe(std::string_view impl) {
  if (impl.empty() || !gemm_recipe_shelf().builtin_name(impl).empty()) return;
  if (std::ranges::find(gemm_recipes_, impl, &GemmRecipe::name) != gemm_recipes_.end()) return;
  gemm_recipes_.push_back(load_gemm_recipe(impl, file_));
}

const GemmRecipe& Platform::gemm_recipe(std::string_view impl, DataType type) const {
  if (!supports(gpu(), type)) {
    throw InputError(fmt::format("{} lacks dtype '{}'; it has {}", name_, warpline::name(type),
                                 types_where([&](DataType t) { return supports(gpu(), t); })));
  }
  const auto find = [&](std::string_view wanted) {
    return std::ranges::find_if(gemm_recipes_, [&](const GemmRecipe& recipe) {
      return wanted.empty() ? contains(recipe.default_for, type) : recipe.name == wanted;
    });
  };
  auto found = find(impl);
  if (found == gemm_recipes_.end() && impl.empty()) {
    throw InputError(fmt::format("no recipe is the usual one for dtype '{}' on {}; give impl",
                                 warpline::name(type), name_));
  }
  if (found == gemm_recipes_.end()) {
    const std::string_view builtin = gemm_recipe_shelf().builtin_name(impl);
    if (builtin.empty()) throw InputError(unknown("impl", impl, gemm_recipe_shelf().names()));
    found = find(builtin);
  }
  if (!contains(found->types, type)) {
    const auto has = [&](DataType t) { return contains(found->types, t) && supports(gpu(), t); };
    throw InputError(fmt::format("impl '{}' has no kernel for dtype '{}' on {}; it has {}", impl,
                                 warpline::name(type), name_, types_where(has)));
  }
  return *found;
}

std::vector<Platform::Key> Platform::keys() const {
  std::vector<Key> all;
  const auto add = [&](const auto& schema, std::size_t owner, const std::string& prefix) {
    for (std::size_t i = 0; i < schema.fields().size(); ++i) {
      const FieldInfo& field = schema.fields()[i];
      all.push_back({prefix + field.name, &field, owner, i});
    }
  };
  add(GpuSpec::schema(), 0, "");
  for (std::size_t i = 0; i < gemm_recipes_.size(); ++i) {
    if (gemm_recipes_[i].types.empty()) continue;
    add(GemmRecipe::schema(), i + 1, gemm_recipe_prefix(gemm_recipes_[i].name));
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
  throw InputError(unknown("key", name, names));
}

Value Platform::get(const Key& key) const {
  if (key.owner == 0) return GpuSpec::schema().fields()[key.index].get(gpu());
  return GemmRecipe::schema().fields()[key.index].get(gemm_recipes_[key.owner - 1]);
}

const Provenance* Platform::provenance(const Key& key) const {
  const auto found = file_.provenances.find(key.name);
  return found == file_.provenances.end() ? nullptr : &found->second;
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
    GemmRecipe::schema().fields()[key.index].set(gemm_recipes_[key.owner - 1], value);
  } else {
    GpuSpec spec = gpu();
    GpuSpec::schema().fields()[key.index].set(spec, value);
    check_consistent(spec);
    file_.spec = spec;
    machine_ = build_machine(spec);
  }
  const auto loaded = loaded_values_.try_emplace(key.name, before).first;
  if (loaded->second == value) loaded_values_.erase(loaded);
}

void Platform::set(std::string_view name, std::string_view text) {
  const Key found = key(name);
  set(found, parse(found, text));
  record(file_.provenances, found.name, {Status::assumed, fmt::format("set to {}", text)});
}

}  // namespace warpline
