#include "workloads/training/chain.hpp"

#include <cmath>

#include <fmt/core.h>

namespace warpline {

Node beside_next(Node transfer) {
  transfer.stream = kTransferStream;
  transfer.priority = 1;
  return transfer;
}

void link(OperationGraph& list) {
  std::vector<TaskId> ended;     // what the next node waits for
  std::vector<TaskId> starting;  // transfers that run beside it
  for (TaskId id = 0; id < list.size(); ++id) {
    list[id].after = ended;
    starting.push_back(id);
    if (list[id].stream != kTransferStream) ended = std::exchange(starting, {});
  }
}

void expand(OperationGraph& list, const std::function<void(Node&, OperationGraph& out)>& replace) {
  OperationGraph out;
  out.reserve(2 * list.size());
  for (Node& node : list) replace(node, out);
  list = std::move(out);
}

Node node_for(const Node& origin, std::string_view suffix, Case item) {
  return {.name = fmt::format("{} {}", origin.name, suffix),
          .item = std::move(item),
          .part = origin.part,
          .backward = origin.backward,
          .in_mixture = origin.in_mixture,
          .marks = {.weight_gradient = origin.marks.weight_gradient,
                    .recomputed = origin.marks.recomputed}};
}

Case collective_of(CollectiveKind kind, Count gpus, double bytes, Count stride) {
  return {Collective{kind, gpus, std::max<Count>(rounded(bytes), 1), {}, stride}};
}

// NCCL runs an all-to-all as sends and receives. Between two GPUs, half of its bytes travel.
Case send_of(double bytes, bool leaves_domain) {
  return collective_of(CollectiveKind::all_to_all, 2, 2 * bytes,
                       leaves_domain ? static_cast<Count>(kMostGpus) : 1);
}

Case eager_kernel(Count rows, Count columns, std::string reads, std::string writes, Functor functor,
                  TensorFunction function) {
  return {TensorKernel{.function = function,
                       .dims = fmt::format("{}x{}", rows, columns),
                       .reads = std::move(reads),
                       .writes = std::move(writes),
                       .functor = functor,
                       .warm = true}};
}

Case list_kernel(double elements, std::string reads, std::string writes) {
  constexpr Count kColumns = 1024;
  return eager_kernel(std::max<Count>(rounded(std::ceil(elements / kColumns)), 1), kColumns,
                      std::move(reads), std::move(writes), Functor::add, TensorFunction::fused);
}

void divide_tokens(Node& node, Count ways) {
  const auto divide = [&](Count& tokens) { tokens = ceil_div(tokens, ways); };
  auto& problem = node.item.problem;
  if (auto* gemm = std::get_if<Gemm>(&problem)) {
    divide(gemm->m);
    gemm->groups = std::min(gemm->groups, gemm->m);
  }
  if (auto* elementwise = std::get_if<Elementwise>(&problem)) divide(elementwise->rows);
  if (auto* quantize = std::get_if<Quantize>(&problem)) divide(quantize->rows);
  if (auto* scan = std::get_if<Scan>(&problem)) divide(scan->seq_len);
  if (auto* linear = std::get_if<LinearAttention>(&problem)) divide(linear->seq_len);
  if (auto* sparse = std::get_if<SparseAttention>(&problem)) divide(sparse->q_len);
  divide(node.partial.bytes);
}

}  // namespace warpline
