// Which layers each pipeline stage holds, and the order in which it runs its passes.
#pragma once

#include "workloads/training/step_plan.hpp"

namespace warpline {

/// The count of layers in each chunk. `units` are a StepPlan's.
Counts cut_layers(std::span<const Unit> units, const TrainingJob& job);

/// Whether the stages of this chunk and of the next are in different NVLink domains.
bool cut_leaves_domain(Count chunk, const TrainingLayout& layout, const GpuSpec& gpu);

enum class Direction : std::uint8_t { forward, backward, weights };

/// One chunk's work on one micro-batch. Direction::weights is the deferred weight gradients.
struct ChunkPass {
  Direction direction = Direction::forward;
  Count chunk = 0;
  Count pass = 0;

  bool operator==(const ChunkPass&) const = default;
};

/// The order of a stage's work in a step of `passes` micro-batches. It follows Megatron-Core's
/// pipeline_parallel/schedules.py.
std::vector<ChunkPass> stage_order(Count stage, Count passes, const TrainingLayout& layout);

/// Enough micro-batches for every stage to warm up, reach its steady state and drain.
inline Count passes_to_settle(const TrainingLayout& layout) { return 4 * layout.pp; }

}  // namespace warpline
