#include "base/field.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/error.hpp"

namespace warpline {
namespace {

constexpr std::string_view kUnsetText = "default";

bool parse_flag(const FieldInfo& field, std::string_view text) {
  const std::string word = lowercase(text);
  if (word == "true" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "no" || word == "0") return false;
  throw InputError(fmt::format("{} must be true or false, not '{}'", field.name, text), field.name);
}

Count parse_choice(const FieldInfo& field, std::string_view text) {
  std::string word = canonical_name(text);
  for (const Alias& alias : field.choices->aliases) {
    if (word == alias.spelling) word = alias.name;
  }
  const Names& names = field.choices->names;
  const auto found = std::ranges::find(names, word);
  if (found == names.end()) throw InputError(unknown(field.name, text, names), field.name);
  return found - names.begin();
}

/// A number and one of `letters`, of which the first multiplies it by `base`, the second by the
/// square of that, and so on.
std::optional<double> with_suffix(std::string_view text, std::string_view letters, double base) {
  const std::size_t step = text.empty() ? std::string_view::npos : letters.find(text.back());
  if (step == std::string_view::npos) return std::nullopt;
  const std::optional<double> number = parse_number(text.substr(0, text.size() - 1));
  if (!number) return std::nullopt;
  return *number * std::pow(base, step + 1);
}

/// "8K" is 8192 and "1M" is 1024K, as is usual for context lengths and in nccl-tests.
std::optional<double> with_binary_suffix(std::string_view text) {
  if (text.ends_with('i')) text.remove_suffix(1);
  return with_suffix(text, text.ends_with('k') ? "k" : "KMG", 1024);
}

Value parse_numeric(const FieldInfo& field, std::string_view text) {
  if (field.rule.automatic && lowercase(text) == "auto")
    return field.kind == Kind::quantity ? Value(0.0) : Value(Count{0});
  const bool is_count = field.kind == Kind::quantity
                            ? field.name.ends_with("_len")
                            : field.rule.unit == Dimension::none || field.rule.names_unit;
  if (is_count || field.rule.unit == Dimension::bytes) {
    if (const auto number = with_binary_suffix(text)) return field.from_number(*number, text);
  }
  if (field.kind == Kind::quantity && field.name.ends_with("_tokens")) {
    // The tokens of a training run are counted in decimal: "300B", "15T".
    if (const auto number = with_suffix(text, "KMBT", 1000))
      return field.from_number(*number, text);
  }
  const bool plain = field.rule.names_unit && parse_number(text);
  const Dimension unit = plain ? Dimension::none : field.rule.unit;
  return field.from_number(at_key(field.name, [&] { return parse_quantity(text, unit); }), text);
}

std::string format_limit(const FieldInfo& field, double limit) {
  if (field.kind == Kind::quantity || field.rule.unit != Dimension::none) {
    return format_quantity(limit, field.rule.unit);
  }
  return fmt::format("{:.0f}", limit);
}

}  // namespace

Value FieldInfo::parse(std::string_view text) const {
  text = trim(text);
  if (rule.optional && lowercase(text) == kUnsetText) return Unset{};
  switch (kind) {
    case Kind::flag:
      return parse_flag(*this, text);
    case Kind::count:
    case Kind::quantity:
      return parse_numeric(*this, text);
    case Kind::choice:
      return parse_choice(*this, text);
    case Kind::text:
      return std::string(text);
    case Kind::counts:
    case Kind::choices:
      break;
  }
  Counts items;
  if (text.empty()) return items;
  for (const std::string_view item : split(text, kListSeparator)) {
    items.push_back(kind == Kind::choices ? parse_choice(*this, item)
                                          : std::get<Count>(parse_numeric(*this, item)));
  }
  return items;
}

std::string FieldInfo::refusal(double number, std::string_view shown) const {
  std::string demand;
  if (number <= 0 && rule.min > 0) {
    demand = "above zero";
  } else if (number < rule.min) {
    demand = "at least " + format_limit(*this, rule.min);
  } else if (number > rule.max) {
    demand = "at most " + format_limit(*this, rule.max);
  } else if (kind != Kind::quantity && rule.unit == Dimension::none &&
             number != std::floor(number)) {
    demand = "a whole number";  // "0.1 MB" is a fair size in bytes; 0.1 SMs is a mistake
  } else {
    return {};
  }
  return fmt::format("{} must be {}, not '{}'", name, demand, shown);
}

Value FieldInfo::from_number(double number, std::string_view shown) const {
  if (const std::string reason = refusal(number, shown); !reason.empty())
    throw InputError(reason, name);
  if (kind == Kind::quantity) return number;
  return static_cast<Count>(std::llround(number));
}

std::string FieldInfo::format(const Value& value) const {
  if (std::holds_alternative<Unset>(value)) return std::string(kUnsetText);
  if (rule.automatic && is_numeric() && as_number(value) == 0 && rule.min > 0) return "auto";
  switch (kind) {
    case Kind::flag:
      return std::get<bool>(value) ? "true" : "false";
    case Kind::count:
      if (rule.unit == Dimension::none) return std::to_string(std::get<Count>(value));
      [[fallthrough]];
    case Kind::quantity:
      return format_quantity(as_number(value), rule.unit);
    case Kind::choice:
      return std::string(choices->names.at(static_cast<std::size_t>(std::get<Count>(value))));
    case Kind::text:
      return std::get<std::string>(value);
    case Kind::counts:
    case Kind::choices:
      break;
  }
  std::string text;
  for (const Count item : std::get<Counts>(value)) {
    if (!text.empty()) text += kListSeparator;
    text += kind == Kind::counts ? std::to_string(item)
                                 : choices->names.at(static_cast<std::size_t>(item));
  }
  return text;
}

bool FieldInfo::is_unset(const Value& value) const {
  if (std::holds_alternative<Unset>(value)) return true;
  if (rule.optional || (!rule.required && !rule.automatic)) return false;
  if (is_numeric()) return as_number(value) == 0;
  if (kind == Kind::text) return std::get<std::string>(value).empty();
  return (kind == Kind::counts || kind == Kind::choices) && std::get<Counts>(value).empty();
}

double as_number(const Value& value) {
  const Count* count = std::get_if<Count>(&value);
  return count != nullptr ? real(*count) : std::get<double>(value);
}

void require_given(std::string_view whole,
                   std::initializer_list<std::pair<std::string_view, Count>> sizes) {
  for (const auto& [missing, size] : sizes) {
    if (size > 0) continue;
    Names names;
    for (const auto& needed : sizes) names.push_back(needed.first);
    names.pop_back();
    throw MissingInput(fmt::format("{} is missing: {} needs {}{}{}", missing, whole, join(names),
                                   names.empty() ? "" : " and ", std::prev(sizes.end())->first),
                       std::string(missing));
  }
}

}  // namespace warpline
