#include "workloads/plan/schedule.hpp"

#include <algorithm>
#include <optional>

#include "workloads/tuning.hpp"

namespace warpline {
namespace {

/// Adds the fraction `exposed` of the node's time alone to the breakdowns.
void add_time(Cost& cost, const Node& node, const Estimate& alone, double exposed) {
  const Category category = node.category();
  cost.limiters += alone.attributed * exposed;
  cost.parts[node.part] += alone.seconds * exposed;
  cost.categories[category] += alone.seconds * exposed;
  cost.alone[category] += alone.seconds;
}

/// The mean GPU's saving, where some idle and do not run the node.
double joules_saved(const Node& node, const Estimate& alone, const Machine& machine) {
  return (1 - node.gpu_share) * (alone.joules - alone.seconds * machine.power.idle_watts);
}

/// In one stream at sustained power, no node affects another, and so no timeline is needed.
bool are_independent(const OperationGraph& graph, const RunConditions& run) {
  return run.sustained && run.replay_copies == 0 &&
         std::ranges::all_of(graph, [](const Node& node) {
           return node.stream == 0 && node.leaves == Footprint();
         });
}

/// The GPU with its SMs, registers, clock and links capped at its base GPU's. Nothing if none of
/// them exceeds the base's.
std::optional<Platform> held_to_base(const Platform& platform) {
  if (!is_retuned(platform) || platform.base() == nullptr) return std::nullopt;
  const GpuSpec& base = platform.base()->spec;
  GpuSpec held = platform.gpu();
  bool has_more = false;
  const auto hold = [&](auto& value, auto most) {
    if (most == 0 || value <= most) return;  // 0 is a link that the base lacks
    value = most;
    has_more = true;
  };
  hold(held.sm.count, base.sm.count);
  hold(held.sm.registers, base.sm.registers);
  hold(held.nvlink.domain, base.nvlink.domain);
  hold(held.pcie.domain, base.pcie.domain);
  hold(held.clock.max, base.clock.max);
  hold(held.nvlink.bandwidth, base.nvlink.bandwidth);
  hold(held.pcie.bandwidth, base.pcie.bandwidth);
  hold(held.network.bandwidth, base.network.bandwidth);
  if (!has_more) return std::nullopt;
  return platform.on(Hardware(held, std::make_shared<const Hardware>(*platform.base())));
}

/// On a faster GPU, streams overlap differently, and can take longer together although no kernel is
/// slower alone. Software could pace them as on the base GPU, so that is tried too.
Cost run_together(const OperationGraph& graph, const Plan& plan, const Platform& platform) {
  const auto cost_on = [&](const Platform& gpu) {
    return cost_of(graph, predict(graph, gpu, plan.conditions), plan.gpus, gpu.machine());
  };
  const Cost whole = cost_on(platform);
  const bool overlaps = std::ranges::any_of(
      graph, [&](const Node& node) { return node.stream != graph.front().stream; });
  const std::optional<Platform> held = overlaps ? held_to_base(platform) : std::nullopt;
  if (!held) return whole;
  try {
    const Cost paced = cost_on(*held);
    return paced.seconds < whole.seconds ? paced : whole;
  } catch (const InputError&) {  // it needs the added SMs
    return whole;
  }
}

Cost run_once(const OperationGraph& graph, const Plan& plan, const Platform& platform) {
  if (!are_independent(graph, plan.conditions)) return run_together(graph, plan, platform);
  const Machine& machine = platform.machine();
  Cost cost;
  for (const Node& node : graph) {
    const auto [lowered, alone] = predict_alone(node, platform, plan.conditions);
    add_time(cost, node, alone, 1);
    cost.seconds += alone.seconds;
    cost.joules += real(plan.gpus) * (alone.joules - joules_saved(node, alone, machine));
    cost.flop += lowered.roofline.flop;
  }
  return cost;
}

}  // namespace

void Cost::add(const Cost& other, double times) {
  seconds += other.seconds * times;
  joules += other.joules * times;
  flop += other.flop * times;
  limiters += other.limiters * times;
  parts += other.parts * times;
  categories += other.categories * times;
  alone += other.alone * times;
}

Cost cost_of(const OperationGraph& graph, const GraphPrediction& prediction, Count gpus,
             const Machine& machine) {
  const Timeline& timeline = prediction.timeline;
  // The main stream is that of the first kernel that computes.
  const auto first = std::ranges::find_if(
      graph, [](const Node& node) { return node.category() != Category::communication; });
  const auto is_main = [&](TaskId id) {
    return graph[id].stream == (first == graph.end() ? graph.front() : *first).stream;
  };
  double added = timeline.seconds;  // by the other streams
  double beside = 0;                // their nodes' seconds alone
  for (TaskId id = 0; id < graph.size(); ++id) {
    const double alone = timeline.tasks[id].alone.seconds;
    is_main(id) ? added -= alone - prediction.cache_loss[id] : beside += alone;
  }
  Cost cost{timeline.seconds, real(gpus) * timeline.joules, prediction.flop};
  for (TaskId id = 0; id < graph.size(); ++id) {
    const Estimate& alone = timeline.tasks[id].alone;
    const double loss = prediction.cache_loss[id];
    add_time(cost, graph[id], alone,
             !is_main(id) ? std::max(added, 0.0) / beside
             : loss != 0  ? 1 - loss / alone.seconds
                          : 1);
    cost.joules -= real(gpus) * joules_saved(graph[id], alone, machine);
  }
  if (beside == 0 && added > 0) {  // the launch of a replayed graph, which is no node's
    cost.limiters[Limiter::launch] += added;
    cost.parts[graph.front().part] += added;
    cost.categories[Category::other] += added;
  }
  return cost;
}

Cost schedule(const OperationGraph& graph, const Platform& platform) {
  return run_once(graph, Plan(), platform);
}

PlanCost schedule(const Plan& plan, const Platform& platform) {
  PlanCost total;
  double drawn_layers = 0;
  for (const Segment& segment : plan.segments) drawn_layers += segment.draw ? segment.copies : 0;
  for (const Segment& segment : plan.segments) {
    const double times = segment.copies * segment.runs;
    // A draw's nodes are scheduled with the segment's own only if they can affect each other.
    const bool apart = !segment.draw || are_independent(segment.graph, plan.conditions);
    if (apart) total.add(run_once(segment.graph, plan, platform), times);
    for (Count sample = 0; sample < segment.draws; ++sample) {
      Draw draw = segment.draw(sample);
      if (!apart) draw.nodes.insert(draw.nodes.begin(), segment.graph.begin(), segment.graph.end());
      total.add(run_once(draw.nodes, plan, platform), times / real(segment.draws));
      total.shares.add(draw.shares, segment.copies / drawn_layers / real(segment.draws));
    }
  }
  return total;
}

}  // namespace warpline
