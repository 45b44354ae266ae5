#include "workloads/plan/backward.hpp"

#include <utility>

namespace warpline {
namespace {

/// dW[n,k] = dC^T A, a product for each group that sums over its rows.
Gemm weight_gradient(const Gemm& forward) {
  return {.m = forward.n,
          .n = forward.k,
          .k = ceil_div(forward.m, forward.groups),
          .dtype = forward.dtype,
          .quantize_input = true,
          .batch = forward.batch * forward.groups,
          .packed_scales = true,
          .accumulate = true};
}

bool is_cast(const Case& item) {
  const auto* problem = std::get_if<Elementwise>(&item.problem);
  return problem != nullptr && problem->kind == ElementwiseKind::cast;
}

/// What turns the gradient of the case's output into that of its input.
Case input_gradient(Case item, DataType wide) {
  if (auto* gemm = std::get_if<Gemm>(&item.problem)) std::swap(gemm->n, gemm->k);
  if (auto* stream = std::get_if<Elementwise>(&item.problem)) stream->pass = Pass::backward;
  if (auto* scan = std::get_if<Scan>(&item.problem)) scan->pass = Pass::backward;
  if (auto* attention = std::get_if<Attention>(&item.problem)) {
    attention->pass = Pass::backward;
    attention->dtype = wide;
  }
  return item;
}

}  // namespace

void add_backward(OperationGraph& graph, DataType wide, Count weight_stream) {
  // For each forward node, what its output's gradient comes from.
  std::vector<std::vector<TaskId>> sources(graph.size());
  sources.back() = {graph.size() - 1};
  for (TaskId id = sources.size(); id-- > 0;) {
    const Node forward = graph[id];
    std::vector<TaskId> gradient = sources[id];
    if (!is_cast(forward.item)) {
      const Gemm* gemm = std::get_if<Gemm>(&forward.item.problem);
      graph.push_back({forward.name + (gemm != nullptr ? " dgrad" : " backward"),
                       input_gradient(forward.item, wide), sources[id], forward.stream});
      gradient = {graph.size() - 1};
      if (gemm != nullptr) {
        graph.push_back({forward.name + " wgrad",
                         {weight_gradient(*gemm), "", forward.item.impl},
                         sources[id],
                         weight_stream});
      }
    }
    for (const TaskId input : forward.after) {
      sources[input].insert(sources[input].end(), gradient.begin(), gradient.end());
    }
  }
}

}  // namespace warpline
