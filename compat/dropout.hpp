// A DropoutComparison, with a graph and a timeline for each way that runs in turn.
#pragma once

#include "compat/block.hpp"
#include "studies/models/dropout_ways.hpp"

namespace warpline {

/// Operations in turn, on one of so many chunks.
struct InTurn {
  OperationGraph graph;
  Timeline timeline;
  double chunks = 1;

  [[nodiscard]] double seconds() const { return chunks * timeline.seconds; }
};

/// Times are one block's, over all chunks.
struct DropoutResult : DropoutFigures {
  Block block;
  InTurn none;
  InTurn sequential;
  InTurn fused;
  double overlap_seconds = 0;

  /// "sequential", "fused" or "overlap": the fastest whose mask fits.
  [[nodiscard]] std::string_view recommendation() const {
    return name(best_way(sequential.seconds(), fused.seconds(), overlap_seconds, mask_fits));
  }
};

/// Throws InputError.
inline DropoutResult predict_dropout(const Model& model, const DropoutRequest& request,
                                     const Platform& platform) {
  const DropoutComparison found = compare_dropout(model, request, platform);
  const auto with_timeline = [&](DropoutWay way) {
    const Segment& layer = found[way].plan.segments.front();
    return InTurn{layer.graph, in_turn(layer.graph, platform, request.run.conditions()),
                  layer.runs};
  };
  return {static_cast<const DropoutFigures&>(found),
          build_block(scaled_model(model, request),
                      {request.run, BlockPhase::training, 0, request.causal}),
          with_timeline(DropoutWay::none),
          with_timeline(DropoutWay::sequential),
          with_timeline(DropoutWay::fused),
          found.seconds(DropoutWay::overlap)};
}

}  // namespace warpline
