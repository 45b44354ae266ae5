// Everything that a prediction needs besides the problem: a GPU, and the kernel recipes on it.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "hw/gpu_file.hpp"
#include "sim/machine.hpp"
#include "workloads/kernels/gemm/recipe.hpp"

namespace warpline {

class Platform {
 public:
  /// A hardware key or a recipe's ("recipes.gemm.cublas.setup"), resolved once. It holds for every
  /// copy of the platform that it came from.
  struct Key {
    std::string name;
    const FieldInfo* field = nullptr;
    std::size_t owner = 0;  ///< 0 for the GPU, and then one for each recipe
    std::size_t index = 0;  ///< in the owner's schema
  };

  struct Change {
    Key key;
    Value before;
    Value after;
  };

  /// Loads a built-in GPU or a hardware file, and the built-in recipes. Throws InputError.
  explicit Platform(std::string_view reference);

  /// A built-in GPU's name, or the file's path.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const GpuFile& file() const { return file_; }
  [[nodiscard]] const GpuSpec& gpu() const { return file_.spec; }
  [[nodiscard]] const Machine& machine() const { return machine_; }
  /// Whether this is a built-in GPU with no value changed.
  [[nodiscard]] bool is_stock() const { return file_.builtin && loaded_values_.empty(); }

  /// Loads the recipe that `impl` names, if it is a file that is not loaded yet. Throws InputError.
  void prepare_gemm_recipe(std::string_view impl);
  /// The named recipe or, for an empty name, the usual one. Throws InputError if the GPU or the
  /// recipe lacks the type.
  [[nodiscard]] const GemmRecipe& gemm_recipe(std::string_view impl, DataType type) const;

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
  std::string name_;
  GpuFile file_;
  std::vector<GemmRecipe> gemm_recipes_;
  Machine machine_;
  std::map<std::string, Value> loaded_values_;  ///< of the keys that now hold another
};

}  // namespace warpline
