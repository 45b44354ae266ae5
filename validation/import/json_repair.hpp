// PyTorch's profiler does not escape names and values, so its traces may be invalid JSON.
#pragma once

#include "validation/import/source.hpp"

namespace warpline {

/// Repairs JSON as it is read. It escapes bare backslashes and quotes, replaces bytes that are not
/// text, writes null for missing or bare-word values, and drops extra commas. Valid JSON is not
/// changed.
class JsonRepair {
 public:
  explicit JsonRepair(Source& source) : source_(source) {}

  /// The next piece, valid until the next call; empty at the end.
  std::string_view next();
  [[nodiscard]] Count repairs() const { return repairs_; }

 private:
  /// Each of these takes the start of `rest`, and returns how many bytes that was.
  std::size_t take_structure(std::string_view rest);
  std::size_t take_bare_value(std::string_view rest);
  std::size_t take_text(std::string_view rest);
  std::size_t keep(std::string_view bytes);
  std::size_t replace(std::size_t bytes, std::string_view with);

  /// Whether a quote followed by `after` ends the string.
  [[nodiscard]] bool ends_string(std::string_view after) const;
  [[nodiscard]] bool in_object() const { return brackets_.ends_with('{'); }

  Source& source_;
  std::string unread_;
  std::string repaired_;
  std::string brackets_;  ///< the open brackets
  char last_ = 0;         ///< the last non-space outside a string
  bool in_string_ = false;
  bool in_name_ = false;  ///< the last key was "name"
  bool has_bare_quote_ = false;
  bool ended_ = false;
  Count repairs_ = 0;
};

}  // namespace warpline
