#include "workloads/transformer/config.hpp"

#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace warpline {

using Json = nlohmann::json;

struct Config::Node {
  std::shared_ptr<const Json> file;
  const Json& object;  ///< a part of the file

  [[nodiscard]] const Json& value_of(std::string_view key) const {
    static const Json absent;
    const auto found = object.find(key);
    return found == object.end() ? absent : *found;
  }

  /// The first of the keys that is present, as `read` takes its value.
  template <class Read>
  [[nodiscard]] auto first(Keys keys, Read read) const
      -> std::optional<decltype(read("", Json()))> {
    for (const std::string_view key : keys) {
      const auto found = object.find(key);
      if (found != object.end() && !found->is_null()) return read(key, *found);
    }
    return std::nullopt;
  }
};

namespace {

constexpr int kDeepest = 64;
constexpr std::size_t kLongestQuote = 40;
constexpr double kLargestCount = 1e15;

/// The length of the character, escape or comment that the text starts with. A comment is skipped
/// whole, since it may hold a quote.
std::size_t piece_length(std::string_view text, bool quoted) {
  if (quoted) return text.front() == '\\' ? 2 : 1;
  if (!text.starts_with("//") && !text.starts_with("/*")) return 1;
  const std::string_view end = text[1] == '/' ? "\n" : "*/";
  return std::min(text.find(end, 2), text.size() - 1) + end.size();
}

/// Python writes Infinity and NaN, which JSON lacks. They become null. The depth is checked here
/// because the parser's callback takes time quadratic in an object's size.
std::string without_non_numbers(std::string_view text) {
  std::string plain;
  bool quoted = false;
  int depth = 0;
  while (!text.empty()) {
    std::size_t taken = piece_length(text, quoted);
    std::string_view written = text.substr(0, taken);
    if (text.front() == '"') quoted = !quoted;
    if (!quoted && (written == "]" || written == "}")) depth = std::max(depth - 1, 0);
    if (!quoted && (written == "[" || written == "{") && ++depth > kDeepest)
      throw InputError("the JSON is nested too deeply");
    for (const std::string_view word : {"Infinity", "-Infinity", "NaN"}) {
      if (quoted || text.front() != word.front() || !text.starts_with(word)) continue;
      taken = word.size();
      written = "null";
    }
    plain += written;
    text.remove_prefix(std::min(taken, text.size()));
  }
  return plain;
}

std::string start_of(const Json& value) {
  return value.dump(-1, ' ', true).substr(0, kLongestQuote);
}

// NOLINTNEXTLINE(misc-no-recursion): kDeepest bounds the depth
bool says_something(const Json& value) {
  if (value.is_array() && value.size() == 1 && value.front().is_number()) return true;
  if (value.is_structured()) return std::any_of(value.begin(), value.end(), says_something);
  if (value.is_string()) return !value.get_ref<const std::string&>().empty();
  if (value.is_number()) return value.get<double>() != 0;
  return value.is_boolean() && value.get<bool>();
}

[[noreturn]] void refuse(std::string_view key, std::string_view wanted, const Json& value) {
  const std::string text = start_of(value);
  throw InputError(fmt::format("{0} must be {1}, not {3}{2}{3}", key, wanted, text,
                               value.is_string() ? "" : "'"),
                   std::string(key));
}

Count count_of(std::string_view key, const Json& value) {
  if (value.is_boolean()) refuse(key, "a whole number", value);
  const std::optional<double> number = value.is_number() ? value.get<double>()
                                       : value.is_string()
                                           ? parse_number(trim(value.get_ref<const std::string&>()))
                                           : std::nullopt;
  if (!number || *number != std::floor(*number) || std::abs(*number) > kLargestCount) {
    refuse(key, "a whole number", value);
  }
  return static_cast<Count>(*number);
}

std::string text_of(std::string_view key, const Json& value) {
  if (!value.is_string()) refuse(key, "text", value);
  return value.get<std::string>();
}

template <class Read>
auto list_of(Read read) {
  return [read](std::string_view key, const Json& value) {
    if (!value.is_array()) refuse(key, "a list", value);
    std::vector<decltype(read(key, value))> items;
    for (const Json& item : value) items.push_back(read(key, item));
    return items;
  };
}

}  // namespace

Config Config::parse(std::string_view json, const std::string& path) {
  return at_place(path, [&] {
    try {
      const auto file =
          std::make_shared<const Json>(Json::parse(without_non_numbers(json), nullptr, true, true));
      if (!file->is_object()) throw InputError("this is not a JSON object");
      return Config(std::make_shared<Node>(Node{file, *file}));
    } catch (const Json::exception& error) {
      const std::string_view what = error.what();  // "[id] cause"
      throw InputError("this is not valid JSON: " + std::string(what.substr(what.find("] ") + 2)));
    }
  });
}

std::vector<std::string> Config::keys() const {
  std::vector<std::string> names;
  for (const auto& item : node_->object.items()) {
    if (!item.value().is_null()) names.push_back(item.key());
  }
  return names;
}

bool Config::has(std::string_view key) const { return !node_->value_of(key).is_null(); }
bool Config::is_null(std::string_view key) const {
  return node_->object.contains(key) && !has(key);
}
bool Config::is_set(std::string_view key) const { return says_something(node_->value_of(key)); }
bool Config::is_list(std::string_view key) const { return node_->value_of(key).is_array(); }
bool Config::is_text(std::string_view key) const { return node_->value_of(key).is_string(); }
bool Config::is_object(std::string_view key) const { return node_->value_of(key).is_object(); }
std::string Config::quoted(std::string_view key) const { return start_of(node_->value_of(key)); }

std::optional<Config> Config::child(Keys keys) const {
  return node_->first(keys, [&](std::string_view key, const Json& value) {
    if (!value.is_object()) refuse(key, "an object", value);
    return Config(std::make_shared<Node>(Node{node_->file, value}));
  });
}

std::vector<Config> Config::children(Keys keys) const {
  const auto object_of = [&](std::string_view key, const Json& value) {
    if (!value.is_object()) refuse(key, "a list of objects", value);
    return Config(std::make_shared<Node>(Node{node_->file, value}));
  };
  return node_->first(keys, list_of(object_of)).value_or(std::vector<Config>());
}

std::optional<double> Config::number(Keys keys) const {
  return node_->first(keys, [](std::string_view key, const Json& value) {
    if (!value.is_number()) refuse(key, "a number", value);
    return value.get<double>();
  });
}

std::optional<Count> Config::count(Keys keys) const { return node_->first(keys, count_of); }

std::optional<bool> Config::flag(Keys keys) const {
  return node_->first(keys, [](std::string_view key, const Json& value) {
    if (!value.is_boolean()) refuse(key, "true or false", value);
    return value.get<bool>();
  });
}

std::string Config::text(Keys keys) const { return node_->first(keys, text_of).value_or(""); }
std::string Config::word(Keys keys) const { return lowercase(trim(text(keys))); }

Counts Config::counts(Keys keys) const {
  return node_->first(keys, list_of(count_of)).value_or(Counts());
}

std::vector<std::string> Config::texts(Keys keys) const {
  return node_->first(keys, list_of(text_of)).value_or(std::vector<std::string>());
}

std::vector<std::string> Config::nested_texts(Keys keys) const {
  std::vector<std::string> all;
  const auto add = [&](std::string_view key, const Json& item) {
    for (const Json& text : item) all.push_back(text_of(key, text));  // a text has one item: itself
    return true;
  };
  static_cast<void>(node_->first(keys, list_of(add)));
  return all;
}

}  // namespace warpline
