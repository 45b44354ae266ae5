#include "base/json.hpp"

#include <algorithm>
#include <functional>

#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace warpline {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kDeepest = 32;

bool is_plain_in_json(char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }

std::string cell_text(const Json& value) {
  if (value.is_null()) return {};
  const auto are_all = [&](bool (Json::*kind)() const noexcept) {
    return value.is_array() && std::all_of(value.begin(), value.end(), std::mem_fn(kind));
  };
  if (const bool numbers = are_all(&Json::is_number); numbers || are_all(&Json::is_string)) {
    std::vector<std::string> items;
    for (const Json& item : value) items.push_back(cell_text(item));
    return join(items, numbers ? "+" : "; ");
  }
  return value.is_string() ? value.get<std::string>() : value.dump();
}

void add_members(std::vector<JsonMember>& members, const std::string& prefix, const Json& object) {
  for (const auto& item : object.items()) {
    const std::string name = prefix + item.key();
    if (item.value().is_object()) {
      add_members(members, name == "set" ? "" : name + ".", item.value());
    } else if (name == "set") {
      throw InputError(R"(set must be an object, as in "set": {"sm.exp_rate": "2x"})");
    } else {
      members.push_back({name, cell_text(item.value()), item.value().dump()});
    }
  }
}

}  // namespace

void append_json(std::string& out, const Cell& cell) {
  const auto* text = std::get_if<std::string_view>(&cell);
  if (std::holds_alternative<std::monostate>(cell)) {
    out += "null";
  } else if (text == nullptr) {
    append_plain(out, cell);
  } else if (std::ranges::all_of(*text, is_plain_in_json)) {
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

std::string indented_json(std::string_view text) { return Json::parse(text).dump(2) + '\n'; }

std::vector<JsonMember> parse_json_object(std::string_view text) {
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    if (depth > kDeepest) throw InputError("the JSON is nested too deeply");
    return true;
  };
  Json object;
  try {
    object = Json::parse(text, limit_depth);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();  // "[id] place: cause"
    throw InputError(
        "this is not one whole JSON object: " +
        std::string(what.substr(
            (what.find(": ") == std::string_view::npos ? what.find("] ") : what.find(": ")) + 2)));
  }
  if (!object.is_object()) throw InputError("this is not a JSON object");
  std::vector<JsonMember> members;
  add_members(members, "", object);
  return members;
}

}  // namespace warpline
