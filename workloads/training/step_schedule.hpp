// Turns a training step's plan into time and energy.
#pragma once

#include "workloads/training/step_lanes.hpp"

namespace warpline {

/// The breakdown is that of the busiest stage. `categories` plus `bubble` add up to `seconds`.
/// `limiters` are scaled to add up to `seconds` too, since in the bubble other stages do similar
/// work. `joules` is the total of all GPUs, and `flop` the mean of one.
struct ScheduledStep : Cost {
  double bubble = 0;  ///< seconds for which that stage waits for the others
};

/// A step with very many micro-batches is extrapolated from two shorter schedules.
ScheduledStep schedule(const StepPlan& plan, const StepCosts& costs, const TrainingJob& job);

/// A lower bound on the step: the busiest stage's compute, with no bubble.
double least_step_seconds(const StepCosts& costs, const TrainingLayout& layout);

/// How many micro-batches to lay out: all of the step's, or fewer if those would need much more
/// than `activities` activities.
Count passes_within(std::size_t activities, const StepPlan& plan, const TrainingLayout& layout);

}  // namespace warpline
