// How often tokens pick each expert.
#pragma once

#include <string>
#include <vector>

#include "workloads/transformer/model.hpp"

namespace warpline {

struct LayerLoad {
  Count layer = 0;
  std::vector<double> weights;  ///< of each expert, in any unit
  Counts routes;                ///< each token's topk experts, if whole tokens were recorded
};

struct ExpertLoad {
  std::vector<LayerLoad> layers;  ///< in order, without those that have no tokens
  Count experts = 0;              ///< 0 where a file lists only the experts that it uses
  Count topk = 0;                 ///< 0 where a file has only counts
  std::vector<std::string> warnings;

  /// The load of the model's `place`-th MoE layer. If there are too few layers, they repeat.
  [[nodiscard]] const LayerLoad& at(Count place) const {
    return layers[as_size(place) % layers.size()];
  }
};

/// `reference` is "uniform", "zipf" or a file. Zipf's weights go as rank^-skew, over ranks that the
/// seed shuffles for each layer. Throws an InputError if a file does not match the model.
ExpertLoad load_for(const Model& model, const std::string& reference, double skew, Count seed);

}  // namespace warpline
