// Builds a training step's timeline. Each pipeline stage has four lanes: compute, sends forward,
// sends backward, and data-parallel transfers. One GPU stands for all of a stage's GPUs.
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
  wait,  ///< no work; it waits for a pipeline send, or for gradients to be reduced
  count_
};
const Choices& choices_of(WorkKind);

/// What an activity does.
struct LaneWork {
  WorkKind kind = WorkKind::wait;
  Count stage = 0;
  ChunkPass of;
  const LaunchedCost* cost = nullptr;  ///< when run alone; null for a wait
  const LaunchedCost* drag = nullptr;  ///< time lost to overlapping transfers, if any
};

/// The times of a plan's pieces. They do not depend on the number of micro-batches.
struct StepCosts {
  StepCosts(const StepPlan& plan, std::vector<UnitCosts> unit_costs, const TrainingJob& job);
  StepCosts(const StepPlan& plan, const TrainingJob& job)
      : StepCosts(plan, costs_of(plan.units, job), job) {}

  struct OfChunk {
    std::array<LaunchedCost, 3> whole;  ///< by Direction
    LaunchedCost send;
    LaunchedCost send_drag;  ///< added to each forward and backward, if sends overlap compute
  };
  std::vector<UnitCosts> units;
  std::vector<OfChunk> chunks;
  std::vector<LaunchedCost> updates;  ///< for each stage
};

/// Holds pointers into the StepCosts that it was made from.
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
