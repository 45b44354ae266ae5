// Prefill as one fused kernel. A CTA keeps one head's state on chip, and takes its sequence's
// chunks in turn. So only inputs and outputs move, but the GPU is full only if heads x sequences is
// at least the number of SMs.
#pragma once

#include <string>
#include <vector>

#include "base/schema.hpp"
#include "models/sm.hpp"
#include "sim/kernel.hpp"

namespace warpline {

/// Delays are in SM cycles.
struct ChunkWalkRecipe {
  Count threads = 512;
  double setup = 0;     ///< once, before the first load
  double sequence = 0;  ///< to start and finish one head's sequence
  double chunk = 0;     ///< of each chunk, besides its products and arithmetic

  static Schema<ChunkWalkRecipe> schema();
};

/// Sizes and work are those of one head and chunk.
struct ChunkWalk {
  Count states = 0;  ///< heads times sequences
  Count chunks = 0;  ///< of a sequence
  double state_bytes = 0;
  double read_bytes = 0;
  double distinct_bytes = 0;  ///< read_bytes, with shared inputs divided among their heads
  double written_bytes = 0;
  Demand products;
  double dependent_products = 0;  ///< length of the chain of dependent GEMMs
  Instructions arithmetic;
};

/// Whether an SM's registers hold a state of this size, and as much again for intermediates.
bool keeps_on_chip(double state_bytes, const GpuSpec& gpu);

/// `cold` is the share of its bytes that come from or go to DRAM. Throws InputError unless
/// the state stays on chip.
void add_chunk_walk(Kernels& kernels, const ChunkWalk& walk, double cold,
                    const ChunkWalkRecipe& recipe, const GpuSpec& gpu);

/// A note if the kernel leaves at least half of the SMs idle, suggesting `other_impl`. Otherwise
/// empty.
std::vector<std::string> idle_sm_notes(const Kernel& walk, std::string_view other_impl,
                                       const GpuSpec& gpu);

}  // namespace warpline
