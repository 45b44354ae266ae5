#include "workloads/kernels/user/section.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace warpline {

TomlSection TomlSection::of(const std::vector<Entry>& entries, const std::string& file) {
  constexpr std::size_t kDeepestKey = 8;
  TomlSection root{.place = file};
  for (const Entry& entry : entries) {
    const Names parts = split(entry.key, '.');
    if (parts.size() > kDeepestKey)
      throw InputError(fmt::format("{}: unknown key '{:.100}'", entry.place, entry.key));
    TomlSection* section = &root;
    for (const std::string_view part : parts) {
      if (section->entry != nullptr) break;
      const auto found = std::ranges::find(section->children, part, &TomlSection::name);
      section = found != section->children.end()
                    ? &*found
                    : &section->children.emplace_back(TomlSection{std::string(part), entry.place});
    }
    if (section->entry != nullptr || !section->children.empty())  // as M and m are one key
      throw InputError(fmt::format("{}: '{}' is given twice", entry.place, section->name));
    section->entry = &entry;
  }
  return root;
}

const TomlSection* TomlSection::find(std::string_view key) const {
  const auto found = std::ranges::find(children, key, &TomlSection::name);
  return found == children.end() ? nullptr : &*found;
}

std::span<const TomlSection> TomlSection::members(std::string_view key) const {
  const TomlSection* table = find(key);
  if (table == nullptr) return {};
  if (table->entry != nullptr) table->refuse(fmt::format("{} must be a table", key));
  return table->children;
}

std::span<const TomlSection> TomlSection::tables(std::string_view key) const {
  const std::span<const TomlSection> inner = members(key);
  const auto is_index = [](const TomlSection& item) { return parse_number(item.name).has_value(); };
  return std::ranges::all_of(inner, is_index) ? inner : std::span(find(key), 1);
}

void TomlSection::allow_only(const Names& keys) const {
  if (entry != nullptr) refuse(fmt::format("{} must be a table, of {}", name, join(keys)));
  for (const TomlSection& child : children) {
    if (!contains(keys, child.name)) child.refuse(unknown("key", child.name, keys));
  }
}

std::span<const std::string> TomlSection::items(std::size_t most) const {
  if (entry != nullptr && !entry->items.empty() && entry->items.size() <= most) return entry->items;
  refuse(most == 1 ? name + " must be one value"
                   : fmt::format("{} must be one value, or an array of up to {}", name, most));
}

std::size_t TomlSection::choice(const Names& choices) const {
  const auto found = std::ranges::find(choices, canonical_name(text()));
  if (found == choices.end()) refuse(unknown(name, text(), choices));
  return as_size(found - choices.begin());
}

void TomlSection::refuse(std::string_view complaint) const {
  throw InputError(fmt::format("{}: {}", place, complaint));
}

}  // namespace warpline
