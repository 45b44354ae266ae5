#include "studies/models/block_request.hpp"

#include <fmt/core.h>

#include "studies/wording.hpp"
#include "workloads/kernels/attention/recipe.hpp"
#include "workloads/kernels/gemm/recipe.hpp"
#include "workloads/plan/backward.hpp"
#include "workloads/plan/engine.hpp"
#include "workloads/plan/engine_kernels.hpp"
#include "workloads/plan/sharding.hpp"

namespace warpline {
namespace {

Job job_of(const Model& model, const BlockRequest& request) {
  const ModelRun& run = request.run;
  const bool decodes = request.phase == BlockPhase::decode;
  const Count q_len = decodes ? 1 : run.seq_len;
  const Count kv_len = or_else(request.kv_len, run.seq_len);
  if (run.seq_len == 0)
    throw MissingInput("seq_len is missing: give the tokens of a sequence", "seq_len");
  const bool drafts = model.draft_layers > 0;
  if (const Count layer = run.layer.value_or(0); layer >= model.layers + (drafts ? 1 : 0)) {
    throw InputError(
        fmt::format("layer is '{}', and {} has layers 0 to {}{}", layer, model.name,
                    model.layers - 1,
                    drafts ? fmt::format(", and {} for multi-token prediction", model.layers) : ""),
        "layer");
  }
  if (request.weight_dtype && request.phase == BlockPhase::training) {
    throw InputError(fmt::format("weight_dtype is '{}', and training has no weight-only kernels",
                                 name(*request.weight_dtype)),
                     "weight_dtype");
  }
  if (request.phase == BlockPhase::decode && kv_len != run.seq_len) {
    throw InputError(
        fmt::format("kv_len is '{}', and in decode seq_len is the context's length", kv_len),
        "kv_len");
  }
  if (request.decode_batch > 0 && request.phase != BlockPhase::prefill) {
    throw InputError(fmt::format("decode_batch is '{}', and only prefill takes one, not {}",
                                 request.decode_batch, name(request.phase)),
                     "decode_batch");
  }
  if (kv_len < q_len) {
    throw InputError(
        fmt::format("kv_len '{}' is less than seq_len '{}', which it includes", kv_len, q_len),
        "kv_len");
  }
  if (run.tp % run.ep != 0) {
    throw InputError(
        fmt::format("ep '{}' must divide tp '{}', which counts the GPUs that share the experts",
                    run.ep, run.tp),
        "ep");
  }
  if (run.ep > 1 && model.experts == 0) {
    throw InputError(fmt::format("ep is '{}', and {} has no experts", run.ep, model.name), "ep");
  }
  const Sequences own{run.batch, q_len, kv_len};
  const Sequences beside{request.decode_batch, 1, or_else(request.decode_len, kv_len)};
  return {.parallelism = {.tp = run.tp, .ep = run.ep},
          .batch = {decodes ? Sequences() : own, decodes ? own : beside,
                    request.phase == BlockPhase::training, request.causal},
          .precision = {.dtype = run.dtype,
                        .kv_dtype = run.kv_dtype,
                        .weight_dtype = request.weight_dtype},
          .libraries = {run.gemm_impl, run.attention_impl, request.streams - 1},
          .switches = request.switches};
}

Plan with_passes(Plan plan, const BlockRequest& request) {
  plan.conditions = request.run.conditions();
  if (request.communicate) add_tensor_collectives(plan, request.run.tp);
  if (request.phase == BlockPhase::training) add_backward(plan, request.streams - 1);
  return plan;
}

}  // namespace

const Choices& choices_of(BlockPhase /*tag*/) {
  static const Choices choices{{"prefill", "decode", "training"}, {{"train", "training"}}};
  return choices;
}

void ModelRun::prepare(Platform& platform) const {
  platform.prepare_recipe<GemmRecipe>(gemm_impl);
  platform.prepare_recipe<AttentionRecipe>(attention_impl);
}

const Schema<ModelRun>& ModelRun::schema() {
  using R = ModelRun;
  static const auto schema =
      Schema<R>()
          .add("model", &R::model,
               "a preset, a TOML file, or a Hugging Face config.json or its folder", required({}))
          .add("dtype", &R::dtype, "type of the linear layers (default the model's own)",
               {.optional = true})
          .add("kv_dtype", &R::kv_dtype,
               "type of attention and its KV cache (default fp8 if dtype is, or the model's own)",
               {.optional = true})
          .add("batch", &R::batch, "sequences", kLength)
          .add("seq_len", &R::seq_len, "tokens of a sequence", required(kLength))
          .add("tp", &R::tp, "tensor-parallel GPUs, of which one is shown", between(1, 65536))
          .add("ep", &R::ep,
               "expert parallelism within the tp GPUs; each expert is split over tp / ep of them",
               between(1, 65536))
          .add("gemm_impl", &R::gemm_impl,
               "GEMM library of the linear layers, except fused experts (default cublas in "
               "training, or else the usual one)",
               automatic())
          .add("attention_impl", &R::attention_impl, "attention library", automatic())
          .add("layer", &R::layer, "which block, from 0 (default one of the commonest kind)",
               {.max = 1e6, .optional = true})
          .add("sustained", &R::sustained, "the GPU has long been under this load");
  return schema;
}

const Schema<BlockRequest>& BlockRequest::schema() {
  using B = BlockRequest;
  static const auto schema =
      Schema<B>()
          .nest("", &B::run, ModelRun::schema())
          .add("phase", &B::phase,
               "prefill runs all of seq_len, decode its last token, and training adds the backward "
               "pass")
          .add("kv_len", &B::kv_len,
               "tokens of a sequence with those already in the KV cache, for chunked prefill "
               "(default seq_len)",
               automatic(kLength))
          .add("causal", &B::causal, "a query sees no later key")
          .add("streams", &B::streams,
               "2 gives shared experts and weight gradients a stream of their own", between(1, 2))
          .add("communicate", &B::communicate, "count the all-reduces among the tp GPUs")
          .add("decode_batch", &B::decode_batch, "other sequences that decode beside a prefill",
               between(0, kLargestSide))
          .add("decode_len", &B::decode_len,
               "tokens of context for each sequence of decode_batch (default kv_len)",
               automatic(kLength))
          .add("weight_dtype", &B::weight_dtype,
               "type of the linear layers' weights, which are widened to dtype", {.optional = true})
          .nest("", &B::switches, Switches::schema());
  return schema;
}

Plan plan_block(const Model& model, const BlockRequest& request) {
  const Count layer = request.run.layer ? *request.run.layer : model.usual_layer();
  Plan plan = lower_layer(model, job_of(model, request), layer);
  if (plan.segments.front().graph.empty()) {
    throw InputError(
        fmt::format("layer is '{}', and that layer of {} does nothing", layer, model.name),
        "layer");
  }
  return with_passes(std::move(plan), request);
}

Plan plan_block(const Model& model, BlockRequest request, const Platform& platform) {
  const bool trains = request.phase == BlockPhase::training;
  if (trains) request.run.dtype = training_type(model, request.run.dtype, platform.gpu());
  Plan plan = plan_block(model, request);
  if (!trains) use_engine_kernels(plan, platform);
  if (request.switches.dependent_launch.value_or(false))
    add_dependent_launch(plan, platform.recipe_named<EngineRecipe>("batching").launch_overlap,
                         platform);
  return plan;
}

Plan plan_whole_model(const Model& model, const BlockRequest& request) {
  return with_passes(lower_model(model, job_of(model, request)), request);
}

std::string describe_shard(const BlockRequest& request) {
  return fmt::format("one GPU of {}, {} its communication", request.run.tp,
                     request.communicate ? "with" : "without");
}

std::string describe_run(const Model& model, const BlockRequest& request) {
  const ModelRun& run = request.run;
  return fmt::format("{} in {}: {} x {} tokens{}", file_label(model.name),
                     name(run.dtype.value_or(model.dtype)), run.batch, run.seq_len,
                     run.tp > 1 ? ", " + describe_shard(request) : "");
}

}  // namespace warpline
