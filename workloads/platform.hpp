// Everything that a prediction needs besides the problem: a GPU, and the kernel recipes on it.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "hw/gpu_file.hpp"
#include "sim/machine.hpp"
#include "workloads/kernels/attention/recipe.hpp"
#include "workloads/kernels/collective/recipe.hpp"
#include "workloads/kernels/elementwise/kernel.hpp"
#include "workloads/kernels/exchange/kernel.hpp"
#include "workloads/kernels/experts/recipe.hpp"
#include "workloads/kernels/gemm/recipe.hpp"
#include "workloads/kernels/quantize/kernel.hpp"
#include "workloads/kernels/rng/philox.hpp"
#include "workloads/kernels/scan/kernel.hpp"
#include "workloads/plan/engine.hpp"
#include "workloads/plan/training_recipe.hpp"

namespace warpline {

class Platform {
 public:
  /// A hardware key or a recipe's ("recipes.gemm.cublas.setup"), resolved once. It holds for every
  /// copy of the platform that it came from.
  struct Key {
    std::string name;
    const FieldInfo* field = nullptr;
    std::size_t owner = 0;  ///< 0 for the GPU; or kKinds x a recipe's place from 1, plus its kind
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
  [[nodiscard]] const GpuFile& file() const { return file_; }
  [[nodiscard]] const GpuSpec& gpu() const { return file_.spec; }
  [[nodiscard]] const Machine& machine() const { return machine_; }
  /// Whether this is a built-in GPU with no value changed.
  [[nodiscard]] bool is_stock() const { return file_.builtin && loaded_values_.empty(); }

  /// Whether the GPU, or any recipe, comes from a user's file.
  [[nodiscard]] bool uses_files() const { return !file_.builtin || has_recipe_files_; }
  /// Whether it is the same GPU with the same changes.
  [[nodiscard]] bool is_like(const Platform& other) const;

  /// Loads the recipe that `impl` names, if it is a file that is not loaded yet. Throws InputError.
  template <class Recipe>
  void prepare_recipe(std::string_view impl) {
    if (impl.empty() || !Recipe::family().shelf.builtin_name(impl).empty()) return;
    if (loaded<Recipe>(impl) != nullptr) return;
    load_into(own(kKindOf<Recipe>), loader<Recipe>, {impl});
    has_recipe_files_ = true;
  }
  /// A built-in recipe, or a file that is prepared. Throws an InputError with the nearest name.
  template <class Recipe>
  [[nodiscard]] const Recipe& recipe_named(std::string_view impl) const {
    const Shelf& shelf = Recipe::family().shelf;
    const auto* recipe = loaded<Recipe>(impl);
    if (recipe == nullptr) recipe = loaded<Recipe>(shelf.builtin_name(impl));
    if (recipe == nullptr) throw InputError(unknown("impl", impl, shelf.names()));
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
  /// The first recipe of its kind that `wanted` holds for, or nothing.
  template <class Recipe, class Predicate>
  [[nodiscard]] const Recipe* find_recipe(Predicate wanted) const {
    for (const AnyRecipe& any : of_kind(kKindOf<Recipe>).recipes) {
      if (const auto& recipe = std::get<Recipe>(any); wanted(recipe)) return &recipe;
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
  void set(const Key& key, const Value& value);
  void set(std::string_view name, std::string_view text);
  /// The keys that differ from the files', by name.
  [[nodiscard]] std::vector<Change> changes() const;

 private:
  using AnyRecipe = std::variant<GemmRecipe, AttentionRecipe, ElementwiseRecipe, RngRecipe,
                                 ExpertsRecipe, CollectiveRecipe, ExchangeRecipe, EngineRecipe,
                                 QuantizeRecipe, ScanRecipe, TrainingRecipe>;

  static constexpr std::size_t kKinds = std::variant_size_v<AnyRecipe>;
  template <class Recipe>
  static constexpr std::size_t kKindOf = []<std::size_t... Kind>(std::index_sequence<Kind...>) {
    return ((std::is_same_v<Recipe, std::variant_alternative_t<Kind, AnyRecipe>> ? Kind : 0) + ...);
  }
  (std::make_index_sequence<kKinds>());

  using Loader = AnyRecipe (*)(std::string_view reference, GpuFile& gpu);
  template <class Recipe>
  static AnyRecipe loader(std::string_view reference, GpuFile& gpu) {
    return Recipe::load(reference, gpu);
  }
  struct KindInfo {
    const RecipeFamily* family;
    Loader load;
  };
  static const std::array<KindInfo, kKinds>& kinds();

  /// The recipes of one kind. Copies of a platform share them until one changes.
  struct Recipes {
    std::once_flag filled;
    std::vector<AnyRecipe> recipes;
    Provenances provenances;
  };
  /// Safe to call from several threads.
  [[nodiscard]] const Recipes& of_kind(std::size_t kind) const;
  Recipes& own(std::size_t kind);
  void load_into(Recipes& recipes, Loader load, const Names& references) const;

  /// `types` are those of the recipe that `impl` names, if it names one.
  [[noreturn]] void refuse_type(std::string_view impl, DataType type,
                                std::span<const DataType> types) const;

  template <class Recipe>
  [[nodiscard]] const Recipe* loaded(std::string_view impl) const {
    return find_recipe<Recipe>([&](const Recipe& recipe) { return recipe.name == impl; });
  }

  std::string name_;
  GpuFile file_;
  std::array<std::shared_ptr<Recipes>, kKinds> recipes_;
  bool has_recipe_files_ = false;
  Machine machine_;
  std::map<std::string, Value> loaded_values_;  ///< of the keys that now hold another
};

}  // namespace warpline
