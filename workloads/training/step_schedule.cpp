#include "workloads/training/step_schedule.hpp"

namespace warpline {
namespace {

constexpr std::size_t kUsualActivities = 20'000;

class StepAccount {
 public:
  StepAccount(const StepLanes& lanes, const TrainingJob& job)
      : lanes_(lanes), times_(schedule(lanes.activities)), job_(job) {}

  /// `stage` is the busiest.
  ScheduledStep sum_up(Count stage) {
    double stage_end = 0;
    for (ActivityId id = 0; id < times_.size(); ++id) {
      step_.seconds = std::max(step_.seconds, times_[id].end);
      if (lanes_.activities[id].lane != lane_of(stage, StageLane::compute)) continue;
      add_wait_before(id);
      add_own_time(id);
      stage_end = times_[id].end;
    }
    step_.bubble += step_.seconds - stage_end;
    step_.limiters = step_.limiters * (step_.seconds / step_.limiters.sum());
    step_.seconds += job_.framework.step;
    add_host(job_.framework.step);
    add_energy();
    return step_;
  }

 private:
  void add_host(double seconds) {
    step_.categories[Category::host] += seconds;
    step_.limiters[Limiter::host] += seconds;
  }

  void add_own_time(ActivityId id) {
    for (const LaunchedCost* cost : {lanes_.work[id].cost, lanes_.work[id].drag}) {
      if (cost == nullptr) continue;
      step_.categories += cost->categories;
      step_.limiters += cost->limiters;
    }
    add_host(std::max(times_[id].end - (times_[id].start + lanes_.activities[id].seconds), 0.0));
  }

  /// A wait for another stage is communication only while that stage's send is under way.
  void add_wait_before(ActivityId id) {
    const ActivityTimes& own = times_[id];
    if (own.held_by == kNoActivity) return;
    const LaneWork& cause = lanes_.work[own.held_by];
    double exposed = cause.kind == WorkKind::wait ? 0 : own.idle;
    if (cause.kind == WorkKind::send) exposed = std::min(exposed, cause.cost->seconds);
    step_.bubble += own.idle - exposed;
    if (exposed == 0) return;
    step_.categories[Category::communication] += exposed;
    step_.limiters += cause.cost->limiters * (exposed / cause.cost->seconds);
  }

  /// Every GPU draws its idle power throughout, and each activity adds what it draws above that.
  void add_energy() {
    const TrainingLayout& layout = job_.layout;
    const double idle_watts = job_.pace().machine().power.idle_watts;
    double joules = real(layout.pp) * idle_watts * step_.seconds;
    for (const LaneWork& work : lanes_.work) {
      if (work.cost == nullptr) continue;
      joules += work.cost->joules - idle_watts * work.cost->seconds;
      step_.flop += work.cost->flop / real(layout.pp);
    }
    step_.joules = joules * real(layout.stage_gpus());
  }

  const StepLanes& lanes_;
  std::vector<ActivityTimes> times_;
  const TrainingJob& job_;
  ScheduledStep step_;
};

/// The seconds of one pass, for each stage.
std::vector<double> stage_seconds(const StepCosts& costs, const TrainingLayout& layout) {
  std::vector<double> seconds(as_size(layout.pp));
  for (std::size_t chunk = 0; chunk < costs.chunks.size(); ++chunk) {
    for (const LaunchedCost& cost : costs.chunks[chunk].whole)
      seconds[chunk % seconds.size()] += cost.seconds;
  }
  return seconds;
}

}  // namespace

Count passes_within(std::size_t activities, const StepPlan& plan, const TrainingLayout& layout) {
  constexpr std::size_t kForEach = 6;  // a receive, compute and a send or transfer, both ways
  std::size_t in_pass = 0;
  for (const Chunk& chunk : plan.chunks)
    in_pass += kForEach * (1 + (layout.shards_each_pass() ? chunk.units.size() : 0));
  const Count most = std::max(static_cast<Count>(activities / in_pass), passes_to_settle(layout));
  // Whole groups of pp passes are dropped, so that the last group stays as it is.
  return layout.passes - std::max<Count>(layout.passes - most, 0) / layout.pp * layout.pp;
}

double least_step_seconds(const StepCosts& costs, const TrainingLayout& layout) {
  return real(layout.passes) * std::ranges::max(stage_seconds(costs, layout));
}

ScheduledStep schedule(const StepPlan& plan, const StepCosts& costs, const TrainingJob& job) {
  const TrainingLayout& layout = job.layout;
  const std::vector<double> busy = stage_seconds(costs, layout);
  const Count busiest = std::ranges::max_element(busy) - busy.begin();
  const auto with = [&](Count passes) {
    return StepAccount(lay_out(plan, costs, job, passes), job).sum_up(busiest);
  };
  const Count passes = passes_within(kUsualActivities, plan, layout);
  ScheduledStep step = with(passes);
  if (passes == layout.passes) return step;

  ScheduledStep group = with(passes + layout.pp);  // what one more group of passes adds
  group.add(step, -1);
  const double groups = real(layout.passes - passes) / real(layout.pp);
  step.add(group, groups);
  step.bubble = std::max(step.bubble + (group.bubble - step.bubble) * groups, 0.0);
  return step;
}

}  // namespace warpline
