#include "workloads/transformer/layer.hpp"

namespace warpline {
namespace {

constexpr Count kUsualWeightGroup = 128;  // as in most AWQ and GPTQ checkpoints
constexpr Rule kWidthOrNone = between(0, 4194304);
constexpr Rule kHeadCount = automatic(between(1, 65536));
constexpr Rule kHeadWidth = between(1, 4096);

Schema<DeltaRule> delta_rule_schema() {
  using D = DeltaRule;
  Schema<D> schema;
  schema.add("heads", &D::heads, "value heads of Gated DeltaNet or KDA", kHeadCount)
      .add("key_heads", &D::key_heads, "their key heads (default linear_heads)", kHeadCount)
      .add("head_dim", &D::head_dim, "width of their keys", kHeadWidth)
      .add("v_head_dim", &D::v_head_dim, "width of their values (default linear_head_dim)",
           automatic(kHeadWidth))
      .add("convolution", &D::convolution, "taps of the short convolution", kHeadWidth)
      .add("low_rank_gate", &D::low_rank_gate, "KDA's output gate has the rank linear_head_dim");
  return schema;
}

Schema<Indexer> indexer_schema() {
  Schema<Indexer> schema;
  schema
      .add("topk", &Indexer::topk, "entries that an indexer picks for a query; 0 for no indexer",
           between(0, kLargestSide))
      .add("heads", &Indexer::heads, "heads of the indexer", kHeadCount)
      .add("dim", &Indexer::dim, "width of the indexer's heads", kHeadWidth)
      .add("block", &Indexer::block, "neighbouring entries that are picked together", kHeadWidth)
      .add("shared", &Indexer::shared, "the layer reuses an earlier layer's picks");
  return schema;
}

void add_attention_keys(Schema<LayerSpec>& schema) {
  using L = LayerSpec;
  schema.add("heads", &L::heads, "query heads", kHeadCount)
      .add("kv_heads", &L::kv_heads, "key and value heads", kHeadCount)
      .add("head_dim", &L::head_dim, "width of a query or key", automatic(kHeadWidth))
      .add("v_head_dim", &L::v_head_dim, "width of a value", automatic(kHeadWidth))
      .add("rope", &L::rope, "queries and keys are rotated by their position")
      .add("qk_norm", &L::qk_norm, "queries and keys are normalised")
      .add("qk_norm_spans_heads", &L::qk_norm_spans_heads, "that norm is over all heads at once")
      .add("latent_dim", &L::latent_dim, "MLA: width of the compressed keys and values",
           between(0, kHeadWidth.max))
      .add("q_latent_dim", &L::q_latent_dim, "width of the compressed query; 0 for none",
           kWidthOrNone)
      .add("rope_dim", &L::rope_dim, "MLA: the part of head_dim that is rotated",
           between(0, kHeadWidth.max))
      .add("window", &L::window, "tokens that the layer attends to; 0 for all",
           between(0, kLargestSide))
      .add("chunked", &L::chunked, "the window is a fixed chunk instead of sliding")
      .add("output_gate", &L::output_gate, "what attention's output has a gate for")
      .add("sinks", &L::sinks, "a learned logit joins each head's softmax")
      .add("keys_are_values", &L::keys_are_values, "one matrix gives both keys and values")
      .add("shares_cache", &L::shares_cache, "the layer reads an earlier layer's keys and values")
      .nest("index_", &L::index, indexer_schema())
      .add("compression", &L::compression, "compressed attention: tokens pooled into an entry",
           between(0, 65536))
      .add("output_groups", &L::output_groups,
           "compressed attention: groups of heads, each with an output matrix", between(1, 65536))
      .add("output_rank", &L::output_rank, "compressed attention: width of each group's output",
           kWidthOrNone);
}

}  // namespace

const Choices& choices_of(MixerKind /*tag*/) {
  static const Choices choices{{"none", "attention", "latent_attention", "compressed_attention",
                                "gated_delta", "kda", "mamba", "attention_and_mamba",
                                "convolution"}};
  return choices;
}

const Choices& choices_of(FeedForwardKind /*tag*/) {
  static const Choices choices{{"none", "dense", "experts"}};
  return choices;
}

const Choices& choices_of(OutputGate /*tag*/) {
  static const Choices choices{{"none", "head", "channel"}};
  return choices;
}

const Choices& choices_of(Matrix /*tag*/) {
  static const Choices choices{{"qkv", "q_up", "kv_up", "attention_out", "indexer", "ffn_up",
                                "ffn_down", "experts", "shared_up", "shared_down",
                                "expert_latent"}};
  return choices;
}

MatrixType matrix_type(DataType type, DataType wide) {
  if (type == DataType::int4) return {wide, type, kUsualWeightGroup};
  return {type};
}

const Schema<MatrixType>& MatrixType::schema() {
  using T = MatrixType;
  static const auto schema =
      Schema<T>()
          .add("dtype", &T::dtype, "type of the matrix's inputs", {.optional = true})
          .add("weight_dtype", &T::weight_dtype, "type of its weights, if that differs",
               {.optional = true})
          .add("weight_group", &T::weight_group, "integer weights that share a scale",
               automatic(kLength))
          .add("zero_points", &T::zero_points, "each such group has a zero point too");
  return schema;
}

const Schema<Mamba>& Mamba::schema() {
  static const auto schema =
      Schema<Mamba>()
          .add("heads", &Mamba::heads, "heads of a Mamba-2 layer", kHeadCount)
          .add("head_dim", &Mamba::head_dim, "channels of a Mamba-2 head", kHeadWidth)
          .add("state", &Mamba::state, "elements of a channel's state", kHeadWidth)
          .add("groups", &Mamba::groups, "groups of heads that share B and C", between(1, 65536))
          .add("convolution", &Mamba::convolution, "taps of the convolution", kHeadWidth)
          .add("chunk", &Mamba::chunk, "tokens per chunk of the scan", kHeadWidth);
  return schema;
}

const Schema<LayerSpec>& LayerSpec::schema() {
  using L = LayerSpec;
  static const auto schema = [] {
    Schema<L> keys;
    keys.add("mixer", &L::mixer, "what lets tokens see each other")
        .add("feed_forward", &L::feed_forward, "what follows the mixer")
        .add("post_norms", &L::post_norms, "each part's output is normalised too");
    add_attention_keys(keys);
    keys.nest("linear_", &L::linear, delta_rule_schema())
        .nest("mamba_", &L::mamba, Mamba::schema())
        .add("ffn", &L::ffn, "width of a dense feed-forward network", kWidthOrNone)
        .add("gated", &L::gated, "feed-forward networks have a gate, and so three matrices")
        .add("expert_ffn", &L::expert_ffn, "width of a routed expert", kWidthOrNone)
        .add("shared_ffn", &L::shared_ffn, "width of all shared experts together", kWidthOrNone)
        .add("shared_gate", &L::shared_gate, "a gate scales the shared experts' output")
        .add("expert_latent", &L::expert_latent,
             "width that the routed experts read and write; 0 for hidden", kWidthOrNone)
        .add("expert_latent_norm", &L::expert_latent_norm,
             "their sum is normalised before it is widened again");
    for (const Matrix matrix : kEvery<Matrix>) {
      keys.nest(
          "types." + std::string(name(matrix)) + ".",
          [matrix](auto& layer) -> auto& { return layer.type_of(matrix); }, MatrixType::schema());
    }
    return keys;
  }();
  return schema;
}

}  // namespace warpline
