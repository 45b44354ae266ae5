#include "workloads/training/unit_costs.hpp"

#include "workloads/training/chain.hpp"

namespace warpline {
namespace {

/// A CUDA graph needs fixed shapes, which routed experts do not have.
double launch_seconds_of(const OperationGraph& graph, const Framework& framework) {
  double seconds = framework.graphed && !graph.empty() ? framework.launch : 0;
  for (const Node& node : graph) {
    if (framework.graphed && !node.in_mixture) continue;
    seconds += framework.launch;
    if (node.category() == Category::communication) seconds += framework.transfer;
  }
  return seconds;
}

}  // namespace

void LaunchedCost::add(const LaunchedCost& other, double times) {
  Cost::add(other, times);
  launch_seconds += other.launch_seconds * times;
}

LaunchedCost launched_cost(const OperationGraph& graph, const TrainingJob& job) {
  if (graph.empty()) return {};
  return {schedule(graph, job.pace()), launch_seconds_of(graph, job.framework)};
}

Interference interference(OperationGraph compute, const Cost& alone,
                          const OperationGraph& transfers, const TrainingJob& job) {
  if (compute.empty() || transfers.empty()) return {};
  const std::size_t own = compute.size();
  for (const Node& transfer : transfers)
    compute.emplace_back(beside_next(transfer)).stream = kReplicaStream;
  const Timeline timeline = predict(compute, job.pace(), Plan().conditions).timeline;
  const std::span<const TaskTimes> tasks = timeline.tasks;

  Estimate moved;  // the transfers, each alone
  for (const TaskTimes& task : tasks.subspan(own)) {
    moved.seconds += task.alone.seconds;
    moved.attributed += task.alone.attributed;
  }
  Interference result{.slowdown = tasks.back().end / moved.seconds};
  const double end = std::ranges::max(tasks.first(own), {}, &TaskTimes::end).end;
  Cost& drag = result.drag;
  drag.seconds = std::max(end - alone.seconds, 0.0);

  drag.categories[Category::communication] = drag.seconds;
  drag.limiters = moved.attributed * (drag.seconds / moved.seconds);
  return result;
}

bool overlaps_replicas(const TrainingJob& job) {
  if (job.layout.shards_each_pass()) return true;
  return job.layout.zero == 0 ? job.framework.overlap_all_reduce : job.framework.overlap_sharded;
}

UnitCosts::UnitCosts(const Unit& unit, const TrainingJob& job)
    : forward(launched_cost(unit.forward, job)),
      backward(launched_cost(unit.backward, job)),
      weight_gradients(launched_cost(unit.weight_gradients, job)),
      weight_casts(launched_cost(unit.weight_casts, job)),
      gather(launched_cost(unit.gather, job)),
      reduce(launched_cost(unit.reduce, job)) {
  if (!overlaps_replicas(job)) return;
  in_forward = interference(unit.forward, forward, unit.gather, job);
  OperationGraph transfers = job.layout.zero == 3 ? unit.gather : OperationGraph();
  transfers.insert(transfers.end(), unit.reduce.begin(), unit.reduce.end());
  in_backward = interference(unit.backward, backward, transfers, job);
}

std::vector<UnitCosts> costs_of(std::span<const Unit> units, const TrainingJob& job) {
  std::vector<UnitCosts> costs;
  costs.reserve(units.size());
  for (const Unit& unit : units) costs.emplace_back(unit, job);
  return costs;
}

}  // namespace warpline
