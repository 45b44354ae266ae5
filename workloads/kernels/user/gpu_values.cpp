#include "workloads/kernels/user/gpu_values.hpp"

#include <limits>

namespace warpline {
namespace {

bool is_plain_number(const FieldInfo& field) {
  return field.is_numeric() || field.kind == Kind::flag;
}

/// The hardware's numbers and flags, and a flag for each capability.
const Schema<GpuSpec>& readable_gpu_keys() {
  static const auto schema = [] {
    Schema<GpuSpec> keys;
    for (const Field<GpuSpec>& field : GpuSpec::schema().fields()) {
      if (is_plain_number(field)) keys.add(field);
    }
    for (const MmaKind kind : {MmaKind::mma_sync, MmaKind::wgmma, MmaKind::tcgen05}) {
      keys.add({{"gpu." + std::string(name(kind))}, {}, [kind](const GpuSpec& gpu) {
                  return Value(gpu.tensor.instruction == kind);
                }});
    }
    return keys.add({{"gpu.tma"}, {}, [](const GpuSpec& gpu) { return Value(gpu.has_tma()); }});
  }();
  return schema;
}

void check_recipe_constant(std::string_view key) {
  std::vector<std::string> known;
  for (const auto& [family, empty_list] : recipe_kinds()) {
    for (const std::string_view recipe : family->shelf.names()) {
      if (!key.starts_with("recipes." + std::string(family->name))) break;
      const std::string prefix = family->prefix(recipe);
      for (const FieldInfo* field : empty_list->fields()) {
        if (is_plain_number(*field)) known.push_back(prefix + field->name);
      }
    }
  }
  if (!contains(known, key))
    throw InputError(unknown("recipe constant", key, Names(known.begin(), known.end())));
}

double plain_number_of(const Value& value) {
  if (std::holds_alternative<Unset>(value)) return std::numeric_limits<double>::quiet_NaN();
  if (const bool* flag = std::get_if<bool>(&value)) return *flag ? 1 : 0;
  return as_number(value);
}

}  // namespace

GpuValue::GpuValue(std::string name, std::size_t value_slot)
    : slot(value_slot), name_(std::move(name)), field_(readable_gpu_keys().find(name_)) {
  if (name_.starts_with("recipes.")) {
    check_recipe_constant(name_);
  } else if (field_ == nullptr) {
    throw InputError(unknown("hardware key", name_, readable_gpu_keys().names()));
  }
}

double GpuValue::on(const Platform& platform) const {
  if (field_ != nullptr) return plain_number_of(field_->get(platform.gpu()));
  RecipeKey& recipe = recipe_keys_.at(static_cast<std::size_t>(platform.gpu().tensor.instruction));
  std::call_once(recipe.sought, [&] {
    try {
      recipe.key = platform.key(name_);
    } catch (const InputError&) {
      // A formula may name it in a branch that this GPU does not take.
    }
  });
  return plain_number_of(recipe.key ? platform.get(*recipe.key) : Unset{});
}

}  // namespace warpline
