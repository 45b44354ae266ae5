// The recipes of one kind, in a form that Platform can hold without knowing the kind.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "workloads/recipe_file.hpp"

namespace warpline {

class RecipeList {
 public:
  virtual ~RecipeList() = default;
  [[nodiscard]] virtual std::unique_ptr<RecipeList> clone() const = 0;
  /// Appends a built-in recipe or a user's file. Throws InputError.
  virtual void load(std::string_view reference, GpuFile& gpu) = 0;
  /// For each recipe, the prefix of its keys; empty if it has no kernel for this GPU.
  [[nodiscard]] virtual std::vector<std::string> prefixes() const = 0;
  [[nodiscard]] virtual std::vector<const FieldInfo*> fields() const = 0;
  /// The same, unless recipes of this kind name their own constants, as users' kernels do.
  [[nodiscard]] virtual std::vector<const FieldInfo*> fields_of(std::size_t /*recipe*/) const {
    return fields();
  }
  [[nodiscard]] virtual Value get(std::size_t recipe, std::size_t field) const = 0;
  virtual void set(std::size_t recipe, std::size_t field, const Value& value) = 0;
};

/// A Recipe has a `name`, and static schema(), family() and load() functions. One whose keys differ
/// from file to file also has a member own_schema().
template <class Recipe>
struct RecipesOf final : RecipeList {
  std::vector<Recipe> recipes;

  [[nodiscard]] std::unique_ptr<RecipeList> clone() const override {
    return std::make_unique<RecipesOf>(*this);
  }
  void load(std::string_view reference, GpuFile& gpu) override {
    recipes.push_back(Recipe::load(reference, gpu));
  }
  [[nodiscard]] std::vector<std::string> prefixes() const override {
    std::vector<std::string> all;
    for (const Recipe& recipe : recipes) {
      bool runs = true;
      if constexpr (requires { recipe.types; }) runs = !recipe.types.empty();
      all.push_back(runs ? Recipe::family().prefix(recipe.name) : "");
    }
    return all;
  }
  [[nodiscard]] std::vector<const FieldInfo*> fields() const override {
    std::vector<const FieldInfo*> all;
    for (const FieldInfo& field : Recipe::schema().fields()) all.push_back(&field);
    return all;
  }
  [[nodiscard]] std::vector<const FieldInfo*> fields_of(std::size_t recipe) const override {
    std::vector<const FieldInfo*> all;
    for (const FieldInfo& field : schema_of(recipe).fields()) all.push_back(&field);
    return all;
  }
  [[nodiscard]] Value get(std::size_t recipe, std::size_t field) const override {
    return schema_of(recipe).fields()[field].get(recipes[recipe]);
  }
  void set(std::size_t recipe, std::size_t field, const Value& value) override {
    schema_of(recipe).fields()[field].set(recipes[recipe], value);
  }

 private:
  [[nodiscard]] const Schema<Recipe>& schema_of([[maybe_unused]] std::size_t recipe) const {
    if constexpr (requires { &Recipe::own_schema; }) {
      return recipes[recipe].own_schema();
    } else {
      return Recipe::schema();
    }
  }
};

struct RecipeKind {
  const RecipeFamily* family;
  std::unique_ptr<const RecipeList> empty_list;
};

/// Every kind, in the order in which `hw show` lists their keys.
std::span<const RecipeKind> recipe_kinds();

}  // namespace warpline
