// Which layers each pipeline stage holds, and the order in which it runs its passes.
#pragma once

#include "workloads/training/step_plan.hpp"

namespace warpline {

/// The count of layers in each chunk. `units` are a StepPlan's.
Counts cut_layers(std::span<const Unit> units, const TrainingJob& job);

/// Whether the stages of this chunk and of the next are in different NVLink domains.
bool cut_leaves_domain(Count chunk, const TrainingLayout& layout, const GpuSpec& gpu);

enum class Direction : std::uint8_t { forward, backward, weights };

/// One chunk's work on one pass.
struct ChunkPass {
  Direction direction = Direction::forward;
  Count chunk = 0;
  Count pass = 0;

  bool operator==(const ChunkPass&) const = default;
};

/// What a stage runs, in order, if a step has that many passes. It follows Megatron-Core's
/// pipeline_parallel/schedules.py.
std::vector<ChunkPass> stage_order(Count stage, Count passes, const TrainingLayout& layout);

/// The fewest passes after which every stage has reached its steady state and left it again.
inline Count passes_to_settle(const TrainingLayout& layout) { return 4 * layout.pp; }

}  // namespace warpline
