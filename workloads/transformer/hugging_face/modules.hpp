// The names that checkpoints give their matrices, and the patterns by which quantisers pick them.
#pragma once

#include <map>
#include <regex>
#include <set>

#include "workloads/transformer/model.hpp"

namespace warpline::hugging_face {

/// One name that a matrix may have: its layer's number stands between the two texts.
struct ModuleName {
  std::string before;
  Count layer = 0;
  std::string after;
};
using Module = std::vector<ModuleName>;

/// Patterns, each with a number. A pattern is either "re:" and a regular expression that matches
/// the start of a name, or a glob that matches whole dot-separated parts of a name.
class ModulePatterns {
 public:
  /// A pattern that cannot be read is left out, with a warning.
  void add(const std::string& pattern, std::size_t number, Model& model);
  [[nodiscard]] bool empty() const { return texts_.empty(); }
  [[nodiscard]] const std::vector<std::string>& texts() const { return texts_; }

  /// The number of the first pattern that fits any of the module's names.
  [[nodiscard]] std::optional<std::size_t> find(const Module& module) const;
  /// The same, for a module outside the layers.
  [[nodiscard]] std::optional<std::size_t> find(const std::string& name) const;

 private:
  struct Pattern {
    std::size_t rank = 0;
    std::size_t number = 0;
    std::string glob;  ///< wrapped in dots, and also in stars if it has wildcards
    std::optional<std::regex> expression;
  };
  using Patterns = std::vector<Pattern>;

  static const Pattern* first_fit(const Patterns& patterns, const std::string& name);
  [[nodiscard]] const Pattern* first_fit(const ModuleName& name) const;

  // Lists have thousands of patterns, so a name is tested only against those that may fit its
  // layer.
  std::map<Count, Patterns> of_one_layer_;
  Patterns with_digits_;
  Patterns without_digits_;
  mutable std::map<std::string, const Pattern*> fits_without_digits_;
  std::vector<std::string> texts_;
};

/// Families name their modules differently, and a config does not say how. So a matrix gets its
/// usual name, plus any other spelling whose words all occur in the checkpoint's patterns.
class ModuleNames {
 public:
  ModuleNames(const Model& model, const std::vector<std::string>& patterns);

  /// The matrices that engines fuse into this one, the largest first. Empty if the layer has none.
  [[nodiscard]] std::vector<Module> of(const LayerSpec& layer, Count index, Matrix matrix) const;

 private:
  /// Of the space-separated `choices`: the first, and any whose words all occur in the patterns.
  [[nodiscard]] Names in_use(std::string_view choices) const;

  const Model& model_;
  std::set<std::string, std::less<>> words_;
};

}  // namespace warpline::hugging_face
