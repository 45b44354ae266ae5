#include "workloads/routing/load.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include <fmt/core.h>

#include "base/random.hpp"
#include "hw/inheritance.hpp"
#include "workloads/routing/load_file.hpp"

namespace warpline {
namespace {

/// Weights are whole numbers, so that the last bit of a library's pow() changes no draw.
ExpertLoad zipf_load(const Model& model, double skew, Count seed) {
  constexpr double kHottest = 1 << 30;
  std::vector<double> by_rank;
  for (Count rank = 1; rank <= model.experts; ++rank)
    by_rank.push_back(std::max(1.0, std::round(kHottest * std::pow(real(rank), -skew))));
  ExpertLoad load{.experts = model.experts};
  for (const Count layer : model.expert_layers()) {
    LayerLoad& each = load.layers.emplace_back(LayerLoad{layer});
    for (const Count rank : Random(seed, -1 - layer).permutation(model.experts))
      each.weights.push_back(by_rank[as_size(rank)]);
  }
  return load;
}

/// How many experts the file's model had, if the file does not say. It is taken to be a smaller
/// model if many tokens, spread over many experts, leave the top quarter of the ids unused.
Count experts_of(const ExpertLoad& load, const Model& model) {
  if (load.experts > 0) return load.experts;
  Count named = 0;
  Count used = 0;
  Count picks = 0;
  for (const LayerLoad& layer : load.layers) {
    named = std::max(named, std::ssize(layer.weights));
    used = std::max(used, std::ssize(layer.weights) - std::ranges::count(layer.weights, 0));
    picks += std::ssize(layer.routes);
  }
  const bool smaller =
      4 * named <= 3 * model.experts && used > 2 * model.topk && picks >= 4 * model.experts;
  return smaller ? named : std::max(named, model.experts);
}

/// Whether the group limit can leave a token too few experts that have any weight.
bool starves_tokens(const LayerLoad& layer, const Model& model) {
  Counts used(as_size(model.expert_groups));
  for (Count expert = 0; expert < model.experts; ++expert)
    used[as_size(expert * model.expert_groups / model.experts)] +=
        layer.weights[as_size(expert)] > 0 ? 1 : 0;
  std::erase(used, 0);
  std::ranges::sort(used);
  used.resize(std::min(used.size(), as_size(model.topk_groups)));
  return layer.routes.empty() && std::accumulate(used.begin(), used.end(), Count{0}) < model.topk;
}

void match(ExpertLoad& load, const Model& model) {
  const auto refuse = [&](const std::string& found, std::string_view own, Count count) {
    throw InputError(fmt::format("it has {}, and {} {} {}", found, model.name, own, count));
  };
  if (const Count experts = experts_of(load, model); experts != model.experts)
    refuse(counted(experts, "expert"), "has", model.experts);
  if (or_else(load.topk, model.topk) != model.topk)
    refuse(counted(load.topk, "expert") + " for each token", "picks", model.topk);
  const Count layers = std::ssize(load.layers);
  const Count wanted = std::ssize(model.expert_layers());
  if (layers > wanted) refuse(counted(layers, "layer") + " with tokens", "has experts in", wanted);
  if (layers < wanted && load.layers.back().layer >= model.layers)
    refuse(fmt::format("a layer {}", load.layers.back().layer), "ends with", model.layers - 1);
  for (LayerLoad& layer : load.layers) {
    layer.weights.resize(as_size(model.experts));
    const Count used = model.experts - std::ranges::count(layer.weights, 0);
    if (used >= model.topk) continue;
    refuse(fmt::format("tokens for only {} of layer {}", counted(used, "expert"), layer.layer),
           "picks for each token", model.topk);
  }
  if (std::ranges::any_of(load.layers,
                          [&](const auto& layer) { return starves_tokens(layer, model); })) {
    load.warnings.push_back(fmt::format(
        "some {} of its groups use under {} experts, so tokens that draw those take idle ones too",
        model.topk_groups, model.topk));
  }
  if (layers < wanted) {
    load.warnings.push_back(fmt::format("it has {}, taken in turn for the model's {}",
                                        counted(layers, "layer"), wanted));
  }
}

}  // namespace

ExpertLoad load_for(const Model& model, const std::string& reference, double skew, Count seed) {
  const std::string name = canonical_name(reference);
  if (name == "uniform")
    return {{{0, std::vector<double>(as_size(model.experts), 1)}}, model.experts};
  if (name == "zipf") return zipf_load(model, skew, seed);
  std::error_code ignored;
  if (!is_path(reference) && !std::filesystem::exists(reference, ignored))
    throw InputError(unknown("load", reference, Names{"uniform", "zipf"}) + ", or a file", "load");
  ExpertLoad load = read_load(reference, model);
  at_place(reference, [&] { match(load, model); });
  for (std::string& warning : load.warnings) warning.insert(0, reference + ": ");
  return load;
}

}  // namespace warpline
