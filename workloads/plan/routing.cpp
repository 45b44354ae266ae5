#include "workloads/plan/routing.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "workloads/kernels/collective/operation.hpp"
#include "workloads/kernels/exchange/engine_choice.hpp"
#include "workloads/plan/engine.hpp"

namespace warpline {
namespace {

constexpr Count kCountBytes = 4;

/// Routes the layers of one segment. Dispatch and combine synchronise the GPUs, so the plan models
/// the GPU whose experts take longest.
class MixtureRouter {
 public:
  /// `mixture` is the router, the routed experts, and then any shared experts.
  MixtureRouter(const Segment& mixture, const Routing& routing, Count draws)
      : routing_(routing),
        deployment_(routing.deployment),
        model_(routing.model),
        platform_(routing.platform),
        recipe_(platform_.recipe_named<EngineRecipe>(deployment_.engine).routing),
        policy_(info(routing.policy)),
        topology_(topology_of(deployment_.ep, platform_.gpu(), deployment_.gpus / deployment_.ep)),
        wide_(mixture.types.wide),
        even_(mixture.graph[1].item),
        fuses_(mixture.graph[1].fused),
        slots_(routing.experts.placements.front().slots()),
        gathers_(deployment_.dp > 1 &&
                 (!deployment_.exchanges() || routing.dispatch == Dispatch::all_gather)),
        scatters_(deployment_.exchanges() && !gathers_),
        chooses_(policy_.charged && deployment_.ep > 1 && slots_ > model_.experts),
        all_tokens_(std::accumulate(routing.tokens.begin(), routing.tokens.end(), Count{0})),
        seen_tokens_(scatters_ ? std::ranges::max(routing.tokens) : all_tokens_),
        rank_tokens_(as_size(deployment_.ep)),
        draws_(draws) {
    for (std::size_t gpu = 0; gpu < routing.tokens.size(); ++gpu)
      rank_tokens_[gpu / as_size(deployment_.gpus / deployment_.ep)] += routing.tokens[gpu];
    const Counts all = model_.expert_layers();
    for (const Count layer : mixture.layers)
      places_.push_back(std::ranges::lower_bound(all, layer) - all.begin());
    if (routing.policy == Policy::balanced) cost_ = replica_cost();
  }

  /// The nodes that are the same in every draw. Each GPU routes the tokens that it sees.
  [[nodiscard]] OperationGraph fixed_nodes(OperationGraph mixture) const {
    OperationGraph graph;
    if (gathers_) add(graph, StepPart::dispatch, over_tokens(CollectiveKind::all_gather));
    Node& router = graph.emplace_back(std::move(mixture.front()));
    router.after.clear();
    std::get<Gemm>(router.item.problem).m = seen_tokens_;
    if (scatters_) {
      add(graph, StepPart::routing,
          {Elementwise{ElementwiseKind::route, seen_tokens_, model_.experts, 1, Pass::forward,
                       true}});
      graph.back().fused = fuses_;
    }
    if (scatters_ && chooses_ && policy_.sweeps > 0) {
      add(graph, StepPart::routing,
          as_engine_runs(
              {CollectiveKind::all_reduce, deployment_.gpus, model_.experts * kCountBytes},
              platform_));
    }
    // The shared experts start with the all-gather, or after routing if there is none.
    const auto start = gathers_ ? std::vector<TaskId>() : std::vector{graph.size() - 1};
    for (Node& shared : std::span(mixture).subspan(2)) {
      shared.after = start;
      shared.priority = -1;
      graph.push_back(std::move(shared));
    }
    return graph;
  }

  /// The draws go to the layers in turn, or are spread evenly over them if there are fewer.
  Draw operator()(Count sample) const {
    const Count layers = std::ssize(places_);
    const Count place = places_[as_size(draws_ < layers ? (2 * sample + 1) * layers / (2 * draws_)
                                                        : sample % layers)];
    const ExpertPlan& plan = routing_.experts;
    const auto batch =
        plan.batches->draw(plan.load.at(place), model_, rank_tokens_, deployment_.seed,
                           sample / layers * model_.layers + place);
    Random random = batch->random;
    const Placement& placement = plan.placements[as_size(place)];
    RoutingProblem problem{batch->picks, placement, topology_, random, &cost_};
    if (!plan.shares.empty()) problem.shares = plan.shares[as_size(place)];
    const TokenMatrix routed = policy_.route(problem);

    Draw draw;
    OperationGraph& nodes = draw.nodes;
    nodes.reserve(kMostDrawnNodes);
    if (chooses_) add_choice(nodes, problem);
    const Counts traffic =
        deployment_.exchanges() ? routed.merged(placement.gpu_slots()).cells() : Counts();
    const Node slowest = share_out(routed.totals(), draw.shares);
    const auto add_rearranging = [&](bool Experts::*which) {
      Node& node = nodes.emplace_back(slowest);
      node.name = name(node.part = StepPart::permute);
      std::get<Experts>(node.item.problem).multiply = false;
      std::get<Experts>(node.item.problem).*which = true;
      node.fused = fuses_ && which == &Experts::permute;
    };
    scatters_ ? add(nodes, StepPart::dispatch, exchange(ExchangePhase::dispatch, traffic))
              : add_rearranging(&Experts::permute);
    nodes.push_back(slowest);
    if (deployment_.exchanges()) {
      add(nodes, StepPart::combine, exchange(ExchangePhase::combine, traffic));
      return draw;
    }
    add_rearranging(&Experts::unpermute);
    if (gathers_) add(nodes, StepPart::combine, over_tokens(CollectiveKind::reduce_scatter));
    return draw;
  }

 private:
  static constexpr std::size_t kMostDrawnNodes = 6;

  static void add(OperationGraph& graph, StepPart part, Case item) {
    graph.push_back({.name = std::string(name(part)), .item = std::move(item), .part = part});
  }

  void add_choice(OperationGraph& graph, const RoutingProblem& problem) const {
    Kernels kernels;
    add_routing_kernel(kernels, policy_, problem, seen_tokens_ * model_.topk, recipe_,
                       platform_.gpu());
    if (policy_.on_host) {
      graph.push_back(
          {.name = "solve on host", .part = StepPart::routing, .host_seconds = recipe_.host_solve});
    }
    // A policy that needs other GPUs' counts, or the host, cannot follow the router at once.
    const bool waits = policy_.on_host || (scatters_ && policy_.sweeps > 0);
    graph.push_back(
        {.name = "pick replicas", .part = StepPart::routing, .fused = fuses_ && !waits});
    graph.back().kernels.push_back(kernels[0]);
  }

  [[nodiscard]] Case over_tokens(CollectiveKind kind) const {
    return as_engine_runs(
        {kind, deployment_.gpus, all_tokens_ * model_.hidden * static_cast<Count>(kHalfBytes)},
        platform_);
  }

  /// Tokens go out in the type of the experts' inputs, and come back in 16 bits.
  [[nodiscard]] Case exchange(ExchangePhase phase, const Counts& traffic) const {
    const auto& even = std::get<Experts>(even_.problem);
    const bool narrow = phase == ExchangePhase::dispatch && format_of(even.dtype).quantized();
    Exchange problem{
        phase,  deployment_.gpus, 0, even.hidden, model_.topk, slots_, narrow ? even.dtype : wide_,
        traffic};
    if (model_.topk_groups < model_.expert_groups) {
      problem.groups = model_.expert_groups;
      problem.topk_groups = model_.topk_groups;
    }
    problem.hook = deployment_.micro_batches > 1;
    if (deployment_.exchange_impl.empty()) return as_engine_runs(problem, platform_);
    problem.end_to_end = true;
    return {problem, "", deployment_.exchange_impl};
  }

  /// One GPU's GEMMs and activation, without the kernels that rearrange the tokens.
  [[nodiscard]] Case experts(Counts slot_tokens, Count tokens) const {
    Case item = even_;
    item.run = {.sustained = true};
    auto& problem = std::get<Experts>(item.problem);
    problem.tokens = tokens;
    problem.experts = slots_;
    problem.local_experts = 0;
    problem.expert_tokens = std::move(slot_tokens);
    problem.permute = problem.unpermute = false;
    return item;
  }

  /// The time that one replica adds to a GPU, by its tokens, for the policy `balanced`. It is the
  /// time of many equal replicas, less the GPU's fixed cost, divided by their number.
  [[nodiscard]] ReplicaCost replica_cost() const {
    const Count replicas = std::min<Count>(model_.experts, 16);
    const auto seconds = [&](Count active, Count tokens) {
      return predict(experts(Counts(as_size(active), tokens), active * tokens), platform_)
          .estimate.seconds;
    };
    const double one = seconds(1, 1);
    ReplicaCost cost{{replicas > 1 ? (seconds(replicas, 1) - one) / real(replicas - 1) : one}};
    const double fixed = one - cost.seconds.front();
    for (Count tokens = 2; tokens <= 2 * all_tokens_; tokens *= 2) {
      cost.seconds.push_back(
          std::max((seconds(replicas, tokens) - fixed) / real(replicas), cost.seconds.back()));
    }
    return cost;
  }

  /// Fills in each GPU's share, and returns the slowest one's experts.
  Node share_out(const Counts& slot_tokens, GpuShares& shares) const {
    const Count slots = slots_ / deployment_.ep;
    const double idle_watts = platform_.machine().power.idle_watts;
    Node slowest{.name = "experts", .part = StepPart::experts};
    GpuShare& most = shares.busiest;
    double all_joules = 0;  // above idle
    double slowest_joules = 0;
    for (auto first = slot_tokens.begin(); first != slot_tokens.end(); first += slots) {
      GpuShare& share = shares.each.emplace_back();
      const Count tokens = std::accumulate(first, first + slots, Count{0});
      if (tokens == 0) continue;
      Case item = experts({first, first + slots}, all_tokens_);
      const Estimate estimate = predict(item, platform_).estimate;
      share = {real(slots - std::count(first, first + slots, 0)),
               real(tokens),
               estimate.seconds,
               0,
               estimate.joules,
               estimate.attributed};
      const double joules = share.joules - idle_watts * share.seconds;
      all_joules += joules;
      if (share.seconds > most.seconds) {
        slowest.item = std::move(item);
        slowest_joules = joules;
      }
      most = {std::max(most.active_experts, share.active_experts),
              std::max(most.tokens, share.tokens), std::max(most.seconds, share.seconds)};
    }
    if (slowest_joules > 0) slowest.gpu_share = all_joules / slowest_joules / real(deployment_.ep);
    const Count ties = std::ranges::count(shares.each, most.seconds, &GpuShare::seconds);
    for (GpuShare& share : shares.each)
      share.slowest = share.seconds == most.seconds ? 1 / real(ties) : 0;
    return slowest;
  }

  Routing routing_;
  const Deployment& deployment_;
  const Model& model_;
  const Platform& platform_;
  const RoutingRecipe& recipe_;
  const PolicyInfo& policy_;
  Topology topology_;
  DataType wide_;
  Case even_;      ///< the experts under even routing, with their types and their library
  bool fuses_;     ///< the router's kernel goes on to pick the experts and their replicas
  Count slots_;    ///< for experts and their replicas, on all GPUs
  bool gathers_;   ///< every token goes to every GPU
  bool scatters_;  ///< each token goes to its experts' GPUs. If neither, all have them already.
  bool chooses_;   ///< there are spare slots, and so a choice of replicas to pay for
  Count all_tokens_;
  Count seen_tokens_;   ///< by the router of the busiest GPU
  Counts rank_tokens_;  ///< that start on each of the ep groups of GPUs
  Count draws_;
  Counts places_;  ///< of the segment's layers, among all layers with experts
  ReplicaCost cost_;
};

}  // namespace

Plan take_mixtures(Plan& plan) {
  Plan mixtures{{}, plan.gpus, plan.conditions};
  for (Segment& layer : plan.segments) {
    if (!layer.kind.has_experts) continue;
    Segment& mixture = mixtures.segments.emplace_back(
        Segment{{}, layer.copies, layer.runs, layer.layers, layer.kind, layer.types});
    rewrite(layer.graph, [&](Node& node, OperationGraph& out) {
      (node.in_mixture ? mixture.graph : out).push_back(std::move(node));
    });
  }
  return mixtures;
}

void add_routing(Plan& mixtures, const Routing& routing) {
  double layers = 0;
  for (const Segment& mixture : mixtures.segments) layers += mixture.copies;
  for (Segment& mixture : mixtures.segments) {
    if (!std::holds_alternative<Experts>(mixture.graph[1].item.problem)) {
      throw InputError(
          fmt::format("no kernel of routed experts takes dtype '{}'", name(mixture.types.dtype)),
          "dtype");
    }
    mixture.draws = std::max<Count>(rounded(real(routing.draws) * (mixture.copies / layers)), 1);
    MixtureRouter router(mixture, routing, mixture.draws);
    mixture.graph = router.fixed_nodes(std::move(mixture.graph));
    mixture.draw = std::move(router);
  }
}

}  // namespace warpline
