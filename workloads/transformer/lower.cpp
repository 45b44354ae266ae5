#include "workloads/transformer/lower.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "workloads/transformer/layers/builder.hpp"

namespace warpline {
namespace {

constexpr std::size_t kUsualNodes = 24;

void check_rows(const Model& model, const Batch& batch) {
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
  kind.unquantized = (kind.unquantized && !precision.dtype) || layer < precision.first_wide ||
                     layer >= model.layers - precision.last_wide;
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

void lower_into(Segment& segment, const Model& model, const Job& job) {
  const LayerKind& kind = segment.kind;
  LayerBuilder layer(model, job, segment);
  segment.graph.reserve(kUsualNodes);
  segment.types.dtype = layer.type_of(kind.has_experts ? Part::experts : Part::ffn);
  if (kind.mixer == Mixer::mamba) lower_mamba_layer(layer);
  if (kind.attends())
    model.is_latent() ? lower_latent_attention_layer(layer) : lower_attention_layer(layer);
  if (!kind.feeds_forward()) return;
  const std::vector<TaskId> skip = layer.inputs;
  layer.elementwise("ffn norm", ElementwiseKind::norm, layer.tokens, model.hidden);
  kind.has_experts ? lower_experts_layer(layer) : lower_dense_layer(layer);
  layer.inputs.insert(layer.inputs.end(), skip.begin(), skip.end());
  layer.add_residual("ffn residual", "ffn all-reduce");
}

}  // namespace

DataType linear_type(const Model& model, const Precision& precision) {
  if (precision.dtype || model.unmodelled_quantization.empty())
    return precision.dtype.value_or(model.dtype);
  throw InputError(fmt::format("{} is quantised as '{}', which is not modelled; give dtype",
                               model.name, model.unmodelled_quantization),
                   "dtype");
}

Plan lower_layer(const Model& model, const Job& job, Count layer) {
  check_rows(model, job.batch);
  Plan plan{.gpus = job.parallelism.tp * job.parallelism.dp};
  plan.segments.push_back(segment_of(kind_in(job.precision, model, layer), model, job.precision));
  plan.segments.back().layers = {layer};
  lower_into(plan.segments.back(), model, job);
  return plan;
}

Plan lower_model(const Model& model, const Job& job) {
  check_rows(model, job.batch);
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
  for (Segment& segment : segments) lower_into(segment, model, job);

  LayerBuilder ends(model, job, segments.emplace_back(segment_of({}, model, job.precision)));
  lower_embedding(ends);
  lower_head(ends);
  return plan;
}

}  // namespace warpline
