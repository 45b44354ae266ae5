#include "studies/models/dropout_ways.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace warpline {
namespace {

constexpr double kUsualMaskShare = 0.125;  // of dram.size
constexpr Count kLeastChunkTokens = 128;
constexpr auto kCarveOuts = std::to_array<Count>({1, 2, 4, 0});
constexpr double kWorthMoreRoom = 0.999;

/// Refuses hybrid layers. The study assumes that the RNG kernel overlaps the GEMMs between two
/// attentions, and that the mask covers every attention score.
void require_whole_block(const Model& model, Count layer) {
  const LayerKind kind = model.kind_of(layer);
  const LayerSpec spec = model.spec_of(kind);
  if (has_dense_attention(spec) && kind.mixer == Mixer::block) return;
  throw InputError(
      fmt::format("model '{}' is a hybrid, and dropout takes plain transformer blocks, which layer "
                  "{} ({}) is not",
                  model.name, layer, describe(kind, model)));
}

class DropoutComparer {
 public:
  DropoutComparer(const Model& model, const DropoutRequest& request, const Platform& platform)
      : model_(model),
        request_(request),
        platform_(platform),
        options_{request.philox, request.training,
                 request.training && request.backward_mask == BackwardMask::reread} {}

  DropoutComparison run() {
    using enum DropoutWay;
    request_.philox.check();
    const Plan whole = plan_block(model_, {request_.run, BlockPhase::training, 0, request_.causal});
    require_whole_block(model_, whole.segments.front().layers.front());
    result_.kind = model_.kind_of(whole.segments.front().layers.front());
    result_.types = whole.segments.front().types;
    for (const DropoutWay way : {fused, none, sequential}) keep_if_faster(way, whole);
    const auto attention = [&](DropoutWay way) {
      return result_[way].cost.alone[Category::attention];
    };
    result_.rng_seconds = result_[sequential].cost.alone[Category::rng];
    result_.fused_attention_slowdown = attention(fused) / attention(none);
    result_.stored_attention_slowdown = attention(sequential) / attention(none);

    const BlockRequest piece = choose_chunk(whole);
    Plan chunk = result_.chunks > 1 ? plan_block(model_, piece) : whole;
    chunk.segments.front().runs = real(result_.chunks);
    // The other ways need no chunks, but take them if that is faster, so that the comparison is
    // fair.
    for (const DropoutWay way : {fused, none, sequential}) {
      if (result_.chunks > 1) keep_if_faster(way, chunk);
    }
    add_dropout(chunk, overlap, options_, platform_);
    choose_carve_out(chunk);
    summarise_overlap();
    return std::move(result_);
  }

 private:
  DropoutComparison::Way& kept(DropoutWay way) {
    return result_.ways[static_cast<std::size_t>(way)];
  }

  void keep_if_faster(DropoutWay way, Plan plan) {
    add_dropout(plan, way, options_, platform_);
    const Cost cost = schedule(plan, platform_);
    if (kept(way).plan.segments.empty() || cost.seconds < result_.seconds(way))
      kept(way) = {std::move(plan), cost};
  }

  /// Halves the batch, and then the queries, until a chunk's mask fits. Each chunk goes through the
  /// whole block. Under a causal mask, the middle chunk represents all of them.
  BlockRequest choose_chunk(const Plan& whole_block) {
    const ModelRun& whole = request_.run;
    result_.mask_bytes = predict(mask_of(whole_block), platform_).lowered.memory_bytes;
    const double budget = request_.mask_memory > 0 ? request_.mask_memory
                                                   : platform_.gpu().dram.size * kUsualMaskShare;
    const bool local = result_.kind.local;
    Count batch = whole.batch;
    Count parts = 1;            // of a sequence
    const auto largest = [&] {  // a causal sequence's last part has nearly twice the mean
      return result_.mask_bytes * real(batch) / real(whole.batch * parts) *
             (request_.causal && !local ? 2 - 1 / real(parts) : 1);
    };
    while (!options_.rereads && largest() > budget && batch > 1) {
      for (batch /= 2; whole.batch % batch != 0;) --batch;
    }
    while (!options_.rereads && largest() > budget &&
           whole.seq_len >= 2 * parts * kLeastChunkTokens)
      parts *= 2;
    result_.chunks = whole.batch / batch * parts;
    result_.held_bytes = options_.rereads ? result_.mask_bytes * real(model_.layers) : largest();
    result_.mask_fits = result_.held_bytes <= budget;

    BlockRequest chunk{whole, BlockPhase::training, whole.seq_len, request_.causal};
    chunk.run.batch = batch;
    chunk.run.seq_len = ceil_div(whole.seq_len, parts);
    if (local && model_.chunked)
      chunk.kv_len = std::max(chunk.run.seq_len, std::min(chunk.kv_len, model_.window));
    if (request_.causal) chunk.kv_len = (chunk.kv_len + chunk.run.seq_len) / 2;
    return chunk;
  }

  void choose_carve_out(Plan& plan) {
    const Segment& segment = plan.segments.front();
    Corun& best = result_.overlap;
    best = without_overlap(segment.graph, platform_, plan.conditions);
    for (const Count ctas : request_.carve_out ? Counts{*request_.carve_out}
                                               : Counts(kCarveOuts.begin(), kCarveOuts.end())) {
      try {
        leave_room_for_masks(plan, ctas, platform_);
        GraphPrediction trial = predict(segment.graph, platform_, plan.conditions);
        if (!best.graph.empty() &&
            trial.timeline.seconds > kWorthMoreRoom * best.together.timeline.seconds)
          continue;
        result_.carve_out = ctas;
        best.graph = segment.graph;
        best.together = std::move(trial);
      } catch (const InputError&) {  // no GEMM kernel leaves so much room
        if (ctas == 0 || request_.carve_out) throw;
      }
    }
    DropoutComparison::Way& way = kept(DropoutWay::overlap);
    way.cost.add(cost_of(best.graph, best.together, plan.gpus, platform_.machine()), segment.runs);
    way.plan = std::move(plan);
  }

  void summarise_overlap() {
    const Corun& overlap = result_.overlap;
    const std::vector<TaskTimes>& times = overlap.together.timeline.tasks;
    Amounts<Category> alone;
    Amounts<Category> together;
    double exposed = 0;
    double longest_gemm = 0;
    for (TaskId id = 0; id < overlap.graph.size(); ++id) {
      const Category category = overlap.graph[id].category();
      alone[category] += overlap.alone_seconds[id];
      together[category] += times[id].seconds();
      if (category == Category::attention) exposed += times[id].ready - times[id - 1].end;
      if (category != Category::gemm || overlap.alone_seconds[id] <= longest_gemm) continue;
      result_.contended = overlap.contended(id);
      longest_gemm = overlap.alone_seconds[id];
    }
    result_.exposed_seconds = real(result_.chunks) * exposed;
    result_.gemm_slowdown = together[Category::gemm] / alone[Category::gemm];
    const double hidden = alone[Category::rng] - exposed;
    const bool hides = result_.carve_out > 0 && hidden > kLeastLoss * alone[Category::rng];
    result_.rng_slowdown = hides ? (together[Category::rng] - exposed) / hidden : 0;
  }

  const Model& model_;
  const DropoutRequest& request_;
  const Platform& platform_;
  DropoutOptions options_;
  DropoutComparison result_;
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
          .add("training", &D::training, "include the backward pass")
          .add("backward_mask", &D::backward_mask,
               "where the backward pass gets a stored mask from")
          .add("carve_out", &D::carve_out,
               "CTAs of the generator that each SM keeps room for (default the best up to 4)",
               {.max = 32, .optional = true})
          .add("mask_memory", &D::mask_memory,
               "most memory that masks may take, as in 8GB (default an eighth of dram.size)",
               automatic(between(1, 1e18, Dimension::bytes)));
  return schema;
}

DropoutWay best_way(double sequential, double fused, double overlap, bool mask_fits) {
  if (!mask_fits || fused <= std::min(sequential, overlap)) return DropoutWay::fused;
  return overlap < kWorthMoreRoom * sequential ? DropoutWay::overlap : DropoutWay::sequential;
}

Model scaled_model(Model model, const DropoutRequest& request) {
  const Count heads = or_else(request.heads, model.heads);
  const LayerSpec layer =
      model.spec_of(model.kind_of(request.run.layer.value_or(model.usual_layer())));
  if (heads != model.heads && std::tie(layer.heads, layer.kv_heads, layer.ffn) !=
                                  std::tie(model.heads, model.kv_heads, model.ffn)) {
    throw InputError(
        fmt::format("heads is '{}', and {}'s layers differ in size, so it cannot be scaled", heads,
                    model.name),
        "heads");
  }
  Count group = model.heads / model.kv_heads;
  while (heads % group != 0) --group;
  for (Count* width : {&model.hidden, &model.ffn, &model.expert_ffn, &model.shared_ffn}) {
    *width = ceil_div(*width * heads, model.heads);
  }
  model.kv_heads = heads / group;
  model.heads = heads;
  return model;
}

DropoutComparison compare_dropout(const Model& model, const DropoutRequest& request,
                                  const Platform& platform) {
  DropoutRequest trained = request;
  trained.run.dtype = training_type(model, request.run.dtype, platform.gpu());
  return DropoutComparer(scaled_model(model, request), trained, platform).run();
}

}  // namespace warpline
