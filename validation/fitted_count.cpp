#include "validation/fitted_count.hpp"

#include <set>

namespace warpline {
namespace {

bool is_fitted_constant(const Provenance& provenance) {
  return provenance.status == Status::fitted && !provenance.derived;
}

Count fitted_entries_on(const Shelf& shelf) {
  std::set<std::pair<std::string, std::string>> entries;
  for (const std::string_view file : shelf.names()) {
    for (const Layer& layer : shelf.load(file)) {
      for (const Entry& entry : layer.entries) {
        if (is_fitted_constant(entry.provenance)) entries.emplace(layer.path, entry.key);
      }
    }
  }
  return std::ssize(entries);
}

}  // namespace

Count fitted_constants(const Platform& platform) {
  const std::vector<Entry>& named = platform.loaded_file().recipe_entries;
  // A recipe that inherits a value has it under the same field, with the same source.
  using Origin = std::tuple<const FieldInfo*, Value, std::string>;
  std::set<Origin> own;
  std::set<Origin> others;
  Count count = 0;
  for (const Platform::Key& key : platform.keys()) {
    const Provenance* provenance = platform.provenance(key);
    if (provenance == nullptr || !is_fitted_constant(*provenance)) continue;
    const bool is_own =
        key.owner == 0 || std::ranges::find(named, key.name, &Entry::key) != named.end();
    (is_own ? own : others).emplace(key.field, platform.get(key), provenance->source);
    if (is_own) ++count;
  }
  return count +
         std::ranges::count_if(others, [&](const Origin& origin) { return !own.contains(origin); });
}

Count total_fitted_constants() {
  static const Count total = [] {
    Count sum = fitted_entries_on(gpu_shelf());
    for (const RecipeKind& kind : recipe_kinds()) sum += fitted_entries_on(kind.family->shelf);
    return sum;
  }();
  return total;
}

}  // namespace warpline
