#include "studies/search/variant_findings.hpp"

namespace warpline {
namespace {

std::vector<Finding> as_findings(std::span<const ScoredVariant> variants) {
  std::vector<Finding> findings;
  for (const ScoredVariant& variant : variants) {
    Finding finding{.seconds = variant.seconds, .shares = variant.shares, .joules = variant.joules};
    for (const auto& field : VariantSettings::schema().fields()) {
      finding.settings.push_back(field.get(variant.settings));
      finding.used.push_back(field.get(variant.used));
    }
    findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace

Findings variant_findings(const SearchResult& result, const Scorer& scorer, Count top) {
  Findings findings{
      .noun = "variant",
      .title = "The fastest variants of attention",
      .shapes = scorer.shapes(),
      .recipes = scorer.recipes(),
      .best = as_findings(std::span(result.best).first(std::min(result.best.size(), as_size(top)))),
      .lineage = as_findings(result.lineage),
      .tried = result.tried,
      .feasible = result.feasible};
  for (const auto& field : VariantSettings::schema().fields())
    findings.settings.push_back({&field, is_structural(findings.settings.size())});
  return findings;
}

}  // namespace warpline
