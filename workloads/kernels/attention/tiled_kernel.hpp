// What the forward and backward kernels share. Each CTA keeps one tile on chip (Q in forward, K and
// V in backward), and streams the other operand past it.
#pragma once

#include <algorithm>

#include "models/memory.hpp"
#include "sim/kernel.hpp"
#include "workloads/kernels/attention/cta_plan.hpp"

namespace warpline {

inline constexpr Lane kLoadLane = 0;
inline constexpr Lane kSoftmaxLane = 1;
inline constexpr Lane kMmaLane = 2;  ///< GEMMs that no softmax warp waits for
inline constexpr Lane kProducerLane = 3;
inline constexpr Lane kCorrectionLane = 4;

/// Stages are handed over in pieces: K or V, or a 128 x 128 part of a larger one.
inline constexpr double kPieceBytes = 32768;
constexpr double piece_bytes(double stage_bytes) { return std::min(stage_bytes / 2, kPieceBytes); }

/// A grid's tiles, and their trips.
struct TileGrid {
  Count streams = 0;     ///< distinct operands that tiles stream through, such as KV heads
  Count heads = 1;       ///< heads that share a stream
  Count tiles = 0;       ///< of one head, with padding to whole groups of CTAs
  Count parts = 1;       ///< KV splits of each tile
  double trips = 0;      ///< main-loop trips of the mean CTA
  double longest = 0;    ///< the longest CTA's trips
  double masked = 0;     ///< mean mask or sequence edges that a trip crosses
  double filled = 1;     ///< the share of a streamed tile that lies within the sequence
  bool falling = false;  ///< in their natural order, tiles get shorter

  [[nodiscard]] Count ctas() const { return streams * heads * tiles * parts; }
};

/// `repeats` packed heads make up the band's rows.
TileGrid tile_grid(const Band& band, Count tile_rows, Count tile_columns, Count repeats,
                   Count cta_group);

/// L2 port bytes charged per byte of a stage. The copy engine (TMA) fetches a row in requests as
/// wide as the widest swizzle that divides it.
double request_cost(const AttentionPlan& plan, const AttentionShape& shape, const L2Spec& l2);

/// The whole kernel's memory traffic: the streamed operand's size, and all `other` bytes.
struct TileTraffic {
  double stream_bytes = 0;  ///< of one stream, in memory
  double stream_cold = 1;
  Traffic other;
};

/// Starts the kernel, and returns its main loop with the loads in it.
Phase& start_tiled_kernel(Kernel& kernel, const TileGrid& grid, const TileTraffic& traffic,
                          const AttentionPlan& plan, const AttentionContext& context);

/// Adds a step to the softmax warps' lane. `work` is the total for all of those warps, and each
/// warp group waits for `chain` separately.
Step& add_turn(Phase& phase, const Demand& work, const Latency& chain, const AttentionPlan& plan);

/// Adds the CTA's work between tiles. `exposed` is the unhidden share of the output's drain.
void finish_tiled_kernel(Kernel& kernel, Count parts, double exposed, const AttentionPlan& plan,
                         const AttentionContext& context);

}  // namespace warpline
