#include "cli/views/json.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

namespace warpline {

void append_json(std::string& out, const Cell& cell) {
  const auto* text = std::get_if<std::string_view>(&cell);
  if (std::holds_alternative<std::monostate>(cell)) {
    out += "null";
  } else if (text == nullptr) {
    append_plain(out, cell);
  } else if (std::ranges::all_of(*text, [](char c) { return c >= '#' && c <= 'z' && c != '\\'; })) {
    out.append(1, '"').append(*text).append(1, '"');  // nothing to escape, as in most cells
  } else {
    out += nlohmann::json(*text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }
}

void append_json_members(std::string& out, std::span<const std::string> columns,
                         std::span<const Cell> cells) {
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (i > 0) out += ", ";
    append_json(out, columns[i]);
    out += ": ";
    append_json(out, cells[i]);
  }
}

std::string json_object(std::span<const std::string> columns, std::span<const Cell> cells,
                        const std::vector<std::pair<std::string_view, std::string>>& nested) {
  std::string members = "{";
  append_json_members(members, columns, cells);
  auto object = nlohmann::ordered_json::parse(members + "}");
  for (const auto& [name, text] : nested)
    object[std::string(name)] = nlohmann::ordered_json::parse(text);
  return object.dump(2) + '\n';
}

}  // namespace warpline
