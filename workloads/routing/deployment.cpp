#include "workloads/routing/deployment.hpp"

#include <fmt/core.h>

#include "workloads/kernels/attention/recipe.hpp"
#include "workloads/kernels/exchange/kernel.hpp"
#include "workloads/kernels/experts/recipe.hpp"
#include "workloads/kernels/gemm/recipe.hpp"
#include "workloads/plan/engine.hpp"

namespace warpline {
namespace {

constexpr double kMostServingGpus = 1024;

void divide_gpus(Deployment& all, const Model& model) {
  if (all.gpus == 0) all.gpus = or_else(all.tp, 1) * or_else(all.dp, 1);
  const Count usual_tp = all.dp > 0 ? all.gpus / all.dp : model.experts > 0 ? 1 : all.gpus;
  const Count tp = or_else(all.tp, or_else(usual_tp, 1));
  const Count dp = or_else(all.dp, all.gpus / tp);
  if (tp * dp != all.gpus) {
    throw InputError(all.tp > 0 && all.dp > 0
                         ? fmt::format("gpus is '{}', and tp '{}' times dp '{}' is {}", all.gpus,
                                       tp, dp, tp * dp)
                         : fmt::format("{} '{}' does not divide gpus '{}'",
                                       all.tp > 0 ? "tp" : "dp", or_else(all.tp, all.dp), all.gpus),
                     all.tp == 0   ? "dp"
                     : all.dp == 0 ? "tp"
                                   : "gpus");
  }
  if (real(all.gpus) > kMostServingGpus) {
    throw InputError(
        fmt::format("tp '{}' times dp '{}' is over {} GPUs", tp, dp, kMostServingGpus));
  }
  all.tp = tp;
  all.dp = dp;
}

}  // namespace

void Deployment::prepare(Platform& platform) const {
  platform.prepare_recipe<EngineRecipe>(engine);
  platform.prepare_recipe<GemmRecipe>(gemm_impl);
  platform.prepare_recipe<AttentionRecipe>(attention_impl);
  platform.prepare_recipe<ExpertsRecipe>(experts_impl);
  platform.prepare_recipe<ExchangeRecipe>(exchange_impl);
}

Deployment Deployment::completed(const Model& of) const {
  Deployment all = *this;
  divide_gpus(all, of);
  all.policy = policy.value_or(assignment.empty() ? Policy::eplb : Policy::file);
  if (load.empty()) all.load = skew && plan_load != "zipf" ? "zipf" : "uniform";
  if (micro_batches > 1 && (of.experts == 0 || all.dp == 1)) {
    throw InputError(
        fmt::format("micro_batches is '{}', and there is no exchange of tokens to hide: that takes "
                    "a model with experts, and a dp above 1",
                    micro_batches),
        "micro_batches");
  }
  if (of.experts == 0) {
    if (ep > 1)
      throw InputError(fmt::format("ep is '{}', and {} has no experts", ep, of.name), "ep");
    if (replication > 1) {
      throw InputError(
          fmt::format("replication is '{}', and {} has no experts", replication, of.name),
          "replication");
    }
    all.ep = 1;
    return all;
  }
  const bool routes = replication > 1 || all.policy != Policy::eplb || placement != "eplb";
  all.ep = or_else(ep, all.dp > 1 || routes ? all.gpus : 1);
  if (all.gpus % all.ep != 0)
    throw InputError(fmt::format("ep '{}' does not divide gpus '{}'", all.ep, all.gpus), "ep");
  if (dispatch == Dispatch::all_to_all && all.dp > 1 && !all.exchanges()) {
    throw InputError(fmt::format("dispatch 'all_to_all' needs ep to be gpus, {}, and not '{}'",
                                 all.gpus, all.ep),
                     "dispatch");
  }
  if (replication > 1 && all.ep == 1) {
    throw InputError(
        fmt::format("replication is '{}', and with ep 1 a replica has nowhere else to go",
                    replication),
        "replication");
  }
  if (of.expert_ffn % (all.gpus / all.ep) != 0) {
    throw InputError(fmt::format("gpus / ep, '{}', does not divide {}'s {}, {}", all.gpus / all.ep,
                                 of.name, of.name_of_key("expert_ffn"), of.expert_ffn),
                     "ep");
  }
  return all;
}

const Schema<Deployment>& Deployment::schema() {
  using D = Deployment;
  constexpr Rule kGpus = automatic(between(1, kMostServingGpus));
  static const auto schema =
      Schema<D>()
          .add("model", &D::model,
               "a preset, a TOML file, or a Hugging Face config.json or its folder", required({}))
          .add("dtype", &D::dtype, "type of the linear layers (default the model's own)",
               {.optional = true})
          .add("kv_dtype", &D::kv_dtype,
               "type of the KV cache (default fp8 if dtype is fp8, else the model's own)",
               {.optional = true})
          .add("gpus", &D::gpus, "GPUs in all (default tp x dp)", kGpus)
          .add("tp", &D::tp, "tensor-parallel degree (default 1 with experts, else all GPUs)",
               kGpus)
          .add("dp", &D::dp, "data-parallel replicas, each with its own requests", kGpus)
          .add("ep", &D::ep,
               "expert-parallel degree (default all GPUs, but 1 in serve with one replica and no "
               "routing option)",
               kGpus)
          .add("replication", &D::replication, "expert slots per expert (default 1)",
               automatic(between(1, 64)))
          .add("policy", &D::policy, "how a token picks an expert's replica", {.optional = true})
          .add("dispatch", &D::dispatch, "how tokens reach experts (default set by policy)",
               {.optional = true})
          .add("placement", &D::placement,
               "expert placement: eplb, hierarchical, contiguous, shuffled or a file")
          .add("assignment", &D::assignment, "a file of experts and their GPUs, for policy file",
               automatic())
          .add("load", &D::load,
               "how often each expert is picked: uniform, zipf or a file (default uniform, or zipf "
               "with a skew)",
               automatic())
          .add("plan_load", &D::plan_load, "the load that EPLB plans for (default load)",
               automatic())
          .add("skew", &D::skew, "exponent of a zipf load (default 1)",
               {.max = 4, .optional = true})
          .add("seed", &D::seed, "random seed", between(0, 9e15))
          .add("draws", &D::draws, "random batches to draw, cycling through the MoE layers",
               automatic(between(1, 1e6)))
          .add("streams", &D::streams, "CUDA streams; 2 is the same as overlap_shared",
               between(1, 2))
          .add("engine", &D::engine,
               "the serving engine: vllm, sglang, trtllm or a file; batching is the steady state")
          .add("gemm_impl", &D::gemm_impl, "recipe of the linear layers", automatic())
          .add("attention_impl", &D::attention_impl, "recipe of attention", automatic())
          .add("experts_impl", &D::experts_impl,
               "recipe of the routed experts (default what a tuned engine runs)", automatic())
          .add("exchange_impl", &D::exchange_impl,
               "recipe of dispatch and combine (default what a tuned engine runs)", automatic())
          .add("weight_dtype", &D::weight_dtype,
               "type of the linear layers' weights, which are widened to dtype", {.optional = true})
          .nest("", &D::switches, Switches::schema())
          .add("micro_batches", &D::micro_batches,
               "2 halves the batch, and each half hides the other's dispatch and combine",
               between(1, 2));
  return schema;
}

}  // namespace warpline
