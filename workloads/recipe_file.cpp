#include "workloads/recipe_file.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <mutex>

#include <fmt/core.h>

namespace warpline {

std::span<const EmbeddedFile> builtin_recipe_files();

const RecipeFamily& recipe_family(std::string_view name, std::string_view parameter) {
  static std::mutex mutex;
  static std::map<std::string_view, std::vector<EmbeddedFile>> folders;
  static std::map<std::string_view, RecipeFamily> families;
  const std::scoped_lock lock(mutex);
  if (families.contains(name)) return families.at(name);
  for (const auto& [path, text] : builtin_recipe_files()) {
    const std::size_t slash = path.find('/');
    if (path.substr(0, slash) == name) folders[name].push_back({path.substr(slash + 1), text});
  }
  return families.emplace(name, RecipeFamily{name, Shelf(parameter, folders[name])}).first->second;
}

std::string RecipeFamily::prefix(std::string_view reference) const {
  const bool builtin = contains(shelf.names(), reference);
  std::string stem = canonical_name(std::filesystem::path(reference).stem().string());
  std::ranges::replace_if(
      stem, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return fmt::format("recipes.{}.{}{}.", name, builtin ? "" : kOwnRecipeMark, stem);
}

SectionKey section_key(const Entry& entry, const GpuSpec& gpu) {
  const std::string_view key = entry.key;
  const std::string_view section = key.substr(0, key.find('.'));
  if (section == key || !contains(choices_of(MmaKind{}).names, section)) return {key};
  return {key.substr(section.size() + 1), section == name(gpu.tensor.instruction)};
}

}  // namespace warpline
