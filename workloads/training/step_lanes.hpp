// Lays a training step out on lanes: for each pipeline stage its compute, its sends in each
// direction, and its transfers among replicas. One GPU stands for all of a stage.
#pragma once

#include "sim/lanes.hpp"
#include "workloads/training/pipeline.hpp"
#include "workloads/training/unit_costs.hpp"

namespace warpline {

enum class StageLane : std::uint8_t { compute, sends_forward, sends_backward, replicas, count_ };

enum class WorkKind : std::uint8_t {
  forward,
  backward,
  weight_gradients,
  send,
  gather,
  reduce,
  update,
  wait,  ///< no work: its stage's gradients are ready, or those of all stages
  count_
};
const Choices& choices_of(WorkKind);

/// What an activity does.
struct LaneWork {
  WorkKind kind = WorkKind::wait;
  Count stage = 0;
  ChunkPass of;
  const LaunchedCost* cost = nullptr;  ///< with the GPU to itself; none for a wait
  const LaunchedCost* drag = nullptr;  ///< from the transfers beside it, if any
};

/// The scheduler's answers for one plan, which hold for any count of passes.
struct StepCosts {
  StepCosts(const StepPlan& plan, std::vector<UnitCosts> unit_costs, const TrainingJob& job);
  StepCosts(const StepPlan& plan, const TrainingJob& job)
      : StepCosts(plan, costs_of(plan.units, job), job) {}

  struct OfChunk {
    std::array<LaunchedCost, 3> whole;  ///< by Direction
    LaunchedCost send;
    LaunchedCost send_drag;  ///< on each of its passes, if sends run beside compute
  };
  std::vector<UnitCosts> units;
  std::vector<OfChunk> chunks;
  std::vector<LaunchedCost> updates;  ///< for each stage
};

/// It points into the StepCosts that it was made from.
struct StepLanes {
  std::vector<LaneActivity> activities;
  std::vector<LaneWork> work;  ///< for each activity
};

StepLanes lay_out(const StepPlan& plan, const StepCosts& costs, const TrainingJob& job,
                  Count passes);

inline std::size_t lane_of(Count stage, StageLane lane) {
  return as_size(stage) * kCountOf<StageLane> + static_cast<std::size_t>(lane);
}

}  // namespace warpline
