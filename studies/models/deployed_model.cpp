#include "studies/models/deployed_model.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "workloads/plan/engine_kernels.hpp"
#include "workloads/plan/micro_batches.hpp"
#include "workloads/plan/sharding.hpp"

namespace warpline {
namespace {

constexpr double kMostPairs = 1 << 28;  // token-expert pairs in a draw; bounds the running time

/// Half of the decoding sequences, and half of each chunk of a prompt.
StepShape micro_batch_of(const StepShape& shape) {
  // The two halves of a chunk end half a chunk apart, and this is their mean.
  return {ceil_div(shape.decoding, 2),
          shape.context,
          shape.chunks,
          ceil_div(shape.chunk_len, 2),
          or_else(shape.chunk_context, shape.chunk_len) - shape.chunk_len / 4,
          shape.decode_len};
}

}  // namespace

void MixtureTimes::add(const MixtureTimes& other, double weight) {
  GpuShares sum{busiest, gpus};
  sum.add({other.busiest, other.gpus}, weight);
  *this = {seconds + other.seconds * weight, sum.busiest, sum.each};
}

DeployedModel::DeployedModel(const Deployment& deployment, const Model& model,
                             const Platform& platform, ModelShare share)
    : deployment_(deployment.completed(model)),
      model_(model),
      platform_(platform),
      engine_(platform.recipe_named<EngineRecipe>(deployment.engine)),
      switches_(deployment.switches.or_else(engine_.switches)),
      drafts_(share.drafts),
      stage_share_(real(ceil_div(model.layers, share.stages)) / real(model.layers)) {
  const bool has_experts = !model.expert_layers().empty();
  if (has_experts) experts_ = plan_experts(deployment_, model, domain_link_spec(platform.gpu()));
  Plan one_token = lowered({.decoding = 1, .context = 1});
  for (const Segment& segment : one_token.segments) {
    if (!segment.layers.empty() && (segment.kind.has_experts || !has_experts))
      types_ = segment.types;
  }
  warnings_ = experts_.warnings;
  warnings_.insert(warnings_.end(), one_token.warnings.begin(), one_token.warnings.end());
  if (drafts_) one_token.segments.pop_back();
  memory_ = Memory(one_token);
  if (weight_bytes() <= platform.gpu().dram.size) return;
  throw InputError(
      fmt::format("{}'s weights do not fit: in {} with gpus '{}' and tp '{}'{} they take {:.1f} GB "
                  "of each GPU, "
                  "and {} has {:.1f} GB",
                  model.name, name(dtype()), deployment_.gpus, deployment_.tp,
                  replication() > 1 ? fmt::format(", at replication '{}',", replication()) : "",
                  weight_bytes() / kGiga, platform.name(), platform.gpu().dram.size / kGiga));
}

double DeployedModel::replication() const {
  return experts_.placements.empty()
             ? 1
             : real(experts_.placements.front().slots()) / real(model_.experts);
}

std::optional<Dispatch> DeployedModel::dispatch_for(Policy policy) const {
  if (!in_lockstep() || deployment_.dp == 1) return std::nullopt;
  if (!deployment_.exchanges()) return Dispatch::all_gather;
  const Dispatch own = info(policy).dispatch;
  return deployment_.dispatch.value_or(
      own == Dispatch::all_gather ? own : engine_.dispatch.value_or(own));
}

double DeployedModel::free_bytes() const {
  return platform_.gpu().dram.size * engine_.memory_share - engine_.reserved - weight_bytes();
}

Job DeployedModel::job_for(const StepShape& shape) const {
  const Deployment& all = deployment_;
  return {
      .parallelism = {all.tp, all.dp, all.ep, all.gpus / all.ep,
                      experts_.placements.empty() ? 0 : experts_.placements.front().slots()},
      .batch = {.prompts = {ceil_div(shape.chunks, all.dp), shape.chunk_len,
                            or_else(shape.chunk_context, shape.chunk_len)},
                .decoding = {ceil_div(shape.decoding, all.dp), shape.decode_len, shape.context},
                .busy_replicas =
                    std::min(1.0, real(std::max(shape.decoding, shape.chunks)) / real(all.dp))},
      .precision = {.dtype = all.dtype, .kv_dtype = all.kv_dtype, .weight_dtype = all.weight_dtype},
      .libraries = {all.gemm_impl, all.attention_impl, all.streams - 1},
      .switches = switches_,
      .drafts = drafts_};
}

Plan DeployedModel::lowered(const StepShape& shape) const {
  Plan plan = lower_model(model_, job_for(shape));
  add_tensor_collectives(plan, deployment_.tp);
  choose_kernels(plan);
  return plan;
}

void DeployedModel::choose_kernels(Plan& plan) const {
  use_engine_kernels(plan, platform_, {deployment_.experts_impl, engine_.fp8_gemm_impl});
}

void DeployedModel::launch_as_engine(Plan& plan) const {
  if (switches_.dependent_launch.value_or(false))
    add_dependent_launch(plan, engine_.launch_overlap, platform_);
}

DeployedModel::UnroutedStep DeployedModel::unrouted(const StepShape& shape) const {
  UnroutedStep step{.rest = lowered(shape), .routed = shape};
  if (deployment_.micro_batches == 1) {
    step.mixtures = take_mixtures(step.rest);
  } else {
    std::erase_if(step.rest.segments, [](const Segment& layer) { return layer.kind.has_experts; });
    step.routed = micro_batch_of(shape);
    step.micro_batch = lowered(step.routed);
    step.mixtures = take_mixtures(step.micro_batch);
  }
  const Count replicas = deployment_.dp;
  add_host_work(step.rest, engine_,
                ceil_div(shape.chunks, replicas) + ceil_div(shape.decoding, replicas));
  launch_as_engine(step.rest);
  return step;
}

Plan DeployedModel::routed(const UnroutedStep& step, Policy policy, Dispatch dispatch,
                           Count draws) const {
  const StepShape& shape = step.routed;
  Counts tokens;
  for (Count replica = 0; replica < deployment_.dp; ++replica) {
    const Count own = share_of(shape.decoding, replica, deployment_.dp) * shape.decode_len +
                      share_of(shape.chunks, replica, deployment_.dp) * shape.chunk_len;
    for (Count gpu = 0; gpu < deployment_.tp; ++gpu)
      tokens.push_back(share_of(own, gpu, deployment_.tp));
  }
  Plan plan = step.mixtures;
  add_routing(
      plan, {deployment_, model_, platform_, experts_, std::move(tokens), policy, dispatch, draws});
  if (deployment_.micro_batches > 1) overlap_micro_batches(plan, step.micro_batch);
  launch_as_engine(plan);
  return plan;
}

std::optional<DeployedModel::RoutedCost> DeployedModel::route(const UnroutedStep& step,
                                                              Policy policy, Count draws) const {
  if (!in_lockstep()) return std::nullopt;
  if (real(step.routed.tokens()) * real(model_.topk) > kMostPairs) {
    throw InputError(fmt::format(
        "a step of '{}' tokens is too large: it may have 2^28 token-expert pairs at most",
        step.routed.tokens()));
  }
  if (policy == Policy::file && experts_.shares.empty())
    throw InputError("policy 'file' needs an assignment: a file of experts and their GPUs",
                     "assignment");
  std::optional<RoutedCost> fastest;
  const auto attempt = [&](Policy rule, Dispatch dispatch) {
    PlanCost trial =
        schedule(routed(step, rule, dispatch, or_else(deployment_.draws, draws)), platform_);
    if (!fastest || trial.seconds < fastest->cost.seconds)
      fastest = {std::move(trial), rule, dispatch};
  };
  if (policy != Policy::fastest) {
    attempt(policy, dispatch_for(policy).value_or(Dispatch::all_to_all));
    return fastest;
  }
  for (const Policy rule : kFastestAmong) {
    attempt(rule, deployment_.dispatch.value_or(Dispatch::all_to_all));
    if (!deployment_.dispatch && deployment_.exchanges()) attempt(rule, Dispatch::all_gather);
  }
  return fastest;
}

StepTimes DeployedModel::step(const StepShape& shape, Policy policy, Count draws) const {
  const UnroutedStep plans = unrouted(shape);
  std::optional<RoutedCost> mixtures = route(plans, policy, draws);
  Cost cost = schedule(plans.rest, platform_);
  StepTimes times;
  if (mixtures) {
    PlanCost& routed_cost = mixtures->cost;
    cost.add(routed_cost);
    times.layer = {routed_cost.parts * (1 / real(std::ssize(experts_.placements))),
                   routed_cost.shares.busiest, std::move(routed_cost.shares.each)};
    times.policy = mixtures->policy;
    if (deployment_.dp > 1)
      times.dispatch = deployment_.exchanges() ? mixtures->dispatch : Dispatch::all_gather;
  }
  times.parts = cost.parts;
  times.limiters = cost.limiters;
  times.joules = cost.joules;
  return times;
}

double DeployedModel::launches(const StepShape& shape) const {
  double launches = 0;
  for (const Segment& segment : lowered(shape).segments) {
    for (const Node& node : segment.graph) {
      const Kernels kernels = predict_alone(node, platform_, {}).lowered.kernels;
      launches += segment.copies * real(std::ranges::count(kernels, false, &Kernel::fused));
    }
  }
  return launches;
}

Cost DeployedModel::cost_for(WorkFor work, const StepShape& shape) const {
  Plan plan = lower_model(model_, job_for(shape));
  add_tensor_collectives(plan, deployment_.tp);
  for (Segment& segment : plan.segments) {
    rewrite(segment.graph, [&](Node& node, OperationGraph& out) {
      if (node.work_for == work && !node.in_mixture) out.push_back(std::move(node));
    });
  }
  choose_kernels(plan);
  launch_as_engine(plan);
  return schedule(plan, platform_);
}

Cost DeployedModel::mixtures_cost(const StepShape& shape, Policy policy, Count draws) const {
  const std::optional<RoutedCost> mixtures = route(unrouted(shape), policy, draws);
  if (!mixtures) return {};
  Cost cost = mixtures->cost;
  if (deployment_.micro_batches == 1) return cost;
  // Micro-batches are scheduled as whole layers, whose other operations cost_for() counts.
  Plan others = lowered(shape);
  take_mixtures(others);
  std::erase_if(others.segments, [](const Segment& layer) { return !layer.kind.has_experts; });
  launch_as_engine(others);
  cost.add(schedule(others, platform_), -1);
  return cost;
}

Plan DeployedModel::plan(const StepShape& shape, Policy used,
                         std::optional<Dispatch> dispatch) const {
  UnroutedStep plans = unrouted(shape);
  Plan mixtures = routed(plans, used, dispatch.value_or(Dispatch::all_to_all), 1);
  std::ranges::move(mixtures.segments, std::back_inserter(plans.rest.segments));
  return std::move(plans.rest);
}

std::string describe_layout(const Deployment& deployment, const Model& model) {
  return fmt::format("tp {}, dp {}{}", deployment.tp, deployment.dp,
                     model.experts > 0 ? fmt::format(", ep {}", deployment.ep) : "");
}

std::string serving_part_columns() {
  std::string names;
  for (const StepPart part : kServingParts)
    names += fmt::format("{}{}_ms", names.empty() ? "" : " ", name(part));
  return names;
}

}  // namespace warpline
