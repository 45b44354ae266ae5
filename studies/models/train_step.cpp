#include "studies/models/train_step.hpp"

#include <fmt/core.h>

#include "studies/models/model_study.hpp"
#include "workloads/kernels/attention/recipe.hpp"
#include "workloads/kernels/gemm/recipe.hpp"
#include "workloads/plan/backward.hpp"
#include "workloads/plan/schedule.hpp"
#include "workloads/plan/sharding.hpp"
#include "workloads/transformer/lower.hpp"

namespace warpline {
namespace {

/// The step's batch, types and recipe, with no times yet.
TrainStep set_up(const Model& model, const TrainRequest& request, const Platform& platform) {
  if (request.seq_len == 0)
    throw MissingInput("seq_len is missing: give the tokens of a sequence", "seq_len");
  const Count batch = or_else(request.batch, request.dp);
  const Count micro_batch = or_else(request.micro_batch, ceil_div(batch, request.dp));
  if (batch % (request.dp * micro_batch) != 0) {
    throw InputError(
        fmt::format(
            "batch '{}' is not a multiple of dp '{}'{}", batch, request.dp,
            request.micro_batch > 0 ? fmt::format(" times micro_batch '{}'", micro_batch) : ""),
        "batch");
  }
  TrainStep step{
      .dtype = linear_type(model, {training_type(model, request.run.dtype, platform.gpu())}),
      .recipe = platform.recipe_named<TrainingRecipe>(request.run.recipe),
      .tokens = batch * request.seq_len,
      .passes = batch / (request.dp * micro_batch)};
  platform.require(step.dtype);
  TrainingRecipe& recipe = step.recipe;
  recipe.hadamard = request.hadamard.value_or(recipe.hadamard);
  recipe.square_weights = request.square_weights.value_or(recipe.square_weights);
  recipe.stochastic = request.stochastic.value_or(recipe.stochastic);
  recipe.fused = request.fused.value_or(recipe.fused);
  if (!format_of(step.dtype).quantized()) return step;
  step.first_bf16 = request.first_bf16.value_or(is_fp4(step.dtype) ? model.first_bf16 : 0);
  step.last_bf16 = request.last_bf16.value_or(is_fp4(step.dtype) ? model.last_bf16 : 0);
  if (step.first_bf16 + step.last_bf16 <= model.layers) return step;
  throw InputError(fmt::format("first_bf16 '{}' and last_bf16 '{}' are more than {}'s {} layers",
                               step.first_bf16, step.last_bf16, model.name, model.layers),
                   "first_bf16");
}

Plan plan_of(const TrainStep& step, const Model& model, const TrainRequest& request,
             const Platform& platform) {
  const Count length = request.seq_len;
  const Count micro_batch = step.tokens / length / request.dp / step.passes;
  const DataType wide = step.dtype == DataType::fp16 ? DataType::fp16 : DataType::bf16;
  Plan plan =
      lower_model(model, {.parallelism = {request.tp, request.dp},
                          .batch = {.prompts = {micro_batch, length, length}, .training = true},
                          .precision = {training_type(model, request.run.dtype, platform.gpu()),
                                        wide, step.first_bf16, step.last_bf16},
                          .libraries = {request.run.gemm_impl, request.run.attention_impl}});
  for (Segment& segment : plan.segments) segment.runs = real(step.passes);
  add_tensor_collectives(plan, request.tp);
  add_backward(plan);
  add_casts(plan, step.recipe, request.run.quantize_impl);
  add_weight_update(plan, request.dp, request.tp);
  return plan;
}

}  // namespace

const Choices& choices_of(TrainPart /*tag*/) {
  static const Choices choices{
      {"gemm", "quantize", "attention", "scan", "other", "optimizer", "communication"}};
  return choices;
}

void TrainingRun::prepare(Platform& platform) const {
  platform.prepare_recipe<TrainingRecipe>(recipe);
  platform.prepare_recipe<GemmRecipe>(gemm_impl);
  platform.prepare_recipe<AttentionRecipe>(attention_impl);
  platform.prepare_recipe<QuantizeRecipe>(quantize_impl);
}

const Schema<TrainRequest>& TrainRequest::schema() {
  using R = TrainingRun;
  using T = TrainRequest;
  constexpr Rule kOptional{.optional = true};
  constexpr Rule kLayers{.max = 1e6, .optional = true};
  constexpr Rule kSequences = automatic(between(1, 1 << 24));
  static const auto schema =
      Schema<T>()
          .nest("", &T::run,
                Schema<R>()
                    .add("model", &R::model,
                         "a preset, a TOML file, or a Hugging Face config.json or its folder",
                         required({}))
                    .add("dtype", &R::dtype, "type of the linear layers (default the model's own)",
                         kOptional))
          .add("seq_len", &T::seq_len, "tokens of a sequence", required(between(1, 1 << 24)))
          .add("batch", &T::batch, "sequences in a step, over all replicas (default one each)",
               kSequences)
          .add("micro_batch", &T::micro_batch,
               "sequences in one forward and backward pass (default all of a replica's)",
               kSequences)
          .add("tp", &T::tp, "GPUs that share each layer's weights", between(1, 1024))
          .add("dp", &T::dp,
               "data-parallel replicas of the tp GPUs, which divide the optimiser's state",
               between(1, kMostGpus))
          .add("hadamard", &T::hadamard, "FP4: transform the inputs of weight gradients", kOptional)
          .add("square_weights", &T::square_weights, "FP4: weights have 2D scales", kOptional)
          .add("stochastic", &T::stochastic, "FP4: gradients round at random", kOptional)
          .add("fused", &T::fused, "one kernel transforms, casts both copies and swizzles",
               kOptional)
          .add("first_bf16", &T::first_bf16,
               "first layers kept in BF16 (default the model's own, in FP4)", kLayers)
          .add("last_bf16", &T::last_bf16,
               "last layers kept in BF16 (default the model's own, in FP4)", kLayers)
          .nest("", &T::run,
                Schema<R>()
                    .add("recipe", &R::recipe,
                         "the defaults of hadamard, square_weights, stochastic and fused: a name "
                         "or a TOML file")
                    .add("gemm_impl", &R::gemm_impl,
                         "GEMM library of the linear layers (default cublas)", automatic())
                    .add("attention_impl", &R::attention_impl, "attention library", automatic())
                    .add("quantize_impl", &R::quantize_impl, "library of the casts", automatic()))
          .add("price", &T::price, kPriceHelp, kPriceRule);
  return schema;
}

Plan plan_training(const Model& model, const TrainRequest& request, const Platform& platform) {
  return plan_of(set_up(model, request, platform), model, request, platform);
}

TrainStep train(const Model& model, const TrainRequest& request, const Platform& platform) {
  TrainStep step = set_up(model, request, platform);
  const Plan plan = plan_of(step, model, request, platform);
  const Cost cost = schedule(plan, platform);
  const Memory memory(plan);
  static_assert(static_cast<int>(TrainPart::communication) ==
                static_cast<int>(Category::communication));
  for (const TrainPart part : kEvery<TrainPart>)
    step.parts[part] = cost.categories[static_cast<Category>(part)];
  step.flop = cost.flop;
  step.state_bytes = memory.training_bytes;
  step.activation_bytes = memory.activation_bytes;
  step.limiters = cost.limiters;
  step.joules = cost.joules;
  return step;
}

}  // namespace warpline
