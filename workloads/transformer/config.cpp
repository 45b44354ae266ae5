#include "workloads/transformer/config.hpp"

#include <cmath>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace warpline {

using Json = nlohmann::json;

struct Config::Node {
  Json object;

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

/// Python writes Infinity and NaN, which JSON lacks. They become null.
std::string without_non_numbers(std::string_view text) {
  std::string plain;
  bool quoted = false;
  while (!text.empty()) {
    std::size_t taken = quoted && text.front() == '\\' ? 2 : 1;
    std::string_view written = text.substr(0, taken);
    if (text.front() == '"') quoted = !quoted;
    for (const std::string_view word : {"Infinity", "-Infinity", "NaN"}) {
      if (quoted || !text.starts_with(word)) continue;
      taken = word.size();
      written = "null";
    }
    plain += written;
    text.remove_prefix(std::min(taken, text.size()));
  }
  return plain;
}

[[noreturn]] void refuse(std::string_view key, std::string_view wanted, const Json& value) {
  const std::string text = value.dump(-1, ' ', true).substr(0, kLongestQuote);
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
  const std::string text = without_non_numbers(json);
  return at_place(path, [&] {
    const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
      if (depth > kDeepest) throw InputError("the JSON is nested too deeply");
      return true;
    };
    try {
      Json object = Json::parse(text, limit_depth, true, true);
      if (!object.is_object()) throw InputError("this is not a JSON object");
      return Config(std::make_shared<Node>(Node{std::move(object)}));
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

bool Config::has(std::string_view key) const {
  return node_->first({key}, [](std::string_view, const Json&) { return true; }).has_value();
}

bool Config::is_list(std::string_view key) const {
  return node_->first({key}, [](std::string_view, const Json& value) { return value.is_array(); })
      .value_or(false);
}

std::optional<Config> Config::child(Keys keys) const {
  return node_->first(keys, [](std::string_view key, const Json& value) {
    if (!value.is_object()) refuse(key, "an object", value);
    return Config(std::make_shared<Node>(Node{value}));
  });
}

std::optional<Count> Config::count(Keys keys) const { return node_->first(keys, count_of); }

std::optional<bool> Config::flag(Keys keys) const {
  return node_->first(keys, [](std::string_view key, const Json& value) {
    if (!value.is_boolean()) refuse(key, "true or false", value);
    return value.get<bool>();
  });
}

std::string Config::word(Keys keys) const {
  return lowercase(trim(node_->first(keys, text_of).value_or("")));
}

Counts Config::counts(Keys keys) const {
  return node_->first(keys, list_of(count_of)).value_or(Counts());
}

std::vector<std::string> Config::texts(Keys keys) const {
  return node_->first(keys, list_of(text_of)).value_or(std::vector<std::string>());
}

}  // namespace warpline
