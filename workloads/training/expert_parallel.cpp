// Expert parallelism. Each GPU routes its own tokens, and runs its own experts for the whole
// group's tokens. Dispatch and combine synchronise the group, so the plan models its busiest GPU.
#include "workloads/training/expert_parallel.hpp"

#include <numeric>

#include "workloads/kernels/exchange/engine_choice.hpp"
#include "workloads/routing/sampler.hpp"
#include "workloads/training/chain.hpp"
#include "workloads/training/passes.hpp"

namespace warpline {
namespace {

bool is_routed(const Node& node) { return node.in_mixture && node.part != StepPart::ffn; }

bool is_kind(const Node& node, ElementwiseKind kind) {
  const auto* problem = std::get_if<Elementwise>(&node.item.problem);
  return problem != nullptr && problem->kind == kind;
}

/// With `sp`, routed experts work on each GPU's own tokens and need no tensor-parallel transfers.
/// So the all-gather moves from the router to the shared experts, if there are any.
void move_tensor_transfers(OperationGraph& graph) {
  bool router_was_first = false;
  for (Node& node : graph) {
    if (is_routed(node)) {
      if (std::exchange(node.marks.role, Role::other) == Role::first_gemm) router_was_first = true;
    } else if (node.in_mixture && std::exchange(router_was_first, false)) {
      node.marks.role = Role::first_gemm;
    }
  }
}

/// `permute` is the node that scatters a GPU's tokens to their experts, or that combines them.
void add_exchange(const Node& permute, ExchangePhase phase, const TrainingJob& job,
                  OperationGraph& out) {
  const auto& own = std::get<Elementwise>(permute.item.problem);
  const Count ep = job.layout.ep;
  const Count tokens = rounded(real(own.rows) * job.imbalance);  // received by the busiest GPU
  std::vector<Node> nodes;
  if (job.framework.fuse_exchange) {
    const Model& model = job.model;
    const bool has_groups = model.topk_groups < model.expert_groups;
    Case item = as_engine_runs(Exchange{.phase = phase,
                                        .gpus = ep,
                                        .tokens = tokens,
                                        .hidden = own.columns,
                                        .topk = own.topk,
                                        .experts = model.experts,
                                        .groups = has_groups ? model.expert_groups : 0,
                                        .topk_groups = has_groups ? model.topk_groups : 0},
                               job.platform);
    std::get<Exchange>(item.problem).end_to_end = false;  // `permute` does that part
    nodes.push_back(node_for(permute, "exchange", item));
  } else {
    // Rows arrive in the order of their senders, and are then sorted by expert.
    const double elements = real(tokens) * real(own.topk) * real(own.columns);
    nodes.push_back(node_for(permute, "all-to-all",
                             collective_of(CollectiveKind::all_to_all, ep, elements * kHalfBytes)));
    if (job.model.experts > ep)
      nodes.push_back(node_for(permute, "sort by expert", list_kernel(elements, "bf16", "bf16")));
  }
  for (Node& node : nodes) {
    node.part = phase == ExchangePhase::dispatch ? StepPart::dispatch : StepPart::combine;
    node.after = {out.size() - 1};
    out.push_back(std::move(node));
  }
}

void keep_own_experts(Node& node, const TrainingJob& job) {
  const auto on_fullest = [&](Count& rows) { rows = rounded(real(rows) * job.imbalance); };
  if (auto* gemm = std::get_if<Gemm>(&node.item.problem)) {
    on_fullest(gemm->m);
    gemm->groups = std::min(job.model.experts / job.layout.ep, gemm->m);
  } else {
    on_fullest(std::get<Elementwise>(node.item.problem).rows);
  }
}

}  // namespace

void split_experts(OperationGraph& graph, const TrainingJob& job) {
  if (job.layout.ep == 1) return;
  if (job.layout.sp) move_tensor_transfers(graph);
  bool is_dispatched = false;
  rewrite(graph, [&](Node& node, OperationGraph& out) {
    if (!is_routed(node)) return out.push_back(std::move(node));
    divide_tokens(node, job.layout.tp);
    if (node.part == StepPart::experts) node.kept.parameters /= real(job.layout.ep);
    if (is_kind(node, ElementwiseKind::combine)) {
      is_dispatched = false;
      add_exchange(node, ExchangePhase::combine, job, out);
    }
    if (is_dispatched) keep_own_experts(node, job);
    out.push_back(node);
    if (is_kind(node, ElementwiseKind::scatter)) {
      is_dispatched = true;
      add_exchange(node, ExchangePhase::dispatch, job, out);
    }
  });
}

double expert_imbalance(const ExpertLoad& load, const Model& model, const TrainingLayout& layout,
                        Count seed) {
  constexpr Count kMostLayers = 8;
  const Count layers = std::ssize(model.expert_layers());
  const Count drawn = std::min(layers, kMostLayers);
  const Count own_experts = model.experts / layout.ep;
  const Counts tokens{ceil_div(layout.tokens(), layout.tp) * layout.ep};
  double sum = 0;
  for (Count sample = 0; sample < drawn; ++sample) {
    const Count place = (2 * sample + 1) * layers / (2 * drawn);
    Random random(seed, place);
    const Counts picks = draw_picks(load.at(place), model, tokens, random).totals();
    Count fullest = 0;
    for (auto first = picks.begin(); first != picks.end(); first += own_experts)
      fullest = std::max(fullest, std::accumulate(first, first + own_experts, Count{0}));
    sum += real(fullest) * real(layout.ep) / real(tokens.front()) / real(model.topk);
  }
  return std::max(sum / real(drawn), 1.0);
}

}  // namespace warpline
