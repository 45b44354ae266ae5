// Rebuilds a TOML document's tree from its flat list of entries.
#pragma once

#include <span>

#include "hw/document.hpp"

namespace warpline {

/// A table, an array of tables or a value. Members throw an InputError that gives the line.
struct TomlSection {
  std::string name;
  std::string place;             ///< of its first entry
  const Entry* entry = nullptr;  ///< if it is a value
  std::vector<TomlSection> children;

  /// The entries must outlive the tree.
  static TomlSection of(const std::vector<Entry>& entries, const std::string& file);

  [[nodiscard]] const TomlSection* find(std::string_view key) const;
  /// The members of the table of that name, if there is one.
  [[nodiscard]] std::span<const TomlSection> members(std::string_view key) const;
  /// The tables of the array of that name. A lone table counts as an array of one.
  [[nodiscard]] std::span<const TomlSection> tables(std::string_view key) const;
  /// Throws unless this is a table whose keys are all in `keys`.
  void allow_only(const Names& keys) const;
  /// Throws unless this is one value, or an array of at most `most`.
  [[nodiscard]] std::span<const std::string> items(std::size_t most) const;
  [[nodiscard]] const std::string& text() const { return items(1).front(); }
  /// The index of this value in `choices`.
  [[nodiscard]] std::size_t choice(const Names& choices) const;
  [[noreturn]] void refuse(std::string_view complaint) const;
};

}  // namespace warpline
