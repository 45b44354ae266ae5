// JSON output. Only json.cpp knows the JSON library.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cli/views/cell.hpp"

namespace warpline {

/// Appends the cell as a JSON value; an empty one is null.
void append_json(std::string& out, const Cell& cell);

/// Appends `"name": value` for each column, with commas between.
void append_json_members(std::string& out, std::span<const std::string> columns,
                         std::span<const Cell> cells);

/// A whole document: the columns, and then members whose values are JSON already.
std::string json_object(std::span<const std::string> columns, std::span<const Cell> cells,
                        const std::vector<std::pair<std::string_view, std::string>>& nested);

}  // namespace warpline
