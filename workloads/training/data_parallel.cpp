// Data parallelism: what the replicas send each other under each ZeRO stage, and the optimiser.
#include <cmath>

#include "workloads/training/chain.hpp"
#include "workloads/training/passes.hpp"

namespace warpline {
namespace {

Node update_node(std::string name, Case item) {
  return {.name = std::move(name),
          .item = std::move(item),
          .part = StepPart::update,
          .counts_as = Category::optimizer};
}

void add_among(OperationGraph& graph, CollectiveKind kind, Count gpus, double bytes, Count stride) {
  if (gpus == 1) return;
  graph.push_back({.name = std::string(name(kind)),
                   .item = collective_of(kind, gpus, bytes, stride),
                   .part = StepPart::update});
}

/// PyTorch's unfused AdamW runs one multi-tensor FP32 kernel for each term of the update.
void add_unfused_adam(OperationGraph& graph, double parameters) {
  for (const auto& [term, reads] : {std::pair("weight decay", "fp32"),
                                    {"first moment", "fp32+fp32"},
                                    {"second moment's decay", "fp32"},
                                    {"second moment", "fp32+fp32"},
                                    {"square root", "fp32"},
                                    {"bias correction", "fp32"},
                                    {"epsilon", "fp32"},
                                    {"step", "fp32+fp32+fp32"}})
    graph.push_back(update_node(term, list_kernel(parameters, reads, "fp32")));
}

}  // namespace

bool gathers_fp8(const Unit& unit, const TrainingJob& job) {
  return job.framework.gather_fp8 && unit.quantized_bytes > 0 &&
         linear_type(job.model, job.precision) == DataType::fp8;
}

void add_replica_transfers(Unit& unit, const TrainingJob& job) {
  using enum CollectiveKind;
  const Framework& framework = job.framework;
  const bool is_narrow = gathers_fp8(unit, job);
  for (const auto& [parameters, replicas, stride, shards] : unit.weights) {
    const double gradients = parameters * format_of(framework.reduce_dtype).element_bytes;
    add_among(unit.gather, all_gather, shards, parameters * (is_narrow ? 1 : kHalfBytes), stride);
    if (framework.reduce_whole && !job.layout.shards_each_pass()) {
      add_among(unit.reduce, all_reduce, replicas, gradients, stride);
      continue;
    }
    add_among(unit.reduce, reduce_scatter, shards, gradients, stride);
    add_among(unit.reduce, all_reduce, replicas / shards, gradients / real(shards),
              stride * shards);
  }
}

OperationGraph weight_update(std::span<const Unit* const> units, const TrainingJob& job) {
  double held = 0;
  double owned = 0;  // the weights whose optimiser state this GPU has
  for (const Unit* unit : units) {
    held += unit->parameters();
    for (const ReplicatedWeights& weights : unit->weights)
      owned += weights.parameters / real(weights.shards);
  }
  OperationGraph graph;
  if (held == 0) return graph;
  if (job.framework.clips) {
    graph.push_back(update_node("gradient norm", list_kernel(owned, "fp32", "fp32*1")));
    add_among(graph, CollectiveKind::all_reduce, job.layout.gpus(), kFloatBytes, 1);
    graph.push_back(update_node("clip", list_kernel(owned, "fp32", "fp32")));
  }
  if (job.framework.fuse_optimizer) {
    constexpr Count kColumns = 1024;
    const auto rows = static_cast<Count>(std::ceil(owned / kColumns));
    graph.push_back(
        update_node("optimizer", {Elementwise{ElementwiseKind::optimizer, rows, kColumns}}));
  } else {
    add_unfused_adam(graph, owned);
  }
  if (job.framework.clips && !job.layout.shards_each_pass()) {
    const std::string type(name(job.framework.gradient_dtype));
    graph.push_back(update_node("zero gradients", list_kernel(held, "", type)));
  }
  return graph;
}

}  // namespace warpline
