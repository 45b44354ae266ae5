// A JSON file of settings, as Python writes them. Only config.cpp knows the JSON library.
#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/field.hpp"

namespace warpline {

/// One object. A key that is null counts as absent, and a value of the wrong type throws an
/// InputError that names the key.
class Config {
 public:
  /// Spellings of one key, of which the first that is present counts.
  using Keys = std::initializer_list<std::string_view>;

  /// Parses the text of the file `path`. Throws an InputError that names the file and the line.
  static Config parse(std::string_view json, const std::string& path);

  [[nodiscard]] std::vector<std::string> keys() const;
  [[nodiscard]] bool has(std::string_view key) const;
  [[nodiscard]] bool is_list(std::string_view key) const;
  [[nodiscard]] std::optional<Config> child(Keys keys) const;
  [[nodiscard]] std::optional<Count> count(Keys keys) const;
  [[nodiscard]] std::optional<bool> flag(Keys keys) const;
  /// In lower case; empty if absent.
  [[nodiscard]] std::string word(Keys keys) const;
  [[nodiscard]] Counts counts(Keys keys) const;
  [[nodiscard]] std::vector<std::string> texts(Keys keys) const;

  /// Whether the key is written, with the value null.
  [[nodiscard]] bool is_null(std::string_view key) const;
  /// Whether its value is more than null, false, zero, or a list or an object of only those.
  /// The list [0] counts as more, since it names a layer.
  [[nodiscard]] bool is_set(std::string_view key) const;
  [[nodiscard]] bool is_text(std::string_view key) const;
  [[nodiscard]] bool is_object(std::string_view key) const;
  /// The start of the value as JSON, for messages.
  [[nodiscard]] std::string quoted(std::string_view key) const;
  /// As it is written; empty if absent.
  [[nodiscard]] std::string text(Keys keys) const;
  [[nodiscard]] std::optional<double> number(Keys keys) const;
  /// The objects of a list.
  [[nodiscard]] std::vector<Config> children(Keys keys) const;
  /// The texts of a list that may also hold lists of texts.
  [[nodiscard]] std::vector<std::string> nested_texts(Keys keys) const;

 private:
  struct Node;
  explicit Config(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  std::shared_ptr<const Node> node_;
};

}  // namespace warpline
