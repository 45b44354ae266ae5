#include "base/json_line.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

namespace warpline {
namespace {

/// The offset just past the JSON string that opens at `start`.
std::size_t string_end(std::string_view json, std::size_t start) {
  std::size_t at = start + 1;
  while (at < json.size() && json[at] != '"') at += json[at] == '\\' ? 2U : 1U;
  return std::min(at + 1, json.size());
}

/// Where the first value of that key starts; 0 if there is no such key.
std::size_t value_of_key(std::string_view json, std::string_view key) {
  for (std::size_t at = 0; (at = json.find('"', at)) != std::string_view::npos;) {
    const std::size_t end = string_end(json, at);
    const std::size_t next = json.find_first_not_of(" \t\n", end);
    if (next != std::string_view::npos && json[next] == ':' &&
        json.substr(at + 1, end - at - 2) == key)
      return next + 1;
    at = end;
  }
  return 0;
}

/// The offset just before item `index` of the first list at or after `at`.
std::size_t item_of_list(std::string_view json, std::size_t at, std::size_t index) {
  at = std::min(json.find('[', at), json.size() - 1) + 1;
  for (int depth = 0; index > 0 && at < json.size();) {
    const char c = json[at];
    if (c == '[' || c == '{') ++depth;
    if (c == ']' || c == '}') --depth;
    if (c == ',' && depth == 0) --index;
    at = c == '"' ? string_end(json, at) : at + 1;
  }
  return at;
}

}  // namespace

std::string json_line(std::string_view file, std::string_view json, std::string_view path) {
  std::size_t at = value_of_key(json, path.substr(0, path.find('[')));
  if (json.empty() || path.empty() || (at == 0 && !path.ends_with(']'))) return std::string(file);
  for (std::size_t open = 0; (open = path.find('[')) != std::string_view::npos;) {
    path.remove_prefix(open + 1);
    std::size_t index = 0;
    std::from_chars(path.data(), path.data() + path.size(), index);
    at = item_of_list(json, at, index);
  }
  const std::string_view before = json.substr(0, json.find_first_not_of(" \t\n", at));
  return fmt::format("{}, line {}", file, 1 + std::ranges::count(before, '\n'));
}

}  // namespace warpline
