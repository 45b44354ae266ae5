#include "workloads/transformer/lower.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "models/tensor_core.hpp"
#include "workloads/transformer/layers/builder.hpp"

namespace warpline {
namespace {

constexpr std::size_t kUsualNodes = 24;

void check_batch(const Model& model, const Batch& batch) {
  if (model.encoder && batch.decoding.count > 0) {
    throw InputError(model.name + " is an encoder, so it has no decode step and cannot be served",
                     "model");
  }
  const Sequences& own = batch.prompts.count > 0 ? batch.prompts : batch.decoding;
  const Count length = model.is_latent() && own.q_len > 1 ? own.kv_len : own.q_len;
  if (real(own.count) * real(length) * real(std::max<Count>(model.topk, 1)) <= kLargestSide) return;
  throw InputError(
      fmt::format("batch '{}' and seq_len '{}' overflow: a GEMM may have 2^31 rows at most",
                  own.count, batch.prompts.count > 0 ? own.q_len : own.kv_len),
      "batch");
}

LayerKind kind_in(const Precision& precision, const Model& model, Count layer) {
  LayerKind kind = model.kind_of(layer);
  const bool is_retyped = precision.dtype || precision.weight_dtype;
  kind.unquantized = (kind.unquantized && !is_retyped) || layer < precision.first_wide ||
                     (precision.last_wide > 0 && layer >= model.layers - precision.last_wide);
  return kind;
}

/// An empty segment, with every type but that of the feed-forward part.
Segment segment_of(const LayerKind& kind, const Model& model, const Precision& precision) {
  const std::optional<DataType> asked = precision.dtype;
  const DataType wide =
      linear_type(model, precision) == DataType::fp16 ? DataType::fp16 : DataType::bf16;
  const DataType cache = asked == DataType::fp8                    ? DataType::fp8
                         : !asked || format_of(*asked).quantized() ? model.kv_dtype.value_or(wide)
                                                                   : wide;
  return {.kind = kind, .types = {wide, precision.kv_dtype.value_or(cache), wide}};
}

void lower_into(Segment& segment, Plan& plan, const Model& model, const Job& job, bool drafts) {
  LayerBuilder layer(model, job, segment, plan);
  segment.graph.reserve(kUsualNodes);
  segment.types.dtype =
      layer.type_of(segment.kind.has_experts ? Matrix::experts : Matrix::ffn_up).stored();
  if (drafts) lower_draft_input(layer);
  if (layer.spec.mixer != MixerKind::none) add_sublayer(layer, info(layer.spec.mixer));
  if (layer.spec.feed_forward != FeedForwardKind::none)
    add_sublayer(layer, info(layer.spec.feed_forward));
  add_layer_input(layer);
}

Plan plan_of_one(const Model& model, const Job& job, const LayerKind& kind, bool drafts) {
  check_batch(model, job.batch);
  Plan plan{.gpus = job.parallelism.tp * job.parallelism.dp};
  lower_into(plan.segments.emplace_back(segment_of(kind, model, job.precision)), plan, model, job,
             drafts);
  return plan;
}

}  // namespace

DataType linear_type(const Model& model, const Precision& precision) {
  if (precision.weight_dtype) return *precision.weight_dtype;
  if (precision.dtype || model.unmodelled_quantization.empty())
    return precision.dtype.value_or(model.dtype);
  throw InputError(fmt::format("{} is quantised as '{}', which is not modelled; give dtype",
                               model.name, model.unmodelled_quantization),
                   "dtype");
}

std::optional<DataType> training_type(const Model& model, std::optional<DataType> asked,
                                      const GpuSpec& gpu) {
  if (asked && is_integer(*asked))
    throw InputError(fmt::format("dtype is '{}', which nothing trains in", name(*asked)), "dtype");
  if (asked || !model.unmodelled_quantization.empty()) return asked;
  bool can_train = true;
  const auto check = [&](DataType type) {
    can_train = can_train && supports(gpu, type) && !is_integer(type);
  };
  check(model.dtype);
  for (const Count layer : model.distinct_layers()) {
    for (const MatrixType& type : model.spec_of(model.kind_of(layer)).types) {
      check(type.inputs());
      can_train = can_train && !type.weight_dtype;
    }
  }
  return can_train ? std::nullopt : std::optional(model.wide_type());
}

Plan lower_layer(const Model& model, const Job& job, const LayerKind& kind) {
  return plan_of_one(model, job, kind, false);
}

Plan lower_layer(const Model& model, const Job& job, Count layer) {
  Plan plan = plan_of_one(model, job, kind_in(job.precision, model, layer), layer == model.layers);
  plan.segments.back().layers = {layer};
  return plan;
}

Model draft_model(const Model& model) {
  const LayerKind kind = model.kind_of(model.draft_layers > 0 ? model.layers : model.usual_layer());
  Model draft = model;
  draft.layers = 1;
  draft.pattern.clear();
  draft.global_layers.clear();
  draft.dense_layers.clear();
  draft.unquantized_layers.assign(kind.unquantized ? 1 : 0, 0);
  draft.set_layers({model.spec_of(kind)});
  return draft;
}

Plan lower_model(const Model& model, const Job& job) {
  check_batch(model, job.batch);
  Plan plan{.gpus = job.parallelism.tp * job.parallelism.dp};
  std::vector<Segment>& segments = plan.segments;
  for (Count layer = 0; layer < model.layers; ++layer) {
    const LayerKind kind = kind_in(job.precision, model, layer);
    auto like = std::ranges::find(segments, kind, &Segment::kind);
    if (like == segments.end())
      like = segments.insert(like, segment_of(kind, model, job.precision));
    like->layers.push_back(layer);
    like->copies = real(std::ssize(like->layers));
  }
  std::ranges::stable_sort(segments, {}, &Segment::copies);
  for (Segment& segment : segments) lower_into(segment, plan, model, job, job.drafts);
  std::erase_if(segments, [](const Segment& segment) { return segment.graph.empty(); });

  LayerBuilder ends(model, job, segments.emplace_back(segment_of({}, model, job.precision)), plan);
  lower_embedding(ends);
  lower_head(ends);
  return plan;
}

}  // namespace warpline
