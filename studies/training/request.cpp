#include "studies/training/request.hpp"

#include <fmt/core.h>

#include "models/long_run.hpp"
#include "studies/models/model_study.hpp"
#include "workloads/kernels/attention/recipe.hpp"
#include "workloads/kernels/gemm/recipe.hpp"
#include "workloads/training/expert_parallel.hpp"

namespace warpline {
namespace {

constexpr Count kMostSequences = 1 << 24;

std::shared_ptr<const Platform> with_network(const TrainRequest& request,
                                             const Platform& platform) {
  const double bandwidth = request.network_bandwidth;
  if (bandwidth == 0 || bandwidth == platform.gpu().network.bandwidth) return nullptr;
  auto changed = std::make_shared<Platform>(platform);
  changed->set(changed->key("network.bandwidth"), bandwidth);
  return changed;
}

/// The platform as the slowest of `gpus` hot GPUs. For changed hardware, the base GPU that its
/// kernels are tuned from is slowed in the same way.
std::shared_ptr<const Platform> slowest_of(const Platform& platform, Count gpus) {
  std::shared_ptr<const Hardware> base;
  if (platform.base() != nullptr)
    base = std::make_shared<const Hardware>(slowest_when_hot(platform.base()->spec, gpus));
  return std::make_shared<const Platform>(
      platform.on(Hardware(slowest_when_hot(platform.gpu(), gpus), base)));
}

const Framework& framework_of(const TrainingRun& run, const Platform& platform) {
  const std::string_view name = run.framework.empty() ? kIdealFramework : run.framework;
  return platform.recipe_named<Framework>(name);
}

[[noreturn]] void refuse_batch(const TrainRequest& request, Count batch, Count multiple) {
  const Count below = batch / multiple * multiple;
  throw InputError(
      fmt::format("batch '{}' is not a multiple of dp '{}'{}; {}{} would be", batch, request.dp,
                  request.micro_batch > 0
                      ? fmt::format(" times micro_batch '{}'", request.micro_batch)
                      : "",
                  below > 0 ? fmt::format("{} or ", below) : "", below + multiple),
      "batch");
}

TrainingLayout layout_of(const TrainRequest& request, const Framework& framework) {
  if (request.seq_len == 0)
    throw MissingInput("seq_len is missing: give the tokens of a sequence", "seq_len");
  const Count batch = or_else(request.batch, request.dp);
  const Count multiple = request.dp * or_else(request.micro_batch, 1);
  if (batch % multiple != 0) refuse_batch(request, batch, multiple);
  const Count micro_batch = or_else(request.micro_batch, request.pp > 1 ? 1 : batch / request.dp);
  return {.tp = request.tp,
          .cp = request.cp,
          .dp = request.dp,
          .pp = request.pp,
          .vpp = request.vpp,
          .ep = request.ep,
          .sp = request.tp > 1 && request.sp.value_or(framework.sp),
          .zero = request.zero.value_or(framework.zero),
          .shard_group = request.shard_group,
          .recompute = request.recompute,
          .cp_comm = request.cp_comm,
          .schedule = request.schedule,
          .stage_layers = request.stage_layers,
          .seq_len = request.seq_len,
          .micro_batch = micro_batch,
          .passes = batch / (request.dp * micro_batch)};
}

Precision precision_of(const TrainRequest& request, const Model& model, const Platform& platform) {
  Precision precision{training_type(model, request.run.dtype, platform.gpu())};
  const DataType dtype = linear_type(model, precision);
  platform.require(dtype);
  precision.kv_dtype = dtype == DataType::fp16 ? DataType::fp16 : DataType::bf16;
  if (!format_of(dtype).quantized()) return precision;
  precision.first_wide = request.first_bf16.value_or(is_fp4(dtype) ? model.first_bf16 : 0);
  precision.last_wide = request.last_bf16.value_or(is_fp4(dtype) ? model.last_bf16 : 0);
  if (precision.first_wide + precision.last_wide <= model.layers) return precision;
  throw InputError(fmt::format("first_bf16 '{}' and last_bf16 '{}' are more than {}'s {} layers",
                               precision.first_wide, precision.last_wide, model.name, model.layers),
                   "first_bf16");
}

TrainingRecipe recipe_of(const TrainRequest& request, const Platform& platform) {
  TrainingRecipe recipe = platform.recipe_named<TrainingRecipe>(request.run.recipe);
  recipe.hadamard = request.hadamard.value_or(recipe.hadamard);
  recipe.square_weights = request.square_weights.value_or(recipe.square_weights);
  recipe.stochastic = request.stochastic.value_or(recipe.stochastic);
  recipe.fused = request.fused.value_or(recipe.fused);
  return recipe;
}

TrainingJob job_of(const Model& model, const TrainRequest& request, const Platform& platform) {
  const TrainingRun& run = request.run;
  const Framework& framework = framework_of(run, platform);
  std::string attention =
      run.attention_impl.empty() ? framework.attention_impl : run.attention_impl;
  const bool is_unfused = lowercase(attention) == kUnfusedAttention;
  if (is_unfused) attention = kUnfusedAttention;
  return {
      .model = model,
      .platform = platform,
      .framework = framework,
      .layout = layout_of(request, framework),
      .precision = precision_of(request, model, platform),
      .libraries = {run.gemm_impl, attention},
      .recipe = recipe_of(request, platform),
      .quantize_impl = run.quantize_impl,
      // The models that were trained with unfused attention had dropout, as GPT-3 did.
      .dropout = request.dropout.value_or(is_unfused ? DropoutWay::sequential : DropoutWay::none)};
}

Schema<TrainRequest> layout_fields() {
  using T = TrainRequest;
  constexpr Rule kWays = between(1, 1024);
  return Schema<T>()
      .add("tp", &T::tp, "tensor parallelism: GPUs that share each layer's weights", kWays)
      .add("dp", &T::dp, "data parallelism: replicas, each with sequences of its own",
           between(1, kMostGpus))
      .add("pp", &T::pp, "pipeline stages; the job has tp x cp x dp x pp GPUs",
           between(1, kMostStages))
      .add("vpp", &T::vpp, "chunks of layers on each stage; above 1, the schedule is interleaved",
           between(1, kMostChunks))
      .add("cp", &T::cp, "context parallelism: GPUs that share each sequence", between(1, 256))
      .add("ep", &T::ep, "expert parallelism: GPUs of a stage that divide a layer's experts", kWays)
      .add("sp", &T::sp,
           "sequence parallelism: tp's GPUs also divide the norms and residuals (default the "
           "framework's)",
           {.optional = true})
      .add("zero", &T::zero,
           "ZeRO stage: 0 shards nothing, 1 the optimiser's state, 2 the gradients too, 3 the "
           "weights too, as FSDP does (default the framework's, or 1)",
           {.max = 3, .optional = true})
      .add("shard_group", &T::shard_group,
           "hybrid sharding: GPUs in each ZeRO group (default cp x dp)",
           automatic(between(1, kMostGpus)))
      .add("recompute", &T::recompute,
           "activation recomputation: how much of each layer's forward pass runs a second time")
      .add("cp_comm", &T::cp_comm, "how context-parallel GPUs exchange keys and values")
      .add("schedule", &T::schedule, "the order of a pipeline's passes")
      .add("stage_layers", &T::stage_layers,
           "layers in each of the pp x vpp chunks (default the framework's rule)", automatic());
}

Schema<TrainRequest> precision_fields() {
  using T = TrainRequest;
  constexpr Rule kOptional{.optional = true};
  constexpr Rule kLayers{.max = 1e6, .optional = true};
  return Schema<T>()
      .add("hadamard", &T::hadamard, "FP4: transform the inputs of weight gradients", kOptional)
      .add("square_weights", &T::square_weights, "FP4: weights have 2D scales", kOptional)
      .add("stochastic", &T::stochastic, "FP4: gradients round at random", kOptional)
      .add("fused", &T::fused, "one kernel transforms, casts both copies and swizzles", kOptional)
      .add("first_bf16", &T::first_bf16,
           "first layers kept in BF16 (default the model's own, in FP4)", kLayers)
      .add("last_bf16", &T::last_bf16, "last layers kept in BF16 (default the model's own, in FP4)",
           kLayers);
}

}  // namespace

void TrainingRun::prepare(Platform& platform) const {
  platform.prepare_recipe<TrainingRecipe>(recipe);
  platform.prepare_recipe<Framework>(framework);
  platform.prepare_recipe<GemmRecipe>(gemm_impl);
  platform.prepare_recipe<QuantizeRecipe>(quantize_impl);
  const std::string attention =
      attention_impl.empty() ? framework_of(*this, platform).attention_impl : attention_impl;
  if (lowercase(attention) != kUnfusedAttention)
    platform.prepare_recipe<AttentionRecipe>(attention);
}

CompletedRequest::CompletedRequest(const Model& model, const TrainRequest& request,
                                   const Platform& platform)
    : with_network_(with_network(request, platform)),
      job(job_of(model, request, with_network_ ? *with_network_ : platform)) {
  job.layout.check(model);
  if (job.framework.runs_hot) job.slowest = slowest_of(job.platform, job.layout.gpus());
  if (const DataType type = linear_type(model, job.precision);
      type == DataType::fp32 || type == DataType::tf32) {
    warnings.push_back(fmt::format(
        "only the GEMMs run in {}; the weights, the activations and attention stay in 16 bits",
        name(type)));
  }
  if (request.shard_group > 0 && job.layout.zero == 0)
    warnings.emplace_back("shard_group has no effect with zero 0");
  const bool has_skew = request.skew != TrainRequest().skew;
  if (request.load.empty() && !has_skew) return;
  const std::string source = request.load.empty() ? "zipf" : request.load;
  if (model.experts == 0)
    throw InputError(fmt::format("load is '{}', and {} has no experts", source, model.name),
                     "load");
  const ExpertLoad load = load_for(model, source, request.skew, request.seed);
  append(warnings, load.warnings);
  if (job.layout.ep == 1) warnings.emplace_back("load has no effect without an ep above 1");
  job.imbalance = expert_imbalance(load, model, job.layout, request.seed);
}

const Schema<TrainRequest>& TrainRequest::schema() {
  using R = TrainingRun;
  using T = TrainRequest;
  constexpr Rule kSequences = automatic(between(1, kMostSequences));
  static const auto schema =
      Schema<T>()
          .nest("", &T::run,
                Schema<R>()
                    .add("model", &R::model,
                         "a preset, a TOML file, or a Hugging Face config.json or its folder",
                         required({}))
                    .add("dtype", &R::dtype, "type of the linear layers (default the model's own)",
                         {.optional = true})
                    .add("framework", &R::framework,
                         "megatron, megatron_bridge, fsdp, torchtitan, nanotron or a TOML file "
                         "(default ideal: all fused, with no host costs)",
                         automatic()))
          .add("seq_len", &T::seq_len, "tokens of a sequence", required(between(1, 1 << 24)))
          .add("batch", &T::batch, "sequences in a step, over all replicas (default one each)",
               kSequences)
          .add("micro_batch", &T::micro_batch,
               "sequences in one forward and backward pass (default all of a replica's, or 1 in a "
               "pipeline)",
               kSequences)
          .nest("", std::identity(), layout_fields())
          .nest("", std::identity(), precision_fields())
          .nest("", &T::run,
                Schema<R>()
                    .add("recipe", &R::recipe,
                         "the defaults of hadamard, square_weights, stochastic and fused: a name "
                         "or a TOML file")
                    .add("gemm_impl", &R::gemm_impl,
                         "GEMM library of the linear layers (default cublas)", automatic())
                    .add("attention_impl", &R::attention_impl,
                         "attention library, or unfused (default the framework's)", automatic())
                    .add("quantize_impl", &R::quantize_impl, "library of the casts", automatic()))
          .add("dropout", &T::dropout,
               "how attention's dropout masks are made (default none, or sequential if attention "
               "is unfused)",
               {.optional = true})
          .add("load", &T::load,
               "how often each expert is picked: uniform, zipf or a file (default exactly even)",
               automatic())
          .add("skew", &T::skew, "the exponent of the load zipf, which it implies", between(0, 10))
          .add("seed", &T::seed, "random seed of the expert load")
          .add("network_bandwidth", &T::network_bandwidth,
               "between NVLink domains, for each GPU, as --set network.bandwidth",
               automatic(GpuSpec::schema().at("network.bandwidth").rule))
          .add("total_tokens", &T::total_tokens,
               "tokens of the whole run, as in 15T or 300B, which gives days and total_cost",
               automatic(between(1, 1e21)))
          .add("price", &T::price, kPriceHelp, kPriceRule);
  return schema;
}

}  // namespace warpline
