#include "studies/models/train_step.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "studies/models/block.hpp"
#include "workloads/plan/backward.hpp"

namespace warpline {
namespace {

constexpr RunConditions kTraining{.sustained = true};
constexpr Count kOptimizerColumns = 1024;
constexpr double kOptimizerTensors = 3;  // master weights and two moments, in FP32

TrainPart part_of(const Case& item) {
  const auto& problem = item.problem;
  if (std::holds_alternative<Gemm>(problem)) return TrainPart::gemm;
  if (std::holds_alternative<Quantize>(problem)) return TrainPart::quantize;
  if (std::holds_alternative<Attention>(problem)) return TrainPart::attention;
  if (std::holds_alternative<Scan>(problem)) return TrainPart::scan;
  if (std::holds_alternative<Collective>(problem)) return TrainPart::communication;
  return std::get<Elementwise>(problem).kind == ElementwiseKind::optimizer ? TrainPart::optimizer
                                                                           : TrainPart::other;
}

/// What a forward operation keeps for its backward one: its input, which a product keeps quantised.
double saved_bytes(const Node& node, const OperationGraph& graph) {
  const Case& item = node.item;
  if (const auto* gemm = std::get_if<Gemm>(&item.problem)) {
    const bool kept_by_attention =
        !format_of(gemm->dtype).quantized() && !node.after.empty() &&
        std::holds_alternative<Attention>(graph[node.after.front()].item.problem);
    return kept_by_attention ? 0 : GemmShape(*gemm).input_bytes();
  }
  if (const auto* scan = std::get_if<Scan>(&item.problem)) return scan->token_bytes();
  if (const auto* attention = std::get_if<Attention>(&item.problem)) {
    const AttentionShape shape(*attention);
    return shape.q_bytes() + shape.kv_bytes() + shape.output_bytes();
  }
  using enum ElementwiseKind;
  const auto* stream = std::get_if<Elementwise>(&item.problem);
  return stream == nullptr || contains(std::array{residual, rope, scatter}, stream->kind)
             ? 0
             : stream->read_bytes();
}

/// Some like layers, or what stands before and after them all.
struct Stretch {
  OperationGraph graph;
  std::size_t forward_nodes = 0;
  double parameters = 0;  ///< of one, on this GPU
  Count count = 1;
};

class Trainer {
 public:
  Trainer(const Model& model, const TrainRequest& request, const Platform& platform)
      : model_(model), request_(request), platform_(platform) {
    if (request.seq_len == 0)
      throw MissingInput("seq_len is missing: give the tokens of a sequence");
    const Count batch = or_else(request.batch, request.dp);
    micro_batch_ = or_else(request.micro_batch, ceil_div(batch, request.dp));
    if (batch % (request.dp * micro_batch_) != 0) {
      throw InputError(fmt::format(
          "batch '{}' is not a multiple of dp '{}'{}", batch, request.dp,
          request.micro_batch > 0 ? fmt::format(" times micro_batch '{}'", micro_batch_) : ""));
    }
    step_.passes = batch / (request.dp * micro_batch_);
    step_.tokens = batch * request.seq_len;
    choose_precision();
  }

  TrainStep run() {
    for (const Stretch& stretch : layers()) add(stretch);
    add(ends());
    const double own = parameters_ / real(request_.dp);  // the optimiser's state is divided
    OperationGraph update{
        {"optimizer",
         {Elementwise{ElementwiseKind::optimizer,
                      static_cast<Count>(std::ceil(own / kOptimizerColumns)), kOptimizerColumns}}}};
    add_in_turn(update, 1);
    step_.state_bytes +=
        parameters_ * (kHalfBytes + kFloatBytes) + own * kOptimizerTensors * kFloatBytes;
    return step_;
  }

 private:
  void choose_precision() {
    if (!request_.run.dtype && !model_.unmodelled_quantization.empty()) {
      throw InputError(fmt::format("{} is quantised as '{}', which is not modelled; give dtype",
                                   model_.name, model_.unmodelled_quantization));
    }
    step_.dtype = request_.run.dtype.value_or(model_.dtype);
    platform_.require(step_.dtype);
    TrainingRecipe& recipe = step_.recipe =
        platform_.recipe_named<TrainingRecipe>(request_.run.recipe);
    recipe.hadamard = request_.hadamard.value_or(recipe.hadamard);
    recipe.square_weights = request_.square_weights.value_or(recipe.square_weights);
    recipe.stochastic = request_.stochastic.value_or(recipe.stochastic);
    recipe.fused = request_.fused.value_or(recipe.fused);
    if (!format_of(step_.dtype).quantized()) return;
    step_.first_bf16 = request_.first_bf16.value_or(is_fp4(step_.dtype) ? model_.first_bf16 : 0);
    step_.last_bf16 = request_.last_bf16.value_or(is_fp4(step_.dtype) ? model_.last_bf16 : 0);
    if (step_.first_bf16 + step_.last_bf16 <= model_.layers) return;
    throw InputError(fmt::format("first_bf16 '{}' and last_bf16 '{}' are more than {}'s {} layers",
                                 step_.first_bf16, step_.last_bf16, model_.name, model_.layers));
  }

  [[nodiscard]] DataType wide() const {
    return step_.dtype == DataType::fp16 ? DataType::fp16 : DataType::bf16;
  }

  [[nodiscard]] std::vector<Stretch> layers() const {
    std::vector<LayerKind> kinds;
    std::vector<Stretch> stretches;
    for (Count layer = 0; layer < model_.layers; ++layer) {
      LayerKind kind = model_.kind_of(layer);
      kind.unquantized = (kind.unquantized && !request_.run.dtype) || layer < step_.first_bf16 ||
                         layer >= model_.layers - step_.last_bf16;
      if (const auto like = std::ranges::find(kinds, kind); like != kinds.end()) {
        ++stretches[as_size(like - kinds.begin())].count;
        continue;
      }
      kinds.push_back(kind);
      Block block = build_block(
          model_, {.run = {.dtype = kind.unquantized ? wide() : request_.run.dtype,
                           .kv_dtype = wide(),
                           .batch = micro_batch_,
                           .seq_len = request_.seq_len,
                           .tp = request_.tp,
                           .layer = layer,
                           .gemm_impl = format_of(step_.dtype).quantized() && kind.unquantized
                                            ? ""
                                            : request_.run.gemm_impl,
                           .attention_impl = request_.run.attention_impl},
                   .phase = BlockPhase::training,
                   .communicate = true});
      stretches.push_back({std::move(block.graph), block.forward_nodes,
                           model_.parameters(kind) / real(request_.tp)});
    }
    return stretches;
  }

  /// The embedding, the head and the loss, which are never quantised.
  [[nodiscard]] Stretch ends() const {
    const Count tokens = micro_batch_ * request_.seq_len;
    const Count vocab = ceil_div(model_.vocab, request_.tp);
    Stretch stretch{
        .graph = {{"embedding", {Elementwise{ElementwiseKind::scatter, tokens, model_.hidden}}},
                  {"final norm", {Elementwise{ElementwiseKind::norm, tokens, model_.hidden}}, {0}},
                  {"head", {Gemm{tokens, vocab, model_.hidden, wide()}}, {1}},
                  {"loss", {Elementwise{ElementwiseKind::route, tokens, vocab}}, {2}}},
        .parameters = (model_.tied_embeddings ? 1 : 2) * real(vocab * model_.hidden)};
    stretch.forward_nodes = stretch.graph.size();
    add_backward(stretch.graph, wide(), 0);
    return stretch;
  }

  /// Returns the seconds of one run.
  double add_in_turn(const OperationGraph& graph, Count runs) {
    double seconds = 0;
    for (const Node& node : graph) {
      Case item = node.item;
      item.run = kTraining;
      const auto [lowered, estimate] =
          at_place(node.name, [&] { return predict(item, platform_); });
      step_.parts[part_of(item)] += real(runs) * estimate.seconds;
      step_.flop += real(runs) * lowered.roofline.flop;
      seconds += estimate.seconds;
    }
    return seconds;
  }

  /// Each layer's FP32 gradients are reduce-scattered, and its new weights gathered, on a stream
  /// beside the other layers' last pass.
  [[nodiscard]] double seconds_with_transfers(OperationGraph graph, double parameters) const {
    for (const auto& [kind, bytes] : {std::pair(CollectiveKind::all_gather, kHalfBytes),
                                      {CollectiveKind::reduce_scatter, kFloatBytes}}) {
      const Collective transfer{kind, request_.dp, rounded(parameters * bytes), {}, request_.tp};
      graph.push_back(
          {.name = std::string(name(kind)), .item = {transfer}, .stream = 1, .priority = 1});
    }
    return predict(graph, platform_, kTraining).timeline.seconds;
  }

  void add(const Stretch& stretch) {
    const auto [graph, weights] =
        with_casts(stretch.graph, stretch.forward_nodes, step_.recipe, request_.run.quantize_impl);
    const double count = real(stretch.count);
    const double pass = add_in_turn(graph, stretch.count * step_.passes);
    add_in_turn(weights, stretch.count);
    if (request_.dp > 1) {
      step_.parts[TrainPart::communication] +=
          count * std::max(0.0, seconds_with_transfers(graph, stretch.parameters) - pass);
    }
    parameters_ += count * stretch.parameters;
    for (const Node& cast : weights)
      step_.state_bytes += count * std::get<Quantize>(cast.item.problem).output_bytes();
    for (const Node& node : std::span(stretch.graph).first(stretch.forward_nodes))
      step_.activation_bytes += count * saved_bytes(node, stretch.graph);
  }

  const Model& model_;
  const TrainRequest& request_;
  const Platform& platform_;
  Count micro_batch_ = 0;
  double parameters_ = 0;  ///< on this GPU
  TrainStep step_;
};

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
          .add("micro_batch", &T::micro_batch, "those in one pass (default all of a replica's)",
               kSequences)
          .add("tp", &T::tp, "GPUs that share each layer's weights", between(1, 1024))
          .add("dp", &T::dp, "replicas of those, which divide the optimiser's state",
               between(1, kMostGpus))
          .add("hadamard", &T::hadamard, "FP4: transform the inputs of weight gradients", kOptional)
          .add("square_weights", &T::square_weights, "FP4: weights have 2D scales", kOptional)
          .add("stochastic", &T::stochastic, "FP4: gradients round at random", kOptional)
          .add("fused", &T::fused, "one kernel transforms, casts both copies and swizzles",
               kOptional)
          .add("first_bf16", &T::first_bf16,
               "first layers kept in BF16 (default the model's own, in FP4)", kLayers)
          .add("last_bf16", &T::last_bf16, "and last ones", kLayers)
          .nest("", &T::run,
                Schema<R>()
                    .add("recipe", &R::recipe,
                         "what hadamard to fused default to: a name or a TOML file")
                    .add("gemm_impl", &R::gemm_impl, "recipe of the linear layers (default cublas)",
                         automatic())
                    .add("attention_impl", &R::attention_impl, "recipe of attention", automatic())
                    .add("quantize_impl", &R::quantize_impl, "recipe of the casts", automatic()));
  return schema;
}

TrainStep train(const Model& model, const TrainRequest& request, const Platform& platform) {
  return Trainer(model, request, platform).run();
}

}  // namespace warpline
