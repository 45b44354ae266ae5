// Turns a plan into time and energy, by handing each segment to the scheduler.
#pragma once

#include "workloads/plan/plan.hpp"

namespace warpline {

/// The time and energy of some work. `limiters`, `parts` and `categories` are three breakdowns of
/// the same seconds. A node on the graph's first stream counts its time alone, and the nodes on
/// other streams share whatever time they add to that.
struct Cost {
  double seconds = 0;
  double joules = 0;  ///< of all the plan's GPUs
  double flop = 0;    ///< useful ones, of one GPU
  Amounts<Limiter> limiters;
  Amounts<StepPart> parts;
  Amounts<Category> categories;
  Amounts<Category> alone;  ///< every node's seconds alone, hidden or not

  /// Adds work that runs `times` times after this.
  void add(const Cost& other, double times = 1);
};

struct PlanCost : Cost {
  GpuShares shares;  ///< the mean over the layers that were drawn
};

/// Throws an InputError that names the operation that cannot run.
PlanCost schedule(const Plan& plan, const Platform& platform);

/// The same for one graph on one GPU, under a whole model's conditions.
Cost schedule(const OperationGraph& graph, const Platform& platform);

/// One run of a graph that has been scheduled already, for a caller that wants its timeline too.
Cost cost_of(const OperationGraph& graph, const GraphPrediction& prediction, Count gpus,
             const Machine& machine);

}  // namespace warpline
