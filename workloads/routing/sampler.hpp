// Batches of tokens, drawn from a layer's load.
#pragma once

#include "base/random.hpp"
#include "workloads/routing/load.hpp"
#include "workloads/routing/token_matrix.hpp"

namespace warpline {

/// Draws the experts of `tokens[gpu]` tokens on each GPU, with a column for each expert. Recorded
/// tokens are used in a random order, each once before any repeats. Otherwise each token draws its
/// experts by weight, without replacement and within the model's topk_groups. A batch of over
/// kMostDrawnPairs draws only that many, to estimate each expert's chance, and then draws binomial
/// counts.
TokenMatrix draw_picks(const LayerLoad& load, const Model& model, std::span<const Count> tokens,
                       Random& random);

}  // namespace warpline
