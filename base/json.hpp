// JSON text. Only json.cpp knows the JSON library.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/cell.hpp"

namespace warpline {

/// Appends the cell as a JSON value; an empty one is null.
void append_json(std::string& out, const Cell& cell);

/// Appends `"name": value` for each column, with commas between.
void append_json_members(std::string& out, std::span<const std::string> columns,
                         std::span<const Cell> cells);

/// The same document, laid out for people.
std::string indented_json(std::string_view text);

struct JsonMember {
  std::string name;
  std::string text;  ///< as a CSV cell would hold the value
  std::string json;
};

/// An object's members, flattened. Nested members get dotted names such as `sm.count`, but those
/// under `set` get no prefix. A list's text joins numbers with "+" and strings with "; ". Throws
/// InputError.
std::vector<JsonMember> parse_json_object(std::string_view text);

}  // namespace warpline
