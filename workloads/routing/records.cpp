#include "workloads/routing/records.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/json_line.hpp"

namespace warpline {
namespace {

using Json = nlohmann::json;

constexpr Rule kId = between(0, 1 << 20);
constexpr Rule kAmount = between(0, 1e18);

/// Other spellings of the columns.
const std::vector<Alias>& column_aliases() {
  static const std::vector<Alias> aliases{{"layer_id", "layer"},      {"layer_idx", "layer"},
                                          {"expert_id", "expert"},    {"expert_idx", "expert"},
                                          {"count", "tokens"},        {"num_tokens", "tokens"},
                                          {"token_count", "tokens"},  {"rank", "gpu"},
                                          {"weight", "share"},        {"layer_index", "layer"},
                                          {"expert_index", "expert"}, {"gpu_id", "gpu"},
                                          {"gpu_index", "gpu"},       {"share_%", "share"},
                                          {"share_pct", "share"}};
  return aliases;
}

/// `first_line` is the line of the file that the text starts on.
Json parsed(std::string_view text, const std::string& source, Count first_line) {
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    const Count line = first_line + std::ranges::count(text.substr(0, error.byte - 1), '\n');
    throw InputError(fmt::format("{}, line {}: this is not valid JSON{}", source, line,
                                 error.byte > text.size() ? ", since it stops short" : ""));
  } catch (const Json::out_of_range&) {
    throw InputError(source + ": a number is too large");
  }
}

double amount_of(std::string_view what, const Json& value) {
  if (!value.is_number())
    throw InputError(fmt::format("{} must be a number, and is a JSON {}", what, value.type_name()),
                     std::string(what));
  const auto number = value.get<double>();
  if (number >= 0 && number <= kAmount.max) return number;
  throw InputError(fmt::format("{} must be from 0 to 1e18, not '{}'", what, number),
                   std::string(what));
}

std::vector<double> amounts_of(std::string_view what, const Json& list) {
  if (!list.is_array())
    throw InputError(fmt::format("{} must be a list, and is a JSON {}", what, list.type_name()),
                     std::string(what));
  std::vector<double> amounts;
  for (const Json& value : list)
    amounts.push_back(amount_of(fmt::format("{}[{}]", what, amounts.size()), value));
  return amounts;
}

bool holds_lists(const Json& list) {
  return list.is_array() && !list.empty() && list[0].is_array();
}

void add_rows(NumberRows& rows, const std::string& what, const Json& table) {
  if (!holds_lists(table)) {
    rows.emplace_back(0, amounts_of(what, table));
    return;
  }
  Count layer = 0;
  for (const Json& row : table) {
    const std::string name = fmt::format("{}[{}]", what, layer);
    const std::size_t size = rows.emplace_back(layer++, amounts_of(name, row)).second.size();
    if (size == rows.front().second.size()) continue;
    throw InputError(fmt::format("{} has {} numbers, and the first row has {}", name, size,
                                 rows.front().second.size()),
                     name);
  }
}

/// Keys take any letter case, and the columns' other spellings.
Json with_plain_keys(Json line) {
  if (!line.is_object()) return line;
  Json plain;
  for (const auto& item : line.items()) {
    const std::string name = canonical_name(item.key());
    const auto alias = std::ranges::find(column_aliases(), name, &Alias::spelling);
    plain[alias == column_aliases().end() ? name : std::string(alias->name)] =
        std::move(item.value());
  }
  return plain;
}

RouteRecord route_of(const Json& line) {
  RouteRecord token;
  if (line.contains("layer")) token.layer = as_id("layer", amount_of("layer", line["layer"]));
  for (const double id : amounts_of("topk_ids", line["topk_ids"]))
    token.experts.push_back(as_id("topk_ids", id));
  if (const auto weights = line.find("topk_weights"); weights != line.end()) {
    for (const Json& weight : *weights) {
      if (weight.is_number()) token.weights.push_back(weight.get<double>());
    }
  }
  return token;
}

}  // namespace

Names with_aliases(Names known) {
  for (const auto& [spelling, name] : column_aliases()) {
    if (contains(known, name)) known.push_back(spelling);
  }
  return known;
}

Records::Records(std::string_view text, const std::string& source, const Names& known)
    : table_(parse_table(text, source, with_aliases(known))) {
  for (const auto& [spelling, name] : column_aliases()) {
    const auto column = table_.find(spelling);
    if (column && contains(known, name) && !has(name)) table_.columns[*column] = name;
  }
}

void Records::require(const Names& columns) const {
  for (const std::string_view column : columns) {
    if (has(column)) continue;
    throw InputError(fmt::format("{}: there is no {} column, among {}", table_.source, column,
                                 join(table_.titles)));
  }
}

void Records::for_each(const std::function<void(const TableRow&)>& take) const {
  for (const TableRow& row : table_.rows) at_place(table_.place(row), [&] { take(row); });
}

Count Records::id(const TableRow& row, std::string_view column) const {
  const FieldInfo field{std::string(column), "", Kind::count, kId};
  return std::get<Count>(field.parse(table_.plain_number(cell_of(table_, row, column), true)));
}

double Records::amount(const TableRow& row, std::string_view column) const {
  const FieldInfo field{std::string(column), "", Kind::quantity, kAmount};
  return as_number(
      field.parse(table_.plain_number(cell_of(table_, row, column), column == "tokens")));
}

Count as_id(std::string_view what, double number) {
  if (number >= 0 && number <= kId.max && number == std::floor(number)) return rounded(number);
  const FieldInfo field{std::string(what), "", Kind::count, kId};
  return std::get<Count>(field.from_number(number, fmt::format("{}", number)));
}

bool is_json(std::string_view text) {
  text = trim(text);
  return text.starts_with('{') || (text.starts_with('[') && text.find_first_not_of("[ \t\n") ==
                                                                text.find_first_of("-0123456789"));
}

NumberRows read_number_rows(std::string_view text, const std::string& source,
                            std::string_view key) {
  const Json document = parsed(text, source, 1);
  return at_json_key(source, text, [&] {
    const std::string name(key);
    if (!document.is_array() && !document.contains(name))
      throw InputError(name + " is missing", name);
    const Json& value = document.is_array() ? document : document[name];
    NumberRows rows;
    if (holds_lists(value) && holds_lists(value[0])) {
      for (std::size_t i = 0; i < value.size(); ++i)
        add_rows(rows, fmt::format("{}[{}]", name, i), value[i]);
    } else {
      add_rows(rows, name, value);
    }
    return rows;
  });
}

Count read_route_lines(std::string_view text, const std::string& source,
                       const std::function<void(const RouteRecord&)>& take) {
  Count experts = 0;
  Count number = 0;
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (line.empty()) continue;
    const Json object = with_plain_keys(parsed(line, source, number));
    at_place(fmt::format("{}, line {}", source, number), [&] {
      if (object.contains("num_experts"))
        experts = as_id("num_experts", amount_of("num_experts", object["num_experts"]));
      if (object.contains("topk_ids")) take(route_of(object));
    });
  }
  return experts;
}

}  // namespace warpline
