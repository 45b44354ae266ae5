#include "workloads/plan/operation_graph.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace warpline {
namespace {

constexpr double kWholeCache = 0.99;

class Lowerer {
 public:
  explicit Lowerer(const Platform& platform) : platform_(platform) {}

  /// For an SM without the room that the node leaves, and for that share of L2.
  const Lowered& lower(const Node& node, const Case& item, double cache_share = 1) {
    lowered_.kernels.truncate(0);
    at_place(node.name, [&] {
      const bool whole = node.leaves == Footprint() && cache_share == 1;
      operation_of(item).lower(item, whole ? platform_ : reduced(node.leaves, cache_share),
                               lowered_);
    });
    return lowered_;
  }

  /// A GEMM that leaves room keeps the library's tile if that still fits.
  const Lowered& lower(const Node& node) {
    if (node.leaves == Footprint() || !std::holds_alternative<Gemm>(node.item.problem))
      return lower(node, node.item);
    Case item = node.item;
    GemmMapping& mapping = std::get<Gemm>(item.problem).mapping;
    const Count stages = mapping.stages;
    mapping = std::get<GemmMapping>(lower({node.name}, item).mapping);
    mapping.stages = stages;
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
    if (!reduced_) reduced_ = platform_;
    const auto set = [&](std::string_view key, const Value& value) {
      reduced_->set(reduced_->key(key), value);
    };
    set("sm.max_threads", gpu.sm.max_threads - leaves.threads);
    set("sm.registers", gpu.sm.registers - leaves.registers);
    set("smem.size", gpu.smem.size - leaves.smem_bytes);
    set("tmem.size", gpu.tmem.size - leaves.tmem_bytes);
    set("l2.size", gpu.l2.size * cache_share);
    return *reduced_;
  }

  const Platform& platform_;
  std::optional<Platform> reduced_;
  Lowered lowered_;
};

Task task_with(const Lowered& lowered, const Node& node) {
  return {node.name,     {lowered.kernels.begin(), lowered.kernels.end()},
          node.after,    node.stream,
          node.priority, node.leaves};
}

}  // namespace

Task task_of(const Node& node, const Platform& platform) {
  return task_with(Lowerer(platform).lower(node), node);
}

std::string_view GraphPrediction::contended(TaskId node) const {
  const TaskTimes& times = timeline.tasks[node];
  const bool cache_matters = cache_loss[node] > std::max(times.seconds() - times.alone.seconds,
                                                         kLeastLoss * times.alone.seconds);
  return cache_matters ? "l2.size" : times.contended();
}

GraphPrediction predict(const OperationGraph& graph, const Platform& platform,
                        const RunConditions& run) {
  Lowerer lowerer(platform);
  GraphPrediction prediction{.cache_loss = std::vector<double>(graph.size())};
  std::vector<Task>& tasks = prediction.tasks;
  tasks.reserve(graph.size());
  std::vector<GemmMapping> mappings;
  for (const Node& node : graph) {
    const Lowered& lowered = lowerer.lower(node);
    tasks.push_back(task_with(lowered, node));
    const auto* mapping = std::get_if<GemmMapping>(&lowered.mapping);
    mappings.push_back(mapping != nullptr ? *mapping : GemmMapping());
  }
  prediction.timeline = schedule(tasks, platform.machine(), run);
  const auto in_first_stream = [&](const Node& node) {
    return node.stream == graph.front().stream;
  };
  if (std::ranges::all_of(graph, in_first_stream)) return prediction;

  for (TaskId id = 0; id < graph.size(); ++id) {
    const double share = cache_share(prediction.timeline, prediction.timeline.tasks[id]);
    if (share > kWholeCache) continue;
    Case item = graph[id].item;  // the library does not know of the others, and keeps its tile
    if (auto* gemm = std::get_if<Gemm>(&item.problem)) gemm->mapping = mappings[id];
    const Kernels& kernels = lowerer.lower(graph[id], item, share).kernels;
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
  operation_of(item).lower(item, platform, lowered);
  return lowered.kernels[lowered.main].footprint * ctas;
}

}  // namespace warpline
