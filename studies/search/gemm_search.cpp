#include "studies/search/gemm_search.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "studies/search/scorer.hpp"
#include "workloads/kernels/gemm/recipe_choice.hpp"

namespace warpline {
namespace {

/// Screening ignores the power limit, which can reorder mappings. So this many extra mappings are
/// predicted in full.
constexpr Count kSpareFinalists = 256;

struct ScoredMapping {
  GemmSettings asked{};
  GemmSettings used{};  ///< as asked, where the shapes disagree
  Finding finding;
};

std::vector<Value> values_of_settings(const GemmSettings& settings) {
  std::vector<Value> values;
  for (const Count setting : settings) values.push_back(setting == 0 ? Value(Unset{}) : setting);
  if (settings[kStreamSetting] != 0) values.back() = true;
  return values;
}

Finding finding_of(const ScoredMapping& scored) {
  Finding finding = scored.finding;
  finding.settings = values_of_settings(scored.asked);
  finding.used = values_of_settings(scored.used);
  finding.used.back() = scored.used[kStreamSetting] != 0;
  return finding;
}

/// Predicts every shape with the mapping. The recipe chooses any setting that is 0. Throws
/// InputError.
ScoredMapping predict_mapping(const GemmSettings& asked, std::span<const BoundCase> shapes) {
  const double weight = 1 / real(std::ssize(shapes));
  ScoredMapping scored{.asked = asked, .finding = {.seconds = 1, .joules = 1}};
  for (const BoundCase& shape : shapes) {
    Case item = shape.item;
    std::get<Gemm>(item.problem).mapping = mapping_with(asked);
    const auto [lowered, estimate] = predict(item, *shape.platform);
    scored.finding.seconds *= std::pow(estimate.seconds, weight);
    scored.finding.joules *= std::pow(estimate.joules, weight);
    scored.finding.shares += estimate.attributed * (weight / estimate.seconds);
    const GemmSettings used = settings_of(std::get<GemmMapping>(lowered.mapping));
    for (std::size_t i = 0; i < used.size(); ++i)
      scored.used[i] = &shape == shapes.data() || used[i] == scored.used[i] ? used[i] : asked[i];
  }
  return scored;
}

std::optional<ScoredMapping> try_mapping(const GemmSettings& asked,
                                         std::span<const BoundCase> shapes) {
  try {
    return predict_mapping(asked, shapes);
  } catch (const InputError&) {  // it does not fit some shape's GPU
    return std::nullopt;
  }
}

/// The next step towards `goal`: the fastest of the steps that change the fewest settings and still
/// gain.
ScoredMapping next_step(const ScoredMapping& from, const ScoredMapping& goal,
                        std::span<const BoundCase> shapes) {
  std::vector<std::size_t> differing;
  for (std::size_t i = 0; i < goal.used.size(); ++i) {
    if (from.used[i] != goal.used[i]) differing.push_back(i);
  }
  for (int changes = 1; changes < std::ssize(differing); ++changes) {
    ScoredMapping best = from;
    for (unsigned subset = 1; subset < 1U << differing.size(); ++subset) {
      if (std::popcount(subset) != changes) continue;
      GemmSettings settings = from.used;
      for (std::size_t i = 0; i < differing.size(); ++i) {
        if ((subset >> i & 1U) != 0) settings[differing[i]] = goal.used[differing[i]];
      }
      const auto step = try_mapping(settings, shapes);
      if (step && step->finding.seconds < best.finding.seconds) best = *step;
    }
    const double seconds = best.finding.seconds;
    if (seconds * kLeastGain < from.finding.seconds && seconds > goal.finding.seconds * kLeastGain)
      return best;
  }
  return goal;
}

std::vector<Finding> steps_between(ScoredMapping from, const ScoredMapping& goal,
                                   std::span<const BoundCase> shapes) {
  std::vector<Finding> steps{finding_of(from)};
  while (from.finding.seconds != goal.finding.seconds) {
    from = next_step(from, goal, shapes);
    steps.push_back(finding_of(from));
  }
  return steps;
}

}  // namespace

void check_gemm_shape(const BoundCase& shape) {
  const auto* gemm = std::get_if<Gemm>(&shape.item.problem);
  if (gemm == nullptr) {
    throw InputError("op '" + std::string(operation_of(shape.item).name) +
                     "' is not gemm, which this search is for");
  }
  if (gemm->mapping != GemmMapping{})
    throw InputError("a case to search for may not set the mapping; give such settings as flags");
  static_cast<void>(GemmShape(*gemm));
  gemm_recipe_for(*gemm, shape.item.impl, *shape.platform);
}

Findings search_gemm(std::vector<BoundCase> shapes, const GemmSpace& space, Count top) {
  Findings findings{.noun = "mapping", .title = "The fastest mappings of a GEMM"};
  for (const std::string_view setting : kGemmSettings)
    findings.settings.push_back({&Gemm::schema().at(setting)});
  for (auto& [item, platform, beside] : shapes) {
    item.impl = gemm_recipe_for(std::get<Gemm>(item.problem), item.impl, *platform).name;
    if (!contains(findings.recipes, item.impl)) findings.recipes.push_back(item.impl);
  }

  const ScreenedMappings screened = screen_mappings(shapes, space);
  const std::optional<ScoredMapping> recipe = try_mapping({}, shapes);
  std::vector<ScoredMapping> ranked;
  if (recipe && allows(space, recipe->used)) ranked.push_back(*recipe);
  for (const GemmMapping& mapping : screened.best) {
    if (std::ssize(ranked) > top + kSpareFinalists) break;
    if (const auto scored = try_mapping(settings_of(mapping), shapes)) ranked.push_back(*scored);
  }
  if (ranked.empty() && screened.tried == 0)
    throw InputError("no mapping has these settings: stream_k needs a split_k of 1");
  if (ranked.empty()) {
    ranked.push_back(at_place("no mapping fits; the first that was tried", [&] {
      return predict_mapping(settings_of(screened.first_tried), shapes);
    }));
  }

  std::ranges::stable_sort(ranked, {}, [](const ScoredMapping& s) { return s.finding.seconds; });
  std::set<GemmSettings> shown;
  for (const ScoredMapping& scored : ranked) {
    if (std::ssize(shown) < top && shown.insert(scored.used).second)
      findings.best.push_back(finding_of(scored));
  }
  findings.lineage = steps_between(recipe.value_or(ranked.front()), ranked.front(), shapes);
  findings.tried = screened.tried;
  findings.feasible = screened.feasible;
  findings.shapes = std::move(shapes);
  return findings;
}

}  // namespace warpline
