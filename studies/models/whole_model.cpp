#include "studies/models/whole_model.hpp"

#include "workloads/plan/backward.hpp"

namespace warpline {

std::vector<RepeatedBlock> build_whole_model(const Model& model, BlockRequest request) {
  std::vector<RepeatedBlock> blocks;
  for (const Count layer : model.distinct_layers()) {
    request.run.layer = layer;
    blocks.push_back({build_block(model, request), model.layers_like(model.kind_of(layer))});
  }
  // Inference wants logits for the last token alone.
  const bool trains = request.phase == BlockPhase::training;
  Block head{{{"output head",
               {Gemm{request.run.batch * (trains ? request.run.seq_len : 1),
                     ceil_div(model.vocab, request.run.tp), model.hidden, model.wide_type()}}}}};
  if (trains) add_backward(head.graph, model.wide_type(), 0);
  blocks.push_back({std::move(head)});
  return blocks;
}

}  // namespace warpline
