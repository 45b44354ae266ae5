// A whole model as a list of blocks: one of each kind, and the output head.
#pragma once

#include "compat/block.hpp"

namespace warpline {

struct RepeatedBlock {
  Block block;
  Count times = 1;
};

/// The request's layer is not used. Throws InputError as build_block() does.
inline std::vector<RepeatedBlock> build_whole_model(const Model& model, BlockRequest request) {
  std::vector<RepeatedBlock> blocks;
  for (const Count layer : model.distinct_layers()) {
    request.run.layer = layer;
    blocks.push_back({build_block(model, request), model.layers_like(model.kind_of(layer))});
  }
  // The last block holds the head's GEMMs alone.
  OperationGraph head = std::move(plan_whole_model(model, request).segments.back().graph);
  rewrite(head, [](Node& node, OperationGraph& out) {
    node.after.assign(out.empty() ? 0 : 1, 0);
    if (node.category() == Category::gemm) out.push_back(std::move(node));
  });
  blocks.push_back({{std::move(head)}});
  return blocks;
}

}  // namespace warpline
