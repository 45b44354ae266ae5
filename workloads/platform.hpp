// Everything that a prediction needs besides the problem: a GPU, and the kernel recipes on it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/data_type.hpp"
#include "sim/machine.hpp"
#include "workloads/recipe_list.hpp"

namespace warpline {

/// A GPU's spec, and the Machine that the solver reads, which is derived from it.
struct Hardware {
  explicit Hardware(const GpuSpec& gpu, std::shared_ptr<const Hardware> changed_from = {});

  GpuSpec spec;
  Machine machine;
  std::shared_ptr<const Hardware> base;  ///< the GPU that this one modifies, if any
};

class Platform {
 public:
  /// A hardware key or a recipe's ("recipes.gemm.cublas.setup"), resolved once. It holds for every
  /// copy of the platform that it came from.
  struct Key {
    std::string name;
    const FieldInfo* field = nullptr;
    std::size_t owner = 0;  ///< 0 for the GPU's keys. The keys of one recipe share a number.
    std::size_t index = 0;  ///< in the owner's schema
  };

  struct Change {
    Key key;
    Value before;
    Value after;
  };

  /// Loads a built-in GPU or a hardware file. Built-in recipes follow when a kind is first used.
  /// Throws InputError.
  explicit Platform(std::string_view reference);

  /// A built-in GPU's name, or the file's path.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// The GPU's file, with every change since it was loaded. That needs a copy; loaded_file() does
  /// not.
  [[nodiscard]] const GpuFile& file() const;
  [[nodiscard]] const GpuFile& loaded_file() const { return *file_; }
  [[nodiscard]] const GpuSpec& gpu() const { return hardware_.spec; }
  [[nodiscard]] const Machine& machine() const { return hardware_.machine; }
  /// Whether this is a built-in GPU with no value changed.
  [[nodiscard]] bool is_stock() const { return file_->builtin && is_as_loaded_; }
  /// The GPU that this one modifies: the GPU as loaded if a hardware key has changed, or else its
  /// file's base.
  [[nodiscard]] const Hardware* base() const { return hardware_.base.get(); }
  /// The same recipes on other hardware, for lowering alone: it has no record of its changes.
  [[nodiscard]] Platform on(const Hardware& hardware) const { return {*this, hardware}; }

  /// Whether the GPU, or any recipe, comes from a user's file.
  [[nodiscard]] bool uses_files() const { return !file_->builtin || has_recipe_files_; }
  /// Whether it is the same GPU with the same changes.
  [[nodiscard]] bool is_like(const Platform& other) const;

  /// Loads the recipe that `impl` names, if it is a file that is not loaded yet. Throws InputError.
  template <class Recipe>
  void prepare_recipe(std::string_view impl) {
    if (impl.empty() || !Recipe::family().shelf.builtin_name(impl).empty()) return;
    if (loaded<Recipe>(impl) != nullptr) return;
    load_recipe_file(kind_of(Recipe::family()), impl);
  }
  /// A built-in recipe, or a file that is prepared. Throws an InputError with the nearest name.
  template <class Recipe>
  [[nodiscard]] const Recipe& recipe_named(std::string_view impl) const {
    if (const auto* exact = loaded<Recipe>(impl)) return *exact;
    const Shelf& shelf = Recipe::family().shelf;
    const auto* recipe = loaded<Recipe>(shelf.builtin_name(impl));
    if (recipe == nullptr) throw InputError(unknown("impl", impl, shelf.names()), "impl");
    return *recipe;
  }
  /// The named recipe, or else the usual one for the type. Throws InputError if the GPU or the
  /// recipe lacks the type.
  template <class Recipe>
  [[nodiscard]] const Recipe& recipe_for(std::string_view impl, DataType type) const {
    require(type);
    const auto usual = [&](const Recipe& recipe) { return contains(recipe.default_for, type); };
    const Recipe* recipe = impl.empty() ? find_recipe<Recipe>(usual) : &recipe_named<Recipe>(impl);
    if (recipe == nullptr) refuse_type(impl, type, {});
    if (!contains(recipe->types, type)) refuse_type(recipe->name, type, recipe->types);
    return *recipe;
  }
  /// The first recipe of this kind for which `wanted` is true, or null.
  template <class Recipe, class Predicate>
  [[nodiscard]] const Recipe* find_recipe(Predicate wanted) const {
    static const std::size_t kind = kind_of(Recipe::family());
    for (const Recipe& recipe : static_cast<const RecipesOf<Recipe>&>(list_of(kind)).recipes) {
      if (wanted(recipe)) return &recipe;
    }
    return nullptr;
  }
  /// Throws InputError if the GPU lacks the type, which the parameter `what` gave.
  void require(DataType type, std::string_view what = "dtype") const;

  /// The GPU's keys, then those of the recipes that run on it.
  [[nodiscard]] std::vector<Key> keys() const;
  /// Throws an InputError with the nearest key.
  [[nodiscard]] Key key(std::string_view name) const;
  [[nodiscard]] Value get(const Key& key) const;
  [[nodiscard]] const Provenance* provenance(const Key& key) const;
  /// What `text` means for the key now: a value with its unit, or a factor such as "2x".
  [[nodiscard]] Value parse(const Key& key, std::string_view text) const;
  /// A total such as l2.bandwidth follows sm.count and clock.max, until it is set itself.
  void set(const Key& key, const Value& value);
  void set(std::string_view name, std::string_view text);
  /// The keys that differ from the files', by name.
  [[nodiscard]] std::vector<Change> changes() const;

 private:
  /// The recipes of one kind. Copies of a platform share them until one changes a recipe.
  struct Recipes;
  struct ChangedFile;
  /// A key that has been set, even if back to its first value.
  struct Setting {
    Key key;
    Value loaded;
    std::string text;  ///< as the user wrote it; empty if it was set as a value
  };

  Platform(const Platform& recipes_from, Hardware hardware);
  Setting& set_value(const Key& key, const Value& value);
  void set_hardware_value(const Key& key, const Value& value);
  [[nodiscard]] Value loaded_value(const Key& key) const;
  [[nodiscard]] bool was_set(std::string_view name) const;
  [[nodiscard]] bool differs(const Setting& setting) const;

  static std::size_t kind_of(const RecipeFamily& family);
  /// These two load the kind's built-in recipes on first use, safely from any thread.
  [[nodiscard]] const Recipes& of_kind(std::size_t kind) const;
  [[nodiscard]] const RecipeList& list_of(std::size_t kind) const;
  /// For writing. It first copies the recipes, if other platforms share them.
  Recipes& own_recipes(std::size_t kind);
  void load_into(Recipes& recipes, const Names& references) const;
  void load_recipe_file(std::size_t kind, std::string_view path);
  /// `types` are those of the recipe that `impl` names, if it names one.
  [[noreturn]] void refuse_type(std::string_view impl, DataType type,
                                std::span<const DataType> types) const;

  template <class Recipe>
  [[nodiscard]] const Recipe* loaded(std::string_view impl) const {
    return find_recipe<Recipe>([&](const Recipe& recipe) { return recipe.name == impl; });
  }

  std::string name_;
  std::shared_ptr<const GpuFile> file_;
  std::shared_ptr<const Hardware> loaded_;
  Hardware hardware_;
  std::shared_ptr<std::vector<std::shared_ptr<Recipes>>> recipes_;  ///< for each kind
  bool has_recipe_files_ = false;
  bool is_as_loaded_ = true;
  std::vector<Setting> settings_;
  std::shared_ptr<ChangedFile> changed_file_;  ///< none until a hardware value is set
};

/// Platform(reference), but a built-in GPU is loaded only once in a process. Copy the result to
/// change it. An InputError carries the key `hw`.
std::shared_ptr<const Platform> shared_platform(std::string_view reference);

}  // namespace warpline
