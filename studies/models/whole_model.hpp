// One pass through a whole model: a block of each kind, and the output head.
#pragma once

#include "studies/models/block.hpp"

namespace warpline {

struct RepeatedBlock {
  Block block;
  Count times = 1;
};

/// The request's layer is not used. Throws InputError as build_block() does.
std::vector<RepeatedBlock> build_whole_model(const Model& model, BlockRequest request);

}  // namespace warpline
