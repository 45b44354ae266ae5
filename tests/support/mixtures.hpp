// Random mixtures of experts, for the properties of the samplers.
#pragma once

#include "tests/support/property.hpp"
#include "workloads/routing/load.hpp"
#include "workloads/transformer/model.hpp"

namespace warpline {

/// Each of its groups has `group_size` experts.
inline Model any_mixture(Count group_size) {
  Model model{.expert_groups = any_size(3)};
  model.experts = model.expert_groups * group_size;
  model.topk_groups = any_in<Count>(1, model.expert_groups + 1);
  model.topk = any_in<Count>(1, model.topk_groups * group_size + 1);
  return model;
}

/// The weights span many sizes, and all but the first may be 0.
inline LayerLoad any_load_of(const Model& model) {
  LayerLoad load{0, {1}};
  while (std::ssize(load.weights) < model.experts) load.weights.push_back(real(any_size(30) - 1));
  return load;
}

}  // namespace warpline
