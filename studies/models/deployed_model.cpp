#include "studies/models/deployed_model.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "workloads/kernels/collective/operation.hpp"

namespace warpline {
namespace {

constexpr double kMostPairs = 1 << 28;  // drawn at once, which bounds a step's running time

double seconds_of(const Node& node, const Platform& platform) {
  const auto* collective = std::get_if<Collective>(&node.item.problem);
  Case item = collective != nullptr ? as_engine_runs(*collective, platform) : node.item;
  item.run.sustained = true;
  return at_place(node.name, [&] { return predict(item, platform).estimate.seconds; });
}

double gemm_weight_bytes(const Node& node) {
  const auto* gemm = std::get_if<Gemm>(&node.item.problem);
  return gemm != nullptr ? GemmShape(*gemm).weight_bytes() : 0;
}

}  // namespace

DeployedModel::DeployedModel(const Deployment& deployment, const Model& model,
                             const Platform& platform)
    : deployment_(deployment.completed(model)),
      model_(model),
      platform_(platform),
      engine_(platform.recipe_named<EngineRecipe>(deployment.engine)) {
  for (Count layer = 0, place = 0; layer < model.layers; ++layer) {
    auto like = std::ranges::find(kinds_, model.kind_of(layer), &Kind::kind);
    if (like == kinds_.end()) like = kinds_.insert(like, {model.kind_of(layer), layer});
    ++like->layers;
    if (like->kind.has_experts) like->places.push_back(place++);
  }
  std::ranges::stable_sort(kinds_, {}, &Kind::layers);
  if (std::ranges::any_of(kinds_, [](const Kind& kind) { return kind.kind.has_experts; }))
    plan_ = plan_experts(deployment_, model, platform.gpu().nvlink);
  weigh();
  if (weight_bytes_ <= platform.gpu().dram.size) return;
  throw InputError(
      fmt::format("{}'s weights do not fit: in {} with gpus '{}' and tp '{}'{} they take {:.1f} GB "
                  "of each GPU, "
                  "and {} has {:.1f} GB",
                  model.name, name(dtype()), deployment_.gpus, deployment_.tp,
                  replication() > 1 ? fmt::format(", at replication '{}',", replication()) : "",
                  weight_bytes_ / kGiga, platform.name(), platform.gpu().dram.size / kGiga));
}

void DeployedModel::weigh() {
  DataType wide = model_.wide_type();
  for (Kind& kind : kinds_) {
    const Block block = block_of(kind, {.decoding = 1, .context = 1});
    platform_.require(block.dtype);
    wide = block.wide_type;
    kind.dtype = block.dtype;
    kind.kv_dtype = block.attention_type;
    kind.token_bytes = real(block.cache_width) * format_of(kind.kv_dtype).element_bytes;
    kind.state_bytes = block.state_bytes;
    double bytes = 0;
    for (TaskId id = 0; id < block.graph.size(); ++id) {
      if (id == block.routed.first || !block.routed.holds(id))
        bytes += gemm_weight_bytes(block.graph[id]);
    }
    if (kind.kind.has_experts) {
      const Gemm matrix{1, model_.expert_ffn / (deployment_.gpus / deployment_.ep), model_.hidden,
                        block.dtype};
      bytes += real(plan_.placements.front().gpu_slots()) * (model_.gated ? 3 : 2) *
               GemmShape(matrix).weight_bytes();
    }
    weight_bytes_ += bytes * real(kind.layers);
  }
  for (const Node& node : head(1, wide)) weight_bytes_ += gemm_weight_bytes(node);
  if (!model_.tied_embeddings)
    weight_bytes_ += real(ceil_div(model_.vocab, deployment_.tp) * model_.hidden) * kHalfBytes;
}

double DeployedModel::replication() const {
  return plan_.placements.empty() ? 1
                                  : real(plan_.placements.front().slots()) / real(model_.experts);
}

double DeployedModel::cache_bytes(Count context) const {
  double bytes = 0;
  for (const Kind& kind : kinds_) {
    const Count kept = kind.kind.local ? std::min(context, model_.window) : context;
    bytes += real(kind.layers) * (real(kept) * kind.token_bytes + kind.state_bytes);
  }
  return bytes;
}

double DeployedModel::free_bytes() const {
  return platform_.gpu().dram.size * engine_.memory_share - engine_.reserved - weight_bytes_;
}

/// The busiest replica's. Its routed experts are only a stand-in, for time_mixture()'s.
Block DeployedModel::block_of(const Kind& kind, const StepShape& shape) const {
  const Count decoding = ceil_div(shape.decoding, deployment_.dp);
  BlockRequest request{.run = {.dtype = deployment_.dtype,
                               .kv_dtype = deployment_.kv_dtype,
                               .batch = decoding,
                               .seq_len = shape.context,
                               .tp = deployment_.tp,
                               .layer = kind.first_layer,
                               .gemm_impl = deployment_.gemm_impl,
                               .attention_impl = deployment_.attention_impl},
                       .phase = BlockPhase::decode,
                       .communicate = true};
  if (kind.kind.has_experts && model_.expert_ffn % deployment_.tp != 0)
    request.run.ep = std::gcd(deployment_.tp, model_.experts);
  if (shape.chunks > 0) {
    request.phase = BlockPhase::prefill;
    request.run.batch = ceil_div(shape.chunks, deployment_.dp);
    request.run.seq_len = shape.chunk_len;
    request.kv_len = shape.chunk_context;
    request.decode_batch = decoding;
    request.decode_len = shape.context;
  }
  return build_block(model_, request);
}

/// Checkpoints and engines leave the head unquantised, unless the model's own file says otherwise.
OperationGraph DeployedModel::head(Count rows, DataType wide) const {
  Gemm logits{rows, ceil_div(model_.vocab, deployment_.tp), model_.hidden,
              deployment_.dtype ? wide : model_.type_of(Part::head, {}), true};
  logits.packed_scales = true;
  const auto stream = [&](ElementwiseKind kind, Count columns) {
    return Case{Elementwise{kind, rows, columns, 1, Pass::forward, true}};
  };
  OperationGraph graph{{"final norm", stream(ElementwiseKind::norm, model_.hidden)},
                       {"head", {logits}},
                       {"sample", stream(ElementwiseKind::route, model_.vocab)}};
  if (deployment_.tp > 1) {
    graph.push_back({"gather logits",
                     {Collective{CollectiveKind::all_gather, deployment_.tp,
                                 rows * model_.vocab * static_cast<Count>(kHalfBytes)}}});
  }
  return graph;
}

Counts DeployedModel::tokens_by_gpu(const StepShape& shape) const {
  Counts tokens;
  for (Count replica = 0; replica < deployment_.dp; ++replica) {
    const Count own = share_of(shape.decoding, replica, deployment_.dp) +
                      share_of(shape.chunks, replica, deployment_.dp) * shape.chunk_len;
    for (Count gpu = 0; gpu < deployment_.tp; ++gpu)
      tokens.push_back(share_of(own, gpu, deployment_.tp));
  }
  return tokens;
}

/// All but a mixture's feed-forward half. These operations each wait for the one before.
void DeployedModel::add_block(StepTimes& times, const Block& block, Count layers) const {
  for (TaskId id = 0; id < block.graph.size(); ++id) {
    if (block.routed.holds(id) || block.shared.holds(id)) continue;
    const Node& node = block.graph[id];
    const StepPart part = std::holds_alternative<Collective>(node.item.problem)
                              ? StepPart::all_reduce
                          : block.dense.holds(id) ? StepPart::ffn
                                                  : StepPart::attention;
    times.parts[part] += real(layers) * seconds_of(node, platform_);
  }
}

void DeployedModel::add_mixtures(StepTimes& times, std::span<const Block> blocks,
                                 const StepShape& shape, Policy policy, Count draws) const {
  const Counts tokens = tokens_by_gpu(shape);
  const double layers = real(std::ssize(plan_.placements));
  double least = std::numeric_limits<double>::infinity();
  const auto attempt = [&](Policy rule, Dispatch dispatch) {
    MixtureTimes mean;
    for (std::size_t i = 0; i < kinds_.size(); ++i) {
      const double share = real(std::ssize(kinds_[i].places)) / layers;
      if (share == 0) continue;
      mean.add(
          time_mixture({deployment_, model_, platform_, plan_, blocks[i], tokens}, rule, dispatch,
                       kinds_[i].places, std::max<Count>(rounded(real(draws) * share), 1)),
          share);
    }
    if (mean.seconds.sum() >= least) return;
    least = mean.seconds.sum();
    times.layer = std::move(mean);
    times.policy = rule;
    if (deployment_.dp > 1)
      times.dispatch = deployment_.exchanges() ? dispatch : Dispatch::all_gather;
  };
  if (policy != Policy::fastest) {
    attempt(policy, deployment_.dispatch.value_or(info(policy).dispatch));
  } else {
    for (const Policy rule : kFastestAmong) {
      attempt(rule, deployment_.dispatch.value_or(Dispatch::all_to_all));
      if (!deployment_.dispatch && deployment_.exchanges()) attempt(rule, Dispatch::all_gather);
    }
  }
  times.parts += times.layer.seconds * layers;
}

StepTimes DeployedModel::step(const StepShape& shape, Policy policy, Count draws) const {
  if (real(shape.tokens()) * real(std::max<Count>(model_.topk, 1)) > kMostPairs) {
    throw InputError(fmt::format(
        "a step of '{}' tokens is too large: it may have 2^28 token-expert pairs at most",
        shape.tokens()));
  }
  if (policy == Policy::file && plan_.shares.empty() && !plan_.placements.empty())
    throw InputError("policy 'file' needs an assignment: a file of experts and their GPUs");
  StepTimes times;
  std::vector<Block> blocks;
  for (const Kind& kind : kinds_)
    add_block(times, blocks.emplace_back(block_of(kind, shape)), kind.layers);
  if (!plan_.placements.empty())
    add_mixtures(times, blocks, shape, policy, or_else(deployment_.draws, draws));
  const Count requests =
      ceil_div(shape.decoding, deployment_.dp) + ceil_div(shape.chunks, deployment_.dp);
  for (const Node& node : head(requests, blocks.back().wide_type))
    times.parts[StepPart::head] += seconds_of(node, platform_);
  times.parts[StepPart::host] = engine_.step + engine_.request * real(requests);
  return times;
}

}  // namespace warpline
