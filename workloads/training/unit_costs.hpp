// What each piece of a training step takes on one GPU, from the scheduler of kernels.
#pragma once

#include "workloads/plan/schedule.hpp"
#include "workloads/training/step_plan.hpp"

namespace warpline {

/// Some graphs that run in turn. Their joules are one GPU's.
struct LaunchedCost : Cost {
  double launch_seconds = 0;  ///< of the host, which runs meanwhile

  void add(const LaunchedCost& other, double times = 1);
};

LaunchedCost launched_cost(const OperationGraph& graph, const TrainingJob& job);

/// What some compute and some transfers do to each other, if they start together.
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
  /// With the replicas' transfers, where the framework overlaps them.
  Interference in_forward;
  Interference in_backward;
};

std::vector<UnitCosts> costs_of(std::span<const Unit> units, const TrainingJob& job);

/// Whether the replicas' transfers run beside compute, and not after the last pass.
bool overlaps_replicas(const TrainingJob& job);

}  // namespace warpline
