#include "hw/document.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

#include <fmt/format.h>
#include <toml++/toml.h>

#include "base/error.hpp"

namespace warpline {
namespace {

std::string scalar_text(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* number = node.as_floating_point()) return fmt::to_string(number->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  throw InputError("expected a number, a string, true or false");
}

std::vector<std::string> item_texts(const toml::node& node) {
  const toml::array* array = node.as_array();
  if (array == nullptr) return {scalar_text(node)};
  std::vector<std::string> items;
  for (const toml::node& item : *array) items.push_back(scalar_text(item));
  return items;
}

void read_annotated(const toml::table& table, Entry& entry) {
  static const FieldInfo status{"status", "", Kind::choice, {}, &choices_of(Status{})};
  if (!table.contains("value")) throw InputError("there is no 'value'");
  std::string unit;
  for (const auto& [key, node] : table) {
    if (key == "value") {
      entry.items = item_texts(node);
      entry.is_float = node.is_floating_point();
    } else if (key == "unit") {
      unit = " " + scalar_text(node);
    } else if (key == "source") {
      entry.provenance.source = scalar_text(node);
    } else if (key == "status") {
      const Value choice = status.parse(scalar_text(node));
      entry.provenance.status = static_cast<Status>(std::get<Count>(choice));
    } else if (key == "fit") {
      entry.provenance.fit = item_texts(node);
      if (entry.provenance.fit.size() != 2) throw InputError("fit must be [LOW, HIGH]");
    } else {
      throw InputError(
          unknown("key", key.str(), Names{"value", "unit", "status", "source", "fit"}));
    }
  }
  for (std::string& item : entry.items) item += unit;
}

class Flattener {
 public:
  explicit Flattener(const std::string& file) : file_(file) {}

  // NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth
  void add(const toml::node& node, const std::string& key, bool in_array = false) {
    const toml::table* table = node.as_table();
    const bool annotated = table != nullptr && !key.empty() && !in_array &&
                           (table->contains("value") || table->contains("status"));
    if (table != nullptr && !annotated) {
      for (const auto& [name, child] : *table) {
        add(child, (key.empty() ? "" : key + ".") + canonical_name(name.str()));
      }
    } else if (node.is_array_of_tables()) {
      std::size_t index = 0;
      for (const auto& child : *node.as_array()) {
        add(child, fmt::format("{}.{}", key, index++), true);
      }
    } else {
      add_entry(node, key);
    }
  }

  std::vector<Entry> finish() {
    std::ranges::sort(found_, {}, &decltype(found_)::value_type::first);
    std::vector<Entry> entries;
    entries.reserve(found_.size());
    for (auto& [position, entry] : found_) entries.push_back(std::move(entry));
    return entries;
  }

 private:
  void add_entry(const toml::node& node, const std::string& key) {
    const toml::source_position position = node.source().begin;
    Entry entry{.key = key, .place = fmt::format("{}, line {}", file_, position.line)};
    entry.provenance.source = entry.place;
    at_place(entry.place + ": " + key, [&] {
      if (const toml::table* table = node.as_table()) return read_annotated(*table, entry);
      entry.items = item_texts(node);
      entry.is_float = node.is_floating_point();
    });
    found_.emplace_back(std::pair(position.line, position.column), std::move(entry));
  }

  const std::string& file_;
  std::vector<std::pair<std::pair<toml::source_index, toml::source_index>, Entry>> found_;
};

}  // namespace

const Choices& choices_of(Status /*tag*/) {
  static const Choices choices{{"datasheet", "measured", "fitted", "assumed"}};
  return choices;
}

std::string Entry::joined(char separator) const { return join(items, {&separator, 1}); }

std::vector<Entry> parse_document(std::string_view text, const std::string& file) {
  Flattener flattener(file);
  try {
    flattener.add(toml::parse(text), "");
  } catch (const toml::parse_error& error) {
    const std::size_t line = error.source().begin.line;
    const Names lines = split(text, '\n');
    throw InputError(fmt::format("{}, line {}: {} (in: {:.100})", file, line, error.description(),
                                 line - 1 < lines.size() ? lines[line - 1] : ""));
  }
  std::vector<Entry> entries = flattener.finish();
  const auto format = std::ranges::find(entries, "format", &Entry::key);
  if (format == entries.end()) return entries;
  if (parse_number(format->joined(',')) != real(kFormatVersion)) {
    throw InputError(
        fmt::format("{}: format is the file's version, and is '{}'; this release reads format {}",
                    format->place, format->joined(','), kFormatVersion));
  }
  entries.erase(format);
  return entries;
}

std::string toml_string(std::string_view text) {
  std::ostringstream stream;
  stream << toml::toml_formatter(toml::value<std::string>(text),
                                 toml::format_flags::allow_unicode_strings);
  return stream.str();
}

}  // namespace warpline
