#include "validation/import/json_repair.hpp"

#include <cctype>

#include <boost/locale/utf.hpp>

#include "base/text.hpp"

namespace warpline {
namespace {

/// The most bytes that a repair looks ahead.
constexpr std::size_t kReach = 4096;

bool is_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }
bool is_one_of(char c, std::string_view set) {
  return std::ranges::any_of(set, [c](char one) { return one == c; });
}

template <class Predicate>
std::string_view leading(std::string_view text, Predicate belongs) {
  return {text.begin(), std::ranges::find_if_not(text, belongs)};
}

std::string_view after_spaces(std::string_view text) {
  return text.substr(leading(text, is_space).size());
}

/// The key of a leading `, "key":`. It is empty if the text ends too soon to tell.
std::optional<std::string_view> next_key(std::string_view text) {
  if (!text.starts_with(',')) return std::nullopt;
  text = after_spaces(text.substr(1));
  if (!text.empty() && text.front() != '"') return std::nullopt;
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  const std::string_view after = end < text.size() ? after_spaces(text.substr(end + 1)) : "";
  if (after.empty()) return "";
  return after.front() == ':' ? std::optional(text.substr(1, end - 1)) : std::nullopt;
}

/// Whether the text is closing brackets, and then a comma or nothing.
bool closes_brackets(std::string_view text) {
  if (text.empty() || !is_one_of(text.front(), "]}")) return false;
  text.remove_prefix(
      leading(text, [](char c) { return is_space(c) || is_one_of(c, "]}"); }).size());
  return text.empty() || text.front() == ',';
}

/// The digits of a leading \uXXXX, in lower case; empty if there is none.
std::string code_unit(std::string_view text) {
  const auto is_hex = [](unsigned char c) { return std::isxdigit(c) != 0; };
  const bool whole = text.starts_with("\\u") && leading(text.substr(2, 4), is_hex).size() == 4;
  return whole ? lowercase(text.substr(2, 4)) : "";
}

/// The length of the escape that starts the text; 0 if JSON has no such escape.
std::size_t escape_size(std::string_view text) {
  constexpr std::size_t kUnit = 6;
  if (text.size() > 1 && is_one_of(text[1], "\"\\/bfnrt")) return 2;
  const std::string first = code_unit(text);
  if (first.empty()) return 0;
  if (first < "d800" || first >= "e000") return kUnit;
  const std::string second = code_unit(text.substr(kUnit));
  return first < "dc00" && second >= "dc00" && second < "e000" ? 2 * kUnit : 0;
}

/// The length of the multi-byte character that starts the text; 0 if it is not UTF-8.
std::size_t utf8_size(std::string_view text) {
  namespace utf = boost::locale::utf;
  const char* end = text.begin();
  const utf::code_point point = utf::utf_traits<char>::decode(end, text.end());
  return point >= 0x80 && utf::is_valid_codepoint(point) ? as_size(end - text.begin()) : 0;
}

/// Whether an unescaped backslash ends the string, as in `"C:\logs\", "pid": 1`. Valid JSON never
/// has that pattern.
bool is_last_backslash(std::string_view text) {
  if (!text.starts_with("\\\",")) return false;
  const std::string_view key = next_key(text.substr(2)).value_or("");
  return !key.empty() && std::isalpha(static_cast<unsigned char>(key.front())) != 0;
}

}  // namespace

std::string_view JsonRepair::next() {
  repaired_.clear();
  while (repaired_.empty() && !ended_) {
    const std::string_view piece = source_.next();
    ended_ = piece.empty();
    unread_ += piece;
    std::string_view rest = unread_;
    while (rest.size() > (ended_ ? 0 : kReach)) {
      const std::string_view near = rest.substr(0, kReach);
      rest.remove_prefix(in_string_ ? take_text(near) : take_structure(near));
    }
    unread_.erase(0, unread_.size() - rest.size());
  }
  return repaired_;
}

std::size_t JsonRepair::keep(std::string_view bytes) {
  repaired_ += bytes;
  return bytes.size();
}

std::size_t JsonRepair::replace(std::size_t bytes, std::string_view with) {
  repaired_ += with;
  ++repairs_;
  return bytes;
}

std::size_t JsonRepair::take_structure(std::string_view rest) {
  const char c = rest.front();
  if (is_space(c)) return keep(leading(rest, is_space));
  if (!is_one_of(c, "\":,{}[]")) return take_bare_value(rest);
  if (last_ == ':' && is_one_of(c, ",}")) replace(0, "null");
  if (c == ',') {
    const std::string_view after = after_spaces(rest.substr(1));
    if (is_one_of(last_, "{[") || (!after.empty() && is_one_of(after.front(), ",]}"))) {
      if (last_ == ':') last_ = 'n';
      return replace(1, " ");
    }
  } else if (c == '"') {
    if (last_ != ':') in_name_ = rest.starts_with("\"name\"");
    in_string_ = true;
    has_bare_quote_ = false;
    return keep("\"");
  } else if (is_one_of(c, "{[")) {
    brackets_ += c;
  } else if (c != ':' && !brackets_.empty()) {
    brackets_.pop_back();
  }
  last_ = c;
  return keep(rest.substr(0, 1));
}

/// Takes an unquoted value. One that JSON does not allow, such as nan, inf or N/A, becomes null.
std::size_t JsonRepair::take_bare_value(std::string_view rest) {
  const std::string_view word =
      leading(rest, [](char c) { return !is_space(c) && !is_one_of(c, "\":,{}[]"); });
  const bool is_value = last_ == ':' || brackets_.ends_with('[');
  const auto in_number = [](char c) { return (c >= '0' && c <= '9') || is_one_of(c, ".-+eE"); };
  const bool is_valid =
      std::ranges::all_of(word, in_number) || word == "true" || word == "false" || word == "null";
  last_ = word.back();
  return is_valid || !is_value ? keep(word) : replace(word.size(), "null");
}

std::size_t JsonRepair::take_text(std::string_view rest) {
  const auto is_plain = [](unsigned char c) {
    return c >= ' ' && c < 0x80 && c != '"' && c != '\\';
  };
  if (const std::string_view plain = leading(rest, is_plain); !plain.empty()) return keep(plain);
  if (rest.front() == '"') {
    in_string_ = !ends_string(after_spaces(rest.substr(1)));
    has_bare_quote_ = in_string_;
    if (in_string_) return replace(1, "\\\"");
    last_ = '"';
    return keep("\"");
  }
  if (rest.front() == '\\') {
    const std::size_t size = is_last_backslash(rest) ? 0 : escape_size(rest);
    return size > 0 ? keep(rest.substr(0, size)) : replace(1, "\\\\");
  }
  const std::size_t size = utf8_size(rest);
  return size > 0 ? keep(rest.substr(0, size)) : replace(1, is_space(rest.front()) ? " " : "?");
}

bool JsonRepair::ends_string(std::string_view after) const {
  if (after.empty()) return true;
  if (in_object() && last_ != ':') return after.front() == ':';
  if (closes_brackets(after)) return true;
  if (after.front() != ',') return false;
  if (!in_object() || closes_brackets(after_spaces(after.substr(1)))) return true;
  const std::optional<std::string_view> key = next_key(after);
  if (!key || !in_name_ || !has_bare_quote_) return key.has_value();
  // A Python frame's name may hold a dictionary, so only one of an event's own keys ends it.
  static const Names members{"", "ph", "cat", "pid", "tid", "ts", "dur", "args"};
  return contains(members, *key);
}

}  // namespace warpline
