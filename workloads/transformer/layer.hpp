// One layer of a model: a mixer, which lets tokens see each other, and a feed-forward part.
#pragma once

#include <array>
#include <optional>

#include "base/schema.hpp"
#include "models/data_type.hpp"

namespace warpline {

enum class MixerKind : std::uint8_t {
  none,
  attention,             ///< grouped-query attention: full, windowed, or over indexed blocks
  latent_attention,      ///< MLA, over all tokens or over those that an indexer picks
  compressed_attention,  ///< DeepSeek-V4's: a window, and entries pooled from earlier tokens
  gated_delta,           ///< Gated DeltaNet
  kda,                   ///< Kimi's delta rule, with a decay for each key channel
  mamba,                 ///< Mamba-2
  attention_and_mamba,   ///< both on the same input, as in Falcon-H1
  convolution,           ///< LFM2's gated short convolution
  count_
};
const Choices& choices_of(MixerKind);

enum class FeedForwardKind : std::uint8_t { none, dense, experts, count_ };
const Choices& choices_of(FeedForwardKind);

/// A sigmoid gate on attention's output, which is projected from the layer's input.
enum class OutputGate : std::uint8_t { none, head, channel };
const Choices& choices_of(OutputGate);

/// The matrices of a layer that may differ in type. Matrices that engines fuse count as one.
/// Routers, and the narrow matrices that give gates and decays, are never quantised.
enum class Matrix : std::uint8_t {
  qkv,            ///< whatever a mixer first projects its input to
  q_up,           ///< from the query's latent
  kv_up,          ///< from MLA's latent
  attention_out,  ///< any mixer's output projection
  indexer,        ///< the indexer's queries
  ffn_up,         ///< with its gate
  ffn_down,
  experts,
  shared_up,
  shared_down,
  expert_latent,  ///< into and out of the width that latent experts work in
  count_
};
const Choices& choices_of(Matrix);

/// How a matrix is stored and multiplied, in the words of `gemm`.
struct MatrixType {
  std::optional<DataType> dtype;         ///< of its inputs; by default the model's dtype decides
  std::optional<DataType> weight_dtype;  ///< of its weights, if that differs
  Count weight_group = 0;    ///< integer weights along k that share a scale; 0 for a whole row
  bool zero_points = false;  ///< each such group also has a zero point

  [[nodiscard]] bool is_given() const { return dtype || weight_dtype; }
  [[nodiscard]] DataType inputs() const { return dtype.value_or(DataType::bf16); }
  [[nodiscard]] DataType stored() const { return weight_dtype.value_or(inputs()); }

  bool operator==(const MatrixType&) const = default;
  static const Schema<MatrixType>& schema();
};

/// What it means to give a matrix a single type. No GPU multiplies INT4, so that is weight-only.
MatrixType matrix_type(DataType type, DataType wide);

/// The sizes of a Mamba-2 layer.
struct Mamba {
  Count heads = 0;
  Count head_dim = 64;
  Count state = 128;      ///< state elements per channel
  Count groups = 1;       ///< groups of heads that share B and C
  Count convolution = 4;  ///< taps
  Count chunk = 128;      ///< tokens per chunk of the scan

  [[nodiscard]] Count inner() const { return heads * head_dim; }
  /// The width of the convolution: x, B and C.
  [[nodiscard]] Count channels() const { return inner() + 2 * groups * state; }
  /// The width of the input projection: x, B, C, the gate and the step sizes.
  [[nodiscard]] Count projected() const { return channels() + inner() + heads; }

  bool operator==(const Mamba&) const = default;
  static const Schema<Mamba>& schema();
};

/// The sizes of Gated DeltaNet and KDA.
struct DeltaRule {
  Count heads = 0;      ///< value heads
  Count key_heads = 0;  ///< 0 for one for each value head
  Count head_dim = 128;
  Count v_head_dim = 0;        ///< 0 for head_dim
  Count convolution = 4;       ///< taps; also those of MixerKind::convolution
  bool low_rank_gate = false;  ///< KDA projects its output gate through head_dim channels

  bool operator==(const DeltaRule&) const = default;
};

/// A cheap scorer that picks the entries of the cache that each query attends to.
struct Indexer {
  Count topk = 0;  ///< entries that a query attends to; 0 without an indexer
  Count heads = 0;
  Count dim = 128;
  Count block = 1;      ///< neighbouring entries that are picked together
  bool shared = false;  ///< the layer reuses an earlier layer's picks, and has no indexer itself

  bool operator==(const Indexer&) const = default;
};

/// Every size of one layer. A kind of mixer reads its own and ignores the rest.
struct LayerSpec {
  MixerKind mixer = MixerKind::attention;
  FeedForwardKind feed_forward = FeedForwardKind::dense;
  bool post_norms = false;  ///< each part's output is normalised too, as in Gemma

  Count heads = 0;
  Count kv_heads = 0;
  Count head_dim = 0;
  Count v_head_dim = 0;
  bool rope = true;
  bool qk_norm = false;
  bool qk_norm_spans_heads = false;  ///< so tensor-parallel GPUs must add up their sums of squares
  Count latent_dim = 0;
  Count q_latent_dim = 0;
  Count rope_dim = 0;
  Count window = 0;  ///< 0 attends to every token
  bool chunked = false;
  OutputGate output_gate = OutputGate::none;
  bool sinks = false;            ///< a learned logit joins each head's softmax
  bool keys_are_values = false;  ///< one matrix gives both, although both are cached
  bool shares_cache = false;     ///< it reads an earlier layer's keys and values, and makes none
  Indexer index;
  Count compression = 0;    ///< compressed attention: tokens pooled into an entry; 0 for no entries
  Count output_groups = 1;  ///< compressed attention: groups of heads, each with an output matrix
  Count output_rank = 0;    ///< the width that each of those matrices gives

  DeltaRule linear;
  Mamba mamba;

  Count ffn = 0;
  bool gated = true;
  Count expert_ffn = 0;
  Count shared_ffn = 0;      ///< all shared experts together, or a dense network beside the experts
  bool shared_gate = false;  ///< a sigmoid of the input scales the shared experts' output
  Count expert_latent = 0;   ///< the width that routed experts read and write; 0 for hidden
  bool expert_latent_norm = false;  ///< their sum is normalised before it is widened again

  std::array<MatrixType, kCountOf<Matrix>> types;

  [[nodiscard]] MatrixType& type_of(Matrix matrix) {
    return types[static_cast<std::size_t>(matrix)];
  }
  [[nodiscard]] const MatrixType& type_of(Matrix matrix) const {
    return types[static_cast<std::size_t>(matrix)];
  }

  bool operator==(const LayerSpec&) const = default;
  static const Schema<LayerSpec>& schema();
};

/// Whether the layer has softmax attention over all keys in its window, and not over a selection.
inline bool has_dense_attention(const LayerSpec& spec) {
  return spec.index.topk == 0 &&
         (spec.mixer == MixerKind::attention || spec.mixer == MixerKind::latent_attention);
}

}  // namespace warpline
