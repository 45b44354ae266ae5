// The pass that gives a training layer attention dropout, made in one of three ways.
#pragma once

#include "workloads/plan/plan.hpp"

namespace warpline {

enum class DropoutWay : std::uint8_t {
  none,
  sequential,  ///< a kernel writes the mask just before attention reads it
  fused,       ///< attention draws the random numbers itself
  overlap,     ///< the mask is written on a second stream, beside the GEMMs before attention
  count_
};
const Choices& choices_of(DropoutWay);

struct DropoutOptions {
  Philox philox;
  bool with_backward = false;  ///< false leaves out the backward pass
  bool rereads = false;        ///< the backward pass reuses the forward pass's mask
};

/// Makes an attention node draw its own random numbers, or read a stored mask.
void use_dropout(Node& node, DropoutWay way, const Philox& philox, const Platform& platform,
                 const RunConditions& run);

/// The node that writes the mask of an attention node.
Node mask_node(const Node& node);

/// The plan is one layer with its backward pass. Each pass is rotated to run from the end of one
/// attention to the end of the next, as it does in a long chain of layers.
void add_dropout(Plan& layer, DropoutWay way, const DropoutOptions& options,
                 const Platform& platform);

/// For DropoutWay::overlap: makes the operations that overlap the RNG kernel leave room on each SM
/// for `ctas` of its CTAs.
void leave_room_for_masks(Plan& layer, Count ctas, const Platform& platform);

/// The kernel that writes the mask of the layer's forward attention.
Case mask_of(const Plan& layer);

}  // namespace warpline
