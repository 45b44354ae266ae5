#include "studies/search/scorer.hpp"

#include <cmath>

#include "workloads/kernels/attention/operation.hpp"

namespace warpline {

namespace {

const AttentionRecipe& recipe_of(const BoundCase& shape) {
  return attention_recipe(*shape.platform, shape.item.impl, attention_shape(shape.item));
}

}  // namespace

void Scorer::check(const BoundCase& shape) {
  if (!is_attention(shape.item)) {
    throw InputError("op '" + std::string(operation_of(shape.item).name) +
                     "' has no variants to search");
  }
  if (Case item = shape.item; !variant_settings(item).empty()) {
    throw InputError("a case to search for may not set the variant; give such settings as flags");
  }
  recipe_of(shape);
}

Scorer::Scorer(std::vector<BoundCase> shapes) : shapes_(std::move(shapes)) {
  for (const BoundCase& shape : shapes_) {
    const std::string& recipe = recipe_of(shape).name;
    if (!contains(recipes_, recipe)) recipes_.push_back(recipe);
  }
}

std::optional<ScoredVariant> Scorer::score(const VariantSettings& settings) {
  const auto& fields = AttentionVariant::schema().fields();
  const double weight = 1 / real(std::ssize(shapes_));
  ScoredVariant scored{settings};
  double mean_log = 0;
  double mean_log_joules = 0;
  for (const BoundCase& shape : shapes_) {
    Case item = shape.item;
    settings.lay_over(variant_settings(item));
    try {
      const auto [lowered, estimate] = predict(item, *shape.platform);
      mean_log += weight * std::log(estimate.seconds);
      mean_log_joules += weight * std::log(estimate.joules);
      scored.shares += estimate.attributed * (weight / estimate.seconds);
      for (std::size_t i = 0; i < fields.size(); ++i) {
        const Value value = fields[i].get(std::get<AttentionVariant>(lowered.mapping));
        const bool agreed = &shape == shapes_.data() || value == scored.used.get(i);
        scored.used.set(i, agreed ? value : settings.get(i));
      }
    } catch (const InputError& error) {
      refusal_ = error.what();
      return std::nullopt;
    }
  }
  scored.seconds = std::exp(mean_log);
  scored.joules = std::exp(mean_log_joules);
  return scored;
}

}  // namespace warpline
