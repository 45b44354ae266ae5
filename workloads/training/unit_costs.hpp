// The time that each piece of a training step takes on one GPU, from the kernel scheduler.
#pragma once

#include "workloads/plan/schedule.hpp"
#include "workloads/training/step_plan.hpp"

namespace warpline {

/// A Cost for one GPU, with the host's time to launch the work.
struct LaunchedCost : Cost {
  double launch_seconds = 0;  ///< host time, which can overlap the GPU's

  void add(const LaunchedCost& other, double times = 1);
};

LaunchedCost launched_cost(const OperationGraph& graph, const TrainingJob& job);

/// How compute and transfers slow each other down, if they start together.
struct Interference {
  LaunchedCost drag;    ///< what the compute loses to the transfers' SMs and bandwidth
  double slowdown = 1;  ///< of the transfers
};

/// `alone` is what `compute` takes by itself.
Interference interference(OperationGraph compute, const Cost& alone,
                          const OperationGraph& transfers, const TrainingJob& job);

struct UnitCosts {
  UnitCosts(const Unit& unit, const TrainingJob& job);

  LaunchedCost forward;
  LaunchedCost backward;
  LaunchedCost weight_gradients;
  LaunchedCost weight_casts;
  LaunchedCost gather;
  LaunchedCost reduce;
  /// Interference with the data-parallel gather and reduce, if the framework overlaps them.
  Interference in_forward;
  Interference in_backward;
};

std::vector<UnitCosts> costs_of(std::span<const Unit> units, const TrainingJob& job);

/// Whether the replicas' transfers run beside compute, and not after the last pass.
bool overlaps_replicas(const TrainingJob& job);

}  // namespace warpline
