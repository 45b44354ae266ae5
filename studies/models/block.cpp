#include "studies/models/block.hpp"

#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "workloads/plan/backward.hpp"

namespace warpline {
namespace {

constexpr std::size_t kUsualNodes = 48;
constexpr const char* kTrainingGemms = "cublas";  // which Transformer Engine calls for every type

/// Attention within fixed chunks, as the sliding window that leaves as many scores.
void as_sliding(Attention& problem, Count chunk) {
  const auto scores_before = [&](Count token) {
    const Count whole_chunks = token / chunk;
    const double rest = real(token % chunk);
    if (problem.causal)
      return real(whole_chunks) * real(chunk) * real(chunk + 1) / 2 + rest * (rest + 1) / 2;
    return real(whole_chunks) * square(real(chunk)) +
           rest * real(std::min(chunk, problem.kv_len - whole_chunks * chunk));
  };
  problem.window =
      rounded((scores_before(problem.kv_len) - scores_before(problem.kv_len - problem.q_len)) /
              real(problem.q_len));
  problem.kv_len = problem.q_len + problem.window - 1;
  problem.causal = true;
}

struct Sequences {
  Count batch;
  Count q_len;
  Count kv_len;
};

class Builder {
 public:
  Builder(const Model& model, const BlockRequest& request)
      : model_(model),
        request_(request),
        run_(request.run),
        q_len_(request.phase == BlockPhase::decode ? 1 : run_.seq_len),
        kv_len_(request.kv_len > 0 ? request.kv_len : run_.seq_len) {
    check();
    tokens_ = run_.batch * q_len_ + request.decode_batch;
    heads_ = shard(model.heads, "heads", run_.tp, "tp");
    block_.layer = run_.layer ? *run_.layer : model.usual_layer();
    block_.kind = model.kind_of(block_.layer);
    block_.dtype = type_of(block_.kind.has_experts ? Part::experts : Part::ffn);
    wide_ = block_.dtype == DataType::fp16 ? DataType::fp16
            : run_.dtype                   ? DataType::bf16
                                           : model.wide_type();
    const bool own_cache = !run_.dtype || format_of(*run_.dtype).quantized();
    const DataType usual = run_.dtype == DataType::fp8 ? DataType::fp8
                           : own_cache                 ? model.kv_dtype.value_or(wide_)
                                                       : wide_;
    block_.attention_type = run_.kv_dtype.value_or(usual);
    block_.wide_type = wide_;
    block_.graph.reserve(kUsualNodes);
  }

  Block build() {
    if (block_.kind.mixer == Mixer::mamba) add_mamba_half();
    if (block_.kind.attends()) add_attention_half();
    if (block_.kind.feeds_forward()) add_ffn_half();
    block_.forward_nodes = block_.graph.size();
    if (request_.phase == BlockPhase::training)
      add_backward(block_.graph, wide_, request_.streams - 1);
    return std::move(block_);
  }

 private:
  void add_attention_half() {
    elementwise("attention norm", ElementwiseKind::norm, tokens_, model_.hidden);
    if (model_.is_latent()) {
      add_latent_attention();
    } else {
      add_attention();
    }
    linear("attention out", type_of(Part::attention_out), tokens_, model_.hidden,
           heads_ * model_.v_head_dim);
    all_reduce("attention all-reduce");
    elementwise("attention residual", ElementwiseKind::residual, tokens_, model_.hidden);
  }

  void add_ffn_half() {
    const std::vector<TaskId> skip = inputs_;
    elementwise("ffn norm", ElementwiseKind::norm, tokens_, model_.hidden);
    if (block_.kind.has_experts) {
      add_mixture();
    } else {
      block_.dense.first = block_.graph.size();
      add_ffn("ffn", block_.dtype, tokens_, shard(model_.ffn, "ffn", run_.tp, "tp"));
      block_.dense.end = block_.graph.size();
    }
    all_reduce("ffn all-reduce");
    inputs_.insert(inputs_.end(), skip.begin(), skip.end());
    elementwise("ffn residual", ElementwiseKind::residual, tokens_, model_.hidden);
  }

  /// With more GPUs than groups, each keeps a copy of one.
  void add_mamba_half() {
    Mamba own = model_.mamba;
    own.heads = shard(own.heads, "mamba_heads", run_.tp, "tp");
    own.groups = run_.tp % own.groups == 0 ? 1 : shard(own.groups, "mamba_groups", run_.tp, "tp");
    const auto scan = [&](const Sequences& sequences) {
      return Scan{sequences.batch, sequences.q_len, own.heads, own.head_dim,
                  own.state,       own.groups,      own.chunk};
    };
    elementwise("mamba norm", ElementwiseKind::norm, tokens_, model_.hidden);
    linear("mamba in", type_of(Part::qkv), tokens_, own.projected(), model_.hidden);
    elementwise("convolution", ElementwiseKind::convolution, tokens_, own.channels());
    add("scan", {scan(own_sequences())});
    if (request_.decode_batch > 0) add("decode scan", {scan(decoding())});
    elementwise("gated norm", ElementwiseKind::gated_activation, tokens_, own.inner());
    linear("mamba out", type_of(Part::attention_out), tokens_, model_.hidden, own.inner());
    all_reduce("mamba all-reduce");
    elementwise("mamba residual", ElementwiseKind::residual, tokens_, model_.hidden);
    block_.state_bytes =
        scan({1, 1, 1}).state_bytes() + real(own.channels() * (own.convolution - 1)) * kHalfBytes;
  }

  void check() const {
    if (run_.seq_len == 0) throw MissingInput("seq_len is missing: give the tokens of a sequence");
    if (const Count layer = run_.layer.value_or(0); layer >= model_.layers) {
      throw InputError(fmt::format("layer is '{}', and {} has layers 0 to {}", layer, model_.name,
                                   model_.layers - 1));
    }
    if (request_.phase == BlockPhase::decode && kv_len_ != run_.seq_len) {
      throw InputError(
          fmt::format("kv_len is '{}', and in decode seq_len is the context's length", kv_len_));
    }
    if (request_.decode_batch > 0 && request_.phase != BlockPhase::prefill) {
      throw InputError(fmt::format("decode_batch is '{}', and only prefill takes one, not {}",
                                   request_.decode_batch, name(request_.phase)));
    }
    if (kv_len_ < q_len_) {
      throw InputError(
          fmt::format("kv_len '{}' is less than seq_len '{}', which it includes", kv_len_, q_len_));
    }
    if (real(run_.batch) * real(model_.is_latent() && q_len_ > 1 ? kv_len_ : q_len_) *
            real(std::max<Count>(model_.topk, 1)) >
        kLargestSide) {
      throw InputError(
          fmt::format("batch '{}' and seq_len '{}' overflow: a product may have 2^31 rows at most",
                      run_.batch, run_.seq_len));
    }
    if (!run_.dtype && !model_.unmodelled_quantization.empty()) {
      throw InputError(fmt::format("{} is quantised as '{}', which is not modelled; give dtype",
                                   model_.name, model_.unmodelled_quantization));
    }
    if (run_.tp % run_.ep != 0) {
      throw InputError(
          fmt::format("ep '{}' must divide tp '{}', which counts the GPUs that share the experts",
                      run_.ep, run_.tp));
    }
    if (run_.ep > 1 && model_.experts == 0) {
      throw InputError(fmt::format("ep is '{}', and {} has no experts", run_.ep, model_.name));
    }
  }

  [[nodiscard]] Count shard(Count size, std::string_view what, Count ways,
                            std::string_view by) const {
    if (size % ways == 0) return size / ways;
    throw InputError(
        fmt::format("{} '{}' does not divide {}'s {}, {}", by, ways, model_.name, what, size));
  }

  [[nodiscard]] DataType type_of(Part part) const {
    return run_.dtype.value_or(model_.type_of(part, block_.kind));
  }
  [[nodiscard]] Sequences own_sequences() const { return {run_.batch, q_len_, kv_len_}; }
  [[nodiscard]] Sequences decoding() const {
    return {request_.decode_batch, 1, or_else(request_.decode_len, kv_len_)};
  }
  [[nodiscard]] bool serves() const { return request_.phase != BlockPhase::training; }

  /// Adds an operation on `inputs_`, and makes it the next one's input.
  TaskId add(std::string name, Case item) {
    block_.graph.push_back({std::move(name), std::move(item), std::move(inputs_), stream_});
    inputs_ = {block_.graph.size() - 1};
    return inputs_.front();
  }

  TaskId elementwise(std::string name, ElementwiseKind kind, Count rows, Count columns,
                     Count topk = 1) {
    return add(std::move(name), {Elementwise{kind, rows, columns, topk, Pass::forward, true}});
  }

  TaskId linear(std::string name, DataType type, Count m, Count n, Count k, Count groups = 1,
                Count batch = 1) {
    Gemm gemm{m, n, k, type, true, batch, groups};
    gemm.packed_scales = true;
    // A library that is named for the quantised layers may have no kernel for the rest.
    const bool named = type == block_.dtype && !run_.gemm_impl.empty();
    return add(std::move(name), {gemm, "",
                                 named      ? run_.gemm_impl
                                 : serves() ? ""
                                            : kTrainingGemms});
  }

  void all_reduce(std::string name) {
    if (!request_.communicate || run_.tp == 1) return;
    const Count bytes = tokens_ * model_.hidden * static_cast<Count>(kHalfBytes);
    add(std::move(name), {Collective{CollectiveKind::all_reduce, run_.tp, bytes}});
  }

  /// `rows` tokens through `groups` feed-forward layers.
  TaskId add_ffn(const std::string& name, DataType type, Count rows, Count width,
                 Count groups = 1) {
    linear(name + " up", type, rows, (model_.gated ? 2 : 1) * width, model_.hidden, groups);
    elementwise(name + " activation",
                model_.gated ? ElementwiseKind::gated_activation : ElementwiseKind::activation,
                rows, width);
    return linear(name + " down", type, rows, model_.hidden, width, groups);
  }

  /// Tokens pick their experts evenly and independently.
  void add_mixture() {
    const std::vector<TaskId> normed = inputs_;
    const Experts share = Experts{.tokens = tokens_,
                                  .hidden = model_.hidden,
                                  .ffn = shard(model_.expert_ffn, "expert_ffn", run_.tp / run_.ep,
                                               run_.ep > 1 ? "tp / ep" : "tp"),
                                  .topk = model_.topk,
                                  .experts = model_.experts,
                                  .local_experts = shard(model_.experts, "experts", run_.ep, "ep"),
                                  .dtype = block_.dtype,
                                  .gated = model_.gated};
    block_.routed.first = linear("router", wide_, tokens_, model_.experts, model_.hidden);
    const bool fused = serves() && block_.dtype != DataType::fp32;
    const TaskId routed = fused ? add("experts", {share}) : add_separate_experts(share.completed());
    block_.routed.end = routed + 1;
    if (model_.shared_ffn == 0) return;

    inputs_ = normed;
    stream_ = request_.streams - 1;
    add_ffn("shared", type_of(Part::shared_experts), tokens_,
            shard(model_.shared_ffn, "shared_ffn", run_.tp, "tp"));
    block_.shared = {block_.routed.end, block_.graph.size()};
    stream_ = 0;
    inputs_.push_back(routed);
    elementwise("shared sum", ElementwiseKind::residual, tokens_, model_.hidden);
  }

  /// As training runs them, with an operation for each part.
  TaskId add_separate_experts(const Experts& share) {
    const Count own_tokens = ceil_div(tokens_, run_.ep);
    elementwise("route", ElementwiseKind::route, tokens_, model_.experts);
    elementwise("scatter", ElementwiseKind::scatter, own_tokens, model_.hidden, model_.topk);
    add_ffn("experts", block_.dtype, share.routed_tokens, share.ffn, share.active_experts);
    return elementwise("combine", ElementwiseKind::combine, own_tokens, model_.hidden, model_.topk);
  }

  /// With no cache to write, narrow inputs take a cast of their own.
  void attend(std::string name, const Sequences& sequences, Count kv_heads, bool caches) {
    Attention problem{.batch = sequences.batch,
                      .q_len = sequences.q_len,
                      .kv_len = sequences.kv_len,
                      .heads = heads_,
                      .kv_heads = kv_heads,
                      .head_dim = model_.head_dim,
                      .v_head_dim = model_.v_head_dim,
                      .dtype = caches || serves() ? wide_ : block_.attention_type,
                      .causal = request_.causal,
                      .write_kv = caches,
                      .varlen = serves()};
    if (caches) problem.kv_dtype = block_.attention_type;
    if (format_of(problem.dtype).quantized()) {
      elementwise("cast qkv", ElementwiseKind::cast, tokens_,
                  heads_ * model_.head_dim + kv_heads * (model_.head_dim + model_.v_head_dim));
    }
    if (block_.kind.local && !model_.chunked) problem.window = model_.window;
    if (block_.kind.local && model_.chunked && sequences.kv_len > model_.window)
      as_sliding(problem, model_.window);
    add(std::move(name), {problem, "", run_.attention_impl});
  }

  void add_attention() {
    // With more GPUs than KV heads, each keeps a copy of one.
    const Count kv_heads =
        run_.tp % model_.kv_heads == 0 ? 1 : shard(model_.kv_heads, "kv_heads", run_.tp, "tp");
    const Count rotated = (heads_ + kv_heads) * model_.head_dim;
    linear("qkv", type_of(Part::qkv), tokens_, rotated + kv_heads * model_.v_head_dim,
           model_.hidden);
    if (model_.qk_norm) elementwise("qk norm", ElementwiseKind::norm, tokens_, rotated);
    const bool is_global_among_chunks =
        model_.chunked && !block_.kind.local;  // unrotated in Llama 4
    if (model_.rope && !is_global_among_chunks)
      elementwise("rope", ElementwiseKind::rope, tokens_, rotated);
    attend("attention", own_sequences(), kv_heads, serves());
    if (request_.decode_batch > 0) attend("decode attention", decoding(), kv_heads, true);
    block_.cache_width = kv_heads * (model_.head_dim + model_.v_head_dim);
  }

  /// Decode absorbs the latents' expansion into the query and the output.
  void attend_absorbed(std::string name, const Sequences& sequences) {
    const auto [batch, q_len, kv_len] = sequences;
    linear("q absorb", wide_, batch, model_.latent_dim, model_.head_dim - model_.rope_dim, 1,
           heads_);
    const Count seen = block_.kind.local ? std::min(kv_len, model_.window) : kv_len;
    add(std::move(name), {MlaDecode{batch, q_len, seen, heads_, model_.latent_dim, model_.rope_dim,
                                    block_.attention_type},
                          "", run_.attention_impl});
    linear("v expand", wide_, batch, model_.v_head_dim, model_.latent_dim, 1, heads_);
  }

  /// Every GPU works out the latents.
  void add_latent_attention() {
    const DataType type = type_of(Part::qkv);
    const Count queries = heads_ * model_.head_dim;
    const Count plain_dim = model_.head_dim - model_.rope_dim;
    const bool compresses = model_.q_latent_dim > 0;
    linear("qkv down", type, tokens_,
           (compresses ? model_.q_latent_dim : queries) + model_.latent_dim + model_.rope_dim,
           model_.hidden);
    const TaskId latents = elementwise("latent norm", ElementwiseKind::norm, tokens_,
                                       model_.q_latent_dim + model_.latent_dim);
    if (compresses) linear("q up", type, tokens_, queries, model_.q_latent_dim);
    if (model_.rope_dim > 0)
      elementwise("rope", ElementwiseKind::rope, tokens_, (heads_ + 1) * model_.rope_dim);
    block_.cache_width = model_.latent_dim + model_.rope_dim;
    if (request_.phase == BlockPhase::decode) return attend_absorbed("attention", own_sequences());
    if (request_.decode_batch > 0) attend_absorbed("decode attention", decoding());
    const TaskId query = std::exchange(inputs_, {latents}).front();
    linear("kv up", type, serves() ? run_.batch * kv_len_ : tokens_,
           heads_ * (plain_dim + model_.v_head_dim), model_.latent_dim);
    if (query != latents) inputs_.push_back(query);
    if (serves()) block_.attention_type = wide_;
    attend("attention", own_sequences(), heads_, false);
  }

  const Model& model_;
  const BlockRequest& request_;
  const ModelRun& run_;
  Count q_len_;
  Count kv_len_;
  Count tokens_ = 0;
  Count heads_ = 0;  ///< of this GPU
  DataType wide_ = DataType::bf16;
  Block block_;
  std::vector<TaskId> inputs_;
  Count stream_ = 0;
};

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
               "type of attention (default fp8 if dtype is, or the model's own)",
               {.optional = true})
          .add("batch", &R::batch, "sequences", kLength)
          .add("seq_len", &R::seq_len, "tokens of a sequence", required(kLength))
          .add("tp", &R::tp, "GPUs that share the block's weights, of which this is one",
               between(1, 65536))
          .add("ep", &R::ep, "ways in which those GPUs divide the experts, and not their width",
               between(1, 65536))
          .add("gemm_impl", &R::gemm_impl,
               "recipe of the linear layers but inference's experts (default cublas in training, "
               "or the usual one)",
               automatic())
          .add("attention_impl", &R::attention_impl, "recipe of attention", automatic())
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
          .add("phase", &B::phase, "all of seq_len, its last token, or forward and backward")
          .add("kv_len", &B::kv_len,
               "tokens with those already cached, for chunked prefill (default seq_len)",
               automatic(kLength))
          .add("causal", &B::causal, "a query sees no later key")
          .add("streams", &B::streams,
               "2 gives shared experts and weight gradients a stream of their own", between(1, 2))
          .add("communicate", &B::communicate, "count the all-reduces among the tp GPUs")
          .add("decode_batch", &B::decode_batch, "other sequences that decode beside a prefill",
               between(0, kLargestSide))
          .add("decode_len", &B::decode_len, "the context of each of those (default kv_len)",
               automatic(kLength));
  return schema;
}

Block build_block(const Model& model, const BlockRequest& request) {
  return Builder(model, request).build();
}

}  // namespace warpline
