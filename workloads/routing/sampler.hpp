// Batches of tokens, drawn from a layer's load.
#pragma once

#include "base/random.hpp"
#include "workloads/routing/load.hpp"
#include "workloads/routing/token_matrix.hpp"

namespace warpline {

/// The picks of `tokens[gpu]` tokens on each GPU, with a column for each expert. Recorded tokens
/// are dealt out in a random order, each once before any comes again. Otherwise a token draws its
/// experts one by one, in proportion to their weights, among those that it has not drawn and that
/// keep it within the model's topk_groups. Beyond kMostDrawnPairs, only that many are drawn so, to
/// find the chance that a token picks each expert, and the counts are binomial with those chances.
TokenMatrix draw_picks(const LayerLoad& load, const Model& model, std::span<const Count> tokens,
                       Random& random);

}  // namespace warpline
