#include "studies/search/lineage.hpp"

#include <bit>
#include <cstdint>

#include "studies/search/space.hpp"

namespace warpline {
namespace {

using SettingSet = std::uint64_t;  // a bit for each setting

/// If no step of up to this many changes gains, all remaining changes are made at once.
constexpr int kLargestStep = 4;

SettingSet bit_of(std::size_t setting) { return SettingSet{1} << setting; }

/// One change per setting that differs, plus one that changes all the differing sizes together.
std::vector<SettingSet> changes_between(const VariantSettings& from, const VariantSettings& to) {
  std::vector<SettingSet> changes;
  SettingSet sizes = 0;
  for (std::size_t i = 0; i < AttentionVariant::schema().fields().size(); ++i) {
    if (from.get(i) == to.get(i)) continue;
    changes.push_back(bit_of(i));
    if (follows_from_rest(i)) sizes |= bit_of(i);
  }
  if (std::popcount(sizes) > 1) changes.push_back(sizes);
  return changes;
}

VariantSettings changed(VariantSettings from, const VariantSettings& to, SettingSet settings) {
  for (; settings != 0; settings &= settings - 1) {
    const auto setting = static_cast<std::size_t>(std::countr_zero(settings));
    from.set(setting, to.get(setting));
  }
  return from;
}

ScoredVariant step_towards(const ScoredVariant& goal, const ScoredVariant& from, Scorer& scorer) {
  struct Step {
    SettingSet settings;
    std::size_t next_change;
  };
  const std::vector<SettingSet> changes = changes_between(from.settings, goal.settings);
  std::vector<Step> steps{{0, 0}};
  for (int size = 1; size <= kLargestStep; ++size) {
    std::vector<Step> larger;
    for (const Step& step : steps) {
      for (std::size_t i = step.next_change; i < changes.size(); ++i) {
        larger.push_back({step.settings | changes[i], i + 1});
      }
    }
    steps = std::move(larger);
    ScoredVariant best = from;
    for (const Step& step : steps) {
      const auto scored = scorer.score(changed(from.settings, goal.settings, step.settings));
      if (scored && scored->seconds < best.seconds) best = *scored;
    }
    if (best.seconds * kLeastGain < from.seconds) return best;
  }
  return goal;
}

}  // namespace

std::vector<ScoredVariant> lineage(const ScoredVariant& start, const ScoredVariant& goal,
                                   Scorer& scorer) {
  std::vector<ScoredVariant> steps{start};
  while (goal.seconds * kLeastGain < steps.back().seconds) {
    steps.push_back(step_towards(goal, steps.back(), scorer));
  }
  return steps;
}

Limiter relieved(const ScoredVariant& before, const ScoredVariant& after) {
  return (before.shares * before.seconds + after.shares * -after.seconds).largest();
}

}  // namespace warpline
