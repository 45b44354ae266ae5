#include "workloads/plan/operation_graph.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/interrupt.hpp"
#include "workloads/tuning.hpp"

namespace warpline {
namespace {

constexpr double kWholeCache = 0.99;
constexpr TaskId kNoTask = SIZE_MAX;  // the place of a dropped node that nothing came before

void lower_node(const Node& node, const Case& item, const Platform& platform,
                const RunConditions& run, Lowered& lowered) {
  InterruptCheck::poll();
  if (node.is_operation()) lower_tuned(item, platform, run, lowered);
  for (const Kernel& kernel : node.kernels) lowered.kernels.add(kernel);
  for (Kernel& kernel : lowered.kernels)
    kernel.hidden_launch = std::max(kernel.hidden_launch, node.hidden_launch);
  if (node.fused && !lowered.kernels.empty()) lowered.kernels[0].fused = true;
}

class Lowerer {
 public:
  Lowerer(const Platform& platform, const RunConditions& run) : platform_(platform), run_(run) {}

  /// Lowers for a GPU with `cache_share` of L2, and SMs that lack the room in `node.leaves`.
  const Lowered& lower(const Node& node, const Case& item, double cache_share = 1) {
    lowered_.kernels.truncate(0);
    lowered_.roofline = {};
    at_place(node.name, [&] {
      const bool whole = node.leaves == Footprint() && cache_share == 1;
      lower_node(node, item, whole ? platform_ : reduced(node.leaves, cache_share), run_, lowered_);
    });
    return lowered_;
  }

  /// A GEMM that leaves room keeps the library's tile if that still fits.
  const Lowered& lower(const Node& node) {
    const auto keep_tile = operation_of(node.item).keep_tile;
    if (node.leaves == Footprint() || keep_tile == nullptr) return lower(node, node.item);
    Case item = node.item;
    keep_tile(item, lower({node.name}, item), false);
    try {
      return lower(node, item);
    } catch (const InputError&) {
      return lower(node, node.item);
    }
  }

 private:
  const Platform& reduced(const Footprint& leaves, double cache_share) {
    const GpuSpec& gpu = platform_.gpu();
    const Footprint& capacity = platform_.machine().sm_capacity;
    if (const Misfit full = misfit_of(leaves * 2, capacity); full != Misfit::none) {
      throw InputError("carve_out takes over half of an SM's " + std::string(name(full)) +
                       "; put the operation with the largest CTAs first, or carve out less");
    }
    if (!reduced_) reduced_ = with_library_tuning(platform_);
    const auto set = [&](std::string_view key, const Value& value) {
      reduced_->set(reduced_->key(key), value);
    };
    set("l2.size", gpu.l2.size * cache_share);
    if (std::exchange(left_, leaves) == leaves) return *reduced_;
    set("sm.max_threads", gpu.sm.max_threads - leaves.threads);
    set("sm.registers", gpu.sm.registers - leaves.registers);
    set("smem.size", gpu.smem.size - leaves.smem_bytes);
    set("tmem.size", gpu.tmem.size - leaves.tmem_bytes);
    return *reduced_;
  }

  const Platform& platform_;
  RunConditions run_;
  std::optional<Platform> reduced_;
  Footprint left_;  ///< the room that `reduced_` lacks
  Lowered lowered_;
};

Task task_with(const Lowered& lowered, const Node& node) {
  return {node.name,
          {lowered.kernels.begin(), lowered.kernels.end()},
          node.after,
          node.stream,
          node.priority,
          node.leaves,
          node.host_seconds.value_or(0)};
}

}  // namespace

const Choices& choices_of(StepPart /*tag*/) {
  static const Choices choices{{"attention", "all_reduce", "ffn", "routing", "dispatch", "permute",
                                "experts", "combine", "head", "host", "update"}};
  return choices;
}

Category Node::category() const {
  if (counts_as) return *counts_as;
  if (is_operation()) return operation_of(item).category(item);
  return host_seconds ? Category::host : Category::other;
}

void rewrite(OperationGraph& graph,
             const std::function<void(Node&, OperationGraph& out)>& replace) {
  OperationGraph out;
  out.reserve(2 * graph.size());
  std::vector<TaskId> new_places;
  for (Node& node : graph) {
    for (TaskId& input : node.after) input = new_places[input];
    std::erase(node.after, kNoTask);
    replace(node, out);
    new_places.push_back(out.empty() ? kNoTask : out.size() - 1);
  }
  graph = std::move(out);
}

Prediction predict_alone(const Node& node, const Platform& platform, const RunConditions& run) {
  Prediction prediction;
  at_place(node.name, [&] {
    lower_node(node, node.item, platform, run, prediction.lowered);
    prediction.estimate = node.host_seconds
                              ? solve_host(*node.host_seconds, platform.machine())
                              : solve(prediction.lowered.kernels, platform.machine(), run);
  });
  return prediction;
}

Task task_of(const Node& node, const Platform& platform) {
  return task_with(Lowerer(platform, node.item.run).lower(node), node);
}

std::string_view GraphPrediction::contended(TaskId node) const {
  const TaskTimes& times = timeline.tasks[node];
  const bool cache_matters = cache_loss[node] > std::max(times.seconds() - times.alone.seconds,
                                                         kLeastLoss * times.alone.seconds);
  return cache_matters ? "l2.size" : times.contended();
}

GraphPrediction predict(const OperationGraph& graph, const Platform& platform,
                        const RunConditions& run) {
  Lowerer lowerer(platform, run);
  GraphPrediction prediction{.cache_loss = std::vector<double>(graph.size())};
  std::vector<Task>& tasks = prediction.tasks;
  tasks.reserve(graph.size());
  const bool one_stream = std::ranges::all_of(
      graph, [&](const Node& node) { return node.stream == graph.front().stream; });
  std::vector<Case> tiled;  // each case with the tile that it got
  for (const Node& node : graph) {
    const Lowered& lowered = lowerer.lower(node);
    tasks.push_back(task_with(lowered, node));
    prediction.flop += lowered.roofline.flop;
    if (one_stream) continue;
    const auto keep_tile = operation_of(tiled.emplace_back(node.item)).keep_tile;
    if (keep_tile != nullptr && node.is_operation()) keep_tile(tiled.back(), lowered, true);
  }
  prediction.timeline = schedule(tasks, platform.machine(), run);
  if (one_stream) return prediction;

  // Nodes that ran together shared L2, so they are lowered and scheduled again with their shares.
  for (TaskId id = 0; id < graph.size(); ++id) {
    const double share = cache_share(prediction.timeline, prediction.timeline.tasks[id]);
    if (share > kWholeCache) continue;
    const Kernels& kernels = lowerer.lower(graph[id], tiled[id], share).kernels;
    tasks[id].kernels.assign(kernels.begin(), kernels.end());
  }
  const Timeline first =
      std::exchange(prediction.timeline, schedule(tasks, platform.machine(), run));
  for (TaskId id = 0; id < graph.size(); ++id) {
    prediction.cache_loss[id] =
        prediction.timeline.tasks[id].alone.seconds - first.tasks[id].alone.seconds;
  }
  return prediction;
}

Footprint room_for(const Case& item, Count ctas, const Platform& platform) {
  Lowered lowered;
  lower_tuned(item, platform, item.run, lowered);
  return lowered.kernels[lowered.main].footprint * ctas;
}

}  // namespace warpline
