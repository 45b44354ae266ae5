#include "studies/models/deployed_model.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "workloads/plan/sharding.hpp"

namespace warpline {
namespace {

constexpr double kMostPairs = 1 << 28;  // drawn at once, which bounds a step's running time

}  // namespace

void MixtureTimes::add(const MixtureTimes& other, double weight) {
  GpuShares sum{busiest, gpus};
  sum.add({other.busiest, other.gpus}, weight);
  *this = {seconds + other.seconds * weight, sum.busiest, sum.each};
}

DeployedModel::DeployedModel(const Deployment& deployment, const Model& model,
                             const Platform& platform)
    : deployment_(deployment.completed(model)),
      model_(model),
      platform_(platform),
      engine_(platform.recipe_named<EngineRecipe>(deployment.engine)) {
  if (!model.expert_layers().empty())
    experts_ = plan_experts(deployment_, model, domain_link_spec(platform.gpu()));
  const Plan one_token = lower_model(model, job_for({.decoding = 1, .context = 1}));
  for (const Segment& segment : one_token.segments) {
    platform.require(segment.types.dtype);
    if (!segment.layers.empty()) types_ = segment.types;
  }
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

double DeployedModel::free_bytes() const {
  return platform_.gpu().dram.size * engine_.memory_share - engine_.reserved - weight_bytes();
}

Job DeployedModel::job_for(const StepShape& shape) const {
  const Deployment& all = deployment_;
  return {.parallelism = {all.tp, all.dp, all.ep, all.gpus / all.ep,
                          experts_.placements.empty() ? 0 : experts_.placements.front().slots()},
          .batch = {.prompts = {ceil_div(shape.chunks, all.dp), shape.chunk_len,
                                or_else(shape.chunk_context, shape.chunk_len)},
                    .decoding = {ceil_div(shape.decoding, all.dp), 1, shape.context},
                    .busy_replicas =
                        std::min(1.0, real(std::max(shape.decoding, shape.chunks)) / real(all.dp))},
          .precision = {all.dtype, all.kv_dtype},
          .libraries = {all.gemm_impl, all.attention_impl, all.streams - 1}};
}

Plan DeployedModel::unrouted_plan(const StepShape& shape) const {
  const Job job = job_for(shape);
  Plan plan = lower_model(model_, job);
  add_tensor_collectives(plan, deployment_.tp);
  run_by_engine(plan, engine_, job.batch.prompts.count + job.batch.decoding.count, platform_);
  return plan;
}

Routing DeployedModel::routing(const StepShape& shape, Policy policy, Dispatch dispatch,
                               Count draws) const {
  Counts tokens;
  for (Count replica = 0; replica < deployment_.dp; ++replica) {
    const Count own = share_of(shape.decoding, replica, deployment_.dp) +
                      share_of(shape.chunks, replica, deployment_.dp) * shape.chunk_len;
    for (Count gpu = 0; gpu < deployment_.tp; ++gpu)
      tokens.push_back(share_of(own, gpu, deployment_.tp));
  }
  return {deployment_, model_, platform_, experts_, std::move(tokens), policy, dispatch, draws};
}

StepTimes DeployedModel::step(const StepShape& shape, Policy policy, Count draws) const {
  if (real(shape.tokens()) * real(std::max<Count>(model_.topk, 1)) > kMostPairs) {
    throw InputError(fmt::format(
        "a step of '{}' tokens is too large: it may have 2^28 token-expert pairs at most",
        shape.tokens()));
  }
  if (policy == Policy::file && experts_.shares.empty() && !experts_.placements.empty())
    throw InputError("policy 'file' needs an assignment: a file of experts and their GPUs",
                     "assignment");
  Plan rest = unrouted_plan(shape);
  const Plan mixtures = take_mixtures(rest);
  Cost cost = schedule(rest, platform_);

  StepTimes times;
  std::optional<PlanCost> fastest;
  const auto attempt = [&](Policy rule, Dispatch dispatch) {
    Plan routed = mixtures;
    add_routing(routed, routing(shape, rule, dispatch, or_else(deployment_.draws, draws)));
    PlanCost trial = schedule(routed, platform_);
    if (fastest && trial.seconds >= fastest->seconds) return;
    fastest = std::move(trial);
    times.policy = rule;
    if (deployment_.dp > 1)
      times.dispatch = deployment_.exchanges() ? dispatch : Dispatch::all_gather;
  };
  if (in_lockstep() && policy != Policy::fastest) {
    attempt(policy, deployment_.dispatch.value_or(info(policy).dispatch));
  } else if (in_lockstep()) {
    for (const Policy rule : kFastestAmong) {
      attempt(rule, deployment_.dispatch.value_or(Dispatch::all_to_all));
      if (!deployment_.dispatch && deployment_.exchanges()) attempt(rule, Dispatch::all_gather);
    }
  }
  if (fastest) {
    cost.add(*fastest);
    times.layer = {fastest->parts * (1 / real(std::ssize(experts_.placements))),
                   fastest->shares.busiest, std::move(fastest->shares.each)};
  }
  times.parts = cost.parts;
  times.limiters = cost.limiters;
  times.joules = cost.joules;
  return times;
}

Plan DeployedModel::plan(const StepShape& shape, Policy used,
                         std::optional<Dispatch> dispatch) const {
  Plan whole = unrouted_plan(shape);
  Plan mixtures = take_mixtures(whole);
  add_routing(mixtures, routing(shape, used, dispatch.value_or(Dispatch::all_to_all), 1));
  std::ranges::move(mixtures.segments, std::back_inserter(whole.segments));
  return whole;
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
