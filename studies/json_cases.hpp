// Cases as JSON Lines: one object a line, with the keys that CSV has as columns.
#pragma once

#include "base/json.hpp"
#include "base/table.hpp"

namespace warpline {

bool is_json_lines(std::string_view text);

/// Adds one line to the table, with a column for each new key. Throws InputError.
void add_json_row(Table& table, std::size_t line, const std::vector<JsonMember>& members);

/// All the lines as one table. Throws InputError.
Table parse_json_lines(std::string_view text, std::string source);

}  // namespace warpline
