#include "studies/search/search.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <unordered_set>

#include "studies/search/lineage.hpp"

namespace warpline {
namespace {

/// How many variants have their neighbours tried. A count, unlike a time limit, gives the same
/// answer on every machine.
constexpr int kExpansions = 96;
/// The first few also have pairs of structural settings changed.
constexpr int kPairedExpansions = 8;

/// The values of the settings that `wanted` picks, as bytes.
template <class Wanted>
std::string key_of(const VariantSettings& variant, Wanted wanted) {
  std::string key;
  for (std::size_t i = 0; i < AttentionVariant::schema().fields().size(); ++i) {
    if (!wanted(i)) continue;
    const Value value = variant.get(i);
    const auto* flag = std::get_if<bool>(&value);
    const auto number = static_cast<float>(std::holds_alternative<Unset>(value) ? -1
                                           : flag != nullptr ? static_cast<int>(*flag)
                                                             : as_number(value));
    const auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
    key.append(bytes.begin(), bytes.end());
  }
  return key;
}

/// Keeps the fastest variant of each structure, and always expands the fastest one not yet
/// expanded, so that a structure that starts out slow still gets its turn.
class Search {
 public:
  Search(Scorer& scorer, const SearchSpace& space) : scorer_(scorer), space_(space) {}

  SearchResult run() {
    const std::optional<ScoredVariant> recipe = scorer_.score({});
    const ScoredVariant first = enter(space_.entry(recipe ? recipe->used : VariantSettings()));
    for (int i = 0; i < kExpansions; ++i) {
      Champion* next = fastest_unexpanded();
      if (next == nullptr) break;
      next->expanded = true;
      for (const VariantSettings& neighbour :
           space_.neighbours(next->variant.settings, i < kPairedExpansions)) {
        consider(neighbour);
      }
    }
    for (const auto& entry : champions_) result_.best.push_back(entry.second.variant);
    std::ranges::stable_sort(result_.best, {}, &ScoredVariant::seconds);
    result_.lineage = lineage(first, result_.best.front(), scorer_);
    adopt(result_.lineage.back());
    if (recipe) {
      if (recipe->seconds == first.seconds) result_.lineage.erase(result_.lineage.begin());
      result_.lineage.insert(result_.lineage.begin(), *recipe);
    }
    return std::move(result_);
  }

 private:
  struct Champion {
    ScoredVariant variant;
    bool expanded = false;
  };

  void consider(const VariantSettings& settings) {
    if (!seen_.insert(key_of(settings, [](std::size_t) { return true; })).second) return;
    ++result_.tried;
    const std::optional<ScoredVariant> scored = scorer_.score(settings);
    if (!scored) return;
    ++result_.feasible;
    const auto [place, is_new] =
        champions_.try_emplace(key_of(scored->used, is_structural), Champion{*scored});
    if (!is_new && scored->seconds * kLeastGain < place->second.variant.seconds) {
      place->second = {*scored};
    }
  }

  /// Finds a variant that fits, as near to `start` as possible.
  ScoredVariant enter(const VariantSettings& start) {
    consider(start);
    const std::string refusal = scorer_.refusal();
    const auto first_near = [&](const VariantSettings& variant, bool pairs) {
      for (const VariantSettings& neighbour : space_.neighbours(variant, pairs)) {
        if (champions_.empty()) consider(neighbour);
      }
    };
    first_near(start, true);
    for (const VariantSettings& neighbour : space_.neighbours(start, false)) {
      if (champions_.empty()) first_near(neighbour, false);
    }
    first_near(space_.plainest(), true);
    if (!champions_.empty()) return champions_.begin()->second.variant;
    throw InputError("the search space is empty: none of " + counted(result_.tried, "variant") +
                     " can run. The first was refused because " + refusal);
  }

  Champion* fastest_unexpanded() {
    Champion* fastest = nullptr;
    for (auto& [key, champion] : champions_) {
      if (champion.expanded) continue;
      if (fastest == nullptr || champion.variant.seconds < fastest->variant.seconds) {
        fastest = &champion;
      }
    }
    return fastest;
  }

  /// Ranks the lineage's last variant first. It is the best variant, less any changes that gain
  /// nothing.
  void adopt(const ScoredVariant& end) {
    const std::string structure = key_of(end.used, is_structural);
    std::erase_if(result_.best, [&](const ScoredVariant& other) {
      return other.seconds < end.seconds || key_of(other.used, is_structural) == structure;
    });
    result_.best.insert(result_.best.begin(), end);
  }

  Scorer& scorer_;
  const SearchSpace& space_;
  std::unordered_set<std::string> seen_;
  std::map<std::string, Champion> champions_;  ///< by structure
  SearchResult result_;
};

}  // namespace

SearchResult search_variants(Scorer& scorer, const SearchSpace& space) {
  return Search(scorer, space).run();
}

}  // namespace warpline
