// Turns a training step's plan into time and energy.
#pragma once

#include "workloads/training/step_lanes.hpp"

namespace warpline {

/// The time is divided as the busiest stage spends it. `categories` and `bubble` add up to
/// `seconds`, as do `limiters`: in its bubble a stage waits for others that do like work.
/// `joules` are those of all GPUs, and `flop` those of the mean GPU.
struct ScheduledStep : Cost {
  double bubble = 0;  ///< seconds for which that stage waits for the others
};

/// A step with very many passes is scheduled with fewer, twice, and its steady state is extended.
ScheduledStep schedule(const StepPlan& plan, const StepCosts& costs, const TrainingJob& job);

/// No schedule of the plan is shorter than this: the busiest stage's passes.
double least_step_seconds(const StepCosts& costs, const TrainingLayout& layout);

/// The step's passes, or else the most that take about `activities` to lay out.
Count passes_within(std::size_t activities, const StepPlan& plan, const TrainingLayout& layout);

}  // namespace warpline
