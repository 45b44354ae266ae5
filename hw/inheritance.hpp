// Finds a hardware or recipe file, built in or the user's, and follows its `inherits` key.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/embedded.hpp"
#include "base/field.hpp"
#include "hw/document.hpp"

namespace warpline {

/// One file in a chain of inheritance.
struct Layer {
  std::string name;  ///< its `name` key, or else the file's stem
  std::string path;
  std::string description;
  bool builtin = false;
  std::vector<Entry> entries;
};

/// Products' names, in lower case with underscores, and without words such as "NVIDIA" and "SXM".
struct ProductNames {
  std::span<const Alias> built_in;
  /// Different products, whose names could be mistaken for a built-in one or a typo of it.
  std::span<const std::string_view> lookalikes;
};

/// The built-in files of one kind. A name stands for fitted/NAME.toml if there is one, and
/// otherwise for NAME.toml.
class Shelf {
 public:
  Shelf(std::string_view what, std::span<const EmbeddedFile> files, ProductNames products = {})
      : what_(what), files_(files), products_(products) {}

  [[nodiscard]] Names names() const;

  /// The chain for a built-in name or a file's path, oldest ancestor first. A path in `inherits`
  /// is relative to the file that holds it, and an `inherits` in the table `section` wins over the
  /// file's own. Throws InputError.
  [[nodiscard]] std::vector<Layer> load(std::string_view reference,
                                        std::string_view section = "") const;

  /// The built-in name that a spelling such as "NVIDIA H100 SXM" stands for, or nothing.
  [[nodiscard]] std::string_view builtin_name(std::string_view spelling) const;

 private:
  [[nodiscard]] const EmbeddedFile* find(std::string_view path) const;
  [[nodiscard]] bool is_lookalike(std::string_view spelling) const;
  [[nodiscard]] std::string refusal(std::string_view reference) const;
  [[nodiscard]] Layer open(std::string_view reference, const Layer* child) const;

  std::string_view what_;
  std::span<const EmbeddedFile> files_;
  ProductNames products_;
};

/// Whether a reference is a path and not a built-in name.
bool is_path(std::string_view reference);

}  // namespace warpline
