#include "workloads/plan/routing.hpp"

#include <algorithm>

#include "workloads/kernels/collective/operation.hpp"
#include "workloads/routing/sampler.hpp"

namespace warpline {
namespace {

constexpr RunConditions kServing{.sustained = true};
constexpr Count kCountBytes = 4;

/// Tasks in one stream, and others beside them, each with the part that its time belongs to.
struct LayerGraph {
  std::vector<Task> tasks;
  std::vector<StepPart> parts;

  void add(StepPart part, Task task) {
    tasks.push_back(std::move(task));
    parts.push_back(part);
  }
};

/// The GPUs meet at the dispatch and at the combine, so each part takes as long as on its slowest.
class MixtureTimer {
 public:
  MixtureTimer(const MixtureContext& context, Policy policy, Dispatch dispatch)
      : context_(context),
        deployment_(context.deployment),
        model_(context.model),
        platform_(context.platform),
        recipe_(platform_.recipe_named<EngineRecipe>(deployment_.engine).routing),
        policy_(info(policy)),
        topology_(deployment_.ep, platform_.gpu().nvlink, deployment_.gpus / deployment_.ep),
        gathers_(deployment_.dp > 1 &&
                 (!deployment_.exchanges() || dispatch == Dispatch::all_gather)),
        scatters_(deployment_.exchanges() && !gathers_),
        all_tokens_(std::accumulate(context.tokens.begin(), context.tokens.end(), Count{0})),
        seen_tokens_(scatters_ ? std::ranges::max(context.tokens) : all_tokens_),
        rank_tokens_(as_size(deployment_.ep)) {
    for (std::size_t gpu = 0; gpu < context.tokens.size(); ++gpu)
      rank_tokens_[gpu / as_size(deployment_.gpus / deployment_.ep)] += context.tokens[gpu];
    if (policy == Policy::balanced) cost_ = replica_cost();
    add_fixed_tasks();
  }

  MixtureTimes draw(Count layer, Count repeat) {
    const ExpertPlan& plan = context_.plan;
    Random random(deployment_.seed, repeat * model_.layers + layer);
    const TokenMatrix picks = draw_picks(plan.load.at(layer), model_, rank_tokens_, random);
    const Placement& placement = plan.placements[as_size(layer)];
    RoutingProblem problem{picks, placement, topology_, random, &cost_};
    if (!plan.shares.empty()) problem.shares = plan.shares[as_size(layer)];
    const TokenMatrix routed = policy_.route(problem);

    MixtureTimes times;
    Case slowest = share_out(routed.totals(), times);
    std::get<Experts>(slowest.problem).permute = !scatters_;
    std::get<Experts>(slowest.problem).unpermute = !deployment_.exchanges();
    graph_.tasks.resize(fixed_tasks_);
    graph_.parts.resize(fixed_tasks_);
    if (chooses()) add_routing(problem);
    const Counts traffic = routed.merged(placement.gpu_slots()).cells();
    if (scatters_) add(StepPart::dispatch, exchange(ExchangePhase::dispatch, traffic));
    const TaskId products = graph_.tasks.size();
    add(StepPart::experts, slowest);
    if (deployment_.dp > 1) {
      add(StepPart::combine, deployment_.exchanges() ? exchange(ExchangePhase::combine, traffic)
                                                     : over_tokens(CollectiveKind::reduce_scatter));
    }

    const Timeline timeline = schedule(graph_.tasks, platform_.machine(), kServing);
    for (TaskId id = 0; id < graph_.tasks.size(); ++id) {
      if (graph_.parts[id] != StepPart::ffn)
        times.seconds[graph_.parts[id]] += timeline.tasks[id].seconds();
    }
    if (!scatters_) {
      const double around = timeline.tasks[products].alone.seconds - times.busiest.seconds;
      times.seconds += {{StepPart::permute, around}, {StepPart::experts, -around}};
    }
    if (context_.block.shared.end > 0)
      times.seconds[StepPart::ffn] = std::max(0.0, timeline.seconds - times.seconds.sum());
    if (chooses() && policy_.on_host) times.seconds[StepPart::routing] += recipe_.host_solve;
    return times;
  }

 private:
  /// With no spare slots there is no choice to pay for.
  [[nodiscard]] bool chooses() const {
    return policy_.charged && deployment_.ep > 1 &&
           context_.plan.placements.front().slots() > model_.experts;
  }

  void add(StepPart part, const Case& item) {
    graph_.add(part, task_of({std::string(name(part)), item}, platform_));
  }

  /// Those that are the same in every draw. Each GPU routes the tokens that it sees.
  void add_fixed_tasks() {
    const Block& block = context_.block;
    if (gathers_) add(StepPart::dispatch, over_tokens(CollectiveKind::all_gather));
    Case router = block.graph[block.routed.first].item;
    std::get<Gemm>(router.problem).m = seen_tokens_;
    add(StepPart::routing, router);
    if (scatters_) {
      add(StepPart::routing, {Elementwise{ElementwiseKind::route, seen_tokens_, model_.experts, 1,
                                          Pass::forward, true}});
      if (policy_.sweeps > 0 && chooses()) {
        add(StepPart::routing, as_engine_runs({CollectiveKind::all_reduce, deployment_.gpus,
                                               model_.experts * kCountBytes},
                                              platform_));
      }
    }
    // The shared experts start with the dispatch, or straight after routing if there is none.
    const std::vector<TaskId> start =
        gathers_ ? std::vector<TaskId>() : std::vector{graph_.tasks.size() - 1};
    for (TaskId id = block.shared.first; id < block.shared.end; ++id) {
      const Node& node = block.graph[id];
      graph_.add(StepPart::ffn,
                 task_of({node.name, node.item, start, deployment_.streams - 1, -1}, platform_));
    }
    fixed_tasks_ = graph_.tasks.size();
  }

  void add_routing(const RoutingProblem& problem) {
    Kernels kernels;
    add_routing_kernel(kernels, policy_, problem, seen_tokens_ * model_.topk, recipe_,
                       platform_.gpu());
    graph_.add(StepPart::routing, {"pick replicas", {kernels[0]}});
  }

  [[nodiscard]] Case over_tokens(CollectiveKind kind) const {
    return as_engine_runs(
        {kind, deployment_.gpus, all_tokens_ * model_.hidden * static_cast<Count>(kHalfBytes)},
        platform_);
  }

  /// Tokens go out in the experts' type, and come back in 16 bits.
  [[nodiscard]] Case exchange(ExchangePhase phase, const Counts& traffic) const {
    const Block& block = context_.block;
    const bool narrow = phase == ExchangePhase::dispatch && format_of(block.dtype).quantized();
    return {Exchange{phase, deployment_.gpus, 0, model_.hidden, model_.topk,
                     context_.plan.placements.front().slots(),
                     narrow ? block.dtype : block.wide_type, traffic}};
  }

  /// The products and what lies between them.
  [[nodiscard]] Case experts(Counts slot_tokens, Count tokens) const {
    return {Experts{.tokens = tokens,
                    .hidden = model_.hidden,
                    .ffn = model_.expert_ffn / (deployment_.gpus / deployment_.ep),
                    .topk = model_.topk,
                    .experts = context_.plan.placements.front().slots(),
                    .dtype = context_.block.dtype,
                    .expert_tokens = std::move(slot_tokens),
                    .gated = model_.gated,
                    .permute = false,
                    .unpermute = false},
            "", deployment_.experts_impl, kServing};
  }

  /// From a GPU that runs many replicas of like size, less one that runs a single token.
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
  Case share_out(const Counts& slot_tokens, MixtureTimes& times) const {
    const Count slots = std::ssize(slot_tokens) / deployment_.ep;
    Case slowest;
    for (auto first = slot_tokens.begin(); first != slot_tokens.end(); first += slots) {
      GpuShare& share = times.gpus.emplace_back();
      share.tokens = real(std::accumulate(first, first + slots, Count{0}));
      if (share.tokens == 0) continue;
      share.active_experts = real(slots - std::count(first, first + slots, 0));
      Case item = experts({first, first + slots}, all_tokens_);
      share.seconds = predict(item, platform_).estimate.seconds;
      GpuShare& most = times.busiest;
      if (share.seconds > most.seconds) slowest = std::move(item);
      most = {std::max(most.active_experts, share.active_experts),
              std::max(most.tokens, share.tokens), std::max(most.seconds, share.seconds)};
    }
    const Count ties = std::ranges::count(times.gpus, times.busiest.seconds, &GpuShare::seconds);
    for (GpuShare& share : times.gpus)
      share.slowest = share.seconds == times.busiest.seconds ? 1 / real(ties) : 0;
    return slowest;
  }

  const MixtureContext& context_;
  const Deployment& deployment_;
  const Model& model_;
  const Platform& platform_;
  const RoutingRecipe& recipe_;
  const PolicyInfo& policy_;
  Topology topology_;
  bool gathers_;   ///< every token goes to every GPU
  bool scatters_;  ///< each goes to its replicas; if neither, all GPUs have them already
  Count all_tokens_;
  Count seen_tokens_;   ///< by the router of the busiest GPU
  Counts rank_tokens_;  ///< that start on each of the ep groups of GPUs
  ReplicaCost cost_;
  LayerGraph graph_;
  std::size_t fixed_tasks_ = 0;
};

}  // namespace

const Choices& choices_of(StepPart /*tag*/) {
  static const Choices choices{{"attention", "all_reduce", "ffn", "routing", "dispatch", "permute",
                                "experts", "combine", "head", "host"}};
  return choices;
}

void GpuShare::add(const GpuShare& other, double weight) {
  active_experts += other.active_experts * weight;
  tokens += other.tokens * weight;
  seconds += other.seconds * weight;
  slowest += other.slowest * weight;
}

void MixtureTimes::add(const MixtureTimes& other, double weight) {
  seconds += other.seconds * weight;
  busiest.add(other.busiest, weight);
  gpus.resize(std::max(gpus.size(), other.gpus.size()));
  for (std::size_t gpu = 0; gpu < other.gpus.size(); ++gpu) gpus[gpu].add(other.gpus[gpu], weight);
}

MixtureTimes time_mixture(const MixtureContext& context, Policy policy, Dispatch dispatch,
                          std::span<const Count> layers, Count draws) {
  MixtureTimer timer(context, policy, dispatch);
  const Count count = std::ssize(layers);
  MixtureTimes mean;
  for (Count draw = 0; draw < draws; ++draw) {
    const Count place = draws < count ? (2 * draw + 1) * count / (2 * draws) : draw % count;
    mean.add(timer.draw(layers[as_size(place)], draw / count), 1 / real(draws));
  }
  return mean;
}

}  // namespace warpline
