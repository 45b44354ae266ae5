// Prefill as one fused kernel. A CTA keeps one head's state on chip, and takes its sequence's
// chunks in turn. So it moves only inputs and outputs, but needs a head and sequence for every SM.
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
  double distinct_bytes = 0;  ///< the same, with what heads share divided among them
  double written_bytes = 0;
  Demand products;
  double dependent_products = 0;  ///< that wait for each other
  Instructions arithmetic;
};

/// Whether an SM can hold a state of this size, and as much again for what it makes from it.
bool keeps_on_chip(double state_bytes, const GpuSpec& gpu);

/// `cold` is the share of its bytes that come from or go to DRAM. Throws InputError unless
/// the state stays on chip.
void add_chunk_walk(Kernels& kernels, const ChunkWalk& walk, double cold,
                    const ChunkWalkRecipe& recipe, const GpuSpec& gpu);

/// Says so if the kernel leaves most SMs idle, and names a recipe that does not. Otherwise empty.
std::vector<std::string> idle_sm_notes(const Kernel& walk, std::string_view other_impl,
                                       const GpuSpec& gpu);

}  // namespace warpline
