// What every kind of kernel recipe has in common as a file.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "hw/gpu_file.hpp"

namespace warpline {

/// What starts the name of a user's recipe in keys: mine.toml is "file_mine".
inline constexpr std::string_view kOwnRecipeMark = "file_";

/// The recipes of one kind of kernel.
struct RecipeFamily {
  std::string_view name;
  Shelf shelf;

  /// The prefix of a recipe's keys in a hardware file and in `--set`, from its name or path.
  [[nodiscard]] std::string prefix(std::string_view reference) const;
};

/// The built-in recipes in recipes/NAME. Errors call a choice among them by the name `parameter`.
/// It takes a lock, so keep it out of what runs for every prediction.
const RecipeFamily& recipe_family(std::string_view name, std::string_view parameter = "impl");

/// A key under [wgmma] or the like holds only on GPUs with those instructions.
struct SectionKey {
  std::string_view key;  ///< without that table's name
  bool applies = true;
};
SectionKey section_key(const Entry& entry, const GpuSpec& gpu);

/// Sets one of a recipe's constants, and records its provenance in the GPU's file.
template <class Recipe>
void set_constant(Recipe& recipe, std::string_view key, const Entry& entry, GpuFile& gpu) {
  apply_entry(Recipe::schema(), recipe, key, entry);
  record(gpu.provenances, Recipe::family().prefix(recipe.name).append(key), entry.provenance);
}

/// Applies the GPU file's overrides for one file in the recipe's chain of inheritance.
template <class Recipe>
void set_gpu_constants(Recipe& recipe, const Layer& layer, GpuFile& gpu) {
  const std::string prefix = Recipe::family().prefix(layer.builtin ? layer.name : layer.path);
  for (const Entry& entry : gpu.recipe_entries) {
    if (entry.key.starts_with(prefix))
      set_constant(recipe, std::string_view(entry.key).substr(prefix.size()), entry, gpu);
  }
}

/// Loads a recipe that has only constants. Throws InputError.
template <class Recipe>
Recipe load_plain_recipe(std::string_view reference, GpuFile& gpu) {
  const std::vector<Layer> chain = Recipe::family().shelf.load(reference);
  Recipe recipe{.builtin = chain.back().builtin};
  recipe.name = recipe.builtin ? chain.back().name : reference;
  for (const Layer& layer : chain) {
    for (const Entry& entry : layer.entries) {
      if (const auto [key, applies] = section_key(entry, gpu.spec); applies)
        set_constant(recipe, key, entry, gpu);
    }
    set_gpu_constants(recipe, layer, gpu);
  }
  at_place(reference, [&] { check_complete(Recipe::schema(), recipe); });
  return recipe;
}

}  // namespace warpline
