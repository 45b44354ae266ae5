#include "studies/models/dropout.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "workloads/kernels/attention/operation.hpp"

namespace warpline {
namespace {

constexpr double kUsualMaskShare = 0.125;  // of dram.size
constexpr Count kLeastChunkTokens = 128;
constexpr auto kCarveOuts = std::to_array<Count>({1, 2, 4, 0});
constexpr double kWorthMoreRoom = 0.999;
constexpr Count kTileStep = 16;  // of keys, as the instructions take them
/// With fewer tiles of keys, padding and not registers would decide which is best.
constexpr Count kLeastTrips = 16;
constexpr Count kRngStream = 1;

/// In a hybrid, no attention shares its layer with the products that would hide the generator.
void require_whole_blocks(const Model& model) {
  if (model.pattern.empty()) return;
  throw InputError("model '" + model.name +
                   "' is a hybrid, and dropout takes plain transformer blocks");
}

/// The same model, wider or narrower in proportion.
Model with_heads(Model model, Count heads) {
  Count group = model.heads / model.kv_heads;
  while (heads % group != 0) --group;
  for (Count* width : {&model.hidden, &model.ffn, &model.expert_ffn, &model.shared_ffn}) {
    *width = ceil_div(*width * heads, model.heads);
  }
  model.kv_heads = heads / group;
  model.heads = heads;
  return model;
}

Attention* attention_in(Node& node) { return std::get_if<Attention>(&node.item.problem); }

Node mask_node(const Attention& attention) {
  return {attention.pass == Pass::forward ? "rng" : "rng backward",
          {Rng{attention.batch, attention.q_len, attention.kv_len, attention.heads,
               attention.causal, attention.window, attention.philox}}};
}

template <class Problem>
double seconds_of(const OperationGraph& graph, const std::vector<TaskTimes>& times) {
  double seconds = 0;
  for (TaskId id = 0; id < graph.size(); ++id) {
    if (std::holds_alternative<Problem>(graph[id].item.problem)) seconds += times[id].seconds();
  }
  return seconds;
}

/// The nodes alone, with each mask just before the attention that reads it.
OperationGraph in_one_stream(const OperationGraph& graph) {
  OperationGraph ordered;
  for (const Node& node : graph) {
    if (node.stream == kRngStream) continue;
    for (const TaskId before : node.after) {
      if (graph[before].stream == kRngStream)
        ordered.push_back({graph[before].name, graph[before].item});
    }
    ordered.push_back({node.name, node.item});
  }
  return ordered;
}

class Study {
 public:
  Study(const Model& model, const DropoutRequest& request, const Platform& platform)
      : model_(model),
        request_(request),
        platform_(platform),
        run_(request.run.conditions()),
        rereads_(request.training && request.backward_mask == BackwardMask::reread) {}

  DropoutResult run() {
    request_.philox.check();
    require_whole_blocks(model_);
    result_.block = build_block(model_, {request_.run, BlockPhase::training, 0, request_.causal});
    score_without_overlap(result_.block, 1);
    const Block chunk = build_block(model_, choose_chunk());
    if (result_.chunks > 1) score_without_overlap(chunk, real(result_.chunks));
    overlap(with_masks(between_attentions(chunk, AttentionDropout::stored)));
    summarise();
    return std::move(result_);
  }

 private:
  /// These need no chunks of the whole block, but take them where those are faster, so that the
  /// overlap gains nothing from its own.
  void score_without_overlap(const Block& block, double chunks) {
    const auto score = [&](OperationGraph graph, InTurn& best) {
      Timeline timeline = in_turn(graph, platform_, run_);
      const std::pair parts(seconds_of<Attention>(graph, timeline.tasks),
                            seconds_of<Rng>(graph, timeline.tasks));
      if (chunks == 1 || chunks * timeline.seconds < best.seconds())
        best = {std::move(graph), std::move(timeline), chunks};
      return parts;
    };
    OperationGraph fused = between_attentions(block, AttentionDropout::fused);
    for (Node& node : fused) narrow_spilling_tile(node);
    const double fused_attention = score(fused, result_.fused).first;
    const double plain_attention =
        score(between_attentions(block, AttentionDropout::none), result_.none).first;
    const auto [stored_attention, rng] =
        score(in_one_stream(with_masks(between_attentions(block, AttentionDropout::stored))),
              result_.sequential);
    if (chunks > 1) return;
    result_.rng_seconds = rng;
    result_.fused_attention_slowdown = fused_attention / plain_attention;
    result_.stored_attention_slowdown = stored_attention / plain_attention;
  }

  /// One block's work in a long chain of them: each pass runs from one attention to the next.
  [[nodiscard]] OperationGraph between_attentions(const Block& block,
                                                  AttentionDropout dropout) const {
    OperationGraph graph = block.graph;
    const auto backward = graph.begin() + static_cast<std::ptrdiff_t>(block.forward_nodes);
    for (const auto& [first, last] :
         {std::pair(graph.begin(), backward), std::pair(backward, graph.end())}) {
      const auto node = std::find_if(first, last, attention_in);
      attention_in(*node)->dropout = dropout;
      attention_in(*node)->philox = request_.philox;
      std::rotate(first, node + 1, last);
    }
    if (!request_.training) graph.erase(backward, graph.end());
    for (TaskId id = 0; id < graph.size(); ++id) graph[id].after.assign(id > 0 ? 1 : 0, id - 1);
    return graph;
  }

  /// Each mask is made while the operations since the last attention run.
  [[nodiscard]] OperationGraph with_masks(OperationGraph graph) const {
    std::vector<TaskId> last_attention;
    for (TaskId id = 0, end = graph.size(); id < end; ++id) {
      const Attention* attention = attention_in(graph[id]);
      if (attention == nullptr || (rereads_ && attention->pass == Pass::backward)) continue;
      Node mask = mask_node(*attention);
      mask.after = std::exchange(last_attention, {id});
      mask.stream = kRngStream;
      graph[id].after.push_back(graph.size());
      graph.push_back(std::move(mask));
    }
    return graph;
  }

  /// The generator takes registers from the tile. FlashAttention-2 narrows it, as this does.
  void narrow_spilling_tile(Node& node) const {
    if (attention_in(node) == nullptr) return;
    Case item = node.item;
    item.run = run_;
    const Prediction usual = at_place(node.name, [&] { return predict(item, platform_); });
    const Count widest = std::get<AttentionVariant>(usual.lowered.mapping).tile_n;
    if (!usual.lowered.spills || attention_in(node)->kv_len < kLeastTrips * widest) return;
    for (Count tile_n = widest - kTileStep; 2 * tile_n >= widest; tile_n -= kTileStep) {
      VariantSettings::schema().at("tile_n").set(variant_settings(item), tile_n);
      const auto [lowered, estimate] = predict(item, platform_);
      if (lowered.spills) continue;
      if (estimate.seconds < usual.estimate.seconds) node.item = item;
      return;
    }
  }

  /// Halves the batch, and then the queries, until a mask fits. Each chunk goes through the whole
  /// block; under a causal mask, the one in the middle stands for all.
  BlockRequest choose_chunk() {
    const ModelRun& whole = request_.run;
    const Case mask =
        mask_node(*attention_in(*std::ranges::find_if(result_.block.graph, attention_in))).item;
    result_.mask_bytes = predict(mask, platform_).lowered.memory_bytes;
    const double budget = request_.mask_memory > 0 ? request_.mask_memory
                                                   : platform_.gpu().dram.size * kUsualMaskShare;
    const bool local = result_.block.kind.local;
    Count batch = whole.batch;
    Count parts = 1;            // of a sequence
    const auto largest = [&] {  // a causal sequence's last part has nearly twice the mean
      return result_.mask_bytes * real(batch) / real(whole.batch * parts) *
             (request_.causal && !local ? 2 - 1 / real(parts) : 1);
    };
    while (!rereads_ && largest() > budget && batch > 1) {
      for (batch /= 2; whole.batch % batch != 0;) --batch;
    }
    while (!rereads_ && largest() > budget && whole.seq_len >= 2 * parts * kLeastChunkTokens)
      parts *= 2;
    result_.chunks = whole.batch / batch * parts;
    result_.held_bytes = rereads_ ? result_.mask_bytes * real(model_.layers) : largest();
    result_.mask_fits = result_.held_bytes <= budget;

    BlockRequest chunk{whole, BlockPhase::training, whole.seq_len, request_.causal};
    chunk.run.batch = batch;
    chunk.run.seq_len = ceil_div(whole.seq_len, parts);
    if (local && model_.chunked)
      chunk.kv_len = std::max(chunk.run.seq_len, std::min(chunk.kv_len, model_.window));
    if (request_.causal) chunk.kv_len = (chunk.kv_len + chunk.run.seq_len) / 2;
    return chunk;
  }

  /// Attention runs beside nothing, so it leaves no room.
  [[nodiscard]] Corun overlapped(OperationGraph graph, Count carve_out) const {
    const Footprint room = room_for(graph.back().item, carve_out, platform_);
    for (Node& node : graph) {
      if (node.stream != kRngStream && attention_in(node) == nullptr) node.leaves = room;
    }
    return corun(std::move(graph), 0, platform_, run_);
  }

  void overlap(const OperationGraph& graph) {
    if (request_.carve_out) {
      result_.carve_out = *request_.carve_out;
      result_.overlap = overlapped(graph, result_.carve_out);
      return;
    }
    for (const Count carve_out : kCarveOuts) {
      try {
        Corun trial = overlapped(graph, carve_out);
        const double best = result_.overlap.together.timeline.seconds;
        if (best > 0 && trial.together.timeline.seconds > kWorthMoreRoom * best) continue;
        result_.carve_out = carve_out;
        result_.overlap = std::move(trial);
      } catch (const InputError&) {  // no GEMM kernel leaves so much room
        if (carve_out == 0) throw;
      }
    }
  }

  void summarise() {
    const Corun& overlap = result_.overlap;
    const std::vector<TaskTimes>& times = overlap.together.timeline.tasks;
    const double chunks = real(result_.chunks);
    double rng_alone = 0;
    double gemms_alone = 0;
    double longest_gemm = 0;
    for (TaskId id = 0; id < overlap.graph.size(); ++id) {
      const auto& problem = overlap.graph[id].item.problem;
      const double alone = overlap.alone_seconds[id];
      if (std::holds_alternative<Rng>(problem)) rng_alone += chunks * alone;
      if (std::holds_alternative<Attention>(problem)) {
        result_.exposed_seconds += chunks * (times[id].ready - times[id - 1].end);
      }
      if (!std::holds_alternative<Gemm>(problem)) continue;
      gemms_alone += alone;
      if (alone > longest_gemm) result_.contended = overlap.contended(id);
      longest_gemm = std::max(longest_gemm, alone);
    }
    result_.overlap_seconds = chunks * overlap.together.timeline.seconds;
    result_.gemm_slowdown = seconds_of<Gemm>(overlap.graph, times) / gemms_alone;
    const double hidden = rng_alone - result_.exposed_seconds;
    const double beside = chunks * seconds_of<Rng>(overlap.graph, times) - result_.exposed_seconds;
    result_.rng_slowdown =
        result_.carve_out > 0 && hidden > kLeastLoss * rng_alone ? beside / hidden : 0;
  }

  const Model& model_;
  const DropoutRequest& request_;
  const Platform& platform_;
  RunConditions run_;
  bool rereads_;
  DropoutResult result_;
};

}  // namespace

const Choices& choices_of(BackwardMask /*tag*/) {
  static const Choices choices{{"regenerate", "reread"}, {{"re_read", "reread"}}};
  return choices;
}

const Schema<DropoutRequest>& DropoutRequest::schema() {
  using D = DropoutRequest;
  static const auto schema =
      Schema<D>()
          .nest("", &D::run, ModelRun::schema())
          .add("heads", &D::heads, "scale the model's widths to this many heads",
               automatic(between(1, 65536)))
          .add("causal", &D::causal, "a query sees no later key")
          .nest("", &D::philox, Philox::schema())
          .add("training", &D::training, "the backward pass too")
          .add("backward_mask", &D::backward_mask, "where it gets a stored mask from")
          .add("carve_out", &D::carve_out,
               "CTAs of the generator that each SM keeps room for (default the best up to 4)",
               {.max = 32, .optional = true})
          .add("mask_memory", &D::mask_memory,
               "most that masks may take, as in 8GB (default an eighth of dram.size)",
               automatic(between(1, 1e18, Dimension::bytes)));
  return schema;
}

std::string_view DropoutResult::recommendation() const {
  if (!mask_fits || fused.seconds() <= std::min(sequential.seconds(), overlap_seconds))
    return "fused";
  return overlap_seconds < kWorthMoreRoom * sequential.seconds() ? "overlap" : "sequential";
}

DropoutResult predict_dropout(const Model& model, const DropoutRequest& request,
                              const Platform& platform) {
  if (request.heads == 0) return Study(model, request, platform).run();
  const Model scaled = with_heads(model, request.heads);
  return Study(scaled, request, platform).run();
}

}  // namespace warpline
