#include "studies/wording.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include "base/rows.hpp"

namespace warpline {
namespace {

std::string listed(std::span<const std::string> items, const char* before_last) {
  if (items.size() < 2) return join(items);
  return join(items.first(items.size() - 1)) + before_last + items.back();
}

}  // namespace

std::string_view label(Limiter limiter) {
  if (limiter == Limiter::power) return "power limit";
  const auto* resource = std::ranges::find(kResources, name(limiter), &ResourceInfo::name);
  return resource == kResources.end() ? name(limiter) : resource->label;
}

std::string shown(double value) { return text_in(Number{value, 4}); }

std::string shown_time(double seconds) { return format_quantity(seconds, Dimension::duration, 4); }

std::string shown_count(double count) {
  for (const auto& [size, word] :
       {std::pair(1e12, "trillion"), {1e9, "billion"}, {1e6, "million"}}) {
    if (count >= size) return fmt::format("{} {}", shown(count / size), word);
  }
  return shown(count);
}

std::string alternatives(std::span<const std::string> items) { return listed(items, " or "); }

std::string listed_with_and(std::span<const std::string> items) { return listed(items, " and "); }

std::string flag_of(std::string name) {
  std::ranges::replace(name, '_', '-');
  return "--" + name;
}

std::string file_label(const std::string& name) {
  std::filesystem::path path = std::filesystem::path(name).lexically_normal();
  if (path.has_parent_path() && (path.filename().empty() || path.filename() == "config.json"))
    path = path.parent_path();
  return path.filename();
}

std::vector<std::string> hardware_changes(const Platform& platform) {
  std::vector<std::string> changes;
  for (const auto& [key, before, after] : platform.changes()) {
    changes.push_back(fmt::format("with {} {}, and not {}", key.name, key.field->format(after),
                                  key.field->format(before)));
  }
  return changes;
}

}  // namespace warpline
